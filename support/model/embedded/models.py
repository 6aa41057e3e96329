"""Find the embedded model's GGUF file: given by path, kept from an earlier run, or fetched once."""

import os
import re
import time
from collections.abc import Callable
from pathlib import Path

from support import places
from support.errors import Failure, UsageError
from support.places import expand
from support.text import names, one_line, size

# It neither thinks aloud nor has recurrent layers, so its prompt cache can be cut back and reused.
DEFAULT = "unsloth/Qwen3-4B-Instruct-2507-GGUF:Qwen3-4B-Instruct-2507-Q4_K_M.gguf"
FALLBACK = "HuggingFaceTB/SmolLM2-360M-Instruct"
CONVERTIBLE = re.compile(r"HuggingFaceTB/SmolLM2-[\w.]+-Instruct")
REPOSITORY = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::([\w.-]+))?")
RETRY_SECONDS = 86400
Tell = Callable[[str], None]


def check(model: str | None) -> None:
    """Refuse a name that cannot be a model, before anything is built for it."""
    if not model:
        return
    if (path := Path(expand(model))).is_file():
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
    if model:
        return Path(expand(model)).resolve() if os.path.isfile(expand(model)) else _from_hub(model, tell)
    failed = places.private(places.cache_home() / "models") / "default-unavailable"
    failed_lately = failed.exists() and time.time() - failed.stat().st_mtime < RETRY_SECONDS
    if _kept(DEFAULT) or not (failed_lately and _kept(FALLBACK)):
        try:
            return _from_hub(DEFAULT, tell)
        except Failure as failure:
            tell(str(failure))
            failed.touch()
    tell(f"Using {FALLBACK} in place of the default model. It only suits tiny tasks.")
    return _from_hub(FALLBACK, tell)


def _folder(model: str) -> Path:
    return places.cache_home() / "models" / model.replace("/", "--").replace(":", "--")


def _kept(model: str) -> Path | None:
    return next(_folder(model).glob("*.gguf"), None)


def _from_hub(model: str, tell: Tell) -> Path:
    if kept := _kept(model):
        return kept
    import fcntl

    with (places.private(_folder(model)) / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # another Tether may be fetching it
        try:
            return _kept(model) or _fetch(model, tell)
        except Failure:
            raise
        except Exception as error:  # the hub's client raises its own kinds, and those of its HTTP library
            status = getattr(getattr(error, "response", None), "status_code", None)
            reason = f"the hub answered {status}" if status else one_line(str(error), 160)
            raise Failure(f"Cannot fetch {model.partition(':')[0]}: {reason}.") from error


def _fetch(model: str, tell: Tell) -> Path:
    import huggingface_hub as hub

    repository, _, wanted = model.partition(":")
    folder = _folder(model)

    def download(name: str, into: Path) -> Path:
        if name.endswith((".gguf", ".safetensors")):
            length = hub.get_hf_file_metadata(hub.hf_hub_url(repository, name)).size or 0
            tell(f"Fetching {repository} ({size(length)}), once, into {folder.parent}.")
        return Path(hub.hf_hub_download(repository, name, local_dir=into))

    if CONVERTIBLE.fullmatch(repository):
        import shutil

        from support.model.embedded import convert

        for name in convert.FILES:
            download(name, folder / "source")
        tell("Converting it to GGUF.")
        convert.to_gguf(folder / "source", folder / "converting")
        shutil.rmtree(folder / "source")
        return (folder / "converting").rename(folder / f"{repository.partition('/')[2]}-Q8_0.gguf")
    if not wanted.endswith(".gguf"):
        every = [
            n for n in hub.list_repo_files(repository) if n.endswith(".gguf") and not re.search("/|mmproj|-of-", n)
        ]
        fitting = [name for name in every if (wanted or "Q4_K_M").lower() in name.lower()] or every * (not wanted)
        if not fitting or (len(fitting) > 1 and fitting == every):
            raise UsageError(f"Name one GGUF file as {repository}:FILE. It has: {names(every, 30) or 'none'}.")
        wanted = min(fitting, key=len)
    return download(wanted, folder)
