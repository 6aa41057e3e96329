"""What the user adds to a task from outside the work folder: `--attach`, and piped text."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from support import textfile
from support.conversation import images
from support.conversation.observations import Observation
from support.errors import Failure, UsageError, explain
from support.text import clip

MOST_BYTES, MOST_IMAGE_BYTES = 4_000_000, 30_000_000
PIPE = "standard input"
OPENING = "[Attached: "
IMAGE_STARTS = (b"\x89PNG", b"\xff\xd8\xff")  # a pipe has no file name to tell by


def from_file(name: str) -> Observation:
    most = MOST_IMAGE_BYTES if images.is_image(name) else MOST_BYTES
    try:
        with Path(name).open("rb") as file:
            data = file.read(most + 1)
    except OSError as error:
        raise UsageError(f"Cannot attach {name}: {explain(error)}.") from None
    if len(data) > most:
        raise UsageError(f"Cannot attach {name}: it is over the limit of {most:,} bytes.")
    return from_bytes(name, data)


def from_bytes(name: str, data: bytes) -> Observation:
    if images.is_image(name) or data.startswith(IMAGE_STARTS):
        try:
            return Observation(f"{OPENING}{name}, an image]", images=(images.load(data, name),))
        except Failure as error:
            raise UsageError(str(error)) from None
    found = textfile.decode(data)
    if found is None:
        raise UsageError(f"Cannot attach {name}: it is neither text nor an image.")
    return Observation(f"{OPENING}{name}]\n{found.plain.rstrip()}\n[End of {name}]")


def fitted(attachments: list[Observation], room: int, emit: Callable[..., None]) -> list[Observation]:
    """The attachments in `room` characters. The short ones stay whole, and the long ones keep their start and end."""
    lengths = sorted(len(each.text) for each in attachments)
    for index, length in enumerate(lengths):
        share = room // (len(lengths) - index)
        if length > share:
            said = f"An attachment has {lengths[-1]:,} characters, too many for this model's context window."
            emit("notice", text=f"{said} The model gets its start and its end, {share:,} characters in all.")
            return [replace(each, text=clip(each.text, share)) for each in attachments]
        room -= length
    return attachments
