"""A project's notes for the model: finding them, fitting them into a budget, and adding to its memory."""

import os
import re
from collections.abc import Container
from pathlib import Path
from typing import Any

from support import places, textfile
from support.conversation.context import references
from support.conversation.folder import Folder
from support.errors import Failure, explain
from support.text import clip, names

INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")  # of one folder, the first that exists counts
README_CHARS = 1500
SUBFOLDER_CHARS = 8000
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
    if not text.endswith(("\n", "\r")):
        text += "\n"
    return f"{text}- {note}\n"


def fitted(texts: dict[str, str], budget: int) -> str:
    """Each text under its name. They share the budget evenly, and what a short one leaves goes to the others."""
    shown = {}
    for done, name in enumerate(sorted(texts, key=lambda name: len(texts[name]))):
        shown[name] = f"[{name}]\n" + clip(texts[name].strip(), budget // (len(texts) - done) - len(name) - 5)
        budget -= len(shown[name]) + 2
    return "\n\n".join(shown[name] for name in texts)


def _fitted_first(texts: dict[str, str], included: dict[str, str], budget: int) -> str:
    """The included files get only what the others leave."""
    shown = fitted(texts, budget)
    room = budget - len(shown) - 2
    has_room = included and room >= sum(len(name) + 100 for name in included)
    return f"{shown}\n\n{fitted(included, room)}" if has_room else shown


def load(work: Folder, memory: str | None, budget: int) -> None:
    """Put the notes into the conversation, unless they are there, current and within `budget` characters."""
    conversation = work.conversation
    if conversation.notes is not None and not conversation.notes_are_stale and len(conversation.notes) <= budget + 100:
        return
    texts = {"Your user's own instructions": _read(work, places.config_home() / INSTRUCTIONS[0], None)}
    included: dict[str, str] = {}
    for folder in _from_repository_down(work.root):
        path = _instructions_in(folder)
        if path:
            name = os.path.relpath(path, work.root)
            texts[name] = _read(work, path, folder)
            included |= _included(work, path, texts[name], folder, known=texts | included)
    if memory:
        texts[memory] = _read(work, work.root / memory, work.root)
    if "README.md" not in included:
        texts["README.md"] = _read(work, work.root / "README.md", work.root)[:README_CHARS]
    texts = {name: text for name, text in texts.items() if text.strip()}
    included = {name: text for name, text in included.items() if name not in texts}
    shown = _fitted_first(texts, included, budget)
    cut = [name for name, text in (texts | included).items() if name != "README.md" and text.strip() not in shown]
    if cut:
        work.emit("notice", text=f"The middle of {names(cut)} is left out: all notes share {budget:,} characters.")
    if conversation.notes_are_stale:
        for source in sorted(filter(None, conversation.sources)):
            _add_for_subfolder(work, source)
    work.emit("notes", text=shown)


def load_for_subfolders(work: Folder, arguments: dict[str, Any]) -> None:
    """Add the instructions of each subfolder that an action has just reached for the first time."""
    also = arguments.get("also")
    reached = [arguments.get("path"), *(also if isinstance(also, list) else []), *work.conversation.written]
    for name in reached:
        if not isinstance(name, str) or "\0" in name:
            continue
        for folder in _subfolders_down_to(name, work.root):
            path = _instructions_in(folder)
            source = os.path.relpath(path, work.root) if path else ""
            if path and source not in work.conversation.sources:
                _add_for_subfolder(work, source)


def _add_for_subfolder(work: Folder, source: str) -> None:
    """Add an instruction file, unless the prompt has it as it is now."""
    texts = {source: _read(work, work.root / source, work.root)}
    if f"[{source}]\n{texts[source].strip()}" in (work.conversation.notes or ""):
        return
    included = _included(work, work.root / source, texts[source], work.root, [source, *_names_in_notes(work)])
    note = _fitted_first(texts, included, SUBFOLDER_CHARS + len(source) + 5)
    earlier = [turn.text for turn in work.conversation.turns if turn.kind == "note" and turn.topic == source]
    if earlier[-1:] == [note]:
        return
    cut = names([name for name, text in (texts | included).items() if text.strip() not in note])
    if cut:
        work.emit("notice", text=f"The middle of {cut} is left out: a subfolder has {SUBFOLDER_CHARS:,} characters.")
    work.emit("note", text=note, source=source)


def _subfolders_down_to(name: str, root: Path) -> list[Path]:
    parts = os.path.relpath(os.path.realpath(os.path.join(root, name)), root).split(os.sep)
    if parts[0] in (os.curdir, os.pardir):
        return []
    paths = (os.path.join(root, *parts[:depth]) for depth in range(1, len(parts) + 1))
    return [Path(path) for path in paths if os.path.isdir(path)]


def _from_repository_down(root: Path) -> list[Path]:
    """The work folder, after the folders above it in its repository."""
    folders = [root, *root.parents]
    top = next((index for index, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    return folders[top::-1]


def _instructions_in(folder: Path) -> Path | None:
    return next((folder / name for name in INSTRUCTIONS if os.path.isfile(folder / name)), None)


def _included(work: Folder, path: Path, text: str, within: Path, known: Container[str]) -> dict[str, str]:
    """By name, the documents that an instruction file includes with `@`, and theirs, unless they are `known`."""
    texts: dict[str, str] = {}
    waiting = references.included_by(text, path.parent)
    while waiting and len(texts) < references.MOST:
        file = waiting.pop(0)
        name = os.path.relpath(file, work.root)
        if name not in texts and name not in known:
            texts[name] = _read(work, file, within)
            waiting += references.included_by(texts[name], file.parent)
    return {name: text for name, text in texts.items() if text.strip()}


def _names_in_notes(work: Folder) -> list[str]:
    return re.findall(r"(?m)^\[(.+)\]$", work.conversation.notes or "")


def _read(work: Folder, path: Path, within: Path | None) -> str:
    """A note's text, or nothing. A project's note must not be a link to a file outside it, or to a secret."""
    try:
        real = Path(os.path.realpath(path))
        if within and not real.is_relative_to(within):
            raise Failure("it is outside the work folder, or a link that leads there.")
        if not real.is_file() or (within and work.is_secret(real)):
            return ""
        return work.mask.hide(textfile.load(real, most=8_000_000))
    except (Failure, OSError) as error:
        work.emit("notice", text=f"{path.name} is not loaded: {explain(error)}")
        return ""
