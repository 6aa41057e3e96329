"""Read a test runner's output: the report on each failing test, how many passed, and the gist."""

import re

from support.text import clip

# Lines that say nothing of the failure.
NOISE = re.compile(
    r"\s*(?:ok \d+ |[✔✓] |# |ℹ |npm notice|> \S+@|TAP version|1\.\.\d|---$|\.\.\.$|$)"
    r"|\s*(?:duration_ms|failureType|type|code|name|operator|stack|generatedMessage|diff):"
    r"|.*(?:node:\w+|node_modules/|site-packages/)"
    r"|⎯| RUN  v| +(?:Start at|Duration)  |(?:Snapshots|Time):  |Ran all test suites| +\| *\^$| +at .*\(<anonymous>\)"
    r"|test \S+ \.\.\. ok$| +(?:Compiling|Finished|Running) |note: .*RUST_BACKTRACE| +\d+: (?:core|std|__rustc)::"
    r"| +at /rustc/|(?:g?cc|clang) -"
)
# Where the report on one test begins: in pytest, unittest, TAP, Go, Cargo, Vitest and Jest.
REPORT = re.compile(
    r"(?m)^(?=_+ [^_ ].* _+$|(?:FAIL|ERROR): |not ok |--- FAIL|---- .* stdout"
    r"| +not ok .*\n +---$| FAIL  \S+ [>\[|]|  ● (?!Console$))"
)
# Node's spec reporter and Mocha list the tests first, in lines like those that head their reports.
AFTER_A_LIST = {
    "\n✖ failing tests:\n": re.compile(r"(?m)^(?=✖ )"),
    " failing\n\n  1) ": re.compile(r"(?m)^(?=  \d+\) )"),
}
MOCHA_HEADING = re.compile(r"\A  \d+\) (?:.*[^:\n]\n +)+")  # a line for each `describe`, and then the title
JEST_REPEATS = "\nSummary of all failing tests\n"
GIST_CHARS = 1500


def gist(output: str) -> str:
    """A failure, short enough for a small model to take in."""
    if len(output) <= GIST_CHARS // 3:
        return output
    output = _without_the_list(output)
    lines = [re.sub(r"([=_-])\1{5,}", r"\1\1\1", line)[:160] for line in output.splitlines() if not NOISE.match(line)]
    return clip("\n".join(dict.fromkeys(lines)), GIST_CHARS)


def _without_the_list(output: str) -> str:
    """Node's spec reporter and Vitest give each failure twice."""
    return re.split(r"(?m)^(?:✖ failing tests:|⎯+ Failed (?:Tests|Suites) \d+ ⎯+)$", output, maxsplit=1)[-1]


def reports(output: str) -> list[str]:
    """One for each failing test, with the test's name in its first line."""
    for heading, beginning in AFTER_A_LIST.items():
        if heading in output:
            found = beginning.split(re.sub(r"(?m)^test at .*\n", "", output[output.index(heading) :]))[1:]
            found = [MOCHA_HEADING.sub(lambda lines: " ".join(lines[0].split()) + " ", each) for each in found]
            return [each for each in found if not each.startswith("✖ failing tests:")]
    found = REPORT.split(output.partition(JEST_REPEATS)[0])[1:]
    for index in reversed(range(len(found) - 1)):
        if re.fullmatch(r" FAIL  .*\n", found[index]):  # Vitest names all tests with one error, and then gives it
            found[index] += found[index + 1].partition("\n")[2]
    return [each for each in found if "failureType: 'subtestsFailed'" not in each]


def passes(output: str) -> int:
    """How many tests passed. More can while as many fail: after a mended import, or if a runner stops at a failure."""
    ran = re.search(r"(?m)^Ran (\d+) test", output)
    if ran:
        return max(0, int(ran[1]) - len(re.findall(r"(?m)^(?:FAIL|ERROR): ", output)))
    counts = re.findall(r"(?m)(\d+) passed|^[#ℹ] pass (\d+)$|^  (\d+) passing \(", output)
    return sum(int("".join(count)) for count in counts)
