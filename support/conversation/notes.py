"""A project's notes for the model: merging one more into a file, and fitting several files into a budget."""

import re

from support.errors import Failure
from support.text import clip

LONGEST_NOTE = 1000


def _essence(line: str) -> str:
    return " ".join(re.sub(r"^\s*(?:[-*+]|\d+\.)\s+|[`*]", "", line).casefold().split()).rstrip(".!")


def merge(text: str, note: str) -> str:
    """The text with the note as one more list item, unless a line says the same. Nothing in it changes."""
    note = re.sub(r"^[-*] ", "", " ".join(note.split()))
    if not note or len(note) > LONGEST_NOTE:
        raise Failure(f"A note must have 1 to {LONGEST_NOTE} characters.")
    if _essence(note) in map(_essence, text.splitlines()):
        return text
    text = text or "# Memory\n\n"
    return text + "\n" * (not text.endswith(("\n", "\r"))) + f"- {note}\n"


def fitted(texts: dict[str, str], budget: int) -> str:
    """Each text under its name. They share the budget evenly, and what a short one leaves goes to the others."""
    shown = {}
    for done, name in enumerate(sorted(texts, key=lambda name: len(texts[name]))):
        shown[name] = f"[{name}]\n" + clip(texts[name].strip(), budget // (len(texts) - done) - len(name) - 5)
        budget -= len(shown[name]) + 2
    return "\n\n".join(shown[name] for name in texts)
