import csv
from collections import namedtuple

from utils import month_of, parse_amount, parse_date

Expense = namedtuple("Expense", "day category amount")


def read_expenses(path):
    expenses = []
    with open(path, newline="") as file:
        for row in csv.DictReader(file):
            day = parse_date(row["date"])
            # Bank exports end with a total, which has no date.
            if day is not None:
                expenses.append(Expense(day, row["category"].lower(), parse_amount(row["amount"])))
    return expenses


def in_month(expenses, month):
    return [expense for expense in expenses if month_of(expense.day) == month]
