"""A small model in Go, Rust, Java and C. The replies are scripted, and the compilers are real."""

import json

import pytest
import real_programs
from bench.everyday import suite
from harness import DONE, act, text_of

from extras.guidance.small.compiled import declarations, diagnostics, headers, inline_tests
from extras.guidance.small.editing import splicing, splitting

SMALL = ["--guidance", "small"]
UNTESTED = [*SMALL, "--no-verify"]
FIX = json.dumps({"action": "fix"})
LIBRARY = "src/main/java/library/Library.java"
COMMANDS = {"meter": "go test ./...", "tally": "cargo test", "library": "make test", "ring": "make test"}


def use(agent, project):
    """Returns the action that runs the project's tests."""
    source = suite.HERE / "projects" / project
    real_programs.require_compilers(source)
    for name, data in suite.contents(source).items():
        agent.put(str(name), data)
    agent.env["RUSTUP_HOME"] = suite.environment()["RUSTUP_HOME"]
    return json.dumps({"action": "shell", "command": COMMANDS[project]})


def edit(path, change):
    return act("edit", changes=[{"path": path, "change": change}])


def fenced(code):
    return f"```\n{code}```"


def text(agent, path):
    return agent.get(path).decode()


def choices(request):
    every = request["response_format"]["json_schema"]["schema"]["anyOf"]
    return [each["properties"]["action"]["enum"][0] for each in every]


def test_the_types_of_a_long_file_are_shown_without_bodies(agent):
    use(agent, "meter")
    first = text_of(agent.run(DONE, task="Add a method Peak() to ReadingLog.", args=UNTESTED).requests[0])
    assert "\treadings []Reading\n" in first and "\tFrom, To Reading\n" in first and "KWh       int" in first
    assert "func (p Period) Days() int\n" in first and ".Hours() / 24" not in first


@pytest.mark.parametrize(("task", "is_shown"), [("Cap the late fee in checkIn.", True), ("Log each checkIn.", False)])
def test_a_short_file_is_shown_if_two_words_of_the_task_name_its_function(agent, task, is_shown):
    use(agent, "library")
    first = text_of(agent.run(DONE, task=f"Change this: {task}", args=UNTESTED).requests[0])
    assert ("File src/main/java/library/FeePolicy.java:" in first) == is_shown


def test_a_type_is_shown_from_the_file_that_declares_it_and_within_the_room():
    texts = {
        "show.rs": "impl Display for Cart {\n    fn fmt(&self) {}\n}\nimpl Cart {\n    fn show(&self) {}\n}\n",
        "cart.rs": "/// A cart.\nstruct Cart {\n    items: Vec<Item>,\n}\nstruct Item(u8);\nstruct Other;\n",
        "cart.py": "class Cart:\n    pass\n",
    }
    cart = "struct Cart {\n    items: Vec<Item>,\n}"
    assert declarations.for_words(texts, "Empty a Cart.", 100) == {"cart.rs": f"{cart}\nstruct Item(u8);"}
    assert declarations.for_words(texts, "Empty a Cart.", len(cart)) == {"cart.rs": cart}


SLIPS = {
    "meter": ("readings.go", "Len", "func (l *ReadingLog) Len() int {\n\treturn len(l.{}) + 0\n}\n", "readings"),
    "library": (
        LIBRARY,
        "register",
        "public void register(String member) {\n    this.{}.putIfAbsent(member, 0);\n}\n",
        "balances",
    ),
    "ring": (
        "src/ring.c",
        "ring_count",
        "size_t ring_count(const ring_t *ring)\n{\n    return ring->{} + 0;\n}\n",
        "count",
    ),
    "tally": (
        "src/poll.rs",
        "ballot_count",
        "pub fn ballot_count(&self) -> usize {\n    self.{}.len() + 0\n}\n",
        "ballots",
    ),
}
IN_SHORT_FILES = {"ring": ("return ring->count;", "return ring->things;"), "tally": ("ballots.len()", "things.len()")}


