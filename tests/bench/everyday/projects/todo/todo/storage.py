"""Reading and writing the list."""

import json
import os
from dataclasses import asdict
from pathlib import Path

from todo.items import Item, TodoList


def data_path():
    return Path(os.environ.get("TODO_STORE", "todo.json"))


def load():
    path = data_path()
    if not path.exists():
        return TodoList()
    return TodoList(Item(**fields) for fields in json.loads(path.read_text()))


def save(todos):
    data_path().write_text(json.dumps([asdict(item) for item in todos.items]))
