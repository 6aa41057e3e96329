"""Where a small model's reply goes in a long file of Go, Rust, Java or C. The replies are scripted."""

import json

import pytest
from harness import DONE, text_of
from test_small_compiled import edit, fenced

from extras.guidance.small.editing import parts, soundness, splicing, splitting

FLAGS = ["--guidance", "small", "--no-verify"]


def edited(agent, path, before, change, *replies, task=None):
    agent.put(path, before)
    run = agent.run(edit(path, change), *replies, DONE, task=task or change, args=FLAGS)
    return agent.get(path).decode(), run


def spliced(path, before, old, reply, change):
    part = next(part for part in splitting.split(path, before, 5000) if part.text == old)
    return splicing.spliced(path, part, reply, change)


def java(*members):
    filler = [f"    int zone{n}() {{\n        return {n};\n    }}\n" for n in range(130)]
    return "public class Cart {\n" + "\n".join([*members, *filler]) + "}\n"


COUNT = "    private int count;\n"
EMPTY = "    public Cart() {\n        count = 0;\n    }\n"
FILLED = "    public Cart(int n) {\n        count = n;\n    }\n"
ADD_ONE = "    void add(String name) {\n        count += 1;\n    }\n"
ADD_MANY = "    void add(String name, int n) {\n        count += n;\n    }\n"


@pytest.mark.parametrize("reply", [FILLED, f"public class Cart {{\n{FILLED}}}\n"], ids=["alone", "in its class"])
def test_a_new_constructor_goes_beside_the_old_one(agent, reply):
    after, _ = edited(agent, "Cart.java", java(COUNT, EMPTY), "Add a constructor Cart(int n).", fenced(reply))
    assert after == java(COUNT, EMPTY, FILLED)


@pytest.mark.parametrize(
    ("old", "new", "change", "stays"),
    [
        (ADD_ONE, ADD_MANY, "Add an overload that splits the name.", True),
        (ADD_ONE, ADD_MANY, "Overload add for several items.", True),
        (ADD_ONE, ADD_MANY, "Add `void add(String name, int n)`.", True),
        (ADD_ONE, ADD_MANY, "In Cart, add a second add method with a count parameter.", True),
        (EMPTY, FILLED, "Give Cart a constructor that takes the count.", True),
        (EMPTY, ADD_MANY, "Add an overload of add.", True),
        (ADD_ONE, ADD_MANY, "Add a parameter n to add().", False),
        (ADD_ONE, ADD_MANY, "Change the add method to add(String name, int n).", False),
        (ADD_ONE, ADD_MANY, "Add n to the overload add(String name).", False),
        (ADD_ONE, ADD_MANY, "Replace add with an overload that has a count.", False),
        (EMPTY, FILLED, "Add a constructor parameter n.", False),
        (EMPTY, FILLED, "Give the Cart constructor a count parameter.", False),
        (ADD_ONE, ADD_MANY, "Define add(String name, int n) instead of add(String name).", False),
        (EMPTY, FILLED, "Make the constructor take a count.", False),
    ],
)
def test_the_change_says_whether_other_parameters_are_a_new_overload(old, new, change, stays):
    before = java(COUNT, EMPTY, ADD_ONE)
    after = spliced("Cart.java", before, old, new, change)
    assert after == before.replace(old, f"{old}\n{new}" if stays else new)
    assert not soundness.complaint("Cart.java", before, after, change)


def test_a_new_overload_in_cpp():
    old, new = "int twice(int a) { return 2 * a; }\n", "long twice(const long *a) { return 2 * *a; }\n"
    before = f"int twice(int);\n\n{old}"
    assert spliced("a.cpp", before, old, new, "Add an overload for long.") == f"{before}\n{new}"
    assert spliced("a.cpp", before, old, old.replace("2", "3"), "Triple it.") == before.replace("2", "3")


