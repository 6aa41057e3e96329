"""Other agents' names for the same actions and arguments. Models that were trained on them use them here too."""

from collections.abc import Container
from typing import Any

ACTIONS = {
    "ls": "list list_dir list_directory list_files",
    "read": "read_file view view_file open_file cat",
    "grep": "search search_files grep_search search_file_content ripgrep",
    "write": "write_file write_to_file create_file create save_file",
    "diff": "apply_diff apply_patch patch",
    "replace": "edit edit_file str_replace search_replace replace_in_file replace_string_in_file",
    "shell": "bash sh exec execute run run_command run_shell_command execute_command execute_bash run_terminal_cmd",
    "remember": "save_memory",
    "final": "finish final_answer answer done respond attempt_completion",
}
ARGUMENTS = {
    "path": "file_path filepath filename file target_file absolute_path dir directory dir_path",
    "content": "contents text file_text",
    "old": "old_string old_str old_text search",
    "new": "new_string new_str new_text replace replacement",
    "diff": "patch",
    "command": "cmd",
    "pattern": "query regex",
    "start": "start_line line_start",
    "end": "end_line line_end",
    "keywords": "keyword query",
    "message": "answer final_answer result response text content summary",
    "note": "fact text content",
    "background": "is_background run_in_background",
    "all": "replace_all replaceAll",
    "glob": "include file_pattern pattern",
    "context": "context_lines -C",
    "numbered": "line_numbers",
    "also": "paths",
}
LONG_WAIT = 3600  # seconds, for a job that is waited for with `true`
REMARKS = ("description", "explanation", "reason")  # said to the user, so safe to drop
CANONICAL = {other: name for name, others in ACTIONS.items() for other in others.split()}


def action(name: str, offered: Container[str]) -> str:
    if name in offered:
        return name
    plain = name.strip().lower().removeprefix("functions.").removeprefix("default_api.").replace("-", "_")
    return plain if plain in offered else CANONICAL.get(plain, plain)


def arguments(given: dict[str, Any], wanted: list[str]) -> dict[str, Any]:
    """The arguments under our names. Where two could be meant, neither is renamed."""
    renamed = {name: value for name, value in given.items() if name in wanted or name not in REMARKS}
    for name in wanted:
        others = [other for other in ARGUMENTS.get(name, "").split() if other not in wanted]
        others = [other for other in others if renamed.get(other) is not None]
        if renamed.get(name) is None and len(others) == 1:
            renamed[name] = renamed.pop(others[0])
    if "wait" in wanted and "stop" in wanted and isinstance(renamed.get("wait"), bool):
        renamed["wait"] = LONG_WAIT if renamed["wait"] else 0
    if "start" in wanted and "end" in wanted:
        _rename_range(renamed)
    return renamed


def _rename_range(given: dict[str, Any]) -> None:
    """`view_range`, or `offset` and `limit`, as `start` and `end`."""
    if given.get("start") is None and str(given.get("offset")).isdecimal():
        given["start"] = max(1, int(given.pop("offset")))
    start = str(given.get("start") or 1)
    if given.get("end") is None and start.isdecimal() and str(given.get("limit")).isdecimal():
        given["end"] = int(start) + int(given.pop("limit")) - 1
    pair = given.get("view_range")
    if given.get("start") is None and given.get("end") is None and isinstance(pair, list) and len(pair) == 2:
        given["start"], given["end"] = given.pop("view_range")
