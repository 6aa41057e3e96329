"""Put events into words for people. Every front end shows these lines, each with a style of its own."""

from collections.abc import Iterator, Mapping
from typing import Any

from support.conversation.events import Event
from support.conversation.questions import Question
from support.model.loose_json import growing_string
from support.text import names, one_line
from support.workspace.undo.keeping import counted

Line = tuple[str, str]  # a style (dim, bold, red, green, yellow, cyan or none) and raw text
RESULT_LINES, DIFF_LINES, COMMAND_LINES = 6, 60, 20
TRUST = (  # by level
    "reads freely; web pages, edits and commands need your yes, and saved rules do not apply",
    "reads files and web pages freely; edits and commands need your yes",
    "reads and edits freely; commands need your yes, unless a rule allows them",
    "reads, edits and runs commands without asking",
)


def headline(action: str, arguments: dict[str, Any]) -> str:
    """An action in one line, without its bulky arguments."""
    brief = {name: value for name, value in arguments.items() if name not in ("content", "diff", "old", "new")}
    words = [action]
    for index, (name, value) in enumerate(brief.items()):
        words.append(f"{name}={_brief(value)}" if index else _brief(value))
    return one_line(" ".join(words), 200)


def _brief(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_brief, value))
    if isinstance(value, dict) and value.keys() == {"path", "change"}:  # of a small model's `edit`
        return f"{value['path']} ({value['change']})"
    return str(value)


def coloured(diff: str) -> Iterator[Line]:
    is_diff = diff.startswith(("--- ", "diff ")) or "\n+++ " in diff
    for line in diff.split("\n"):
        if not is_diff:
            yield "", line
        elif line.startswith(("--- ", "+++ ", "@@")):
            yield "cyan", line
        else:
            yield {"+": "green", "-": "red"}.get(line[:1], ""), line


def progress(reply: str) -> str:
    """What to show of a reply that is still arriving."""
    words = growing_string(reply[:4000], "message") or growing_string(reply[:4000], "thought") or reply
    if len(reply) > 400:
        return f"… {words[-60:]} ({len(reply):,} characters)"
    return f"… {words[-60:]}"


def duration(seconds: int) -> str:
    return f"{seconds} s" if seconds < 120 else f"{seconds // 60} min {seconds % 60} s"


def money(cost: float) -> str:
    return f"${cost:.2f}" if cost >= 0.1 else f"${cost:.4f}"


def keys(question: Question) -> str:
    """What can be typed in answer to a question."""
    if question.action == "plan":
        return "y: do it · n: not yet · or say what to change in the plan"
    if question.action == "mcp":
        return "y: start them · n: go on without them"
    choices = ["y: yes", "a: always this one", "n: no, or say why"]
    if question.rules:
        choices.insert(2, f"r: always {', '.join(f'`{rule}`' for rule in question.rules)} here")
    return " · ".join(choices)


def tokens(counts: Mapping[str, Any]) -> str:
    return f"{counts['prompt_tokens']:,} in ({counts['cached_tokens']:,} cached), {counts['completion_tokens']:,} out"


def report(event: Event) -> str:
    turns = event["turns"]
    longest = max((turn["tokens"] for turn in turns), default=0) or 1
    count = "1 turn" if len(turns) == 1 else f"{len(turns)} turns"
    lines = [
        f"Report: {event['status']} after {count} in {event['seconds']:.1f} s",
        f"Tokens: {tokens(event)}",
        f"Files: {names(event['files']) or 'none'}",
    ]
    for number, turn in enumerate(turns, 1):
        bar = "█" * max(1, round(24 * turn["tokens"] / longest))
        cost = f"{turn['tokens']:>8,} tokens {turn['seconds']:6.1f} s"
        lines.append(f"  turn {number:<2} {bar:<24} {cost}  {turn['outcome']}")
    return "\n".join(lines)


def answer_in(event: Event) -> str:
    """The message of a `final` action."""
    return str(event["arguments"]["message"]) if event["type"] == "action" and event["action"] == "final" else ""


def answer_so_far(reply: str) -> str:
    """The answer in a reply that is still arriving."""
    is_prose = reply.lstrip()[:1] not in "{`<["
    return reply if is_prose else growing_string(reply, "message") or ""


def facts(end: Event) -> list[Line]:
    """What Tether saw of a task, whatever the model says of it. The changed files have a line of their own."""
    if "files" not in end:
        return []
    unchanged = "" if end["files"] else "No file changed. "
    check = end["check"]
    if not check:
        return [("yellow" if end["files"] else "dim", f"{unchanged}No check ran.")]
    *earlier, last = check["command"].replace("\\\n", " ").strip().split("\n")  # the last line gives the status
    command = f"… {one_line(last)}" if earlier else one_line(last)
    outcome = f"Last check: `{command}` {'passed' if check['passed'] else 'FAILED'}"
    if not check["current"]:
        return [("yellow", f"{unchanged}{outcome}, but files were changed after it.")]
    return [("green" if check["passed"] else "red", f"{unchanged}{outcome}.")]