def test_a_reply_that_loses_the_old_overload_is_asked_for_again(agent):
    replies = fenced(ADD_MANY), fenced(f"{ADD_ONE}\n{ADD_MANY}")
    task = "Add an overload of add() with a count."
    after, run = edited(agent, "Cart.java", java(ADD_ONE), "add() for several items.", *replies, task=task)
    assert "leaves out Cart.add(String)" in text_of(run.requests[2]) and after == java(ADD_ONE, ADD_MANY)


@pytest.mark.parametrize(
    ("before", "request_", "is_doubted"),
    [
        ((ADD_ONE, ADD_MANY), "Log each item.", True),
        ((ADD_ONE, ADD_MANY), "Remove the overload without a count.", False),
        ((ADD_ONE,), "Add a constructor, and count the items in add().", False),
        ((ADD_ONE,), "Add an overload of put(), and add a parameter n to add().", False),
    ],
)
def test_a_lost_overload_is_doubted_unless_that_is_asked_for(before, request_, is_doubted):
    change = "Cart.java", java(*before), java(ADD_MANY), request_
    assert not soundness.complaint(*change) and bool(soundness.doubt(*change)) == is_doubted


FILLERS = {
    "a.go": "".join(f"\nfunc zone{n}() int {{\n\treturn {n}\n}}\n" for n in range(170)),
    "a.rs": "".join(f"\nfn zone{n}() -> u32 {{\n    {n}\n}}\n" for n in range(170)),
    "a.c": "".join(f"\nint zone{n}(void)\n{{\n    return {n};\n}}\n" for n in range(170)),
}
FMT = '    fn fmt(&self, f: &mut Formatter) -> Result {\n        write!(f, "WORD")\n    }\n'
HOME = '#[cfg(WORD)]\nfn home() -> u8 {\n    "WORD"\n}\n'
PORT = 'int port(int n)\n{\n    return open("WORD");\n}\n'
INIT = 'func init() {\n\tload("WORD")\n}\n'


@pytest.mark.parametrize(
    ("path", "frame", "function", "label"),
    [
        ("a.rs", "impl Display for M {{\n{}}}\n\nimpl Debug for M {{\n{}}}\n", FMT, "M.fmt in `impl Debug for M`"),
        ("a.rs", "{}\n{}", HOME, "home with `#[cfg(two)]`"),
        ("a.c", "#ifdef _WIN32\n{}#else\n{}#endif\n", PORT, "port in `#else of #ifdef _WIN32`"),
        ("a.go", "package a\n\n{}\n{}", INIT, 'init with `load("two")`'),
    ],
    ids=["impl", "cfg", "else", "init"],
)
def test_the_model_can_choose_the_second_of_two_functions_with_one_head(agent, path, frame, function, label):
    first, second = (function.replace("WORD", word) for word in ("one", "two"))
    before, name = frame.format(first, second) + FILLERS[path], label.split()[0]
    label = f"the {'method' if '.' in name else 'module-level'} {label}"
    replies = json.dumps({"place": label}), fenced(second.replace('"two"', '"new"'))
    after, run = edited(agent, path, before, f"Change the other {name}().", *replies)
    assert f"\n- {label}\n" in text_of(run.requests[1]) and after == before.replace('"two"', '"new"')


def test_the_model_can_choose_an_overload_whose_words_another_has_too(agent):
    replies = '{"place": "the method Cart.add(String name)"', fenced(ADD_ONE.replace("1", "2"))
    after, _ = edited(agent, "Cart.java", java(ADD_MANY, ADD_ONE), "Change add() to count twice.", *replies)
    assert after == java(ADD_MANY, ADD_ONE.replace("1", "2"))


def test_the_namesake_that_the_change_speaks_of_comes_first():
    traits = ["Binary", "Display", "Octal", "Pointer", "LowerHex", "UpperHex", "Debug"]
    text = "\n".join(f"impl {each} for M {{\n{FMT.replace('WORD', each)}}}\n" for each in traits) + FILLERS["a.rs"]
    assert "Debug" in parts.to_rewrite("a.rs", text, "Change the Debug fmt() of M.", "", 5000).text
    assert "Debug" in parts.forgotten("a.rs", text, text, "For Debug, fmt should print more.")[0].text


