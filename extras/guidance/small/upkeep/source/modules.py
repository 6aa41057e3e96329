"""From the names in import statements to a project's files, and back."""

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from extras.guidance.small.upkeep.source import bindings, import_lines
from extras.guidance.small.upkeep.source.draft import Draft
from support.errors import Failure

Parts = tuple[str, ...]


class Modules:
    """A module's parts begin with the work folder's name, since that may itself be a package."""

    def __init__(self, draft: Draft, *new_files: str) -> None:
        self.draft = draft
        paths = [path for path in (*draft.files, *draft.changed, *new_files) if path.endswith(".py")]
        self.paths = {self._parts(path): path for path in paths}
        self.by_last_part: dict[str, list[Parts]] = {}
        for parts in self.paths:
            self.by_last_part.setdefault(parts[-1], []).append(parts)

    def _parts(self, path: str) -> Parts:
        file = PurePosixPath(path)
        return self._folder(path) if file.stem == "__init__" else (*self._folder(path), file.stem)

    def _folder(self, path: str) -> Parts:
        return (self.draft.work.root.name, *PurePosixPath(path).parent.parts)

    def _is_a_package(self, folder: Parts) -> bool:
        return self.paths.get(folder, "").endswith("__init__.py")

    def path_of(self, name: str, importer: str) -> str | None:
        """`name` may be relative. There is no path for a module from outside the project."""
        dots, folder = len(name) - len(name.lstrip(".")), self._folder(importer)
        wanted = tuple(filter(None, name.split(".")))
        if dots:
            return self.paths.get(folder[: len(folder) - dots + 1] + wanted)
        roots = [parts[: -len(wanted)] for parts in self.by_last_part.get(wanted[-1], ()) if _ends(parts, wanted)]
        roots = sorted((root for root in roots if not self._is_a_package(root)), key=len)
        above_it = [root for root in roots if folder[: len(root)] == root]
        if not above_it and wanted[0] in sys.stdlib_module_names:
            return None
        return next((self.paths[root + wanted] for root in above_it[::-1] + roots), None)

    def name_of(self, target: str, importer: str, like: str = "") -> str:
        """Spelt in the manner of `like`, or else of the importer's first import from the project."""
        parts, folder = self._parts(target), self._folder(importer)
        like = like or self.manner(importer)
        shared = next((n for n, pair in enumerate(zip(folder, parts, strict=False)) if pair[0] != pair[1]), None)
        shared = min(len(folder), len(parts)) if shared is None else shared
        if like.startswith(".") and (self._is_a_package(folder[:shared]) or shared == len(folder)):
            return "." * (len(folder) - shared + 1) + ".".join(parts[shared:])
        return ".".join(parts[len(self._root(target, importer, like)) :])

    def manner(self, importer: str) -> str:
        """The name in a file's first import from the project, or else the name under which others import it."""
        own = [name for name, _ in self._imported(importer)]
        others = [] if own else self.draft.with_line(rf"^(from|import) .*\b{re.escape(PurePosixPath(importer).stem)}\b")
        found = (
            name
            for other in others
            if other.endswith(".py")
            for name, path in self._imported(other)
            if path == importer
        )
        return own[0] if own else next(found, "")

    def full_name(self, path: str) -> str:
        return ".".join(self._parts(path)[len(self._root(path, "", "")) :])

    def _root(self, target: str, importer: str, like: str) -> Parts:
        """The folder on Python's path from which the target is imported."""
        root = self._folder(target)
        example = self.path_of(like, importer) if like and not like.startswith(".") else None
        if example:
            its_root = self._parts(example)[: -len(like.split("."))]
            if root[: len(its_root)] == its_root and root[len(its_root) :][:1] != ("src",):
                return its_root
        if not self._is_a_package(root) and root != self._folder(importer):
            return root[:2] if root[1:2] == ("src",) else root[:1]
        while self._is_a_package(root):
            root = root[:-1]
        return root

    def _imported(self, importer: str) -> Iterator[tuple[str, str]]:
        """The name and the path of each of the project's modules that is loaded along with a file."""
        with suppress(Failure, OSError):
            nodes = bindings.run_on_loading(self.draft.tree(importer))
            for node in (each for each in nodes if isinstance(each, import_lines.Import)):
                for alias in node.names:
                    names = [import_lines.full_name(node, alias)]
                    names += [import_lines.module_of(node)] if isinstance(node, ast.ImportFrom) else []
                    yield from [(name, path) for name in names if (path := self.path_of(name, importer))][:1]

    def loads(self, start: str, goal: str) -> bool:
        """Whether importing one file imports the other, however indirectly."""
        seen: set[str] = set()
        waiting = [start]
        while waiting and goal not in seen:
            importer = waiting.pop()
            named = {path for _, path in self._imported(importer)}
            further = named.union(*(self._packages(path) - self._packages(importer) for path in named)) - seen
            seen |= further
            waiting += further
        return goal in seen

    def _packages(self, path: str) -> set[str]:
        """Those that Python loads on the way to a module."""
        folder = self._folder(path)
        return {self.paths[folder[:end]] for end in range(len(folder) + 1) if self._is_a_package(folder[:end])}

    def takes_from(self, importer: str, path: str) -> set[str]:
        """The names that one file imports from another or reads as its attributes. A star stands for itself."""
        tree, taken = self.draft.tree(importer), set()
        for node in import_lines.every(tree):
            if isinstance(node, ast.ImportFrom) and self.path_of(import_lines.module_of(node), importer) == path:
                taken |= {alias.name for alias in node.names}
        return taken | {node.attr for node in self.attributes(tree, importer, path)}

    def attributes(self, tree: ast.Module, importer: str, path: str) -> list[ast.Attribute]:
        """Each `module.name` in a file, for the module at `path`."""
        bound: dict[str, str] = {}
        for node in import_lines.every(tree):
            for alias in node.names:
                name = import_lines.bound_by(alias)
                is_its_top = isinstance(node, ast.Import) and not alias.asname
                bound[name] = name if is_its_top else import_lines.full_name(node, alias)
        found = []
        for each in ast.walk(tree):
            if isinstance(each, ast.Attribute) and isinstance(each.value, ast.Name | ast.Attribute):
                first, dot, rest = ast.unparse(each.value).partition(".")
                if first in bound and self.path_of(bound[first] + dot + rest, importer) == path:
                    found.append(each)
        return found


def _ends(parts: Parts, ending: Parts) -> bool:
    return parts[-len(ending) :] == ending
