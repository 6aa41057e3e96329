"""The files and the findings that a task about lint means."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from extras.guidance.small.sweeps import places
from extras.guidance.small.upkeep import targets
from extras.guidance.small.upkeep.lint import rules
from extras.guidance.small.upkeep.reading import Kind, Reading
from extras.guidance.small.upkeep.source import linter
from extras.guidance.small.upkeep.source.draft import Draft
from extras.guidance.small.upkeep.source.linter import OF_NAMES, UNUSED_IMPORT, Finding

AS_AN_EXAMPLE = re.compile(r"(?i)\b(?:all|any|other|like|e\.g|such as|etc|rest|else|more|whatever)\b")
TOO_LONG = re.compile(r"\(\d+ ?[>/] ?(\d+)")


@dataclass
class Choice:
    paths: list[str]
    codes: list[str]  # none: those that the project has chosen
    words: str
    spared: str
    pasted: dict[str, list[rules.Pasted]] = field(default_factory=dict)

    def flags(self, draft: Draft) -> list[str]:
        """With the rules for unused names, since what a fix leaves unused is to go as well."""
        known = [code for code in self.codes if code not in self.unknown_codes(draft)]
        flags = [f"--select={','.join([*known, *OF_NAMES])}"] if self.codes else []
        if any(linter.rules(draft.work.root).get(code, {}).get("preview") for code in known):
            flags.append("--preview")
        limits = TOO_LONG.findall(" ".join(one.message for each in self.pasted.values() for one in each))
        return flags + [f"--line-length={limit}" for limit in limits[:1]]

    def unknown_codes(self, draft: Draft) -> list[str]:
        return [code for code in self.codes if code not in linter.rules(draft.work.root) and code not in rules.USUAL]

    def meant(self, draft: Draft, path: str, every: list[Finding]) -> list[Finding]:
        if self.pasted:
            return [each for one in self.pasted[path] for each in _reported(one, every)]
        groups = tuple(rf"{code}\d*" for code in self.codes)
        found = [each for each in every if re.fullmatch("|".join(groups) or ".*", each.code)]
        found = [each for each in found if not _is_named(each, self.spared)]
        if functions := targets.named(self.words, draft, [path]):
            found = [
                each for each in found if each.code == UNUSED_IMPORT or any(one.holds(each.line) for one in functions)
            ]
        if AS_AN_EXAMPLE.search(self.words):
            return found
        named = [each for each in found if _is_named(each, targets.PATH.sub(" ", self.words))]
        return named + [each for each in found if each.code not in {one.code for one in named}]


def _is_named(finding: Finding, words: str) -> bool:
    return finding.code in OF_NAMES and bool(re.search(rf"(?<![\w.]){re.escape(finding.subject)}\b", words))


def _reported(pasted: rules.Pasted, every: list[Finding]) -> list[Finding]:
    """The output may be older than the file."""
    alike = [each for each in every if each.code == pasted.code]
    if pasted.code in OF_NAMES and pasted.message.strip():
        alike = [each for each in alike if re.search(rf"\b{re.escape(each.subject)}\b", pasted.message)]
    return [each for each in alike if each.line == pasted.line] or alike


def chosen(reading: Reading, draft: Draft) -> Choice | None:
    if not reading.about(Kind.LINT) or not linter.is_installed():
        return None
    words = rules.without_output(reading.on(Kind.LINT))
    files = [path for path in targets.python_files(draft) if path not in draft.spared]
    if not files or rules.is_to_be_silenced(reading.task):
        return None
    if pasted := _by_file(rules.pasted(reading.task, draft.work.root), files):
        codes = list(dict.fromkeys(one.code for each in pasted.values() for one in each))
        return Choice(list(pasted), codes, words, reading.spared, pasted)
    codes = rules.in_words(words, draft.work.root)
    is_about_any = rules.ANY_FINDING.search(words) and not re.search(f"(?i){rules.SETTING_UP}", words)
    if not rules.MENDING.search(words) or not (codes or is_about_any):
        return None
    if not codes and not _has_settings(draft):
        codes = list(rules.USUAL)
    named = targets.files_named(words, draft) or [each.path for each in targets.named(words, draft, [])]
    paths = [path for path in dict.fromkeys(named or places.usual(files)) if path in files]
    return Choice(paths, codes, words, reading.spared) if paths else None


def _by_file(pasted: list[rules.Pasted], files: list[str]) -> dict[str, list[rules.Pasted]]:
    found: dict[str, list[rules.Pasted]] = {}
    for each in pasted:
        written = "/" + str(PurePosixPath(each.path.replace("\\", "/")))
        fitting = [path for path in files if written.endswith(f"/{path}")]
        for path in sorted(fitting or [path for path in files if path.endswith(written)], key=len)[-1:]:
            found.setdefault(path, []).append(each)
    return found


def _has_settings(draft: Draft) -> bool:
    is_in_pyproject = "pyproject.toml" in draft.files and "[tool.ruff" in draft.text("pyproject.toml")
    return is_in_pyproject or not {"ruff.toml", ".ruff.toml"}.isdisjoint(draft.files)
