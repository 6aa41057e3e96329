import base64
import io
import zipfile

import docx
import pytest
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml.ns import nsdecls
from docx.oxml.parser import parse_xml
from harness import DONE, act

from extras.toolsets import word, word_reading
from support.errors import Failure

GUIDE = """\
# Field guide

Plain, **bold**, *italic*, **bold with *both* inside**, ~~gone~~, `a_b * c` and [a link](https://example.com/?a=1&b=2).

## Steps

1. Install it
   - on Linux
   - on macOS
     1. deep
2. Run it

   ```
   tether "fix it"

     --quiet
   ```

3. Done

Then count afresh:

1. Again

Or from the middle:

7. Seven

| Name | Count | Note |
| --- | ---: | :---: |
| Äiti 日本 | 3 | a \\| b |
| `x` |  | one<br>two |

> Mind the gap.\\
> Twice.

---

\\# Not a heading, 2 \\* 3, snake_case, C:\\temp and <b>tags</b>.

1986\\. What a year.
"""


def saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def test_markdown_comes_back_with_its_structure(agent):
    run = agent.run(act("write", path="guide.docx", content=GUIDE), act("read", path="guide.docx"), DONE)
    assert run.observation(1).startswith(GUIDE[: GUIDE.index("   ```")])
    for part in (
        '```\ntether "fix it"\n\n  --quiet\n```',
        "| Äiti 日本 | 3 | a \\| b |\n| `x` |  | one<br>two |",
        "> Mind the gap.\\\n> Twice.\n\n---\n",
        "2 \\* 3, snake_case, C:\\temp and <b>tags</b>.",
    ):
        assert part in run.observation(1)


def test_the_file_has_real_styles_lists_tables_and_links():
    document = docx.Document(io.BytesIO(word.from_markdown(GUIDE)))
    styles = {paragraph.text: paragraph.style.name for paragraph in document.paragraphs}
    assert [styles[text] for text in ("Steps", "Install it", "on Linux")] == ["Heading 2", "List Number", "List Bullet"]
    assert styles['tether "fix it"\n\n  --quiet'] == "Code"
    assert [run.text for run in document.paragraphs[1].runs if run.bold and run.italic] == ["both"]
    assert document.paragraphs[1].hyperlinks[0].address == "https://example.com/?a=1&b=2"
    assert [cell.text for cell in document.tables[0].rows[1].cells] == ["Äiti 日本", "3", "a | b"]


@pytest.mark.parametrize(("answer", "text"), [("n\n", "Old\n"), ("y\n", "New\n")])
def test_an_existing_word_file_is_replaced_only_after_a_yes(agent, answer, text):
    agent.put("a.docx", word.from_markdown("Old"))
    agent.run(act("write", path="a.docx", content="New"), DONE, trust=3, stdin=answer)
    assert word.to_markdown(agent.get("a.docx")) == text


def test_images_are_named_and_never_fetched(agent):
    url = f"{agent.endpoint.origin}/chart.png"
    agent.run(act("write", path="a.docx", content=f"![Chart]({url}) ![Map](map.png) [Notes](notes.md)"), DONE)
    assert word.to_markdown(agent.get("a.docx")) == f"[Image: Chart]({url}) Image: Map (map.png) Notes (notes.md)\n"
    assert "/chart.png" not in agent.endpoint.fetched


@pytest.mark.parametrize(
    ("text", "back"),
    [("", ""), ("a\x00b\x1bc&#12;\ud800", "a\ufffdb\ufffdc\ufffd\ufffd\n"), ("``a`b``", "`` a`b ``\n"), ("-", "")],
)
def test_odd_text_makes_a_valid_file(text, back):
    assert word.to_markdown(word.from_markdown(text)) == back


def test_nesting_that_would_lose_text_is_refused():
    assert "deep" in word.to_markdown(word.from_markdown("> " * 30 + "deep"))
    with pytest.raises(Failure, match="nested too deeply"):
        word.from_markdown("> " * 200 + "deep")


@pytest.mark.parametrize("margin", ["", "> ", "  "])
@pytest.mark.parametrize("row", ["| `ls | wc` | counts |", "a | b | c", "| a | b || d |"])
def test_a_row_with_too_many_cells_is_refused(margin, row):
    lines = ["Commands", "| Cmd | Meaning |", "|---|---|", row]
    with pytest.raises(Failure, match=r"line 4 has more cells than its header's 2\. .* as \\\|"):
        word.from_markdown("\r\n".join(margin + line for line in lines))


@pytest.mark.parametrize("margin", ["", "> ", "  "])
def test_rows_that_lose_nothing_are_written(margin):
    lines = ["|x|", "|-|", "", "|a|b|", "|-|-|", "| `ls \\| wc` | counts |  ", "| short |", "c | d", "|| e | |"]
    document = docx.Document(io.BytesIO(word.from_markdown("\n".join(margin + line for line in lines))))
    cells = [[cell.text for cell in row.cells] for row in document.tables[1].rows]
    assert cells == [["a", "b"], ["ls | wc", "counts"], ["short", ""], ["c", "d"], ["", "e"]]