@pytest.mark.parametrize("project", SLIPS)
def test_a_compile_error_is_mended_in_its_function_with_no_plan(agent, project):
    tests = use(agent, project)
    path, name, function, field = SLIPS[project]
    slip = function.replace("{}", "things")
    if project in IN_SHORT_FILES:
        slip = inline_tests.split(path, text(agent, path))[0].replace(*IN_SHORT_FILES[project])
    script = [edit(path, f"Tidy {name}() up."), fenced(slip), tests, FIX, fenced(function.replace("{}", field)), tests]
    run = agent.run(*script, DONE, task=f"Change {name}().", trust=3, args=SMALL)
    assert choices(run.requests[3]) == ["fix"]
    asked = text_of(run.requests[4]).rpartition("as it is now")[2]
    code, errors = asked.split("the compiler refuses it")
    assert name in code and code.count("\n") < 12 and "things" in errors
    assert "things" not in text(agent, path) and "passed." in run.err.splitlines()[-1]


def test_a_name_that_the_task_still_owes_is_left_to_the_next_edit(agent):
    tests = use(agent, "meter")
    calling = "func (l *ReadingLog) Len() int {\n\treturn l.Count()\n}\n"
    script = [edit("readings.go", "Have Len() call Count."), fenced(calling), tests, DONE, DONE]
    run = agent.run(*script, task="Change Len() to go through a new Count().", trust=3, args=SMALL, code=3)
    assert "edit" in choices(run.requests[3]) and "fix" not in choices(run.requests[3])


def test_an_old_test_that_no_longer_compiles_is_not_rewritten_unasked(agent):
    tests = use(agent, "tally")
    code = inline_tests.split("poll.rs", text(agent, "src/poll.rs"))[0]
    slip = code.replace("Option<String>", "Option<usize>").replace("then_some(top.name)", "then_some(top.votes)")
    script = [edit("src/poll.rs", "Tidy majority_winner up."), fenced(slip), tests, DONE]
    run = agent.run(*script, task="Change majority_winner.", trust=3, args=SMALL, code=3)
    assert "--> src/poll.rs" in run.told and "fix" not in choices(run.requests[3])


def test_a_repair_that_changes_nothing_is_followed_by_an_edit(agent):
    tests = use(agent, "meter")
    slip = fenced("func (l *ReadingLog) Len() int {\n\treturn l.size\n}\n")
    script = [edit("readings.go", "Tidy Len() up."), slip, tests, FIX, slip, DONE]
    run = agent.run(*script, task="Change Len().", trust=3, args=SMALL, code=3)
    assert "edit" in choices(run.requests[5]) and "fix" not in choices(run.requests[5])


def test_a_diagnosis_is_shown_the_failing_test_and_a_repair_that_never_compiles_is_taken_back(agent):
    tests = use(agent, "library")
    sound = text(agent, LIBRARY)
    agent.put(LIBRARY, sound.replace("return balances.get(member);", "return 0;"))
    function = "public int balanceOf(String member) {{\n    requireMember(member);\n    return {};\n}}\n"
    broken, still, mended = (fenced(function.format(each)) for each in ("owed", "owed()", "balances.get(member)"))
    script = [tests, FIX, broken, broken, tests, FIX, still, tests, FIX, mended, mended, tests, DONE]
    run = agent.run(*script, task="The tests fail.", trust=3, args=SMALL)
    for diagnosis in (text_of(run.requests[2]), text_of(run.requests[9])):
        assert "static void addsUpLateFees()" in diagnosis and "return owed" not in diagnosis
    assert text(agent, LIBRARY) == sound


def test_code_that_does_not_compile_from_the_start_is_mended_one_function_at_a_time(agent):
    tests = use(agent, "ring")
    sound = text(agent, "src/ring.c")
    agent.put("src/ring.c", sound.replace("return ring->count", "return ring->size"))
    functions = [part.text for part in splitting.split("a.c", sound, 999) if "return ring->count" in part.text]
    repairs = [step for function in functions for step in (FIX, fenced(function), tests)]
    agent.run(tests, *repairs, DONE, task="The tests fail.", trust=3, args=SMALL)
    assert len(functions) == 2 and text(agent, "src/ring.c") == sound


