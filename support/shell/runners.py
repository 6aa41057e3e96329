"""Tell whether a line of bash runs a project's tests, so that its exit status says how they went."""

import re
import shutil
from collections.abc import Iterator
from itertools import pairwise

from support.shell import command_line
from support.shell.rules import OPTIONS_WITH_A_VALUE, without_leading_options

RUNNERS = {"pytest", "unittest", "tox", "nox", "jest", "vitest", "mocha", "ctest", "rspec", "phpunit", "gotestsum"}
RUNNERS |= {"ava", "tape", "tap", "jasmine", "bats", "pest", "paratest"}
TOOLS = {"cargo", "go", "deno", "dotnet", "mix", "swift", "manage.py", "playwright"}  # with the subcommand `test`
TOOLS |= {"django", "django-admin", "meson", "rails", "artisan", "flutter", "dart"}
SCRIPT_RUNNERS = {"npm", "pnpm", "yarn", "bun", "composer", "turbo", "nx", "lerna"}  # with a script's name
BUILDERS = {"make", "ninja", "just", "rake", "mvn", "mvnw", "gradle", "gradlew"}  # with any number of targets
# These run the program that follows them, some after `run` or `exec`.
LAUNCHERS = {"env", "time", "timeout", "nice", "xvfb-run", "npx", "bunx", "pnpm", "yarn", "bundle", "coverage"}
LAUNCHERS |= {"uv", "uvx", "poetry", "pipenv", "pdm", "hatch"}
WITH_A_VALUE = {
    *OPTIONS_WITH_A_VALUE,
    "--with",
    "--extra",
    "--group",
    "--python",
    "--project",
    "--filter",
    "--workspace",
    "--dir",
    "--cwd",
    "-w",
    "-F",
}
NODE_OPTIONS = {"--import", "--require", "-r", "--loader"}  # with a value
PYTHON = re.compile(r"python[\d.]*")
TARGET = re.compile(
    r"(?!.*\b(?:types?|format|fmt|lint|style|prettier|compile)\b)(?:(?:[\w:-]*:)?(?:test|check)s?|verify)\b"
)
GRADLE_TEST_TASK = re.compile(r"(?:.*:)?(?:test\w*Unit|integration|functional|unit|jvm|js)Test")
RUBY_TEST_FILE = re.compile(r"(?:^|/)test_(?!helper\.)\w+\.rb$|_test\.rb$")
# Targets that run the tests on their way.
WITH_TESTS = {"mvn": {"package", "install"}, "gradle": {"build"}, "rake": {"spec"}}
NO_TEST_RUNS = {"--version", "--help", "-h", "--collect-only", "--co", "--list", "-list", "--listTests", "--no-run"}
NO_TEST_RUNS |= {"--setup-plan", "--setup-only", "--markers", "--init"}
NO_TEST_RUNS |= {"--list-tests", "--list-groups", "--list-suites"}
NO_TEST_RUNS |= {"--dry-run", "--notest", "--fixtures", "-DskipTests", "-DskipTests=true", "-Dmaven.test.skip=true"}
BEFORE_NO_TARGET = ("-C", "-f", "-x", "--exclude-task")
LEAVING_OUT = re.compile(r"^-x|^--exclude-task|skipTests|test\.skip")
SHOWING = {"tail", "tee", "cat"}  # unlike head and grep, these read all their input and then succeed
# Most lines have none of these, and are spared the parser.
HINT = re.compile("|".join([*sorted(RUNNERS), "test", "check", "verify", r"npm t\b", *WITH_TESTS]))


def runs_tests(line: str) -> bool:
    commands = command_line.decisive(line) if HINT.search(line) else []
    return any(NO_TEST_RUNS.isdisjoint(words) and any(map(_is_runner, _readings(words))) for words in commands)


