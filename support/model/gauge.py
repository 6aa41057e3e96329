"""Estimate a prompt's tokens from the server's own counts, and notice a server that drops part of a prompt."""

from support.model.wire import Message

PER_MESSAGE = 12  # characters' worth of a chat template's markup
PER_IMAGE = 4500  # about 1,500 tokens, which is what a screenshot costs at the large services


def characters(messages: list[Message]) -> int:
    return sum(len(each["content"]) + PER_MESSAGE + PER_IMAGE * len(each.get("images", ())) for each in messages)


class Gauge:
    def __init__(self) -> None:
        self.rate = 1 / 3  # tokens a character; prose needs fewer, so the first guess errs on the safe side
        self.last = (0, 0)  # the characters and tokens of the last prompt, while the next one extends it

    def tokens(self, length: int) -> int:
        known, counted = self.last if length >= self.last[0] else (0, 0)
        return counted + int((length - known) * (max(self.rate, 1 / 3) if known else self.rate))

    def room(self, tokens: float) -> int:
        """About how many characters make this many tokens."""
        return int(tokens / max(self.rate, 0.3))

    def learn(self, length: int, counted: int) -> int | None:
        """Take in the server's count of a prompt. If it shows that the prompt was cut, return the real window."""
        known, before = self.last
        if counted < 256 and counted < length / 8:  # no count, or a made-up one
            return None
        # A count far below the last one is of the uncached tokens alone, as some servers give it.
        stalled = 0 < known < length - 100 and before >= max(1024, counted) and counted > 0.6 * before
        if stalled or (not known and counted >= 1024 and length > counted * 12):
            self.last = (0, 0)
            return max(before, counted)
        self.rate, self.last = max(counted / length, 0.15), (length, counted)
        return None

    def restart(self) -> None:
        self.last = (0, 0)
