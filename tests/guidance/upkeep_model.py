"""A scripted model for tasks of upkeep. It tests the program, and says nothing of task success."""

import json
import re

from harness import DONE, text_of
from test_small import SMALL, offered

from extras.guidance.small import intent

WORDS = "Do the work."


def plain_reply(request):
    """A docstring, or a function's head in which all is `Any`."""
    asked = text_of(request)
    if asked.endswith("answer or edit?"):
        return "answer" if intent.CONTROL in asked else "edit"
    if "`def` line" not in asked:
        return WORDS
    name = re.search(r"`def` line of (?:\w+\.)*(\w+)", asked)[1]
    parameters = re.findall(rf"(?s)def {name}\((.*?)\)[^:\n]*:\s", asked)[-1]
    listed = re.findall(r"(?:^|,)\s*(\**\w+)", re.sub(r"#.*", "", parameters))
    return f"```python\ndef {name}({', '.join(f'{each}: Any' for each in listed)}) -> Any:\n```"


def run(agent, task, *replies, code=0, args=("--no-verify",), trust=3, stdin=""):
    """It takes an action that it has no choice about, and otherwise ends. `replies` go to its first plain requests."""
    left = list(replies)

    def reply(request):
        if "response_format" not in request:
            return left.pop(0) if left and not text_of(request).endswith("answer or edit?") else plain_reply(request)
        (name, properties), *others = offered(request).items()
        if others or name not in ("upkeep", "shell"):
            return DONE
        return json.dumps({key: each["enum"][0] for key, each in properties.items()})

    return agent.run(*[reply] * 150, task=task, trust=trust, args=[*SMALL, *args], code=code, stdin=stdin)


def put(agent, files):
    for path, content in files.items():
        agent.put(path, content)


def files_of(agent):
    paths = [path for path in agent.dir.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    wanted = [path for path in paths if path.suffix in (".py", ".toml", ".md") and ".pytest_cache" not in path.parts]
    return {str(path.relative_to(agent.dir)): path.read_bytes().decode() for path in wanted}


def first_choices(run):
    return set(offered(next(request for request in run.requests if "response_format" in request)))