def test_after_three_repairs_the_model_chooses_again(agent):
    tests = use(agent, "meter")
    slips = [fenced(f"func (l *ReadingLog) Len() int {{\n\treturn l.size{n}\n}}\n") for n in range(4)]
    repairs = [step for slip in slips[1:] for step in (FIX, slip, tests)]
    script = [edit("readings.go", "Tidy Len() up."), slips[0], tests, *repairs, DONE]
    run = agent.run(*script, task="Change Len().", trust=3, args=SMALL, code=3)
    assert {"edit", "final"} <= set(choices(run.requests[-1]))


@pytest.mark.parametrize(
    ("output", "found"),
    [
        (
            "[ERROR] /ci/shop/src/Cart.java:[8,3] cannot find symbol\n  symbol:   class Set\n",
            [("src/Cart.java", 8, "Set")],
        ),
        ("./cart.go:3:9: undefined: strings.Cut\n", [("shop/cart.go", 3, "Cut")]),
        ("src/a.c:4:2: error: ‘limit’ undeclared (first use)\n", [("src/a.c", 4, "limit")]),
        ("src/a.c:4:2: error: call to undeclared function 'grow'; ISO C99\n", [("src/a.c", 4, "grow")]),
        ("error[E0599]: no variant named `Twice` found\n --> lib.rs:7:1\n", [("lib.rs", 7, "Twice")]),
        ("error[E0308]: mismatched types\n --> lib.rs:7:1\n", [("lib.rs", 7, "")]),
        ("warning: unused variable\n --> lib.rs:7:1\n", []),
        ("src/a.c:4:2: warning: unused\n/usr/include/stdio.h:9:1: error: no\n", []),
        ("--- FAIL: TestCart\n    cart.go:51: got 7, want 8\n", []),
        ("./main.go:3:9: undefined: x\n", []),
    ],
)
def test_only_errors_in_one_file_of_the_project_count(output, found):
    files = ["src/Cart.java", "shop/cart.go", "src/a.c", "lib.rs", "a/main.go", "b/main.go"]
    assert [(each.path, each.line, each.unknown_name) for each in diagnostics.errors(output, files)] == found


def test_rusts_tests_are_kept_out_of_a_rewrite(agent):
    use(agent, "tally")
    code, tests = inline_tests.split("poll.rs", text(agent, "src/poll.rs"))
    changed = code.replace("votes * 2 >", "votes * 3 >")
    reply = fenced(f"{changed}\n#[cfg(test)]\nmod tests {{}}\n")
    run = agent.run(edit("src/poll.rs", "Lower the majority."), reply, DONE, task="Lower the majority.", args=UNTESTED)
    assert "#[test]" not in text_of(run.requests[1]).rpartition("as it is now")[2]
    assert text(agent, "src/poll.rs") == changed + tests and "finds_a_majority" in tests


@pytest.mark.parametrize(("change", "follows"), [("Correct the percent test.", True), ("Correct percent.", False)])
def test_rusts_tests_follow_a_change_that_broke_them_only_if_the_model_says_so(agent, change, follows):
    tests = use(agent, "tally")
    broken = text(agent, "src/report.rs").replace(" + whole / 2", " + 0")
    bent = broken.replace(" + 0", " + 0 + 0").replace("3), 67", "3), 66")
    first = [edit("src/report.rs", "Round it down."), fenced(broken), tests]
    script = [*first, edit("src/report.rs", change), fenced(bent), tests, DONE]
    agent.run(*script, task="Make percent round down.", trust=3, args=SMALL, code=0 if follows else 3)
    assert ("3), 66" in text(agent, "src/report.rs")) == follows


def test_a_test_inside_a_rust_file_counts_as_the_one_that_was_asked_for(agent):
    tests = use(agent, "tally")
    after = text(agent, "src/poll.rs").replace(
        "impl Poll {", "impl Poll {\n    pub fn one(&self) -> u8 {\n        1\n    }\n"
    )
    after = (
        after.removesuffix("}\n")
        + "\n    #[test]\n    fn one() {\n        assert_eq!(poll_of(&[]).one(), 1);\n    }\n}\n"
    )
    script = [edit("src/poll.rs", "Add one() and its test."), fenced(after), tests, DONE]
    run = agent.run(*script, task="Add one() to Poll, with a test.", trust=3, args=SMALL)
    assert text(agent, "src/poll.rs") == after and "no test file" not in run.told


