"""Keep a command's output in bounded memory, and give it as text with the keys masked."""

import codecs
import threading
from collections.abc import Callable

from support import textfile
from support.masking import Mask
from support.shell import screen

LONGEST = 40_000  # characters of the text
KEPT = 5 * LONGEST  # bytes at each end of the output
KEPT_IF_REDRAWN = 4_000_000  # progress bars can fill most of that
SEEN_AGAIN = 1000  # characters of a running job's output that are repeated at the next look
STREAMED = 20_000
LONGEST_HELD = 4000


class Output:
    def __init__(self, mask: Mask, show: Callable[[str], None] | None) -> None:
        self.mask = mask
        self.live = LiveView(mask, show) if show else None
        self.head, self.tail = bytearray(), bytearray()
        self.length = self.dropped = 0
        self.kept = KEPT
        self._seen = ""
        self._looks: list[str] = []  # what the model was given of that
        self.lock = threading.Lock()  # a job's output is added by one thread and read by another

    def add(self, data: bytes, last: bool = False) -> None:
        with self.lock:
            if screen.may_redraw(data):
                self.kept = KEPT_IF_REDRAWN
            room = 0 if self.tail else self.kept - len(self.head)
            self.head += data[:room]
            self.tail += data[room:]
            self.length += len(data)
            surplus = (len(self.tail) - self.kept) // 4 * 4  # whole characters of UTF-16 and UTF-32
            if surplus > 0:
                del self.tail[:surplus]
                self.dropped += surplus
        if self.live:
            self.live.add(data, last)

    def text(self, limit: int) -> str:
        return _shortened(*self._rendered(), limit)

    def news(self, limit: int, is_in_prompt: Callable[[str], bool]) -> str:
        """As `text`, but of the lines that the model has from earlier calls, only the first and the last few."""
        whole, dropped = self._rendered()
        seen, self._seen = self._seen, whole[: whole.rfind("\n") + 1]
        if dropped or not seen or not whole.startswith(seen) or not all(map(is_in_prompt, self._looks)):
            self._looks = [_shortened(whole, dropped, limit).rstrip()]
            return self._looks[0]
        earlier, new = _shortened(seen, 0, min(SEEN_AGAIN, limit // 4)), whole.removeprefix(seen)
        if not new:
            return f"{earlier}[Nothing new since your last look.]"
        earlier += "[New since your last look:]\n"
        self._looks.append(_shortened(new, 0, limit - len(earlier)).rstrip())
        return earlier + self._looks[-1]

    def _rendered(self) -> tuple[str, int]:
        """All that is kept, and the number of bytes that are not."""
        with self.lock:
            head, tail, dropped = bytes(self.head), bytes(self.tail), self.dropped
        if dropped:
            # The cut may run through a character or a key, so the lines that it touches go too, where there are lines.
            head, tail = head.rpartition(b"\n")[0] or head, tail.partition(b"\n")[2] or tail
        data = head + tail
        decoded = data.decode(textfile.encoding_of(data), "replace")
        return self.mask.hide(screen.render(self.mask.hide(decoded))), dropped


def _shortened(whole: str, dropped: int, limit: int) -> str:
    limit = max(min(limit, LONGEST), 120)
    if len(whole) <= limit and not dropped:
        return whole
    part = min(limit - 60, len(whole))
    gap = f"\n[… {len(whole) + dropped - part:,} characters left out …]\n"
    return whole[: part // 3] + gap + whole[len(whole) - (part - part // 3) :]


class LiveView:
    """The first part of the output, for the user's screen. A line that is being redrawn is shown once it has ended."""

    def __init__(self, mask: Mask, show: Callable[[str], None]) -> None:
        self.mask, self.show = mask, show
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.unfinished = self.possible_key = ""
        self.room = STREAMED

    def add(self, data: bytes, last: bool) -> None:
        if self.room <= 0:
            return
        text = self.unfinished + self.decoder.decode(data, last)
        lines, line_end, rest = text.rpartition("\n")
        self.unfinished = ""
        if not last and ("\r" in rest or "\x1b" in rest):
            text = lines + line_end
            self.unfinished = rest if len(rest) < LONGEST_HELD else screen.render(rest)[:LONGEST_HELD] + "\r"
        text = self.possible_key + screen.render(text)
        if last:
            text = self.mask.hide(text)
        else:
            text, self.possible_key = self.mask.split(text)
        if len(text) >= self.room:
            self.show(text[: self.room] + "\n[more output is not shown]\n")
        elif text:
            self.show(text)
        self.room -= len(text)
