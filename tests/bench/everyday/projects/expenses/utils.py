import re
from datetime import datetime
from decimal import Decimal

DATE_FORMATS = ("%Y-%m-%d", "%d/%m/%Y")


def parse_date(text):
    for pattern in DATE_FORMATS:
        try:
            return datetime.strptime(text.strip(), pattern).date()
        except ValueError:
            continue
    return None


def parse_amount(text):
    return Decimal(re.sub(r"[$,\s]", "", text))


def month_of(day):
    return f"{day.year}-{day.month:02d}"


def shorten(text, width=12):
    return text if len(text) <= width else text[: width - 1] + "~"
