"""Definitions, outlines and the syntax check, in each language."""

import sys

import pytest

from support.workspace import syntax

SOURCES = {
    "a.py": (
        "@final\nclass Cart:\n    @property\n    def total(self):\n        def inner(): pass\n        return 4408\n",
        [("Cart", 1, 6, 0), ("Cart.total", 3, 6, 1)],
    ),
    "a.js": (
        "export const add = (a, b) => {\n  function inner() {}\n  return 4408\n}\nclass Cart {\n  total() { return 1 }\n}\n",
        [("add", 1, 4, 0), ("Cart", 5, 7, 0), ("Cart.total", 6, 6, 1)],
    ),
    "a.ts": (
        "@Component({})\nexport class Cart {\n  @Input()\n  total(rate: number): number {\n    return 4408\n  }\n}\ninterface Shape { area(): number }\n",
        [("Cart", 1, 7, 0), ("Cart.total", 3, 6, 1), ("Shape", 8, 8, 0), ("Shape.area", 8, 8, 1)],
    ),
    "a.tsx": ("export function View() {\n  return <b>{4408}</b>\n}\n", [("View", 1, 3, 0)]),
    "a.go": (
        "package a\n\ntype Cart struct {\n\tn int\n}\n\nfunc (c *Cart) Total() int {\n\treturn 4408\n}",
        [("Cart", 3, 5, 0), ("Cart.Total", 7, 9, 0)],
    ),
    "a.rs": (
        "#[derive(Debug)]\nstruct Cart<T>(T);\nimpl<T> Cart<T> {\n    #[inline]\n    fn total(&self) -> u32 { 4408 }\n}\n",
        [("Cart", 1, 2, 0), ("Cart", 3, 6, 0), ("Cart.total", 4, 5, 1)],
    ),
    "A.java": (
        "class Cart {\n  @Override\n  public int total() {\n    return 4408;\n  }\n}\n",
        [("Cart", 1, 6, 0), ("Cart.total", 2, 5, 1)],
    ),
    "a.c": (
        "struct cart { int n; };\nstruct cart one;\n#ifdef X\nstatic char *total(struct cart *c) {\n  return 4408;\n}\n#endif\n",
        [("cart", 1, 1, 0), ("total", 4, 6, 0)],
    ),
    "a.cpp": (
        "namespace shop {\ntemplate <class T>\nclass Cart {\n  int total() const;\n};\n}\nint Till::sum() { return 4408; }\n",
        [("shop", 1, 6, 0), ("shop.Cart", 2, 5, 1), ("shop.Cart.total", 4, 4, 2), ("Till.sum", 7, 7, 0)],
    ),
}


@pytest.mark.parametrize("name", SOURCES)
def test_definitions_have_their_names_lines_and_depths(name):
    text, expected = SOURCES[name]
    assert [(each.name, each.first, each.last, each.depth) for each in syntax.definitions(name, text)] == expected
    outline = syntax.outline(text, name)
    assert len(outline) == len(expected) and "4408" not in "".join(outline) and "@" not in "".join(outline)


@pytest.mark.parametrize("name", SOURCES)
def test_sound_code_passes_and_broken_code_is_named_with_a_line(name):
    text, _ = SOURCES[name]
    assert syntax.problem(name, text) is None
    assert syntax.new_problem(name, text, text.replace("4408", "(4408")).startswith("line ")


def test_what_a_grammar_could_never_read_is_not_blamed_on_an_edit():
    before = "void f() { FOR_EACH(int, x in xs) { g(); } }\n\nint h() { return 1; }\n"
    assert syntax.problem("a.c", before)
    assert syntax.new_problem("a.c", before, "\n" + before.replace("1", "2")) is None
    assert syntax.new_problem("a.c", before, before.replace("1;", "1")).startswith("line 3")


IN_CPP = "#ifdef __cplusplus\n{}\n#endif\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsx", 'const a = <a href="/?a=1&b=2">Terms & Conditions &copy;</a>;\nf(a && b & 4408);\n'),
        ("a.jsx", "const a = <p>Größe & Gewicht</p>;\nf(4408);\n"),
        ("a.ts", "await importOriginal<typeof import('clsx')>();\nf(4408);\n"),
        ("a.ts", 'export type * from "./b"; let c: import("./b").Task<number>[];\nf(4408);\n'),
        ("a.h", IN_CPP.format('extern "C" {') + "int a = 4408;\n" + IN_CPP.format('} /* extern "C" */')),
        ("a.c", "void f(va_list more) {\n  g(va_arg(more, const char *), 4408);\n}\n"),
        ("web/tsconfig.app.json", '{ /* two\nlines */ "a": "//b,]", // why\n"c": [4408,],\n}\n'),
        ("a.py", "type Key = str | int\n\n\ndef first[T: list[int]](items: T):\n    return 4408\n"),
        (".vscode/settings.json", '// why\n{"a": 4408}\n'),
    ],
)
def test_common_code_that_a_strict_parser_refuses_is_sound_and_a_fault_beside_it_is_found(name, text):
    assert syntax.problem(name, text) is None
    line = text[: text.index("4408")].count("\n") + 1
    assert syntax.new_problem(name, text, text.replace("4408", "4408 5")).startswith(f"line {line}:")


def test_newer_python_is_named_only_where_it_is_new_to_the_file():
    old, new = "def f(a):\n    pass\n", "def f[T](a: T):\n    pass\n"
    assert bool(syntax.new_problem("a.py", old, new)) == (sys.version_info < (3, 12))
    assert syntax.new_problem("a.py", new, new + "b = 1\n") is None and syntax.definitions("a.py", new)
    assert syntax.new_problem("a.py", old, f'"""\n{new}"""\n') is None


def test_a_template_is_not_read_as_yaml_and_half_a_guard_is_a_fault():
    assert syntax.problem("a.yaml", "{{- if .Values.on }}\nkind: Ingress\n{{- end }}\n") is None
    assert syntax.problem("a.yaml", "run: ${{ matrix.os }}\n  bad: [\n")
    assert syntax.problem("a.h", IN_CPP.format('extern "C" {') + "int a;\n")


def test_other_json_may_have_no_comment_and_an_error_is_quoted_as_written():
    assert syntax.problem("package.json", '// why\n{"a": 1}\n')
    assert "&" in syntax.problem("a.js", "f(a, &);\n")


def test_a_text_over_the_limit_is_not_parsed():
    broken = "def f(:\n"
    assert syntax.problem("a.py", broken + "#" * (syntax.LARGEST - 20))
    assert syntax.problem("a.py", broken + "#" * syntax.LARGEST) is None
