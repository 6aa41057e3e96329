"""How items look on the screen."""


def format_item(item):
    box = "[x]" if item.done else "[ ]"
    line = f"{item.id}. {box} {item.title}"
    if item.priority == "high":
        line += " !"
    return line
