"""Which files are configuration, and the English words by which a task points to them."""

import re
from typing import NamedTuple

NAME = re.compile(
    r"(?:^|/)(?:[^/]+\.(?:toml|cfg|ini|ya?ml|json[5c]?|conf|properties|gradle|mk|in)|\.[\w.-]+|CODEOWNERS"
    r"|[\w-]*(?:requirements|constraints)[\w./-]*\.txt|(?:[Mm]ake|[Jj]ust|Docker|Gem|Pip|Proc)file"
    r"|go\.mod|pom\.xml|CMakeLists\.txt)$"
)
IN_CODE = re.compile(r"(?:^|/)(?:setup\.py|noxfile\.py|docs?/(?:source/)?conf\.py|[\w.]+\.config\.[cm]?[jt]s)$")
TOOL = re.compile(
    r"(?i)\b(?:ruff|mypy|pyright|pylint|flake8|isort|black|bandit|codespell|pytest|coverage|codecov|tox|nox|setuptools"
    r"|hatch|poetry|flit|uv|twine|towncrier|sphinx|mkdocs|readthedocs|pre-commit|editorconfig|dependabot|renovate"
    r"|eslint|prettier|jest|vitest|mocha|babel|webpack|vite|tsconfig|clippy|rustfmt|docker|travis)\b"
)
# After "Fix the errors that mypy finds", the tool's settings are the last thing to change.
OF_CODE = re.compile(
    r"(?i)\b(?:fix|bug|crash|code\b(?! coverage)|function|method|class\b|argument|parameter|annotat|type hint"
    r"|happy|complain|pass(?:es)?\b|work(?:s|ing)? (?:on|with)"
    r"|read(?:s|ing)?\b(?! the docs)|load|pars(?:e|ing)|sav(?:e|ing)|print|return|rais\w+ an? |exists?\b|is missing"
    r"|document\b|docstring|mention|note\b|in the docs)"
)
A_KEY = re.compile(r"(?i)([\w-]+)[`'\"]? (?:job|target|section|env|environment|group|extra|script)\b")
KEY_CALLED = r"""(?:^[^:]*:| >) (?:"|\[(?:\S*[.:])?)?{}["\]]?(?: >|$| ?[=:])"""
MANIFEST = r"^(?:pyproject\.toml|setup\.(?:py|cfg)|package\.json|Cargo\.toml)"
CI = r"^(?:\.github/workflows/|\.(?:gitlab-ci|travis|circleci)|azure-pipelines)"
NOT_MAIN = r"(?!.*\b(?:dev|development|test|tests|testing|docs?|optional|peer|build|extras?|groups?)\b)"


class Topic(NamedTuple):
    said: str  # in a task
    place: str  # in a line, as `outline.Entry.address` gives it


TOPICS = [
    Topic(
        rf"(?s)^{NOT_MAIN}.*?\b(?:dependenc|requirement|upgrade|downgrade|(?:un)?pin\b)",
        rf"{MANIFEST}.*\W(?<!-)(?:dependencies|install_requires)\b|^requirements\.(?:txt|in)|^(?:go\.mod|Gemfile)",
    ),
    Topic(
        r"\b(?:dependenc|depend on|requirement|(?<=the )\S+ extra\b|at least \d+\.\d|\d+ or (?:later|newer))"
        r"|\w[><~=]=\d",
        r"dependenc|require|\bdeps\b|\"engines\"",
    ),
    Topic(r"\b(?:bump|release|set|change)\b[^.]{0,30}\bversion\b", rf"{MANIFEST}.*[:>] \W*version\W*[=:]\W*\d"),
    Topic(r"\bpython ?3\.\d|\bpython version|\bminimum python", r"python.?(?:requires|version)|requires.python"),
    Topic(r"\b(?:classifier|metadata|pypi\b|homepage|project url|entry.?point|console script)", MANIFEST),
    Topic(
        r"\b(?:CI\b|github action|workflow|pipeline|(?:test|build|lint|docs) (?:matrix|job))"
        r"|\btest(?:s|ing)? (?:on|against)\b|\b(?:macos|windows|linux|ubuntu) runner",
        CI,
    ),
    Topic(r"\bgit\b[^.]*\bignor|\bignor[^.]*\bgit\b|\bgitignore|\buntracked", r"^\.gitignore"),
    Topic(r"\b(?:sdist|source distribution)", r"^MANIFEST\.in|\bsdist\b"),
    Topic(r"\b(?:npm|yarn|pnpm) (?:run|script)", r"^package\.json.*\"scripts\""),
    Topic(r"\bmake (?:target|[\w-]+(?= should))|`make \w", r"^[Mm]akefile"),
    Topic(r"\b(?:read ?the ?docs|RTD)\b", r"^\.?readthedocs"),
    Topic(r"\bhooks?\b", r"^\.pre-commit"),
]


def is_config(path: str) -> bool:
    return bool(NAME.search(path) or IN_CODE.search(path))


def keys_named(task: str) -> list[re.Pattern[str]]:
    """Where "the lint job" is, and not where another job needs it."""
    return [re.compile(KEY_CALLED.format(re.escape(name)), re.IGNORECASE) for name in A_KEY.findall(task)]


def raised_by(task: str) -> dict[str, re.Pattern[str]]:
    """By the task's word for each topic, where such a thing is set. A tool has its file or its section."""
    found = {}
    for topic in TOPICS:
        if said := re.search(topic.said, task, re.IGNORECASE):
            found[said[0]] = re.compile(topic.place, re.IGNORECASE)
    for tool in TOOL.findall(task):
        name = re.escape(tool)
        found[tool] = re.compile(rf"(?i)^[^:]*{name}|\[(?:tool[.:])?{name}|^package\.json: (?:\{{ > )?\"{name}")
    return found
