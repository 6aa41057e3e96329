"""Show a Jupyter notebook as its cells, and carry an edit of that text back into its JSON."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from support.errors import Failure
from support.text import clip, one_line

HEADER = re.compile(r"^# %% \[(code|markdown|raw|output)\](?: cell (\d+))?[ \t]*(?:\n|\Z)", re.MULTILINE)
COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# In a traceback: the rule above it, empty lines, and the numbered lines around the one that has the arrow.
TRACEBACK_PADDING = re.compile(r"-*|\s+(?:\d+(?: .*)?|\(\.\.\.\).*)")
LONGEST_OUTPUT = 1500
COVER = "\ufdd0"  # a code point that Unicode keeps for a program's internal use
# Jupyter asks which kernel to start if a notebook names none.
PYTHON_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
Json = dict[str, Any]


def parse(name: str, text: str) -> Json | None:
    """The notebook that a file holds, if it holds a sound one."""
    if not name.lower().endswith(".ipynb"):
        return None
    try:
        notebook: Json = json.loads(text)
        render(notebook)
    except (ValueError, RecursionError, KeyError, TypeError, AttributeError):
        return None
    return notebook


def view(name: str, text: str) -> str:
    """A notebook's cells. Any other file's text stays as it is."""
    notebook = parse(name, text)
    return render(notebook) if notebook else text


def render(notebook: Json, cover: Callable[[str], str] = str) -> str:
    """`cover` gives what stands in place of each line that is no part of a cell's source."""
    lines = []
    for number, cell in enumerate(notebook["cells"], 1):
        lines += [cover(f"# %% [{cell['cell_type']}] cell {number}"), "".join(cell["source"])]
        if outputs := _outputs(cell):
            lines += map(cover, ["# %% [output]", *outputs.split("\n")])
    return "".join(f"{line}\n" for line in lines)


def changed(notebook: Json, change: Callable[[str], str]) -> str:
    """The view after a change. One that fits the sources alone does not see the headers and outputs.

    Outputs repeat the words and lines of sources. Each of their lines is covered, so line numbers stay as they are.
    """
    covered: list[str] = []

    def cover(line: str) -> str:
        covered.append(line)
        return COVER

    with suppress(Failure):
        pieces = change(render(notebook, cover)).split(COVER)
        if len(pieces) == len(covered) + 1:
            return "".join(piece + line for piece, line in zip(pieces, [*covered, ""], strict=True))
    return change(render(notebook))


def without_sources(notebook: Json) -> Json:
    return notebook | {"cells": [cell | {"source": []} for cell in notebook["cells"]]}


def _outputs(cell: Json) -> str:
    text = clip(COLOUR.sub("", "\n".join(map(_output, cell.get("outputs", [])))), LONGEST_OUTPUT)
    return HEADER.sub(r" \g<0>", text)  # or an edit would make a cell of it


def _output(output: Json) -> str:
    if output["output_type"] == "error":
        return _error(output)
    data = output.get("data", {})
    text = "".join(output.get("text") or data.get("text/markdown") or data.get("text/plain", "")).rstrip("\n")
    return " ".join([text, *(f"({kind})" for kind in data if kind not in ("text/plain", "text/markdown"))]).strip(" ")


def _error(output: Json) -> str:
    message = COLOUR.sub("", f"{output['ename']}: {output['evalue']}").rstrip()
    traceback = COLOUR.sub("", "\n".join(["", *output.get("traceback", [])])).rstrip().removesuffix(f"\n{message}")
    lines = [line for line in traceback.split("\n") if not TRACEBACK_PADDING.fullmatch(line)]
    return "\n".join([*lines, message])


def created(name: str, text: str) -> str:
    """A new file's content: the JSON of a notebook that is written as cells. Any other text stays as it is."""
    if not name.lower().endswith(".ipynb") or not text.strip() or text.lstrip().startswith("{"):
        return text
    empty = {"cells": [], "metadata": PYTHON_METADATA, "nbformat": 4, "nbformat_minor": 5}
    return updated(empty, json.dumps(empty, indent=1) + "\n", text)


def updated(notebook: Json, original: str, edited: str) -> str:
    """The file's JSON with the cells of the edited view. A cell keeps its id, metadata and outputs by its number."""
    before, *rest = HEADER.split(edited)
    if before.strip():
        raise Failure("In a notebook, each cell starts with a line such as `# %% [code]` or `# %% [markdown]`.")
    if any(HEADER.search("".join(cell["source"])) for cell in notebook["cells"]):
        raise Failure("A cell of this notebook holds a line that looks like a cell's header. Edit it with the shell.")
    unused = {str(number): cell for number, cell in enumerate(notebook["cells"], 1)}
    shown = {line for cell in notebook["cells"] for line in _outputs(cell).splitlines()}
    cells = []
    for kind, number, body in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        if kind == "output":
            _refuse_new_output(body, shown)
            continue
        cell = unused.pop(number, None)
        if not cell or cell["cell_type"] != kind:
            cell = _new_cell(kind, notebook)
        source = body.removesuffix("\n")
        if source != "".join(cell["source"]):
            cell = cell | {"source": source.splitlines(keepends=True)}
        cells.append(cell)
    return _written_like(original, notebook | {"cells": cells})


def _refuse_new_output(body: str, shown: set[str]) -> None:
    for line in body.splitlines():
        if line.strip() and line not in shown:
            raise Failure(
                f"`{one_line(line)}` would be part of an output, which only running a cell makes. "
                "Put it above the `# %% [output]` line, or start a new cell with `# %% [code]`."
            )


def _new_cell(kind: str, notebook: Json) -> Json:
    cell: Json = {"cell_type": kind, "metadata": {}, "source": []}
    if kind == "code":
        cell |= {"execution_count": None, "outputs": []}
    if notebook.get("nbformat_minor", 0) >= 5:
        cell["id"] = os.urandom(4).hex()
    return dict(sorted(cell.items()))


def _written_like(original: str, notebook: Json) -> str:
    indent = re.match(r"\{\n([ \t]+)", original)
    escapes = original.isascii() and "\\u" in original
    text = json.dumps(notebook, indent=indent[1] if indent else None, ensure_ascii=escapes)
    return text + original[len(original.rstrip()) :]
