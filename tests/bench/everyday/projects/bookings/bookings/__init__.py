"""Meeting rooms, booked by the hour."""

from .models import Booking, Room
from .schedule import BookingError, Schedule

__all__ = ["Booking", "BookingError", "Room", "Schedule"]
