"""The imports that a small model leaves out in Go, Rust, Java and C."""

import pytest
import real_programs
from bench.everyday import suite
from harness import DONE, act
from test_small_compiled import fenced
from test_small_compiled_parts import edited

from extras.guidance.small.compiled import imports, libraries

GO = "func f() {\n\tfmt.Println(errors.New(strings.TrimSpace(s)))\n}\n"
TEMPLATE = 'const t = `\npackage b\n\nimport (\n\t"errors"\n)\n`\n'
FEATURES = '#ifndef _GNU_SOURCE\n#define _GNU_SOURCE\n#endif\n#ifdef HAVE_CONFIG_H\n#include "config.h"\n#endif\n\n'
WINDOWS = "#ifdef _WIN32\n#include <io.h>\n#include <windows.h>\n#endif\n\n"


@pytest.mark.parametrize(
    ("path", "head", "code", "completed"),
    [
        ("a.go", "package a\n\n", "var e = errors.New(s)\n", 'package a\n\nimport "errors"\n\n'),
        (
            "a.go",
            'package a\n\nimport (\n\t"fmt"\n\n\t"example.com/b"\n)\n\n',
            GO,
            'package a\n\nimport (\n\t"errors"\n\t"fmt"\n\t"strings"\n\n\t"example.com/b"\n)\n\n',
        ),
        ("a.go", 'package a\n\nimport "fmt"\n\n', "var a = 1\n", "package a\n\n"),
        ("a.go", 'package a\n\nimport (\n\t"fmt"\n)\n\n', "var a = 1\n", "package a\n\n"),
        (
            "A.java",
            "package a;\n\nimport java.util.List;\nimport java.util.Map;\n\n",
            "class A { Set<A> s = new HashSet<>(); }\n",
            "package a;\n\nimport java.util.HashSet;\nimport java.util.List;\nimport java.util.Map;\nimport java.util.Set;\n\n",
        ),
        ("a.rs", "//! A.\n\n", "fn f() { HashSet::new(); }\n", "//! A.\n\nuse std::collections::HashSet;\n\n"),
        (
            "a.rs",
            "#[cfg(unix)]\nuse std::os::unix;\n\n",
            "fn f(a: VecDeque<u8>) {}\n",
            "use std::collections::VecDeque;\n\n#[cfg(unix)]\nuse std::os::unix;\n\n",
        ),
        ("a.c", '#include "a.h"\n\n', "int f() { return sqrt(4); }\n", '#include "a.h"\n#include <math.h>\n\n'),
        (
            "a.h",
            "#ifndef A_H\n#define A_H\n\n",
            "void f(FILE *a);\n",
            "#ifndef A_H\n#define A_H\n\n#include <stdio.h>\n\n",
        ),
        ("a.go", "package a\n\n", f"{TEMPLATE}var e = errors.New(s)\n", 'package a\n\nimport "errors"\n\n'),
        ("a.c", FEATURES, "int f() { return sqrt(4); }\n", f"{FEATURES}#include <math.h>\n\n"),
        ("a.c", WINDOWS, "int f() { return sqrt(4); }\n", f"#include <math.h>\n\n{WINDOWS}"),
        ("A.java", "/* Licence */\n", "class A { Set<A> s; }\n", "/* Licence */\n\nimport java.util.Set;\n\n"),
        ("A.java", "/** An A. */\n", "class A { Set<A> s; }\n", "import java.util.Set;\n\n/** An A. */\n"),
        ("a.rs", "// By Ann.\n\n", "fn f() { Reverse(1); }\n", "// By Ann.\n\nuse std::cmp::Reverse;\n\n"),
        ("a.rs", "", "fn f() { Reverse(1); }\nmod b {\n    use std::cmp::Reverse;\n}\n", "use std::cmp::Reverse;\n\n"),
    ],
)
def test_the_standard_library_is_imported_in_its_place(path, head, code, completed):
    assert imports.completed(path, head, head + code, []) == completed + code


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.go", "package a\n\nfunc f(bytes *Buffer) { bytes.Reset() }\n"),
        ("a.go", 'package a\n\nimport "github.com/pkg/errors"\n\nvar e = errors.New("")\n'),
        (
            "a.go",
            'package a\n\nimport _ "embed"\nimport "C"\nimport "math/rand/v2"\n\n// see time.Now\nvar s = "fmt.x"\n',
        ),
        ("a.go", "package a\n\nvar a = b.time.Unix()\n"),
        ("A.java", "import java.util.*;\n\nclass A { List<A> a; }\n"),
        ("A.java", "import java.awt.*;\n\nclass A { List a; }\n"),
        ("A.java", "import java.awt.List;\n\nclass A { List a; }\n"),
        ("A.java", "class A { java.util.Set<A> a = java.util.Set.of(); Queue q; Path p; class Path {} }\n"),
        (
            "a.rs",
            "use std::collections::{\n    HashMap,\n};\nfn f(a: HashMap<u8, u8>, b: std::collections::HashSet<u8>) {}\n",
        ),
        ("a.c", "int f(int round) { return round; }\n"),
        ("a.c", "#include <math.h>\nint f() { return sqrt(4); }\n"),
        ("a.rs", "pub use std::collections::HashMap;\n\nfn f(a: HashMap<u8, u8>) {}\n"),
        ("a.rs", "enum Gear { Drive, Reverse }\n"),
        ("A.java", "enum Key { NAME, UUID }\n"),
        ("a.py", "errors.New()\n"),
    ],
)
def test_a_name_that_has_another_source_is_not_imported(path, source):
    assert imports.completed(path, "", source, ["Queue.java"]) == source