PROTOTYPE, HELPER = "static int helper(int);\n", "static int helper(int x)\n{\n    return x * 7;\n}\n"
DECLARED = f"{PROTOTYPE}{FILLERS['a.c']}\n{HELPER}"


def test_a_c_function_is_changed_and_not_its_prototype(agent):
    after, _ = edited(agent, "a.c", DECLARED, "Change helper() to multiply by 8.", fenced(HELPER.replace("7", "8")))
    assert after == DECLARED.replace("* 7", "* 8")


def test_a_prototype_can_change_but_gets_no_second_body(agent):
    new = PROTOTYPE.replace("(int)", "(long)")
    replies = '{"place": "helper as a prototype"', fenced(f"{new}\n{HELPER}")
    after, _ = edited(agent, "a.c", DECLARED, "Have the prototype of helper() take a long.", *replies)
    assert after == DECLARED.replace(PROTOTYPE, new)


GO_CART = "// Cart holds items.\ntype Cart struct {\n\tItems []string\n}\n"
GO_METHODS = "".join(f"\nfunc (c *Cart) Size{n}() int {{\n\treturn {n}\n}}\n" for n in range(130))
RUST_CART = "/// A cart.\n#[derive(Debug)]\npub struct Cart {\n    n: u32,\n}\n"
LEN = "    fn len(&self) -> u32 {\n        self.n\n    }\n"
FROM = "impl From<u32> for Cart {\n    fn from(n: u32) -> Self {\n        Cart { n }\n    }\n}\n"
RUST = f"{RUST_CART}\nimpl Cart {{\n{LEN}}}\n\n{FROM}{FILLERS['a.rs']}"


@pytest.mark.parametrize(
    ("path", "before", "shown", "old", "new"),
    [
        ("a.go", f"package a\n\n{GO_CART}{GO_METHODS}", GO_CART, "\tItems []string\n", "\tOwner string\n"),
        ("a.rs", RUST, RUST_CART, "    n: u32,\n", "    owner: String,\n"),
        ("Cart.java", java(COUNT, EMPTY), f"public class Cart {{\n{COUNT}", COUNT, "    private String owner;\n"),
        ("Cart.java", java("", COUNT, EMPTY), COUNT, COUNT, "    private String owner;\n"),
    ],
    ids=["go", "rust", "java", "java with a gap"],
)
def test_a_new_field_goes_to_the_others(agent, path, before, shown, old, new):
    choice = ['{"place": "the lines that begin with"'] if path.endswith(".java") else []
    change = "Add a field for the owner to Cart."
    after, _ = edited(agent, path, before, change, *choice, fenced(shown.replace(old, old + new)))
    assert after == before.replace(old, old + new)
    assert spliced(path, before, shown, new.lstrip(), change) == after


@pytest.mark.parametrize(
    ("change", "place"),
    [
        ("Add Clone to the derives of Cart.", RUST_CART),
        ("Say in the comment of Cart that it is a struct.", RUST_CART),
        ("Add the field n to the result of Cart.len().", LEN),
    ],
)
def test_a_documented_struct_is_meant_unless_its_function_is_named(change, place):
    assert parts.to_rewrite("a.rs", RUST, change, "", 5000).text == place


@pytest.mark.parametrize(
    ("reply", "change"),
    [("    private int count = 1;\n", "Add a first value."), ("    private int size;\n", "Call the field size.")],
)
def test_a_field_can_still_be_changed(reply, change):
    assert spliced("Cart.java", java("", COUNT), COUNT, reply, change) == java("", reply)


@pytest.mark.parametrize(
    ("shown", "above"),
    [(RUST_CART, RUST_CART), (LEN, f"{LEN}}}\n"), ("impl From<u32> for Cart {\n", FROM)],
    ids=["struct", "method", "head"],
)
def test_a_new_impl_goes_after_the_item_that_was_shown(shown, above):
    new = FROM.replace("u32", "u8")
    assert spliced("a.rs", RUST, shown, new, "Implement From<u8> for Cart.") == RUST.replace(above, f"{above}\n{new}")


