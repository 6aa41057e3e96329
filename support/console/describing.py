"""Put events into words for people. Every front end shows these lines, each with a style of its own."""

from collections.abc import Iterator, Mapping
from typing import Any

from support.conversation.journal import Event
from support.model.loose_json import growing_string
from support.text import names, one_line

Line = tuple[str, str]  # a style (dim, bold, red, green, yellow, cyan or none) and raw text
RESULT_LINES, DIFF_LINES = 6, 60


def headline(action: str, arguments: dict[str, Any]) -> str:
    """An action in one line, without its bulky arguments."""
    brief = {name: value for name, value in arguments.items() if name not in ("content", "diff", "old", "new")}
    words = [str(value) if index == 0 else f"{name}={value}" for index, (name, value) in enumerate(brief.items())]
    return one_line(" ".join([action, *words]), 200)


def coloured(diff: str) -> Iterator[Line]:
    is_diff = diff.startswith(("--- ", "diff ")) or "\n+++ " in diff
    for line in diff.split("\n"):
        header = line.startswith(("--- ", "+++ ", "@@"))
        yield ("cyan" if header else {"+": "green", "-": "red"}.get(line[:1], "")) if is_diff else "", line


def progress(reply: str) -> str:
    """What to show of a reply that is still arriving."""
    words = growing_string(reply[:4000], "message") or growing_string(reply[:4000], "thought") or reply
    return f"… {words[-60:]}" + (f" ({len(reply):,} characters)" if len(reply) > 400 else "")


def tokens(counts: Mapping[str, Any]) -> str:
    return f"{counts['prompt_tokens']:,} in ({counts['cached_tokens']:,} cached), {counts['completion_tokens']:,} out"


def report(event: Event) -> str:
    turns = event["turns"]
    longest = max((turn["tokens"] for turn in turns), default=0) or 1
    lines = [
        f"Report: {event['status']} after {len(turns)} turn{'s' * (len(turns) != 1)} in {event['seconds']:.1f} s",
        f"Tokens: {tokens(event)}",
        f"Files: {names(event['files']) or 'none'}",
    ]
    for number, turn in enumerate(turns, 1):
        bar = "█" * max(1, round(24 * turn["tokens"] / longest))
        cost = f"{turn['tokens']:>8,} tokens {turn['seconds']:6.1f} s"
        lines.append(f"  turn {number:<2} {bar:<24} {cost}  {turn['outcome']}")
    return "\n".join(lines)


def facts(end: Event) -> list[Line]:
    """What Tether saw of a task, whatever the model says of it. The changed files have a line of their own."""
    if "files" not in end:
        return []
    unchanged = "" if end["files"] else "No file changed. "
    check = end["check"]
    if not check:
        return [("yellow" if end["files"] else "dim", f"{unchanged}No check ran.")]
    outcome = f"Last check: `{one_line(check['command'])}` {'passed' if check['passed'] else 'FAILED'}"
    if not check["current"]:
        return [("yellow", f"{unchanged}{outcome}, but files were changed after it.")]
    return [("green" if check["passed"] else "red", f"{unchanged}{outcome}.")]


class Narrator:
    def __init__(self, whole: bool = False) -> None:
        self.whole = whole
        self._streamed = False
        self._waiting = ""

    def _bounded(self, lines: list[Line], most: int) -> list[Line]:
        if self.whole:
            return lines
        more = [("dim", f"  … {len(lines) - most} more lines")] * (len(lines) > most)
        return [(style, text if len(text) <= 200 else text[:199] + "…") for style, text in lines[:most]] + more

    def lines(self, event: Event) -> list[Line]:
        who = f"[{event['agent']}] " if "agent" in event else ""
        text = event.get("text", "")
        waiting, self._waiting = self._waiting, text if event["type"] == "wait" else ""
        match event["type"]:
            case "model":
                return [("dim", f"{who}Model: {text}")]
            case "attempt":
                return [("yellow", f"Undid the failed attempt. Attempt {event['number']} of {event['most']}:")]
            case "notice" | "objection":
                return [("yellow", who + text)]
            case "wait" if text != waiting:
                return [("yellow", f"{text} Trying again in {event['seconds']} s.")]
            case "prompt":
                return [("dim", f"--- {message['role']} ---\n{message['content']}") for message in event["messages"]]
            case "action":
                self._streamed = False
                thought = [("dim", who + one_line(event["thought"], 400))] * bool(event["thought"])
                return thought + [("bold", f"{who}> {headline(event['action'], event['arguments'])}")] * (
                    not event["ends"]
                )
            case "output":
                self._streamed = True
            case "diff" if not event["shown"]:
                return self._bounded(list(coloured(text.rstrip("\n"))), DIFF_LINES)
            case "observation":
                result = text.rstrip("\n").split("\n")
                if self._streamed:
                    result = [line for line in result[-2:] if line.startswith("[E")]
                self._streamed = False
                style = "dim" if event.get("status", "ok") == "ok" else "red"
                return self._bounded([(style, f"  {line}") for line in result], RESULT_LINES)
            case "compaction":
                return [("dim", f"{who}Moved out of the prompt: {event['stub']}")]
            case "turn":
                return [("cyan", f"Turn {event['number']} of {event['most']}")]
            case "verdict":
                return [("green" if event["approved"] else "yellow", f"{event['outcome'].capitalize()}: {text}")]
            case "report":
                return [("", report(event))]
            case "changes" if event["files"]:
                return [("cyan", "Changed files: " + names([f"{f['path']} ({f['kind']})" for f in event["files"]], 30))]
            case "end" if event["status"] != "completed":
                return [("red", who + event["message"]), *facts(event)]
            case "end":
                return facts(event)
        return []