@pytest.mark.parametrize(
    "source",
    [
        "fn a() {}\n\nmod inner {}\n",
        "#[cfg(test)]\nmod tests {}\n",
        "fn a() {}\n#[cfg(test)]\nmod t {}\nconst B: u8 = 1;\n",
    ],
)
def test_only_a_last_module_of_tests_after_code_is_split_off(source):
    assert inline_tests.split("a.rs", source) == (source, "")


def test_a_header_follows_its_source_file(agent):
    tests = use(agent, "ring")
    header, source = text(agent, "src/ring.h"), text(agent, "src/ring.c")
    source = source.replace("size_t ring_count(", "unsigned long ring_count(")
    source += "\nvoid ring_clear(ring_t *ring)\n{\n    ring->count = 0;\n}\n\nvoid unasked(void)\n{\n}\n"
    script = [edit("src/ring.c", "Add ring_clear()."), fenced(source), tests, DONE]
    agent.run(*script, task="Add ring_clear().", trust=3, args=SMALL)
    header = header.replace("size_t ring_count(", "unsigned long ring_count(")
    assert text(agent, "src/ring.h") == header.replace("#endif", "void ring_clear(ring_t *ring);\n\n#endif")
    agent.run(task=None, args=["--undo"])
    assert "ring_clear" not in text(agent, "src/ring.h")


@pytest.mark.parametrize(
    ("task", "is_defined"), [("Add ring_clear().", True), ("Add a prototype of ring_clear().", False)]
)
def test_a_function_that_only_its_header_has_gained_is_asked_for(agent, task, is_defined):
    use(agent, "ring")
    header = text(agent, "src/ring.h").replace("#endif", "void ring_clear(ring_t *ring);\n#endif")
    source = text(agent, "src/ring.c") + "\nvoid ring_clear(ring_t *ring)\n{\n}\n"
    replies = [fenced(header), fenced(source)][: 1 + is_defined]
    agent.run(edit("src/ring.h", "Add ring_clear()."), *replies, DONE, task=task, args=UNTESTED)
    assert text(agent, "src/ring.h") == header and (text(agent, "src/ring.c") == source) == is_defined


@pytest.mark.parametrize(
    ("header", "after"),
    [
        ("int a(void);\n", "int a(void) {}\nstatic int b(void) {}\n"),
        ("int a(void);\nint b(void);\n", "int a(void) {}\nint b(void) {}\n"),
        ("int other(void);\n", "int a(void) {}\nint b(void) {}\n"),
        ("API int a(void);\n", "long a(void) {}\n"),
        ("int a(void);\n", "int a(int x, // why\n      int y) {}\n"),
    ],
)
def test_a_header_stays_where_its_change_is_not_plain(header, after):
    assert headers.in_step(header, "int a(void) {}\n", after, "Add b().") == header


@pytest.mark.parametrize("port", ["#ifdef _WIN32\nint port(void) {}\n#endif\n", "int port(void) {}\n"])
def test_a_new_prototype_stays_out_of_anothers_condition(port):
    header = "#ifndef A_H\n#define A_H\n\nint a(void);\n\n#ifdef _WIN32\nint port(void);\n#endif\n\n#endif\n"
    before = f"int a(void) {{}}\n{port}"
    in_step = headers.in_step(header, before, f"{before}int b(void) {{}}\n", "Add b().")
    assert in_step == header.replace("a(void);\n", "a(void);\n\nint b(void);\n")


def test_a_header_is_found_beside_its_source_or_by_its_name_alone():
    assert headers.partner("src/a.c", ["src/a.h", "include/a.h"]) == "src/a.h"
    assert headers.partner("src/a.c", ["include/a.h"]) == "include/a.h"
    assert headers.partner("src/a.c", ["x/a.h", "y/a.h"]) is None


def test_the_model_chooses_among_overloads_and_its_copy_of_the_other_is_dropped(agent):
    use(agent, "library")
    before = text(agent, LIBRARY)
    short = "public Loan checkOut(String isbn, String member, LocalDate today) {\n    return null;\n}\n"
    long = short.replace("today)", "today, int days)")
    choice = '{"place": "the method Library.checkOut(String isbn, String member, LocalDate today, int days)"'
    script = [edit(LIBRARY, "Have checkOut() return null."), choice, fenced(f"{short}\n{long}"), DONE]
    agent.run(*script, task="Change checkOut().", args=UNTESTED)
    after = text(agent, LIBRARY)
    assert after.count("Loan checkOut(") == 2 and "today, LOAN_DAYS);" in after
    assert "loans.add(loan)" in before and "loans.add(loan)" not in after


