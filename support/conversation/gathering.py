"""Join the results for several files into one observation, within one budget."""

from collections.abc import Callable

from support.conversation.observations import Image, Observation, Status
from support.errors import Failure, Refusal, StorageError, explain

MOST_NAMES = 20
SMALLEST_SHARE = 400  # characters


def gather(names: list[str], show: Callable[[str, int], Observation], limit: int) -> Observation:
    """`show` gets a name and its share of the budget. One file that fails does not cost the others."""
    names = list(dict.fromkeys(filter(None, names))) or names[:1]
    if len(names) == 1:
        return show(names[0], limit)
    most = max(1, min(MOST_NAMES, limit // SMALLEST_SHARE))
    names, left_over = names[:most], names[most:]
    parts: list[str] = []
    images: list[Image] = []
    statuses: list[Status] = []
    for index, name in enumerate(names):
        heading = f"==> {name} <==\n"
        share = (limit - 100 - sum(map(len, parts))) // (len(names) - index) - len(heading) - 2
        try:
            result = show(name, share)
        except StorageError:
            raise
        except (Failure, OSError) as error:
            result = Observation(f"Error: {explain(error)}", "refused" if isinstance(error, Refusal) else "failed")
        parts.append(heading + result.text.removesuffix("\n") + "\n\n")
        images += result.images
        statuses.append(result.status)
    if left_over:
        parts.append(f"[{len(left_over)} more. Use another read for them.]")
    return Observation("".join(parts).rstrip("\n"), "ok" if "ok" in statuses else statuses[0], tuple(images))
