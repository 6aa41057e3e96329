"""Find the embedded model's GGUF file: given by path, kept from an earlier run, or fetched once."""

import os
import re
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from support import places
from support.errors import Failure, UsageError
from support.model import proxies
from support.places import expand
from support.text import names, one_line, size

# It has no recurrent layers, so drafts from the prompt can speed up its edits. docs/embedded.md has the other reasons.
DEFAULT = "unsloth/Qwen3-4B-Instruct-2507-GGUF:Qwen3-4B-Instruct-2507-Q4_K_M.gguf"
SMOLLM3 = "HuggingFaceTB/SmolLM3-3B"
FALLBACK = "HuggingFaceTB/SmolLM2-360M-Instruct"
CONVERTIBLE = re.compile(rf"HuggingFaceTB/SmolLM2-[\w.]+-Instruct|{SMOLLM3}")
PART = re.compile(r"-(\d{5})-of-(\d{5})\.gguf$")
REPOSITORY = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::([\w./-]+))?")
RETRY_SECONDS = 86400
Tell = Callable[[str], None]


def check(model: str | None) -> None:
    """Refuse a name that cannot be a model, before anything is built for it."""
    if not model:
        return
    path = Path(expand(model))
    if path.is_file():
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise UsageError(f"{model} is not a GGUF file.")
    elif model.endswith(".gguf") and ":" not in model:
        raise UsageError(f"There is no model file {model}.")
    elif not REPOSITORY.fullmatch(model):
        raise UsageError(
            f"{model} is neither a .gguf file nor a Hugging Face OWNER/NAME. For a server, give --endpoint."
        )


def find(model: str | None, tell: Tell) -> Path:
    if not model:
        return _default(tell)
    if os.path.isfile(expand(model)):
        return Path(expand(model)).resolve()
    return _from_hub(model, tell)


def _default(tell: Tell) -> Path:
    """The default model or, if it cannot be fetched, the best one that needs no large download."""
    fallback = SMOLLM3 if _kept(SMOLLM3) else FALLBACK
    failed = places.private(places.cache_home() / "models") / "default-unavailable"
    failed_lately = failed.exists() and time.time() - failed.stat().st_mtime < RETRY_SECONDS
    if _kept(DEFAULT) or not (failed_lately and _kept(fallback)):
        try:
            return _from_hub(DEFAULT, tell)
        except Failure as failure:
            tell(str(failure))
            failed.touch()
    notice = f"Using {fallback} in place of the default model."
    if fallback == FALLBACK:
        notice += f" It only suits tiny tasks; for more, try --model {SMOLLM3}."
    tell(notice)
    return _from_hub(fallback, tell)


def _folder(model: str) -> Path:
    return places.cache_home() / "models" / model.replace("/", "--").replace(":", "--")


def _parts(name: str) -> list[str]:
    """The names of all the files of a model, given any one of them."""
    part = PART.search(name)
    if not part:
        return [name]
    return [f"{name[: part.start()]}-{number:05}-of-{part[2]}.gguf" for number in range(1, int(part[2]) + 1)]


def _kept(model: str) -> Path | None:
    """The file to load, if the whole model is here. llama.cpp finds the other parts from the first."""
    for path in _folder(model).rglob("*.gguf"):
        parts = [path.with_name(name) for name in _parts(path.name)]
        if all(part.exists() for part in parts):
            return parts[0]
    return None


def _from_hub(model: str, tell: Tell) -> Path:
    kept = _kept(model)
    if kept:
        return kept
    import fcntl

    from huggingface_hub.errors import GatedRepoError

    repository = model.partition(":")[0]
    with (places.private(_folder(model)) / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # another Tether may be fetching it
        try:
            with proxies.readable_variables():
                return _kept(model) or _fetch(model, tell)
        except Failure:
            raise
        except GatedRepoError as error:
            raise Failure(
                f"{repository} is gated. Accept its terms on its Hugging Face page, "
                "then set HF_TOKEN to an access token of that account."
            ) from error
        except Exception as error:  # the hub's client raises its own kinds, and those of its HTTP library
            status = getattr(getattr(error, "response", None), "status_code", None)
            reason = f"the hub answered {status}" if status else one_line(str(error), 160)
            advice = " Check the name, or set HF_TOKEN if it is private." if status in (401, 404) else ""
            raise Failure(f"Cannot fetch {repository}: {reason}.{advice}") from error


def _fetch(model: str, tell: Tell) -> Path:
    repository, _, wanted = model.partition(":")
    if CONVERTIBLE.fullmatch(repository):
        return _convert(repository, _folder(model), tell)
    if not wanted.endswith(".gguf"):
        wanted = _choose_file(repository, wanted)
    return _download(repository, _parts(wanted), _folder(model), tell)[0]


def _download(repository: str, files: list[str], into: Path, tell: Tell) -> list[Path]:
    import huggingface_hub as hub

    weights = [name for name in files if name.endswith((".gguf", ".safetensors"))]
    length = sum(hub.get_hf_file_metadata(hub.hf_hub_url(repository, name)).size or 0 for name in weights)
    tell(f"Fetching {repository} ({size(length)}), once, into {places.cache_home() / 'models'}.")
    return [Path(hub.hf_hub_download(repository, name, local_dir=into)) for name in files]


def _choose_file(repository: str, quantisation: str) -> str:
    import huggingface_hub as hub

    files = [name for name in hub.list_repo_files(repository) if name.endswith(".gguf") and "mmproj" not in name]
    models = [name for name in files if name == _parts(name)[0]]
    fitting = [name for name in models if (quantisation or "Q4_K_M").lower() in name.lower()]
    if fitting:
        return min(fitting, key=len)
    if len(models) == 1 and not quantisation:
        return models[0]
    raise UsageError(f"Name one GGUF file as {repository}:FILE. It has: {names(models, 30) or 'none'}.")


def _convert(repository: str, folder: Path, tell: Tell) -> Path:
    from support.model.embedded import convert, quantising

    source, converted, name = folder / "source", folder / "converted", repository.partition("/")[2]
    if not converted.exists():  # it outlasts an interrupted quantising, which then costs no second download
        _download(repository, convert.SMOLLM3_FILES if repository == SMOLLM3 else convert.FILES, source, tell)
        tell("Converting it to GGUF.")
        convert.to_gguf(source, folder / "converting")
        (folder / "converting").rename(converted)
    shutil.rmtree(source, ignore_errors=True)
    if repository != SMOLLM3:
        return converted.rename(folder / f"{name}-Q8_0.gguf")

    tell("Quantising it to Q4_K_M, which takes a few minutes.")
    quantising.in_a_process(converted, folder / "quantising")
    model = (folder / "quantising").rename(folder / f"{name}-Q4_K_M.gguf")
    converted.unlink()
    return model
