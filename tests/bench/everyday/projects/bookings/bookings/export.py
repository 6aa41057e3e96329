"""A schedule as CSV."""

import csv
import io

from .config import CSV_DELIMITER
from .schedule import CLOSING_HOUR, OPENING_HOUR


def to_csv(schedule, owner=None):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=CSV_DELIMITER, lineterminator="\n")
    writer.writerow(["room", "day", "start", "end", "owner"])
    for booking in schedule.bookings:
        if owner is None or booking.owner == owner:
            writer.writerow([booking.room, booking.day, booking.start, booking.end, booking.owner])
    return out.getvalue()


def occupancy(schedule, room, day):
    hours = sum(each.end - each.start for each in schedule.bookings if each.room == room and each.day == day)
    return hours / (CLOSING_HOUR - OPENING_HOUR)
