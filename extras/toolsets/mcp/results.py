"""Turn what an MCP tool returns into an observation."""

import base64
import json
from typing import TYPE_CHECKING

from support.conversation import images
from support.conversation.observations import Image, Observation
from support.errors import Failure

if TYPE_CHECKING:
    from mcp_types import CallToolResult

MOST_IMAGES = 4


def observation(result: "CallToolResult") -> Observation:
    texts: list[str] = []
    pictures: list[Image] = []

    def add_bytes(data: str, media_type: str) -> None:
        if not media_type.startswith("image/") or len(pictures) == MOST_IMAGES:
            texts.append(f"[Data of type {media_type} is left out.]")
            return
        try:
            pictures.append(images.load(base64.b64decode(data), "The server's picture"))
            texts.append("[An image.]")
        except (Failure, ValueError) as error:
            texts.append(f"[An image is left out: {error}]")

    for block in result.content:
        if block.type == "text":
            texts.append(block.text)
        elif block.type == "image" or block.type == "audio":
            add_bytes(block.data, block.mime_type)
        elif block.type == "resource_link":
            texts.append(f"[A link to {block.name}: {block.uri}]")
        elif hasattr(block.resource, "text"):
            texts.append(f"[{block.resource.uri}]\n{block.resource.text}")
        else:
            add_bytes(block.resource.blob, block.resource.mime_type or "application/octet-stream")
    has_text = any(block.type == "text" for block in result.content)
    if result.structured_content is not None and not has_text:
        texts.append(json.dumps(result.structured_content, ensure_ascii=False))
    text = "\n".join(texts) or "The tool returned nothing."
    if result.is_error:
        return Observation(f"Error: {text}", "failed", tuple(pictures))
    return Observation(text, "ok", tuple(pictures))
