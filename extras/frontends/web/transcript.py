"""A listener that draws the conversation."""

from extras.frontends.changes import CHANGED_AGAIN, CHANGED_BACK
from extras.frontends.web import markup
from extras.frontends.web.log import verdict
from extras.frontends.web.screen import Screen
from support.console import describing
from support.console.status import Activity
from support.conversation.events import Event
from support.model.loose_json import growing_string
from support.shell.processes import STOPPED
from support.text import clip

LONGEST = 30_000  # characters of one result or diff in the conversation
TAIL = 4000  # characters of a running command's output
RESULT_LINES, DIFF_LINES = 8, 30  # those that are not folded
OUTCOMES = {"failed": "Failed", "refused": "Not done"}


class Transcript:
    def __init__(self, screen: Screen) -> None:
        self.screen = screen
        self.on_copy = ""  # the title of a task that works on a copy, whose changes are not the folder's
        self.is_replaying = False  # a journal, which has no reply to a command such as /undo
        self._narrator = describing.Narrator()
        self._pieces: list[str] = []
        self._task_starts: list[int] = []  # for each task of the conversation, the index of its first piece
        self._command_start: int | None = None  # that of the command being done, which stands for its first task
        self._action = ""
        self._has_edited = False  # the present action's diff is shown, and its result would repeat it
        self._output = ""  # of the command that is running
        self._reply = ""  # the one that is arriving
        self._answer = ""  # the last action's, which ends no task if the user has steered meanwhile

    def __call__(self, event: Event) -> None:
        kind, text = event["type"], event.get("text", "")
        if self.on_copy and kind == "changes":
            return
        if self.on_copy and kind == "end":
            event = {name: value for name, value in event.items() if name != "files"}
        if kind == "note" and self._output:  # the user's own command has ended, which has no observation
            self.add(markup.box("code", markup.folded(self._output, DIFF_LINES, keep_end=True)))
        self._output = clip(self._output + text, LONGEST) if kind == "output" else ""
        if kind == "changes":  # the task was stopped, if a reply was still arriving
            self.add(markup.box("answer", markup.markdown(describing.answer_so_far(self._reply))))
        self._reply = self._reply + text if kind == "delta" else ""
        answer, self._answer = self._answer, describing.answer_in(event)
        match kind:
            case "task":
                self._begin_task(text)
            case "instruction" if event.get("images"):
                self.add(markup.words("aside dim", f"Images attached: {len(event['images'])}"))
            case "steer":
                if answer:
                    self.add(markup.box("answer", markup.markdown(answer)))
                self.said(text)
            case "rewind":
                self._go_back(event["task"])
            case "action":
                self._draw_action(event)
            case "approval":
                self._add_to_step(markup.words(f"verdict {event['answer']}", verdict(event)))
            case "diff":
                self._has_edited = "by" not in event
                diff = markup.box("code", markup.folded(clip(text, LONGEST), DIFF_LINES))
                self._add_to_step(diff + markup.way_to_whole_diff(event["path"], len(text) > LONGEST))
            case "note" if self.is_replaying and text.startswith((CHANGED_BACK, CHANGED_AGAIN)):
                self.add(markup.code(text.partition(". ")[2], "listing"))
            case "observation":
                self._draw_result(event.get("status", "ok"), clip(text, LONGEST))
            case "end" if event["status"] == "completed":
                self.add(markup.box("answer", markup.markdown(event["message"])))
                self.remark(describing.facts(event))
            case _:
                self.remark(self._narrator.lines(event))

    def _begin_task(self, text: str) -> None:
        if self.on_copy:
            self.said(self.on_copy)
        elif self._command_start is not None:
            self._task_starts.append(self._command_start)
            self._command_start = None
        else:
            self._task_starts.append(len(self._pieces))
            self.said(text)

    def _go_back(self, task: int) -> None:
        if task <= len(self._task_starts):
            self._remove_from(self._task_starts[task - 1])
            del self._task_starts[task - 1 :]

    def _remove_from(self, start: int) -> None:
        for name in self._pieces[start:]:
            self.screen.put("chat", "", name)
        del self._pieces[start:]

    def _draw_action(self, event: Event) -> None:
        thought = markup.words("thought", event["thought"])
        self._action, arguments = event["action"], event["arguments"]
        self._has_edited = False
        if event["ends"]:
            self.add(thought)
            return
        who = f"[{event['agent']}] " if "agent" in event else ""
        headline = who + describing.headline(self._action, arguments)
        whole = "\n".join(f"{name}: {value}" for name, value in arguments.items())
        if self._action == "shell":
            command = markup.folded(f"{who}shell {arguments.get('command', '')}", RESULT_LINES)
            action = markup.box("action", command)
        elif headline.endswith("…"):
            action = markup.details(markup.words("action", headline, "span"), markup.code(whole))
        else:
            action = markup.words("action", headline)
        self.add(markup.box("step", thought + action))

    def _draw_result(self, status: str, text: str) -> None:
        """A command says how it went at its end, and a file says what it is at its start."""
        first, _, rest = text.partition("\n")
        if self._has_edited and status == "ok" and rest.strip():
            self._add_to_step(markup.box("remark", markup.details(markup.escaped(first), markup.code(rest))))
            return
        keep_end = status != "ok" or self._action in ("shell", "job")
        label = markup.words("outcome", "Stopped" if text.startswith(STOPPED) else OUTCOMES.get(status, ""))
        self._add_to_step(markup.box(f"code result {status}", label + markup.folded(text, RESULT_LINES, keep_end)))

    def _add_to_step(self, html: str) -> None:
        self.add(markup.box("step continued", html))

    def add(self, html: str) -> None:
        if html:
            self._pieces.append(self.screen.add("chat", html))

    def remark(self, lines: list[describing.Line]) -> None:
        self.add(markup.box("remark", markup.lines(lines)))

    def said(self, text: str) -> None:
        self.add(markup.words("said", text))

    def begin_command(self, line: str) -> None:
        self._command_start = len(self._pieces)
        self.said(line)

    def end_command(self, reply: str) -> None:
        self._command_start, self._output = None, ""
        self.add(markup.code(reply, "listing"))

    def clear(self) -> None:
        self._remove_from(0)
        self._task_starts.clear()

    def arriving(self, activity: Activity) -> str:
        """The reply, the reasoning or the command output that is on its way."""
        reply, output = activity.reply, self._output
        if output:
            return markup.words("code", output[-TAIL:].replace("\r\n", "\n").replace("\r", "\n"))
        if not reply:
            return markup.words("thought", activity.detail)
        thought = markup.words("thought", growing_string(reply[:4000], "thought") or "")
        return thought + markup.box("answer", markup.markdown(describing.answer_so_far(reply)))
