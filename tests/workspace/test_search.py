"""What `grep` shows of a long line, and what it says of files that it cannot search."""

import pytest
from harness import DONE, act

from extras.toolsets import word

FILLER = '"identifier":"é日本",' * 300


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_long_line_is_shown_where_it_matches(agent, encoding):
    agent.put("a.json", f'{{{FILLER}"identifier":90210,"Zip":"f(x",{FILLER}}}\n'.encode(encoding))
    patterns = [r"\d{5}", r'"identifier":\d+', "Zip|something_absent", "[A-Z]ip", "f(x", ".*Zip", r"^\{.+[a-zA-Z]*Zip"]
    run = agent.run(*(act("grep", pattern=pattern) for pattern in patterns), DONE)
    for step, pattern in enumerate(patterns):
        assert '90210,"Zip":"f(x"' in run.observation(step) and len(run.observation(step)) < 520, pattern


def test_hidden_keys_in_a_long_line_do_not_move_the_part_that_is_shown(agent):
    key = agent.env["GROQ_API_KEY"] = "gsk_" + "k" * 60
    agent.put("a.js", f"{key};" * 40 + f"90210;{key};{FILLER}")
    shown = agent.run(act("grep", pattern=r"\d{5};"), DONE).observation(0)
    assert "90210;[hidden-key-" in shown and "kkk" not in shown


def test_no_match_names_the_documents_that_were_not_searched(agent):
    agent.put(".gitignore", "old.docx\n")
    for name in ("docs/terms.docx", "old.docx"):
        agent.put(name, word.from_markdown("The deposit is due."))
    agent.put("docs/Scan.PDF", b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\nstream\nx\x9c\x00\x01")
    agent.put("src/a.py", "rent = 1\n")
    agent.put("src/a.bin", b"\0\1")
    others = [{"pattern": "rent"}, {"pattern": "deposit", "path": "src"}, {"pattern": "deposit", "glob": "*.py"}]
    run = agent.run(act("grep", pattern="deposit"), *(act("grep", **each) for each in others), DONE)
    assert run.observation(0).splitlines()[1:] == [
        "[Not searched, as they are not plain text: docs/Scan.PDF, docs/terms.docx. `read` shows a .docx.]"
    ]
    assert [len(run.observation(step).splitlines()) for step in (1, 2, 3)] == [1, 1, 1]


def test_a_pdf_of_ascii_alone_is_named_too_but_a_text_about_pdfs_is_searched(agent):
    agent.put("bill.pdf", "%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\n")
    agent.put("format.md", "A PDF begins:\n%PDF-1.4\n1 0 obj\n")
    run = agent.run(act("grep", pattern="Catalog"), act("grep", pattern="0 obj"), DONE)
    assert run.observation(0).splitlines()[1:] == ["[Not searched, as they are not plain text: bill.pdf.]"]
    assert run.observation(1).splitlines() == ["format.md:3: 1 0 obj"]


def test_a_nul_in_a_line_of_context_costs_no_match(agent):
    agent.put("crash.log", "fine\n" * 5000 + "cut\0\0off\nERROR here\n")
    agent.put("main.py", "log('ERROR')\n")
    shown = agent.run(act("grep", pattern="ERROR", context=1), DONE).observation(0)
    assert "main.py:1: log('ERROR')" in shown
