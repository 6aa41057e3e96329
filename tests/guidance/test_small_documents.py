"""What a small model loses or garbles in copying a document. The replies are scripted."""

import random

import pytest
from harness import DONE, act, text_of

from extras.guidance.small.editing import parts, soundness
from extras.guidance.small.editing.documents import fences, paragraphs
from support.workspace.hunks import lines_of

INSTALL = "```sh\npip install shop\n```\n"
WRAPPED = "The shop sells tea by the pound,\nand it opens at nine.\n"
OFFERS = "- Green tea from the hills\n- Black tea from the coast\n"
README = f"# Shop\n\n{WRAPPED}\n{OFFERS}\n{INSTALL}\nShipping costs 5.\n\n```python\nshop.open()\n```\n"
DEARER = README.replace("costs 5", "costs 7")
TALK = "".join(f"Stall {n} has an object with wares.\n\n" for n in range(200))


def edited(agent, *replies, before=README, task="Shipping is 7 now."):
    agent.put("README.md", before)
    edit = act("edit", changes=[{"path": "README.md", "change": task}])
    script = [edit, *(f"```md\n{reply}```" for reply in replies), DONE]
    run = agent.run(*script, task=f"Change README.md. {task}", args=["--guidance", "small", "--no-verify"])
    return agent.get("README.md").decode(), run


@pytest.mark.parametrize("fence", ["~~~", "```", "~~`"])
def test_fences_are_shown_as_tildes_and_written_as_they_were(agent, fence):
    after, run = edited(agent, DEARER.replace("```", fence))
    assert after == DEARER and README.replace("```", "~~~") in text_of(run.requests[1])


def test_a_file_with_both_kinds_of_fence_keeps_each(agent):
    before = README.replace(INSTALL, INSTALL.replace("```", "~~~"))
    assert edited(agent, before.replace("5", "7"), before=before)[0] == before.replace("5", "7")


@pytest.mark.parametrize(
    "slip",
    [
        (WRAPPED, WRAPPED.replace(",\n", ", ")),
        (f"{WRAPPED}\n", ""),
        ("- Green tea from the hills\n", ""),
        ("# Shop\n\n", ""),
        (INSTALL, "pip install shop\n"),
        ("shop.open()\n```\n", "shop.open()\n"),
        ("shop.open()\n```\n", "shop.open()\n```\n```\n"),
    ],
    ids=["joined", "paragraph", "item", "heading", "both fences", "last fence", "spare fence"],
)
def test_a_slip_beside_the_change_is_mended(agent, slip):
    assert edited(agent, DEARER.replace(*slip))[0] == DEARER


def test_a_last_fence_is_put_back_after_a_changed_line(agent):
    wanted = README.replace("open()", "open(9)")
    assert edited(agent, wanted.removesuffix("```\n"))[0] == wanted


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        (DEARER.replace("Shipping", "```\nShipping").replace("```", "~~~"), "lacks its opening or its closing fence"),
        (f"{DEARER}\n{WRAPPED}\n{OFFERS}", "some of the old lines twice"),
        (README.replace(f"{WRAPPED}\n", ""), "leaves out a paragraph"),
    ],
    ids=["stray fence", "second copy", "only a loss"],
)
def test_a_garbled_copy_is_asked_for_again(agent, reply, complaint):
    after, run = edited(agent, reply, DEARER)
    assert after == DEARER and complaint in text_of(run.requests[2])


def test_a_loss_that_is_asked_for_in_other_words_is_taken_the_second_time(agent):
    shorter = README.replace(f"{WRAPPED}\n", "")
    assert edited(agent, shorter, shorter, task="Change it: the opening hours are secret.")[0] == shorter


@pytest.mark.parametrize(
    ("task", "after"),
    [
        ("Remove the introduction, and charge 7.", DEARER.replace(f"{WRAPPED}\n", "")),
        ("Put the introduction on one line.", README.replace(",\n", ", ")),
        ("Put the offers first.", README.replace(f"{WRAPPED}\n{OFFERS}", f"{OFFERS}\n{WRAPPED}")),
        ("Show the price as code.", README.replace("Shipping costs 5.\n", "```\nShipping costs 5.\n```\n")),
        (
            "Green tea is sold out.",
            README.replace("- Green tea from the hills\n", "") + "\n- Green tea from the hills: none\n",
        ),
        ("Replace the offers with a note on shipping.", DEARER.replace(f"{OFFERS}\n", "")),
        ("Tag the commands as bash.", README.replace("```sh", "```bash")),
        ("Repeat the offers below.", f"{README}\n{OFFERS}"),
        ("Add how to upgrade.", f"{README}\n## Upgrading\n\nRun this again:\n\n{INSTALL}"),
        ("Say that it opens all day.", README.replace(WRAPPED, "The shop sells tea all day.\n")),
    ],
)
def test_what_is_asked_for_goes_through(task, after):
    assert paragraphs.restored("README.md", README, after, task) == after
    assert not soundness.complaint("README.md", README, after, task)
    assert not soundness.doubt("README.md", README, after, task)


def test_a_window_cuts_no_block_but_a_long_one_with_its_line():
    rng = random.Random(1)
    for _ in range(20):
        lines, blocks = [], []
        for _ in range(8):
            lines += ["Some words.\n", "\n"] * rng.randrange(1, 12)
            block = ["```sh\n", *["run\n", "\n"] * rng.choice([1, 5, 30]), "```\n"]
            blocks.append(range(len(lines), len(lines) + len(block)))
            lines += block
        for line in rng.sample(range(len(lines)), 10):
            part = fences.window("README.md", lines, line, 5000)
            cut = [
                each
                for each in blocks
                if (each[0] in range(part.start, part.end)) != (part.end > each[-1] >= part.start)
            ]
            assert part.start <= line < part.end and all(line in each and len(each) > 40 for each in cut)


@pytest.mark.parametrize(
    ("task", "most_lines"),
    [('Change "object with a handle" to "jug".', 12), ('Sort the list at "object with a handle".', 40)],
)
def test_a_quotation_points_to_its_line(task, most_lines):
    text = f"{TALK}It is an object with a handle.\n\n{TALK}Change or sort a jug at the list's handle.\n"
    part = parts.to_rewrite("README.md", text, task, task, 5000)
    assert "object with a handle" in part.text and len(lines_of(part.text)) == most_lines


@pytest.mark.parametrize("path", ["shop.markdown", "shop.mdx"])
def test_other_names_for_markdown_may_have_backticks_in_the_reply(agent, path):
    agent.put(path, README)
    edit = act("edit", changes=[{"path": path, "change": "Charge 7 for shipping."}])
    agent.run(edit, f"```md\n{DEARER}```", DONE, args=["--guidance", "small", "--no-verify"])
    assert agent.get(path).decode() == DEARER
