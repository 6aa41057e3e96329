"""A listener that draws the conversation and the live log."""

import time

from extras.frontends.web import markup
from extras.frontends.web.screen import Screen
from support.console import describing
from support.conversation.journal import Event
from support.model.loose_json import growing_string
from support.text import clip

LONGEST = 30_000  # characters of one result or diff in the conversation
TAIL = 4000  # characters of a running command's output
ANSWERS = {"yes": "You allowed this.", "always": "You allowed this for good.", "no": "You refused this."}


class Transcript:
    def __init__(self, screen: Screen) -> None:
        self.screen = screen
        self.narrator = describing.Narrator()
        self.on_copy = ""  # the title of a task that works on a copy, whose changes are not the folder's
        self._reply = self._output = ""  # what is still arriving, from the model and from a command
        self._step = self._step_html = ""  # the piece of the action that has no result yet

    def __call__(self, event: Event) -> None:
        if self.on_copy and event["type"] == "changes":
            return
        if self.on_copy and event["type"] == "task":
            event = event | {"text": self.on_copy}
        kind, text = event["type"], event.get("text", "")
        self._reply = self._reply + text if kind == "delta" else ""
        self._output = (self._output + text)[-TAIL:] if kind == "output" else ""
        lines = self.narrator.lines(event)
        self._log(event, lines)
        match kind:
            case "task":
                self.said(text)
            case "action" if not event["ends"]:
                who = f"[{event['agent']}] " if "agent" in event else ""
                self._step_html = markup.words("thought", event["thought"]) + markup.words(
                    "action", who + describing.headline(event["action"], event["arguments"])
                )
                self._step = self.screen.add("chat", markup.box("step", self._step_html))
            case "action":
                self.add(markup.words("thought", event["thought"]))
            case "approval":
                self._extend(markup.words(f"verdict {event['answer']}", ANSWERS[event["answer"]]))
            case "diff":
                self._extend(markup.code(clip(text, LONGEST), "result"))
            case "observation":
                failed = " red" * text.startswith(("Error:", "Nothing was run"))
                self._extend(markup.words(f"code result{failed}", clip(text, LONGEST).replace("\r\n", "\n")))
                self._step = ""
            case "end" if event["status"] == "completed":
                self.add(markup.box("answer", markup.markdown(event["message"])))
            case _:
                self.add(markup.box("remark", markup.lines(lines)))
        if kind == "end":
            self._step = ""

    def _log(self, event: Event, lines: list[describing.Line]) -> None:
        match event["type"]:
            case "task":
                lines = [("cyan", f"Task: {clip(event['text'], 400)}")]
            case "approval":
                lines = [("yellow", f"{event['action']}: {ANSWERS[event['answer']]}")]
            case "usage":
                lines = [("dim", f"Request: {event['prompt_tokens']:,} tokens in, {event['completion_tokens']:,} out")]
            case "end" if event["status"] == "completed":
                lines = [("green", "Completed.")]
        if lines:
            when = markup.words("dim", time.strftime("%H:%M:%S", time.localtime(event["time"])))
            self.screen.add("log", markup.box("entry", when + markup.box("", markup.lines(lines))))

    def _extend(self, html: str) -> None:
        if self._step:
            self._step_html += html
            self.screen.put("chat", markup.box("step", self._step_html), self._step)
        else:
            self.add(markup.box("step", html))

    def add(self, html: str) -> None:
        if html:
            self.screen.add("chat", html)

    def said(self, text: str) -> None:
        self.add(markup.words("said", text))

    def arriving(self) -> str:
        """The reply or the command output that is on its way."""
        reply, output = self._reply, self._output
        if output:
            return markup.words("code", output.replace("\r\n", "\n").replace("\r", "\n"))
        answer = reply if reply.lstrip()[:1] not in "{`<[" else growing_string(reply, "message")
        thought = markup.words("thought", growing_string(reply[:4000], "thought") or "")
        return thought + markup.box("answer", markup.markdown(answer or ""))
