"""Skills and command files: Markdown with front matter. They are only text, so they grant no permission."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import tools
from support import files, textfile
from support.errors import Failure, explain
from support.setup import conventions
from support.text import first_lines, names, one_line, similar
from support.workspace.tree import CACHES
from tools import Tool, Workdir

FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
NAME = re.compile(r"(?=\d*[^\W\d_])[\w:-]{1,64}")
LARGEST = 200_000  # bytes
LONGEST_DESCRIPTION = 1024
PROMPT_ROOM = 16_000  # characters for all descriptions together
MOST = 500  # files of one folder
UNLISTED = {".git", *CACHES}
LISTING = "Load a skill's instructions, before you begin work that fits it. `file`: one of its other files. Skills:"


@dataclass(frozen=True)
class Page:
    """A skill's SKILL.md, or a command file."""

    name: str
    path: Path
    description: str
    body: str
    options: dict[str, Any]  # the front matter
    is_skill: bool

    def is_set(self, option: str, value: bool) -> bool:
        return str(self.options.get(option)).lower() == str(value).lower()


@dataclass
class Library:
    skills: dict[str, Page] = field(default_factory=dict)
    commands: dict[str, Page] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def load(work: Workdir) -> list[Tool]:
    library = find(work)
    for text in library.problems:
        work.emit("notice", text=text)
    offered = {name: page for name, page in library.skills.items() if not page.is_set("disable-model-invocation", True)}
    if not offered:
        return []

    def skill(work: Workdir, name: str, file: str = "", start: int = 1) -> str:
        if name not in offered:
            raise Failure(f"There is no skill `{one_line(name, 80)}`.{similar(name, list(offered))}")
        page = offered[name]
        text = _bundled(page, file) if file else instructions(page, page.body)
        return _from_line(text, start, work.max_result_chars - 100)

    width = max(60, min(LONGEST_DESCRIPTION, PROMPT_ROOM // len(offered)))
    listing = "".join(f"\n- {name}: {one_line(page.description, width)}" for name, page in offered.items())
    return [replace(tools.define(skill, level=0), description=work.mask.hide(LISTING + listing))]


def find(work: Workdir) -> Library:
    library = Library()
    for name, path, is_skill, folder in _candidates(work.root):
        pages = library.skills if is_skill else library.commands
        try:
            inside = path.resolve().is_relative_to(work.root) and path.parent.resolve().is_relative_to(work.root)
            if folder.is_relative_to(work.root) and not inside:
                raise Failure("it is a link to a place outside the work folder.")
            page = _read(name, path, is_skill)
            pages.setdefault(page.name, page)
        except (Failure, OSError, RuntimeError) as error:  # the last is a loop of links
            library.problems.append(f"Skipped {path}: {explain(error)}")
    return library


def _candidates(root: Path) -> Iterator[tuple[str, Path, bool, Path]]:
    """Each file's name by its place, its path, whether it is a skill, and the folder in which it was found."""
    for folder in conventions.skill_folders(root):
        for path in sorted(islice(folder.glob("*/SKILL.md"), MOST)):
            yield path.parent.name, path, True, folder
    for folder in conventions.command_folders(root):
        for path in sorted(islice(folder.rglob("*.md"), MOST)):
            yield ":".join(path.relative_to(folder).with_suffix("").parts), path, False, folder


def _read(name: str, path: Path, is_skill: bool) -> Page:
    if not path.is_file() or files.is_secret(path.resolve()):
        raise Failure("it is not a plain file, or it may hold secrets.")
    text = textfile.load(path, LARGEST).replace("\r\n", "\n")
    head = FRONT_MATTER.match(text)
    options = _front_matter(head[1]) if head else {}
    body = (text[head.end() :] if head else text).strip()
    if is_skill:
        body = body.replace("${CLAUDE_SKILL_DIR}", str(path.parent))
    description = options.get("description")
    if not isinstance(description, str) or not description.strip():
        if is_skill:
            raise Failure("it needs a `description` in its front matter, between two lines of ---.")
        description = one_line(body.partition("\n")[0].lstrip("# "), 60)
    if not (is_skill or body):
        raise Failure("it is empty.")
    declared = options.get("name")
    if is_skill and isinstance(declared, str) and NAME.fullmatch(declared):
        name = declared
    name = re.sub(r"[^\w:-]+", "-", name)
    if not is_skill and not NAME.fullmatch(name):
        raise Failure("a command's name must begin with a letter and have at most 64 characters.")
    return Page(name, path, description, body, options, is_skill)


def _front_matter(text: str) -> dict[str, Any]:
    """People leave colons and brackets unquoted, so a second reading takes each one-line value as text."""
    import yaml

    as_text = re.sub(r"(?m)^([\w-]+): +(?![|>\"'])(\S.*)$", r"\1: >-\n  \2", text)
    for reading in (text, as_text):
        try:
            found = yaml.load(reading, yaml.BaseLoader)  # it makes only text, lists and tables
        except (yaml.YAMLError, RecursionError):
            continue
        if isinstance(found, dict | None):
            return found or {}
    raise Failure("its front matter is not valid YAML.")


def instructions(page: Page, body: str) -> str:
    """What the model gets when a skill is used."""
    folder = page.path.parent
    found = [path for path in islice(_entries(folder), MOST) if path.is_file() and path != page.path]
    others = sorted(str(path.relative_to(folder)) for path in found)
    if not others:
        return f"[The skill {page.name}]\n{body}"
    return f"[The skill {page.name}. Its folder {folder} also holds: {names(others, 40)}]\n{body}"


def _entries(folder: Path) -> Iterator[Path]:
    for parent, folders, file_names in os.walk(folder):
        folders[:] = sorted(set(folders) - UNLISTED)
        yield from (Path(parent, name) for name in [*file_names, *folders] if name not in UNLISTED)


def _bundled(page: Page, name: str) -> str:
    """A file of a skill. This is the one way in which the model reads outside the work folder."""
    folder = Path(os.path.realpath(page.path.parent))
    path = Path(os.path.realpath(folder / name))
    if not path.is_relative_to(folder) or not path.is_file():
        raise Failure(f"The skill {page.name} has no file {one_line(name)}.")
    if files.is_secret(path):
        raise Failure(f"{name} may hold secrets, so it is not shown.")
    return textfile.load(path)


def _from_line(text: str, start: int, room: int) -> str:
    lines = text.split("\n")[max(start, 1) - 1 :]
    shown = first_lines(lines, room) or lines[:1]
    if len(shown) < len(lines):
        shown = [*shown, f"[It goes on: give start={max(start, 1) + len(shown)}.]"]
    return "\n".join(shown) or f"There is no line {start}."
