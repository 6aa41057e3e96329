"""Rooms and bookings."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class Room:
    name: str
    seats: int


@dataclass(frozen=True)
class Booking:
    room: str
    day: date
    start: int
    end: int
    owner: str
