"""What an action gives back to the model."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["ok", "failed", "refused"]


@dataclass(frozen=True)
class Image:
    media_type: str
    data: bytes


@dataclass(frozen=True)
class Observation:
    text: str
    status: Status = "ok"
    images: tuple[Image, ...] = ()

    def adding(self, *remarks: str) -> "Observation":
        """The same outcome, with a line for each remark that is not empty."""
        return Observation("\n".join(filter(None, (self.text, *remarks))), self.status, self.images)
