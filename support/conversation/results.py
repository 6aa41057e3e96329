"""How a task ended."""

from dataclasses import dataclass

from support.errors import UsageError

EXIT_STATUS = {"completed": 0, "error": 1, "limit": 3, "rejected": 3, "cancelled": 130}


@dataclass(frozen=True)
class Result:
    status: str  # a key of EXIT_STATUS
    message: str
    bad_usage: bool = False

    @property
    def exit_status(self) -> int:
        return UsageError.exit_status if self.bad_usage else EXIT_STATUS[self.status]