class OutputLines:
    """Cuts a command's output, which arrives in pieces, into whole lines."""

    def __init__(self) -> None:
        self.partial = ""

    def lines(self, event: Event) -> list[Line]:
        """The lines that this event completes. Any event but `output` ends the last one."""
        if event["type"] == "output":
            text = (self.partial + event["text"]).replace("\r\n", "\n").replace("\r", "\n")
            *whole, self.partial = text.split("\n")
        else:
            whole = [self.partial] if self.partial else []
            self.partial = ""
        return [("dim", f"  {line}") for line in whole]


class Narrator:
    """Turns each event into the lines that a person sees. With `whole`, it shortens no diff or result."""

    def __init__(self, whole: bool = False) -> None:
        self.whole = whole
        self._streamed = ""  # the end of what has been shown of the present action's output
        self._waiting = ""  # the reason for the present wait, which is given once
        self._edited: list[str] = []  # files whose diffs are on the screen, which the action's result would repeat
        self._is_planning = False
        self._answer = ""  # the last action's, which ends no task if the user has steered meanwhile

    def _bounded(self, lines: list[Line], most: int) -> list[Line]:
        if self.whole:
            return lines
        shown = [(style, text if len(text) <= 200 else text[:199] + "…") for style, text in lines[:most]]
        if len(lines) > most:
            shown.append(("dim", f"  … {len(lines) - most} more lines"))
        return shown

    def _action(self, event: Event, who: str) -> list[Line]:
        lines: list[Line] = []
        if event["thought"]:
            lines.append(("dim", who + one_line(event["thought"], 400)))
        command = event["arguments"].get("command") if event["action"] == "shell" else None
        if isinstance(command, str) and len(command) <= 2000 and command.count("\n") < COMMAND_LINES:
            lines.append(("bold", f"{who}> shell {command}"))  # whole, so that a question need not repeat it
        elif not event["ends"]:
            lines.append(("bold", f"{who}> {headline(event['action'], event['arguments'])}"))
        return lines

    def _result(self, event: Event) -> list[Line]:
        is_ok = event.get("status", "ok") == "ok"
        result = event["text"].rstrip("\n").split("\n")
        streamed, self._streamed = self._streamed, ""
        edited, self._edited = self._edited, []
        if streamed and is_ok:
            return []
        if edited and is_ok and not self.whole:
            is_of_the_first = len(edited) > 1 and edited[0] in result[0] and edited[-1] not in result[0]
            result = [f"Edited {names(edited)}."] if is_of_the_first else result[:1]
        if streamed:
            result = [line for line in result[-3:] if line.strip() not in streamed] or ["Failed."]
        return self._bounded([("dim" if is_ok else "red", f"  {line}") for line in result], RESULT_LINES)

    def lines(self, event: Event) -> list[Line]:
        who = f"[{event['agent']}] " if "agent" in event else ""
        text = event.get("text", "")
        waiting, self._waiting = self._waiting, text if event["type"] == "wait" else ""
        answer, self._answer = self._answer, answer_in(event)
        match event["type"]:
            case "model":
                return [("dim", f"{who}Model: {text}")]
            case "attempt":
                return [("yellow", f"Undid the failed attempt. Attempt {event['number']} of {event['most']}:")]
            case "notice" | "objection":
                if self._streamed:
                    self._streamed += text
                return [("yellow", who + text)]
            case "steer":
                sent = self._bounded([("cyan", f"Sent: {line}") for line in text.split("\n")], RESULT_LINES)
                return [("", answer), *sent] if answer else sent
            case "wait" if text != waiting:
                return [("yellow", f"{text} Trying again in {event['seconds']} s.")]
            case "prompt":
                return [("dim", f"--- {message['role']} ---\n{message['content']}") for message in event["messages"]]
            case "action":
                self._streamed = ""
                return self._action(event, who)
            case "output":
                self._streamed = (self._streamed + text)[-4000:]
            case "plan":
                self._is_planning = event["on"]
            case "diff":
                self._edited = [] if "by" in event else [*self._edited, event["path"]]
                if not event["shown"]:
                    return self._bounded(list(coloured(text.rstrip("\n"))), DIFF_LINES)
            case "observation":
                return self._result(event)
            case "compaction":
                return [("dim", f"{who}Moved out of the prompt: {event['stub']}")]
            case "turn":
                return [("cyan", f"Turn {event['number']} of {event['most']}")]
            case "verdict":
                return [("green" if event["approved"] else "yellow", f"{event['outcome'].capitalize()}: {text}")]
            case "report":
                return [("", report(event))]
            case "changes" if event["files"]:
                kinds = {file["path"]: f" ({file['kind']})" for file in event["files"]}
                shown = [name + kinds.get(name, "") for name in counted(list(kinds))]
                return [("cyan", f"Changed files: {names(shown, 40)}")]
            case "end" if event["status"] != "completed":
                return [("red", who + event["message"]), *facts(event)]
            case "end" if not self._is_planning:
                return facts(event)
        return []
