"""What each turn of the coach loop took."""

import time
from typing import Any

from support.conversation.state import TOKENS, Conversation


class Report:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.began = self.turn_began = time.monotonic()
        self.spent = self.spent_before_turn = conversation.spent()
        self.turns: list[dict[str, Any]] = []

    def add_turn(self, approved: bool, check_failed: bool) -> str:
        """Close a turn, and return its outcome in words."""
        outcome = "approved" if approved else "not approved"
        if check_failed:
            outcome = "check failed"
        now, spent = time.monotonic(), self.conversation.spent()
        used = spent - self.spent_before_turn
        tokens = used["prompt_tokens"] + used["completion_tokens"]
        self.turns.append({"outcome": outcome, "tokens": tokens, "seconds": round(now - self.turn_began, 2)})
        self.turn_began, self.spent_before_turn = now, spent
        return outcome

    def fields(self, most_turns: int) -> dict[str, Any]:
        """The fields of the `report` event, but for the files."""
        if self.turns and self.turns[-1]["outcome"] == "approved":
            status = "approved"
        else:
            status = "not approved" if len(self.turns) == most_turns else "stopped"
        used = self.conversation.spent() - self.spent
        seconds = round(time.monotonic() - self.began, 2)
        return {"status": status, "turns": self.turns, "seconds": seconds} | {name: used[name] for name in TOKENS}
