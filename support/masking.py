"""Keep keys out of prompts, logs, journals and the environment of child processes."""

import hashlib
import os
from collections.abc import Callable, Iterable
from typing import Any

SHORTEST = 16  # people type `ollama` or `none` as a key, and those words must stay readable
KEY_VARIABLES = (
    *("LLM_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GROQ_API_KEY"),
    *("OPENROUTER_API_KEY", "DATABRICKS_TOKEN", "DATABRICKS_CLIENT_SECRET", "GITHUB_TOKEN", "LLM_WEBHOOK_SECRET"),
    "GEMINI_API_KEY",
)


class Mask:
    def __init__(self, keys: Iterable[str | None] = ()) -> None:
        self.stand_ins: dict[str, str] = {}
        for key in (*keys, *map(os.environ.get, KEY_VARIABLES)):
            self.add(key)

    def add(self, key: str | None) -> None:
        key = (key or "").strip()
        if len(key) >= SHORTEST and key not in self.stand_ins:
            # The digest keeps the stand-in apart from any text that people write. A new dict: other threads read it.
            self.stand_ins = self.stand_ins | {key: f"[hidden-key-{hashlib.sha256(os.fsencode(key)).hexdigest()[:4]}]"}

    def hide(self, text: str) -> str:
        for key, stand_in in self.stand_ins.items():
            text = text.replace(key, stand_in)
        return text if text.isascii() else text.encode(errors="replace").decode()

    def hide_in(self, value: Any) -> Any:
        """Mask every string of a JSON value."""
        if isinstance(value, dict):
            return {name: self.hide_in(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.hide_in(item) for item in value]
        return self.hide(value) if isinstance(value, str) else value

    def split(self, text: str) -> tuple[str, str]:
        """Mask a piece of a stream. The second part may be the start of a key: put it before the next piece."""
        text = self.hide(text)
        held = len(text)
        for key in self.stand_ins:
            start = text.find(key[0], max(0, len(text) - len(key)))
            while start >= 0 and not key.startswith(text[start:]):
                start = text.find(key[0], start + 1)
            held = min(held, start) if start >= 0 else held
        return text[:held], text[held:]

    def streaming(self, emit: Callable[..., None]) -> Callable[..., None]:
        """An `emit` for one reply, which also hides a key that arrives split over several events."""
        held = {"delta": "", "thinking": ""}

        def guarded(type: str, **data: Any) -> None:
            if type in held:
                data["text"], held[type] = self.split(held[type] + data["text"])
            else:
                held.update(delta="", thinking="")
            emit(type, **data)

        return guarded

    def count(self, text: str) -> int:
        """How many stand-ins the text holds."""
        return sum(text.count(stand_in) for stand_in in self.stand_ins.values())

    def environment(self) -> dict[str, str]:
        """This process's environment without any key."""
        return {
            name: value
            for name, value in os.environ.items()
            if name not in KEY_VARIABLES and not any(key in value for key in self.stand_ins)
        }
