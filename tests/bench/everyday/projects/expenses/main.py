#!/usr/bin/env python3
import argparse
import sys

from ledger import in_month, read_expenses
from report import table


def main(argv=None):
    parser = argparse.ArgumentParser()
    parser.add_argument("file")
    parser.add_argument("--month")
    args = parser.parse_args(argv)
    expenses = read_expenses(args.file)
    if args.month:
        expenses = in_month(expenses, args.month)
    if not expenses:
        print("no expenses", file=sys.stderr)
        return 1
    print(table(expenses))
    return 0


if __name__ == "__main__":
    sys.exit(main())