ONE, TWO, HELPER = "func One() int { return 1 }\n", "func One() int { return 2 }\n", "// two helps.\nfunc two() {}\n\n"


@pytest.mark.parametrize(
    ("reply", "change", "expected"),
    [
        (TWO, "Return 2.", f"// One is old.\n{TWO}"),
        (f"// One is new.\n{TWO}", "Return 2.", f"// One is old.\n{TWO}"),
        (f"// One is new.\n{ONE}", "Reword its comment.", f"// One is new.\n{ONE}"),
        (TWO, "Return 2, as the comment says.", f"// One is old.\n{TWO}"),
        (HELPER + TWO, "Return 2.", f"{HELPER}// One is old.\n{TWO}"),
    ],
)
def test_a_function_keeps_one_comment_on_top(reply, change, expected):
    part = splitting.split("a.go", f"package a\n\n// One is old.\n{ONE}", 999)[-1]
    assert splicing.spliced("a.go", part, reply, change) == f"package a\n\n{expected}"


@pytest.mark.parametrize(("value", "step"), [("1", "\t"), ("len(`a\n    b`)", "    ")])
def test_go_gets_its_tabs_back_unless_a_raw_string_has_several_lines(agent, value, step):
    agent.put("a.go", "package a\n\nfunc A() int {\n\treturn 0\n}\n")
    reply = f"package a\n\nfunc A() int {{\n    return {value}\n}}\n"
    agent.run(edit("a.go", "Return something else."), fenced(reply), DONE, task="Change A.", args=UNTESTED)
    assert text(agent, "a.go") == reply.replace("    return", f"{step}return")


def test_a_java_class_is_renamed_with_its_file(agent):
    tests = use(agent, "library")
    run = agent.run(act("rename", old="Loan", new="Lending"), tests, DONE, task="Rename Loan.", trust=3, args=SMALL)
    assert agent.get("src/main/java/library/Loan.java") is None and "passed." in run.err.splitlines()[-1]


@pytest.mark.parametrize(
    ("file", "user", "moves"),
    [
        ("slug.py", "from slug import slug\n", True),
        ("slug.py", "from text import slug\n", False),
        ("slug.js", "import { slug } from './slug.js';\n", True),
        ("slug.rs", "mod slug;\n", True),
        ("slug.go", "package slug\n", False),
    ],
)
def test_a_module_is_renamed_with_a_name_if_its_imports_are(agent, file, user, moves):
    agent.put(file, "\n")
    agent.put(file.replace("slug", "main"), user)
    agent.run(act("rename", old="slug", new="key"), DONE, task="Rename slug.", args=UNTESTED)
    assert [agent.get(file.replace("slug", "key")), agent.get(file)] == ([b"\n", None] if moves else [None, b"\n"])


def test_a_class_deep_in_a_large_project_is_moved_and_a_link_is_not(agent):
    for number in range(2100):
        agent.put(f"docs/{number}.txt", "")
    agent.put("src/main/java/shop/Cart.java", "class Cart {}\n")
    agent.put("real.py", "x = 1\n")
    agent.put("main.py", "import Cart\n")
    (agent.dir / "Cart.py").symlink_to("real.py")
    agent.run(act("rename", old="Cart", new="Bag"), DONE, task="Rename Cart.", args=UNTESTED)
    assert agent.get("src/main/java/shop/Bag.java") == b"class Bag {}\n" and agent.get("real.py") == b"x = 1\n"


def test_a_rename_that_would_need_a_taken_file_changes_nothing(agent):
    agent.put("Cart.java", "class Cart {}\n")
    agent.put("Bag.java", "class Bag {}\n")
    run = agent.run(act("rename", old="Cart", new="Bag"), DONE, task="Rename Cart.", args=UNTESTED)
    assert "Bag.java exists already" in run.observation(0) and agent.get("Cart.java") == b"class Cart {}\n"
