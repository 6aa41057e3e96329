"""Who has which room, and when."""

from datetime import date

from .config import MAX_HOURS
from .models import Booking

OPENING_HOUR = 8
CLOSING_HOUR = 18


class BookingError(Exception):
    """A booking cannot be made or cancelled."""


def _overlaps(booking, start, end):
    return booking.start < end and start < booking.end


class Schedule:
    """The bookings of a set of rooms."""

    def __init__(self, rooms):
        self.rooms = {room.name: room for room in rooms}
        self.bookings = []

    def book(self, room: str, day: date, start: int, end: int, owner: str) -> Booking:
        """Reserve a room.

        Args:
            room: The name of the room.
            day: The day of the meeting.
            start: The hour at which it starts.
            end: The hour at which it ends.
            owner: Who makes the booking.

        Returns:
            The new booking.

        Raises:
            BookingError: If the room is unknown or taken, or the hours are not allowed.
        """
        if room not in self.rooms:
            raise BookingError(f"unknown room: {room}")
        if not OPENING_HOUR <= start < end <= CLOSING_HOUR or end - start > MAX_HOURS:
            raise BookingError("these hours are not allowed")
        if not self.is_free(room, day, start, end):
            raise BookingError(f"{room} is taken")
        booking = Booking(room, day, start, end, owner)
        self.bookings.append(booking)
        return booking

    def cancel(self, booking):
        if booking not in self.bookings:
            raise BookingError("no such booking")
        self.bookings.remove(booking)

    def is_free(self, room, day, start, end):
        return not any(each.room == room and each.day == day and _overlaps(each, start, end) for each in self.bookings)

    def find_room(self, day, start, end, seats=1):
        for room in sorted(self.rooms.values(), key=lambda room: room.seats):
            if room.seats >= seats and self.is_free(room.name, day, start, end):
                return room
        return None
