"""Replace a name wherever it stands as a whole word, except in the paths of files and folders that stay."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from extras.guidance.small.renaming.references import BINDING, SCRIPTS, filled
from extras.guidance.verifying import PROSE
from support.workspace import syntax

C_SOURCES = (".c", ".cc", ".cpp")
# How code depends on the name of a file.
TIES = {
    ".java": r"\b(?:class|interface|enum|record) NAME\b",
    ".rs": r"\bmod NAME;",
    ".py": rf"(?m)^\s*(?:from [\w.]*\bNAME import|import [\w.]*\bNAME\b)|{BINDING}",
    ".h": r"\bNAME\.h\b",
} | dict.fromkeys(SCRIPTS, r"""\./(?:[\w.-]+/)*NAME(?:\.\w+)?['"]""")
IMPORTED_PATH = r"""^\s*(?:from [\w.]+ import|import [\w.]+$)|['"]\.\.?/[^'"\n]*['"]|\bNAME/"""
INCLUDE = re.compile(r"""(?m)^[ \t]*#[ \t]*include[ \t]*[<"](?:\.\.?/)*([^>"\n]+)""")
STRING_PREFIXES = {"f", "r", "b", "u", "rb", "br", "rf", "fr"}


def whole(name: str) -> str:
    """A pattern for the name. A word boundary beside a `$` would ask for a letter there."""
    before, after = ("" if edge == "$" else r"\b" for edge in (name[0], name[-1]))
    return f"{before}{re.escape(name)}{after}"


def is_a_rust_module(name: str, code: str) -> bool:
    return bool(re.search(filled(TIES[".rs"], PurePosixPath(name)), code))


def tied_files(namesakes: list[PurePosixPath], code: str) -> list[PurePosixPath]:
    """Those that must move with their name, as its imports are renamed too: a Java class's own, or a module's.

    A header stays with its C file, which the build knows by name.
    """
    tied = [file for file in namesakes if re.search(filled(TIES.get(file.suffix, "(?!)"), file), code)]
    has_c_file = any(file.suffix in C_SOURCES for file in namesakes)
    return [file for file in tied if not (file.suffix == ".h" and has_c_file)]


@dataclass(frozen=True)
class Renaming:
    old: str
    new: str
    namesakes: list[PurePosixPath]  # the files that have the old name before their suffix
    moving: list[PurePosixPath]  # of those
    is_a_folder_too: bool

    def applied(self, path: str, text: str) -> str:
        kept = self._file_names(path) + self._includes(text)
        if self.is_a_folder_too:
            kept.append(IMPORTED_PATH.replace("NAME", re.escape(self.old)))
        pattern = f"(?m)({'|'.join(kept) or '(?!)'})|{_pattern(self.old, path)}"
        return re.sub(pattern, lambda found: found[1] or self.new, text)

    def _file_names(self, path: str) -> list[str]:
        """Patterns for the namesakes that stay. In code only a string's end tells `ring.h` from a field."""
        suffixes = {file.suffix for file in self.namesakes if file.suffix} - {file.suffix for file in self.moving}
        if suffixes.intersection(C_SOURCES):
            suffixes.add(".o")
        ending = r"""(?=['"])""" if syntax.is_source(path) else r"\b(?!\()"
        return [whole(self.old + suffix) + ending for suffix in suffixes]

    def _includes(self, text: str) -> list[str]:
        """Patterns for those of headers that stay, such as the system's."""
        found = [each for each in INCLUDE.finditer(text) if self.old in each[1]]
        moved = [f"/{file}" for file in self.moving]
        return [re.escape(each[0]) for each in found if not any(path.endswith(f"/{each[1]}") for path in moved)]


def _pattern(old: str, path: str) -> str:
    if path.endswith(PROSE) and old.isalpha() and old.islower():  # in prose, it may be just an English word
        return rf"(?<=[`./]){old}\b|\b{old}(?=[(`]|\.\w)"
    pattern = rf"(?<!\\){whole(old)}" if len(old) == 1 else whole(old)  # not the n of \n
    if old in STRING_PREFIXES:
        pattern += r"""(?!["'])"""
    return rf"(?<![\w$]){pattern}(?!\w|\$(?!{{))" if path.endswith(SCRIPTS) else pattern  # `user$` is another name
