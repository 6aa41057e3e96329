from datetime import date

import pytest

from bookings import BookingError, Room, Schedule
from bookings.export import occupancy, to_csv

DAY = date(2024, 3, 5)


@pytest.fixture
def schedule():
    schedule = Schedule([Room("Hall", 20), Room("Attic", 4)])
    schedule.book("Attic", DAY, 9, 11, "mia")
    return schedule


def test_a_room_is_not_booked_twice(schedule):
    with pytest.raises(BookingError):
        schedule.book("Attic", DAY, 10, 12, "ben")


def test_the_smallest_free_room_is_found(schedule):
    assert schedule.find_room(DAY, 9, 10).name == "Hall"
    assert schedule.find_room(DAY, 11, 12).name == "Attic"


def test_csv(schedule):
    assert to_csv(schedule).splitlines()[1] == "Attic;2024-03-05;9;11;mia"


def test_occupancy(schedule):
    assert occupancy(schedule, "Attic", DAY) == 0.2
