"""The Log panel: all that happens in a conversation, with the time."""

from extras.frontends.web import markup
from extras.frontends.web.screen import Screen
from support.console import describing
from support.conversation.events import Event
from support.text import clip

LONGEST, MOST_LINES = 30_000, 6  # characters of one entry, and the lines of it that are not folded
BEFORE_A_REQUEST = ("instruction", "observation", "objection", "steer")


def verdict(approval: Event) -> str:
    if approval["answer"] != "no":
        return "You allowed this."
    if not approval.get("answered", True):
        return "Nobody was there to answer."
    return f"You refused this. {approval.get('reason', '')}".strip()


class Log:
    """A listener. Whatever is no event, such as a push, is written to it directly."""

    def __init__(self, screen: Screen) -> None:
        self.screen = screen
        self._narrator = describing.Narrator(whole=True)
        self._request = ""  # the entry of the request that has no reply yet

    def __call__(self, event: Event) -> None:
        kind, text, when = event["type"], event.get("text", ""), event["time"]
        match kind:
            case "task":
                self.write(f"Task: {text}", "cyan", when)
            case "question":
                self.write(f"Asked whether to perform {event['action']}.", "yellow", when)
            case "approval":
                self.write(verdict(event), "yellow", when)
            case "usage":
                self._withdraw_request()
                self.write(f"Request: {event['seconds']:.1f} s, tokens {describing.tokens(event)}", "dim", when)
            case "observation" if event.get("status", "ok") == "ok":
                self.write(text, "dim", when)
            case "observation":
                self.write(text, "red", when, keep_end=True)
            case "note":
                self.write(f"For the model: {text}", "dim", when)
            case "end" if event["status"] == "completed":
                self.write(f"Answer: {event['message']}", "green", when)
        if kind != "observation":
            for style, line in self._grouped(self._narrator.lines(event)):
                self.write(line, style, when)
        if kind == "end" or kind in BEFORE_A_REQUEST:
            self._withdraw_request()
        if kind in BEFORE_A_REQUEST:
            self._request = self.write("Request: waiting for the reply…", "cyan", when)

    @staticmethod
    def _grouped(lines: list[describing.Line]) -> list[describing.Line]:
        """The many lines of a diff or a report make one entry."""
        if len(lines) <= 2:
            return lines
        return [("", "\n".join(text for _, text in lines))]

    def _withdraw_request(self) -> None:
        if self._request:
            self.screen.put("log", "", self._request)
        self._request = ""

    def write(self, text: str, style: str = "", when: float | None = None, keep_end: bool = False) -> str:
        """Add an entry, and return its name on the screen."""
        body = markup.box(style, markup.folded(clip(text, LONGEST), MOST_LINES, keep_end))
        return self.screen.add("log", markup.box("entry", markup.clock(when) + body))
