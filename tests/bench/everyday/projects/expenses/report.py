from collections import defaultdict
from decimal import Decimal

from utils import shorten


def totals(expenses):
    by_category = defaultdict(Decimal)
    for expense in expenses:
        by_category[expense.category] += expense.amount
    return dict(by_category)


def table(expenses):
    rows = sorted(totals(expenses).items(), key=lambda row: row[1], reverse=True)
    return "\n".join(f"{shorten(category):<12} {amount:>9.2f}" for category, amount in rows)