@pytest.mark.parametrize(
    ("text", "paragraphs"),
    [
        ("[TODO]: urgent", ["[TODO]: urgent"]),
        ('- [Größe]: groß "sehr"\n\n> [b]: c', ['[Größe]: groß "sehr"', "[b]: c"]),
        ("Claim.[^1]\n\n[^1]: Smith2020", ["Claim.[^1]", "[^1]: Smith2020"]),
        ("[a]\n\n[x]: unused\n[A]: https://example.com\n[a]: second", ["a", "[x]: unused", "[a]: second"]),
        ("![Map][m]\n\n[m]: map.png", ["Image: Map (map.png)"]),
        ('[a](https://example.com "Title")', ["a (Title)"]),
        ("```sh run as root\n[a]: b\n```", ["run as root", "[a]: b"]),
    ],
)
def test_text_that_markdown_would_hide_is_kept(text, paragraphs):
    document = docx.Document(io.BytesIO(word.from_markdown(text)))
    assert [paragraph.text for paragraph in document.paragraphs] == paragraphs


def test_a_file_from_a_word_processor_is_read_with_its_changes_accepted():
    document = docx.Document()
    document.add_heading("Report", 0)
    document.add_paragraph("outer", "List Bullet")
    document.add_paragraph("inner", "List Number 2")
    paragraph = document.add_paragraph()
    for piece in ("sp", "lit "):
        paragraph.add_run(piece, "Strong")
    paragraph._p.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>old</w:delText></w:r></w:del>"))
    paragraph._p.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>new</w:t></w:r></w:ins>"))
    table = document.add_table(2, 2)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "wide"
    table.cell(1, 1).add_table(1, 1).cell(0, 0).text = "nested"
    body = "# Report\n\n- outer\n  1. inner\n\n**split** new\n\n| wide | |\n| --- | --- |\n|  | nested |\n"
    assert word.to_markdown(saved(document)) == body


def test_comments_tracked_changes_headers_and_footers_follow_the_body(agent):
    document = docx.Document()
    paragraph = document.add_paragraph("Pay within ")
    document.add_comment(paragraph.add_run("30 days"), "Too long.\nAsk Bo.", author="Ann")
    changes = (
        '<w:del w:author="Bo"><w:r><w:delText> net</w:delText></w:r></w:del>'
        '<w:ins w:author="Bo"><w:r><w:t> gr</w:t></w:r><w:r><w:t>oss</w:t></w:r></w:ins>'
        '<w:moveFrom w:author="Cy"><w:r><w:t>, please</w:t></w:r></w:moveFrom>'
        '<w:moveTo w:author="Cy"><w:r><w:t>, please</w:t></w:r></w:moveTo>'
        '<w:r><w:rPr><w:rPrChange w:author="Cy"/></w:rPr><w:t>.</w:t></w:r>'
        "<m:oMath><m:r><m:t>x</m:t></m:r></m:oMath>"
    )
    paragraph._p.extend(parse_xml(f"<w:p {nsdecls('w', 'm')}>{changes}</w:p>"))
    section = document.sections[0]
    section.header.paragraphs[0].text = section.first_page_header.paragraphs[0].text = "Draft\t7"
    section.footer.paragraphs[0].text = "Acme"
    agent.put("a.docx", saved(document))
    shown = agent.run(act("read", path="a.docx"), DONE).observation(0)
    assert shown.splitlines() == [
        "[Besides its body, this Word file has comments, tracked changes, equations, headers, footers: see the end.]",
        "",
        "Pay within 30 days gross, please.",
        "",
        "[Besides its body, in which tracked changes are read as accepted:]",
        '- Comment by Ann on "30 days": Too long. Ask Bo.',
        "- Deleted by Bo: net",
        "- Inserted by Bo: gross",
        "- Moved by Cy: , please",
        "- Tracked changes of formatting or layout, not shown: 1",
        "- Equations, not shown: 1",
        "- Page header: Draft 7",
        "- Page footer: Acme",
    ]
    copies = (act("write", path="b.docx", content=text) for text in (shown, shown.partition("\n")[2]))
    assert "no part of a file" in agent.run(*copies, DONE).observation(1) and agent.get("b.docx") is None


def test_an_empty_header_is_not_mentioned_and_a_damaged_one_does_not_hide_the_body():
    document = docx.Document(io.BytesIO(word.from_markdown("Body")))
    document.sections[0].header.paragraphs[0].text = " "
    file = io.BytesIO(saved(document))
    assert word.view(file.getvalue()) == "Body\n"
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("word/header9.xml", "<w:hdr")
    text = word.view(file.getvalue())
    assert "\nBody\n" in text and "word/header9.xml" in text


