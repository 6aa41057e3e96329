"""Estimate a prompt's tokens from the server's own counts, and notice a server that drops part of a prompt."""

from support.model.wire import Message, Reply

PER_MESSAGE = 12  # characters' worth of a chat template's markup
PER_IMAGE = 4500  # about 1,500 tokens, which is what a screenshot costs at the large services


def characters(messages: list[Message]) -> int:
    return sum(len(each["content"]) + PER_MESSAGE + PER_IMAGE * len(each.get("images", ())) for each in messages)


class Gauge:
    def __init__(self) -> None:
        self.rate = 1 / 3  # tokens a character; prose needs fewer, so the first guess errs on the safe side
        self.last = (0, 0)  # the characters and tokens of the last prompt, while the next one extends it
        self.last_reply = Reply()
        self.stalls = 0  # prompts in a row that grew while their count did not

    def tokens(self, length: int) -> int:
        known, counted = self.last
        if not known or length < known:
            return int(length * self.rate)
        return counted + int((length - known) * max(self.rate, 1 / 3))

    def room(self, tokens: float) -> int:
        """About how many characters make this many tokens."""
        return int(tokens / max(self.rate, 0.3))

    def learn_from(self, messages: list[Message], reply: Reply) -> int | None:
        images = sum(len(each.get("images", ())) for each in messages)
        return self.learn(characters(messages), reply.prompt_tokens, reply, images)

    def learn(self, length: int, counted: int, reply: Reply | None = None, images: int = 0) -> int | None:
        """Take in the server's count of a prompt. If the prompt was cut, return the real window."""
        reply = reply or Reply()
        window = self._cut_to(length, counted, reply, images)
        if window:
            self.restart()
        elif counted >= 256 or counted >= length / 8:  # otherwise there is no count, or a made-up one
            self.rate, self.last, self.last_reply = max(counted / length, 0.15), (length, counted), reply
        return window

    def _cut_to(self, length: int, counted: int, reply: Reply, images: int) -> int | None:
        known, before = self.last
        text = length - images * PER_IMAGE  # an image may cost next to nothing, or not be sent at all
        # A server may tell its window only with the first reply, too late for the prompt to be fitted to it.
        if reply.window and counted <= reply.window < self.tokens(length):
            count_shows_it_whole = text / 4.5 < counted < 0.98 * reply.window
            return None if count_shows_it_whole else reply.window
        if not known:
            return counted if counted >= 1024 and text > counted * 12 and not reply.window else None
        # Some servers count the schema or the thinking as prompt, so a count may fall by that much with nothing cut.
        smaller_schema = max(0, self.last_reply.schema_length - reply.schema_length)
        explained = (smaller_schema + self.last_reply.thinking_length) // 2
        # A count far below the last one is of the uncached tokens alone, as some servers give it.
        stalled = length > known + 100 and before >= 1024 and 0.6 * before < counted <= before - explained
        self.stalls = self.stalls + 1 if stalled else 0
        stalls_needed = 2 if reply.window else 1  # to be believed against the server's own word
        return before if self.stalls >= stalls_needed else None

    def learn_overflow(self, window: int, stated: int | None, wanted: int) -> int:
        """The window to work with after a server refused a request of about `wanted` tokens."""
        self.restart()
        if not stated:
            return int(0.75 * min(window, wanted))
        if stated >= window:
            self.rate *= 1.3  # the window is as we thought, so the text is denser
        return min(window, stated)

    def restart(self) -> None:
        self.last, self.stalls = (0, 0), 0
