"""Put messages into a model's own chat template, with its thinking switched on or off."""

from dataclasses import dataclass
from typing import Any

from llama_cpp.llama_chat_format import CHATML_CHAT_TEMPLATE, Jinja2ChatFormatter

from support.model.wire import Message

THINKING_MARKS = {"<think>": "</think>", "<|channel>thought": "<channel|>"}


@dataclass(frozen=True)
class Thinking:
    """How a model opens and closes its thinking."""

    opening: str
    closing: str
    gap: str  # the white space between the closing mark and the answer


class Template:
    def __init__(self, source: str, first_token: str, last_token: str) -> None:
        source = source or CHATML_CHAT_TEMPLATE
        self.formatter: Any = Jinja2ChatFormatter(source, eos_token=last_token, bos_token=first_token)
        self.thinking = self._find_thinking()

    def _find_thinking(self) -> Thinking | None:
        """Asked not to think, a thinking model's template ends with an empty thinking block, or with an open one."""
        ending = self._format([{"role": "user", "content": "QUESTION"}], False).rpartition("QUESTION")[2]
        for opening, closing in THINKING_MARKS.items():
            if closing in ending:
                return Thinking(opening, closing, ending.rpartition(closing)[2])
            if opening in ending:
                return Thinking(opening, closing, "\n\n")
        return None

    def _format(self, messages: list[Message], think: bool) -> str:
        try:
            return str(self.formatter(messages=messages, enable_thinking=think).prompt)
        except ValueError:  # a template without a system role
            joined = {"role": "user", "content": "\n\n".join(each["content"] for each in messages[:2])}
            return str(self.formatter(messages=[joined, *messages[2:]], enable_thinking=think).prompt)

    def render(self, messages: list[Message], think: bool) -> str:
        """The prompt. It ends inside an open thinking block if the model is to think, and never otherwise."""
        if not self.thinking:
            return self._format(messages, False)
        text = self._format(messages, think)
        is_open = text.rstrip().endswith(self.thinking.opening)
        if think and not is_open:
            return f"{text}{self.thinking.opening}\n"
        if is_open and not think:
            return f"{text}\n{self.thinking.closing}{self.thinking.gap}"
        return text
