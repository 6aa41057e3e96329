import re
import threading

import pytest

from support import pages
from support.errors import Failure


def rows(html):
    lines = pages.markdown(html).splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.strip("|- ")]


@pytest.mark.parametrize(
    "text", ["2<sup>31</sup> items", "H<sub>2</sub>O", "2<sup>2<sup>n</sup></sup>", "x<sub>i</sub><sup>2</sup>"]
)
def test_superscripts_and_subscripts_stay_apart_from_their_base(text):
    assert pages.markdown(f"<p>{text}</p>") == text
    assert pages.markdown(f"<code>{text}</code>") == f"`{text}`"


def test_a_footnote_mark_and_an_empty_superscript_need_no_tags():
    assert pages.markdown('5<sup><a href="#n">[1]</a></sup><sup></sup>') == "5[[1]](#n)"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<tr><td rowspan=2>a<td>b<tr><td>c<tr><td>d<td>e", ["a,b", "a,c", "d,e"]),
        ("<tr><td>a<td rowspan=3>b<td rowspan=2>c<tr><td>d<tr><td>e<td>f", ["a,b,c", "d,b,c", "e,b,f"]),
        ("<tr><td rowspan=2 colspan=2>a<td>b<tr><td>c", ["a,,b", "a,,c"]),
        ("<tbody><tr><td rowspan=0>a<td>b<tr><td>c<tbody><tr><td>d<td>e", ["a,b", "a,c", "d,e"]),
        ("<tr><td rowspan=x>a<td rowspan=-2>b<tr><td>c<td>d", ["a,b", "c,d"]),
    ],
)
def test_a_cell_that_spans_rows_stands_in_each(html, expected):
    assert [",".join(row) for row in rows(f"<table>{html}</table>")] == expected


def test_repeated_cells_are_bounded():
    table = "<table><tr>{}</tr>{}</table>".format
    cell = f"<td rowspan=0>{'x' * 1000}</td>"
    found = rows(table(cell, "<tr><td>y</td></tr>" * 1000))
    assert found[0] == ["x" * 1000] and found[1:] == [["x" * 200 + "…", "y"]] * 1000
    with pytest.raises(Failure, match="merged cells"):
        pages.markdown(table(cell * 100, "<tr><td>y</td></tr>" * 1000))


@pytest.mark.parametrize(
    "html",
    [
        "<table><tr><th>A</th><th>B</th></tr><tr><td><p>one</p></td><td>two</td></tr></table><p>after",
        "<table><caption>C</caption><thead><tr><th>A</th></tr></thead><tbody><tr><td>1</td></tr></tbody></table>",
        "<table><tr><td><table><tr><td>a</td><td>b</td></tr></table></td><td>c</td></tr></table>",
        "<table>" + "<tr><td>a</td><td>b</td></tr>" * 1000 + "</table>",
        "<ol><li>x<ul><li>y</li><li>z</li></ul></li><li>w</li></ol>",
        "<dl><dt>a</dt><dd>b</dd><dt>c</dt><dd>d</dd></dl>",
    ],
    ids=["table", "groups", "nested", "long", "lists", "terms"],
)
def test_optional_end_tags_change_nothing(html):
    bare = html
    for name in ("td", "th", "tr", "thead", "tbody", "caption", "p", "li", "dt", "dd"):
        bare = bare.replace(f"</{name}>", "")
    assert pages.markdown(bare) == pages.markdown(html)


def test_an_inner_list_does_not_end_the_item_around_it():
    assert pages.markdown("<ol><li>x<ul><li>y<li>z</ul><li>w</ol>") == "1. x\n   * y\n   * z\n2. w"


def test_items_are_numbered_without_counting_the_earlier_ones_again(monkeypatch):
    monkeypatch.setattr("bs4.Tag.find_previous_siblings", None)
    html = "<ol start=9><li>a<br>b<li>c<ol><li>d</ol><li><li>e</ol>"
    assert pages.markdown(html) == "9. a  \n   b\n10. c\n    1. d\n12. e"


@pytest.fixture
def search(monkeypatch):
    def search(html, *keywords):
        monkeypatch.setattr(pages, "fetch", lambda url, cancel: pages.markdown(html))
        return pages.search("", list(keywords), 8000, threading.Event())

    return search


def options(count, every):
    body = "".join(f"<tr><td>opt{n}<td>{'fine' if n % every else 'old'}<td>{'word ' * 3}" for n in range(count))
    return f"<h1>Options</h1><table><tr><th>Name<th>State<th>Note{body}</table>"


def test_a_long_table_gives_its_header_and_every_matching_row(search):
    found = search(options(1000, 50), "old")
    assert found.startswith("# Options\n\n| Name | State | Note |") and "fine" not in found and "more" not in found
    assert re.findall(r"opt(\d+)", found) == [str(n) for n in range(0, 1000, 50)]


def test_a_column_name_brings_the_first_rows(search):
    assert re.findall(r"opt\d+", search(options(1000, 50), "state")) == ["opt0", "opt1", "opt2"]


def test_matches_that_do_not_fit_are_counted(search):
    found = search(options(1000, 1), "old")
    assert len(found) <= 8000
    assert found.endswith(f"[{1000 - found.count('| old |')} more passages. Use rarer keywords.]")


@pytest.mark.parametrize("gap", [5, 455, 460, 900])
def test_a_long_paragraph_shows_every_match_whole(search, gap):
    found = search("".join(f"needle-{n} {'x' * gap} " for n in range(9)), *(f"needle-{n}" for n in range(9)))
    assert all(f"needle-{n}" in found for n in range(9))


@pytest.mark.parametrize(
    "html",
    [
        "rate\n   limit",
        "rate&nbsp;limit",
        "rate<br>limit",
        "<blockquote>rate\nlimit</blockquote>",
        "<ul><li>rate\nlimit</ul>",
        "<b>rate</b> <code>limit</code>",
        '<a href="/Rate_(web)" title="A rate">rate</a> lim&shy;it',
        "<h2>Rate&nbsp;limit</h2>",
    ],
)
def test_a_phrase_is_found_as_a_reader_sees_it(search, html):
    for keyword in ("rate limit", " Rate\xa0 limit"):
        assert search(f"<p>Other</p>{html}", keyword) == pages.markdown(html)


def test_a_keyword_is_still_literal(search):
    html = "<p>f(**kw) a[0] > b</p><p>CO<sub>2</sub></p><p>ratelimit, rate, limit</p>"
    assert [search(html, word) for word in ("(**kw)", "a[0] > b")] == ["f(**kw) a[0] > b"] * 2
    assert search(html, "CO2") == search(html, "O<sub>2") == "CO<sub>2</sub>"
    assert search(html, "rate limit", "f.*kw").startswith("No passage")