@pytest.mark.parametrize(
    ("path", "head", "line", "code"),
    [
        ("A.java", "package a;\n\n", "import java.util.Set;\n\n", "class A { Set<A> a; }\n"),
        ("a.go", "package a\n\n", 'import "fmt"\n\n', "var a = fmt.Sprint(1)\n"),
        ("A.java", "import a.*;\n", "import java.util.Set;\n", "class A { Set<A> a; }\n"),
        ("a.go", "package a\n\n", 'import "fmt"\n\n', 'var a = fmt.Sprint("fmt")\n'),
    ],
)
def test_an_import_that_a_copy_lost_is_put_back(path, head, line, code):
    assert imports.completed(path, head + line + code, head + code, []) == head + line + code


@pytest.mark.parametrize(
    ("change", "goes"),
    [("Remove stdio.h, as all.h has it.", True), ("Drop the redundant include.", True), ("Include a b.", False)],
)
def test_a_lost_include_is_put_back_unless_the_change_speaks_of_it(agent, change, goes):
    line, rest = "#include <stdio.h>\n", '\nint f(void) { return puts("a"); }\n'
    new = rest.replace('"a"', '"ab"')
    before, reply = f'#include "all.h"\n{line}{rest}', fenced(f'#include "all.h"\n{new}')
    after, _ = edited(agent, "a.c", before, f"Change a.c. {change}", reply)
    assert after == f'#include "all.h"\n{"" if goes else line}{new}'


@pytest.mark.parametrize(
    ("path", "before", "old", "new"),
    [
        ("a.go", 'package a\n\nimport "encoding/json"\n\nvar f = json.Marshal\n', '/json"', '/json/v2"'),
        ("A.java", "import java.util.List;\n\nclass A { List a; }\n", "util.List", "awt.*"),
    ],
)
def test_an_import_that_was_replaced_is_not_put_back(path, before, old, new):
    assert imports.completed(path, before, before.replace(old, new), []) == before.replace(old, new)


@pytest.mark.parametrize("line", ['"math/rand/v2"', '_ "net/http/pprof"', 'rand "math/rand"'])
def test_an_import_is_kept_whose_last_word_is_not_the_name_in_use(agent, line):
    head = 'package a\n\nimport (\n\t"fmt"\n\t"os"\n)\n\n'
    old, new = "fmt.Println(os.Args)", "fmt.Println(os.Args, rand.Int())"
    function, filler = f"func Show() {{\n\t{old}\n}}\n", "".join(f"\nfunc zone{n}() {{}}\n" for n in range(300))
    reply = f"import {line}\n\n{function.replace(old, new)}"
    after, _ = edited(agent, "a.go", head + function + filler, "Change Show().", fenced(reply))
    assert after == head.replace('\t"os"', f'\t{line}\n\t"os"') + function.replace(old, new) + filler


def test_a_name_that_the_file_had_before_comes_from_somewhere():
    before = '#include "all.h"\nint f() { return sqrt(4); }\n'
    after = before.replace("sqrt(4)", "sqrt(fabs(4))")
    assert imports.completed("a.c", before, after, []) == after


def test_the_imports_of_a_reply_for_one_function_go_to_the_top(agent):
    source = suite.HERE / "projects/meter/readings.go"
    agent.put("readings.go", source.read_text())
    function = "func (l *ReadingLog) Len() int {\n\treturn rand.Intn(utf8.UTFMax)\n}\n"
    reply = f'```go\npackage meter\n\nimport (\n\t"fmt"\n\t"math/rand"\n\t"net/url"\n)\n\n{function}```'
    edit = act("edit", changes=[{"path": "readings.go", "change": "Make Len() random."}])
    agent.run(edit, reply, DONE, task="Change Len().", args=["--guidance", "small", "--no-verify"])
    expected = source.read_text().replace("return len(l.readings)\n", "return rand.Intn(utf8.UTFMax)\n")
    expected = expected.replace('\t"sort"', '\t"math/rand"\n\t"sort"').replace('"time"\n', '"time"\n\t"unicode/utf8"\n')
    assert agent.get("readings.go").decode() == expected


def test_a_go_projects_own_import_stays_whatever_its_package_is_called(agent):
    source = 'package main\n\nimport (\n\t"shop/handlers"\n)\n\nfunc main() {\n\thandler.Run("a")\n}\n'
    wanted = source.replace('"a"', '"b"')
    agent.put("main.go", source)
    edit = act("edit", changes=[{"path": "main.go", "change": "Run b instead."}])
    agent.run(edit, f"```go\n{wanted}```", DONE, task="Change main().", args=["--guidance", "small", "--no-verify"])
    assert agent.get("main.go").decode() == wanted


def test_the_compilers_know_each_name_of_the_tables(tmp_path):
    def compiles(name, lines, *command):
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        real_programs.require_compilers(tmp_path)
        return suite.passes([*command, name], tmp_path)

    for header in set(libraries.C.values()):
        names = [name for name, own in libraries.C.items() if own == header]
        uses = [f"#ifndef {name}\n__typeof__({name}) *uses_{name};\n#endif" for name in names]
        assert compiles("a.c", [f"#include <{header}>", *uses], "gcc", "-c"), header
    assert compiles("A.java", [f"import {own}.{name};" for name, own in libraries.JAVA.items()], "javac")
    assert compiles(
        "a.rs", [f"use {own}::{name};" for name, own in libraries.RUST.items()], "rustc", "--crate-type=lib"
    )
    packages = [own for own in libraries.GO.values() if own not in ("maps", "slices")]  # these came with Go 1.21
    assert compiles("a.go", ["package a", *(f'import _ "{own}"' for own in packages)], "go", "list", "-deps")
