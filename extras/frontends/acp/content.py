"""Read the content blocks of an editor's prompt."""

import base64
import binascii
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from support.conversation import images
from support.conversation.observations import Observation
from support.errors import Failure, UsageError

LINES = re.compile(r"L(\d+)(?:[:-]L?(\d+))?")  # an address's fragment: Zed writes L9:11, and others L9-L11


def read(blocks: list[Any], root: Path) -> tuple[str, list[Observation]]:
    """The line as a user would type it, and what is attached to it."""
    words, attachments = [], []
    for block in blocks:
        if block.type == "text":
            words.append(block.text)
        elif block.type == "resource_link":
            words.append(_mention(block.uri, root))
        elif block.type == "image":
            attachments.append(_image(block.data, "The pasted file"))
        elif block.type == "resource":
            name = _name(block.resource.uri, root) + _lines(block.resource.uri)
            words = _naming(words, name)
            attachments.append(_embedded(block.resource, name))
        else:
            raise UsageError(f"Tether takes text, files and images, but no {block.type}.")
    line = ""
    for word in words:
        needs_space = line[-1:].strip() and word[:1].strip()
        line += f" {word}" if needs_space else word
    if not line.strip() and not attachments:
        raise UsageError("The prompt is empty.")
    return line.strip() or "See what is attached.", attachments


def _name(uri: str, root: Path) -> str:
    """A file of the work folder goes by its path there."""
    address = urlsplit(uri)
    path = Path(unquote(address.path))
    if address.scheme == "file" and path.resolve().is_relative_to(root):
        return str(path.resolve().relative_to(root))
    return uri


def _lines(uri: str) -> str:
    """Where a selection is. Without this, the model would take it for the whole file."""
    address = urlsplit(uri)
    found = LINES.fullmatch(address.fragment) if address.scheme == "file" else None
    if not found:
        return ""
    first, last = found[1], found[2] or found[1]
    return f" (line {first})" if first == last else f" (lines {first}-{last})"


def _mention(uri: str, root: Path) -> str:
    """As `@path`, a linked file is read through the gate."""
    name = _name(uri, root)
    return uri if name == uri else f'@"{name}"{_lines(uri)}'


def _naming(words: list[str], name: str) -> list[str]:
    """Toad sends a file and also leaves its `@path` in the text, which would attach it a second time."""
    mention = re.compile(rf'(?<!\w)@("?){re.escape(name)}\1(?![\w/-]|\.\w)')
    plain = [mention.sub(lambda _: name, word) for word in words]
    return plain if plain != words else [*words, name]


def _embedded(resource: Any, name: str) -> Observation:
    if hasattr(resource, "text"):
        return Observation(f"[{name}]\n{resource.text}")
    if (resource.mime_type or "").startswith("image/"):
        return _image(resource.blob, name)
    return Observation(f"[{name} is attached, but it is neither text nor an image.]")


def _image(data: str, name: str) -> Observation:
    try:
        return Observation(f"[{name} is an image.]", images=(images.load(base64.b64decode(data), name),))
    except (Failure, binascii.Error) as error:
        raise UsageError(f"The image cannot be used: {error}") from None
