from todo.cli import main
from todo.display import format_item
from todo.items import TodoList


def test_ids_count_up():
    todos = TodoList()
    assert [todos.add(title).id for title in ("a", "b", "c")] == [1, 2, 3]


def test_urgent_items_come_first():
    todos = TodoList()
    todos.add("tidy up", "low")
    todos.add("pay rent", "high")
    assert [item.title for item in todos.pending()] == ["pay rent", "tidy up"]


def test_finished_item_is_ticked():
    todos = TodoList()
    item = todos.add("buy milk")
    todos.mark_done(item.id)
    assert format_item(item) == "1. [x] buy milk"


def test_list_survives_between_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    main(["add", "buy milk"])
    main(["add", "call the bank"])
    main(["done", "1"])
    capsys.readouterr()
    main(["list"])
    assert capsys.readouterr().out == "2. [ ] call the bank\n"
