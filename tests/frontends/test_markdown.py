"""An answer laid out for a terminal loses nothing."""

import pytest

from support.console import markdown, markdown_parser


@pytest.mark.parametrize(
    "text",
    [
        "COLUMNS=<width> python app.py <command> --help",
        "Use List<String> in a <div>",
        "<details>The migration drops a table</details>",
        "src/click/__init__.py and 2*3*4",
        "&#39; and &#27;[2J",
        "f(**kwargs) and g(x)**(2)",
        "f(**a) + g(**b), {**a,**b} and x**2 + y**2",
        "**/*.py and src/**, lib/** or src/**/test/**",
        '"**/a", "**/b"',
    ],
)
def test_no_character_is_dropped(text):
    assert [line.rstrip() for line in markdown.render(text, 100, colour=False)] == [text]


def test_a_table_folds_long_words_and_keeps_a_bar_in_code():
    table = "| File | Type | Note |\n|-|-|-|\n| `tests/test_shell_completion_of_zsh.py` | `int | None` | last |"
    shown = "\n".join(markdown.render(f"{table}\n\n```\n| `a | b` |\n```", 44, colour=False))
    assert "…" not in shown and "int | None" in shown and "last" in shown and "| `a | b` |" in shown


def test_a_lone_backtick_joins_no_cells():
    html = markdown_parser.as_html("| ` | B | `C` |\n|-|-|-|\n| ` | tick | use `x` |")
    assert "<th>B</th>" in html and "<td>tick</td>" in html


def test_code_between_two_backticks_keeps_its_cell():
    html = markdown_parser.as_html("| A | B | C |\n|-|-|-|\n| ``a ` b`` | plain | `c | d` |")
    assert all(cell in html for cell in ("<code>a ` b</code>", "<td>plain</td>", "<code>c | d</code>"))


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("**`WIDTH`**—only", 1),
        ("**80**/**78**", 2),
        ("a—**b**-c", 1),
        ("这是**重要**的", 1),
        ("two **API**s", 1),
        ("***Important***", 1),
        ("**/api/users** and **src/**", 2),
        ("**1) First:** go\non **to the\nend**.", 2),
    ],
)
def test_bold_may_touch_what_is_around_it(text, count):
    html = markdown_parser.as_html(text)
    assert html.count("<strong>") == count and "*" not in html
