"""Follow a renamed file in the texts that refer to it. A mention that leads somewhere else stays."""

import posixpath
import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from extras.guidance.small.renaming import rust
from support.workspace import syntax

SCRIPTS = (".js", ".jsx", ".mjs", ".ts", ".tsx")
# An import that binds a Python module's own name, so that the code below it goes by that name.
BINDING = r"^\s*(?:import (?:[\w.]+, )*|from (?:\.+|[\w.]*\bFOLDER) import (?:\([^)]*?|[^\n#]*?))\bNAME\b"
PYTHON_MODULE = r"(?:(?<![\w.])|(?<=from \.)|(?<=from \.\.))NAME(?= import )|(?:(?<=\bFOLDER\.)|(?<=-m ))NAME\b"
FOLDERS = r"(?<![\w./@$~-])[\w./@$~-]*/"  # those in front of a file's name


def filled(pattern: str, file: PurePosixPath) -> str:
    return pattern.replace("FOLDER", re.escape(file.parent.name or "\0")).replace("NAME", re.escape(file.stem))


@dataclass
class References:
    old: PurePosixPath
    new: PurePosixPath
    packages: set[str]  # the file's Java package, or the project's Rust crates
    left: set[str] = field(default_factory=set)  # the paths that were taken for those of something else

    def followed(self, path: str, text: str) -> str:
        text = self._by_its_whole_name(text)
        if self.old.suffix == ".py":
            return self._in_python(path, text)
        if self.old.suffix == ".java":
            return self._in_java(text)
        if self.old.suffix == ".rs":
            return rust.renamed(text, self.old.stem, self.new.stem, {*self.packages, *self.old.parent.parts})
        return self._in_a_script(path, text) if self.old.suffix in SCRIPTS else text

    def _by_its_whole_name(self, text: str) -> str:
        def follow(found: re.Match[str]) -> str:
            folders = found[1] or ""
            return folders + self.new.name if self._may_lead_here(folders) else self._leave(found[0])

        return re.sub(rf"({FOLDERS})?(?<![\w.-]){re.escape(self.old.name)}(?![\w-]|\.\w)", follow, text)

    def _may_lead_here(self, folders: str) -> bool:
        """Unless the last of them is spelt out and is not the file's own. `$dir/` and `@/` may be any."""
        last = folders.removesuffix("/").rpartition("/")[2]
        return last.lstrip("@~") in ("", ".", "..", self.old.parent.name) or last.startswith("$")

    def _leave(self, mention: str) -> str:
        self.left.add(mention)
        return mention

    def _in_python(self, path: str, text: str) -> str:
        if path.endswith(syntax.PYTHON) and re.search(f"(?m){filled(BINDING, self.old)}", text):
            text = re.sub(filled(r"""(?<![\w.'"])NAME\b(?!['"])""", self.old), self.new.stem, text)
        return re.sub(filled(PYTHON_MODULE, self.old), self.new.stem, text)

    def _in_java(self, text: str) -> str:
        own = {f"{package}." for package in self.packages}
        imported = re.findall(filled(r"(?m)^import ([\w.]+\.)NAME;", self.old), text)
        if own.issuperset(imported):  # or else the bare name is that of another package's class
            own.add("")
        qualified = filled(r"(?<!\w)((?:\w+\.)*)NAME\b", self.old)
        return re.sub(qualified, lambda found: found[1] + self.new.stem if found[1] in own else found[0], text)

    def _in_a_script(self, path: str, text: str) -> str:
        def follow(found: re.Match[str]) -> str:
            folders = found[1]
            if folders.startswith(".") and path.endswith(SCRIPTS):
                is_own = posixpath.normpath(PurePosixPath(path).parent / folders) == str(self.old.parent)
            else:  # an alias or a package. With a slash in front and no suffix it is a route.
                is_route = folders.startswith("/") and folders != "/" and ".." not in folders and not found[2]
                is_own = self._may_lead_here(folders) and not is_route
            return f"{folders}{self.new.stem}{found[2]}" if is_own else self._leave(found[0])

        return re.sub(filled(rf"""({FOLDERS})NAME((?:\.[mc]?js)?)(?=['"])""", self.old), follow, text)