def with_their_status(line: str) -> str:
    """A line such as `pytest | tail`, changed so that it ends with the status of the tests. Any other stays."""
    if "|" not in line or not HINT.search(line) or runs_tests(line) or not shutil.which("bash"):
        return line
    piped = command_line.pipelines(line)
    only_shows = len(piped) == 1 and all(words[0] in SHOWING for words in piped[0])
    is_last = only_shows and piped[0][-1:] == command_line.as_written(line)[-1:]  # or `&& git stash pop` would not run
    strict = f"set -o pipefail; {line}"
    return strict if is_last and runs_tests(strict) else line


def _readings(words: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """The command without its folder, and then the one that it launches."""
    if not words:
        return
    program, arguments = words[0].rpartition("/")[2], words[1:]
    if program == "pnpm":
        arguments = tuple(word for word in arguments if word != "-w")  # which takes a value only in npm
    yield (program, *arguments)
    if PYTHON.fullmatch(program) and "-m" in arguments:
        yield from _readings(arguments[arguments.index("-m") + 1 :])
    elif program == "php":
        yield from _readings(() if "-l" in arguments else without_leading_options(arguments, {"-d", "-c"}))
    elif program in LAUNCHERS or PYTHON.fullmatch(program):
        yield from _readings(_operands(arguments))


def _is_runner(words: tuple[str, ...]) -> bool:
    program, arguments = words[0], words[1:]
    if program in ("node", "tsx"):
        return "--test" in arguments[: len(arguments) - len(without_leading_options(arguments, NODE_OPTIONS))]
    if program in ("vitest", "jasmine", "tap"):
        return arguments[:1] not in (("list",), ("init",), ("report",))
    if program == "ctest":
        return not any(word == "-N" or word.startswith("--show-only") for word in arguments)
    if program == "cmake":
        return not {("--target", "test"), ("-t", "test")}.isdisjoint(pairwise(arguments))
    if program == "ruby":
        script = without_leading_options(arguments, {"-I", "-r"})[:1]
        return {"-c", "-wc", "-cw"}.isdisjoint(arguments) and any(map(RUBY_TEST_FILE.search, script))
    if program == "yarn" and arguments[:1] == ("workspace",):
        arguments = arguments[2:]
    if program == "pytest":
        return "-V" not in arguments  # to ctest and mvn, that flag only adds output
    if program in BUILDERS:
        return _builds_tests(program, arguments)
    if program in SCRIPT_RUNNERS:
        return any(TARGET.match(word) or word == "t" for word in _operands(arguments)[:1])
    if program == "rails" and arguments[:1] in (("test:system",), ("test:all",)):
        return True
    if program in TOOLS:
        subcommands = [word for word in without_leading_options(arguments, WITH_A_VALUE) if not word.startswith("+")]
        return subcommands[:1] in (["test"], ["nextest"])
    return program in RUNNERS


def _builds_tests(program: str, arguments: tuple[str, ...]) -> bool:
    is_gradle = program.startswith("gradle")
    if ("-m" if is_gradle else "-n") in arguments:  # a dry run
        return False
    targets = _targets(arguments)
    if any(TARGET.match(word) or word.endswith(":test") for word in targets):
        return True
    if is_gradle and any(map(GRADLE_TEST_TASK.fullmatch, targets)):
        return True
    is_implied = not WITH_TESTS.get(program.removesuffix("w"), set()).isdisjoint(targets)
    return is_implied and not any(map(LEAVING_OUT.search, arguments))


def _operands(arguments: tuple[str, ...]) -> tuple[str, ...]:
    """What follows the options, and `run` or `exec`."""
    rest = without_leading_options(arguments, WITH_A_VALUE)
    return without_leading_options(rest[1:], WITH_A_VALUE) if rest[:1] in (("run",), ("exec",)) else rest


def _targets(arguments: tuple[str, ...]) -> list[str]:
    """Not the folder in `make -C tests`, the task that `gradle -x test` leaves out, or a file to be built."""
    pairs = zip(("", *arguments), arguments, strict=False)
    return [word for before, word in pairs if before not in BEFORE_NO_TARGET and not re.search(r"[/=]", word)]
