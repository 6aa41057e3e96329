"""The list and its items."""

from dataclasses import dataclass

PRIORITIES = {"high": 0, "normal": 1, "low": 2}


@dataclass
class Item:
    id: int
    title: str
    priority: str = "normal"
    done: bool = False


class TodoList:
    def __init__(self, items=()):
        self.items = list(items)

    def add(self, title, priority="normal"):
        next_id = max((item.id for item in self.items), default=0) + 1
        item = Item(next_id, title.strip(), priority)
        self.items.append(item)
        return item

    def get(self, item_id):
        for item in self.items:
            if item.id == item_id:
                return item
        raise KeyError(item_id)

    def mark_done(self, item_id):
        self.get(item_id).done = True

    def pending(self):
        waiting = [item for item in self.items if not item.done]
        return sorted(waiting, key=lambda item: PRIORITIES[item.priority])