def test_footnotes_and_text_boxes_are_read():
    document, names = docx.Document(), nsdecls("w") + ' xmlns:v="urn:schemas-microsoft-com:vml"'
    text = "<w:p><w:r><w:t>{}</w:t></w:r></w:p>".format
    notes = f'<w:footnotes {names}><w:footnote w:id="2">{text("Source")}</w:footnote></w:footnotes>'
    part = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, notes.encode(), document.part.package)
    document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    box = f"<w:pict><v:shape><v:textbox><w:txbxContent>{text('Boxed')}</w:txbxContent></v:textbox></v:shape></w:pict>"
    document.add_paragraph("Claim")._p.append(parse_xml(f'<w:r {names}><w:footnoteReference w:id="2"/>{box}</w:r>'))
    pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
    document.add_picture(io.BytesIO(base64.b64decode(pixel)))._inline.docPr.set("descr", "A map")
    assert word.to_markdown(saved(document)) == (
        "Claim[[1]](#footnote-2)\n\nBoxed\n\n[Image: A map]\n\n1. Source [↑](#footnote-ref-2)\n"
    )


def test_superscripts_and_subscripts_are_read_and_written_back():
    document = docx.Document()
    paragraph = document.add_paragraph("10")
    paragraph.add_run("6").font.superscript = True
    paragraph.add_run(" of CO")
    paragraph.add_run("2").font.subscript = True
    text = word.to_markdown(saved(document))
    assert text == "10<sup>6</sup> of CO<sub>2</sub>\n"
    runs = docx.Document(io.BytesIO(word.from_markdown(text))).paragraphs[0].runs
    assert [run.text for run in runs] == ["10", "6", " of CO", "2"]
    assert runs[1].font.superscript and runs[3].font.subscript


@pytest.mark.parametrize(
    ("xml", "text"),
    [
        ('<w:fldSimple w:instr="DOCPROPERTY Due"><w:r><w:t>1 March</w:t></w:r></w:fldSimple>', "1 March"),
        ('<w:dir w:val="ltr"><w:r><w:t>ä &lt;w:dstrike/></w:t></w:r></w:dir>', "ä <w:dstrike/>"),
        ("<w:r><w:rPr><w:dstrike/></w:rPr><w:t>99</w:t></w:r>", "~~99~~"),
        ('<w:r><w:rPr><w:strike w:val="0"/><w:dstrike/></w:rPr><w:t>99</w:t></w:r>', "~~99~~"),
        ('<w:r><w:rPr><w:strike/><w:dstrike w:val="0"/></w:rPr><w:t>99</w:t></w:r>', "~~99~~"),
        ('<w:r><w:rPr><w:dstrike w:val="false"/></w:rPr><w:t>99</w:t></w:r>', "99"),
    ],
)
def test_fields_and_double_strikethrough_are_read(xml, text):
    document = docx.Document()
    document.add_paragraph("Now ")._p.extend(parse_xml(f"<w:p {nsdecls('w')}>{xml}</w:p>"))
    assert word.to_markdown(saved(document)) == f"Now {text}\n"


def test_merged_and_missing_cells_leave_the_others_in_their_columns():
    document = docx.Document(io.BytesIO(word.from_markdown("|a|b|\n|-|-|\n||c|\n|d|e|\n||f|\n||g|")))
    table = document.tables[0]
    table.cell(0, 0).merge(table.cell(1, 0))
    table.cell(2, 0).merge(table.cell(3, 0))
    last = table.rows[4]._tr
    last.remove(last.tc_lst[0])
    last.get_or_add_trPr().append(parse_xml(f'<w:gridBefore {nsdecls("w")} w:val="1"/>'))
    assert word.to_markdown(saved(document)) == (
        "| a | b |\n| --- | --- |\n| a | c |\n| d | e |\n| d | f |\n|  | g |\n"
    )


def padded(count):
    file = io.BytesIO(word.from_markdown("Small"))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/media/blank.bin", bytes(count))
    return file.getvalue()


def test_the_size_limit_is_on_what_the_file_unpacks_to():
    assert word.to_markdown(padded(5_000_000)) == "Small\n"
    with pytest.raises(Failure, match="over the limit of 64 MB"):
        word.to_markdown(padded(word_reading.LARGEST))


def test_a_damaged_file_is_an_error_that_the_model_can_act_on(agent):
    good = word.from_markdown(GUIDE)
    damaged = [b"", b"plain text", good[:-400], good[:2000] + bytes(500) + good[2500:], b"PK\5\6" + bytes(18)]
    for number, data in enumerate(damaged):
        agent.put(f"{number}.docx", data)
    run = agent.run(*(act("read", path=f"{number}.docx") for number in range(len(damaged))), DONE)
    assert all("not a readable Word file" in run.observation(number) for number in range(len(damaged)))
