"""The command line."""

import argparse

from todo.display import format_item
from todo.items import PRIORITIES
from todo.storage import load, save


def main(argv=None):
    parser = argparse.ArgumentParser(prog="todo")
    commands = parser.add_subparsers(dest="command", required=True)
    add = commands.add_parser("add")
    add.add_argument("title")
    add.add_argument("--priority", choices=list(PRIORITIES), default="normal")
    commands.add_parser("done").add_argument("id", type=int)
    commands.add_parser("list")
    args = parser.parse_args(argv)

    todos = load()
    if args.command == "add":
        print(format_item(todos.add(args.title, args.priority)))
    elif args.command == "done":
        todos.mark_done(args.id)
    elif args.command == "list":
        for item in todos.pending():
            print(format_item(item))
    save(todos)


if __name__ == "__main__":
    main()