def test_the_impl_around_a_changed_method_is_not_a_new_one():
    method = "".join(FROM.splitlines(keepends=True)[1:-1])
    reply = FROM.replace("From", "std::convert::From").replace("{ n }", "{ n: n + 1 }")
    assert spliced("a.rs", RUST, method, reply, "Add one in From.") == RUST.replace("{ n }", "{ n: n + 1 }")


@pytest.mark.parametrize(("change", "stays"), [("Use int.", True), ("Use int, and remove the comment.", False)])
def test_a_struct_keeps_a_comment_that_the_reply_left_out(change, stays):
    comment, reply = "// Cart holds items.\n", "type Cart struct {\n\tItems []int\n}\n"
    after = spliced("a.go", f"package a\n\n{GO_CART}{GO_METHODS}", GO_CART, reply, change)
    assert after == f"package a\n\n{comment if stays else ''}{reply}{GO_METHODS}"


@pytest.mark.parametrize(
    ("path", "before", "line"),
    [
        ("shop.py", "from auth import guarded\n\n\n@guarded\ndef limit():\n    return 10\n", "@guarded\n"),
        (
            "Shop.java",
            "class Shop {\n    @Guarded\n    int limit() {\n        return 10;\n    }\n}\n",
            "    @Guarded\n",
        ),
        ("shop.rs", "#[guarded]\npub fn limit() -> u8 {\n    10\n}\n", "#[guarded]\n"),
    ],
)
def test_a_lost_decorator_is_asked_about_once_unless_the_change_names_it(agent, path, before, line):
    whole = before.replace("10", "20")
    bare = whole.replace(line, "")
    after, run = edited(agent, path, before, "Set the limit to 20.", fenced(bare), fenced(whole))
    assert after == whole and "uarded` above" in text_of(run.requests[2])
    assert edited(agent, path, before, "Set the limit to 20, for anybody.", fenced(bare), fenced(bare))[0] == bare
    assert edited(agent, path, before, f"Set the limit to 20, without {line.strip()}.", fenced(bare))[0] == bare


@pytest.mark.parametrize(
    ("path", "before", "added"),
    [
        ("a.py", "def f(n):\n    return n\n", "    n += 1\n"),
        ("a.js", "function f(n) {\n  return n;\n}\n", "  n += 1;\n"),
        ("a.c", "int f(int n) {\n    return n;\n}\n", "    n += 1;\n"),
    ],
)
def test_new_code_after_a_return_is_asked_about_once(agent, path, before, added):
    returning = before.splitlines(keepends=True)[1]
    dead, right = before.replace(returning, returning + added), before.replace(returning, added + returning)
    after, run = edited(agent, path, before, "Make f give one more.", fenced(dead), fenced(right))
    assert after == right and "would never run" in text_of(run.requests[2])
    assert edited(agent, path, before, "Make f give one more.", fenced(dead), fenced(dead))[0] == dead
    assert not soundness.doubt(path, dead, dead.replace("f(", "g("), "Rename f to g.")


@pytest.mark.parametrize(
    ("path", "sound"),
    [
        ("a.py", "def f(n):\n    if n:\n        return 1\n    return 2\n\n\ndef g():\n    return\n    yield\n"),
        ("a.js", "function f(n) {\n  if (n) return 1;\n  return g(); // why\n  function g() {}\n}\n"),
        (
            "a.c",
            "int f(int n) {\n  switch (n) {\n  case 1: return 1;\n  case 2: n++;\n  }\n  return n;\nfail:\n  n--;\n}\n",
        ),
    ],
)
def test_code_that_can_be_reached_raises_no_doubt(path, sound):
    assert not soundness.doubt(path, "", sound, "Write f.")


def test_an_attribute_above_a_doc_comment_is_not_doubled():
    old = "#[derive(Debug)]\n/// An amount.\npub struct Money {\n    cents: i64,\n}\n"
    new, rest = old.replace("Debug", "Debug, Clone"), f"\nimpl Money {{\n    fn zero() {{}}\n}}\n{FILLERS['a.rs']}"
    assert spliced("a.rs", old + rest, old, new, "Derive Clone.") == new + rest
