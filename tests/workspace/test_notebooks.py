"""Notebooks that have been run: their outputs, edits beside those, and diffs."""

import json

import pytest
from harness import DONE, act


def notebook(*cells):
    """The file of the code cells that are given as (source, outputs)."""
    common = {"cell_type": "code", "execution_count": 1, "metadata": {}}
    made = [
        common | {"id": f"c{number}", "outputs": outputs, "source": source.splitlines(keepends=True)}
        for number, (source, outputs) in enumerate(cells)
    ]
    return json.dumps({"cells": made, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}, indent=1) + "\n"


def printed(text):
    return [{"output_type": "stream", "name": "stdout", "text": text.splitlines(keepends=True)}]


def raised(*traceback):
    return [{"output_type": "error", "ename": "KeyError", "evalue": "'day'", "traceback": traceback}]


@pytest.mark.parametrize("word", ["sales", "output", "code", "2"])
def test_replacing_everywhere_changes_the_sources_and_nothing_else(agent, word):
    def using(name):
        return notebook((f"a = {name}\nprint(a)", printed(f"{word}: 3\n\nend\n")), (f"f({name})", []))

    agent.put("a.ipynb", using(word))
    agent.run(act("replace", path="a.ipynb", old=word, new="total", all=True), DONE)
    assert agent.get("a.ipynb").decode() == using("total")


def test_a_line_that_an_output_repeats_stands_once_and_an_output_is_not_edited(agent):
    outputs = printed("----> 1 row['day']\nonly here\n# %% [code]\nno cell\n")
    agent.put("a.ipynb", notebook(("row['day']", outputs)))
    script = [act("replace", path="a.ipynb", old="only here", new="new", all=every) for every in (False, True)]
    run = agent.run(*script, act("replace", path="a.ipynb", old="row['day']", new="row['date']"), DONE)
    assert all("would be part of an output" in run.observation(step) for step in (0, 1))
    assert agent.get("a.ipynb").decode() == notebook(("row['date']", outputs))


def test_a_traceback_and_markdown_are_read_within_bounds(agent):
    frame = (
        "Cell \x1b[0;32mIn[1], line 2\x1b[0m\n\x1b[1;32m      1\x1b[0m row = {}\n\x1b[0;32m----> 2\x1b[0m row['day']\n"
    )
    title = ["\x1b[0;31m" + "-" * 75 + "\x1b[0m", "KeyError   Traceback"]
    data = {"text/markdown": ["**Total**: 3"], "text/plain": ["<IPython.core.display.Markdown object>"]}
    outputs = [
        raised(*title, frame, "\x1b[0;31mKeyError\x1b[0m: 'day'"),
        [{"output_type": "display_data", "metadata": {}, "data": data}],
        raised(),
        raised(*[frame] * 500),
    ]
    agent.put("a.ipynb", notebook(*(("f()", each) for each in outputs)))
    shown = agent.run(act("read", path="a.ipynb"), DONE).observation(0)
    error, markdown, bare, long = (part.partition("# %%")[0].strip() for part in shown.split("# %% [output]\n")[1:])
    assert error == f"{title[1]}\nCell In[1], line 2\n----> 2 row['day']\nKeyError: 'day'"
    assert (markdown, bare) == ("**Total**: 3", "KeyError: 'day'")
    assert len(long) <= 1500 and long.endswith("row['day']\nKeyError: 'day'")


def test_a_new_notebook_names_its_kernel(agent):
    agent.run(act("write", path="a.ipynb", content="# %% [code]\nprint(1)\n"), DONE)
    assert json.loads(agent.get("a.ipynb"))["metadata"] == {
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python"},
    }


def test_a_notebook_that_a_command_changed_is_shown_as_cells_and_no_change_is_hidden(agent):
    agent.put("a.ipynb", notebook(("x = 'old'\nprint(x)", printed("hello\n"))))
    scripts = ["s/old/new/", "s/new/newer/; s/c0/c1/", "s/c1/c2/", "s/cells/broken/"]
    commands = [f"sed -i '{script}' a.ipynb" for script in scripts] + ["sed s/broken/cells/ a.ipynb > b.ipynb"]
    run = agent.run(*(act("shell", command=command) for command in commands), DONE, trust=3, args=["--json"])
    events = map(json.loads, run.out.splitlines())
    source, both, unseen, broken, created = (event["text"] for event in events if event["type"] == "diff")
    assert source.startswith("--- a/a.ipynb") and "\n-x = 'old'\n+x = 'new'\n print(x)\n" in source
    assert "\n+x = 'newer'\n" in both and "outputs or metadata changed too" in both
    assert '+   "id": "c2"' in unseen and '+ "broken": [' in broken
    assert created.startswith("--- a/b.ipynb") and "\n+# %% [code] cell 1\n+x = 'newer'\n" in created
