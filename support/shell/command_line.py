"""Find the commands in a line of bash, with tree-sitter."""

import re
import shlex
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from support.workspace.grammars import descendants, parse, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

Words = tuple[str | None, ...]  # None stands for a word that is only known when the command runs
# A line made only of these runs its commands and does nothing else. Loops, functions, assignments and arithmetic
# are not among them, and neither are comments, whose start the parser and bash do not always agree on.
PLAIN = {
    *("program", "list", "pipeline", "subshell", "negated_command", "redirected_statement"),
    *("command", "command_name", "command_substitution", "process_substitution"),
    *("word", "number", "string", "string_content", "raw_string", "ansi_c_string", "concatenation"),
    *("simple_expansion", "expansion", "variable_name", "special_variable_name"),
    *("file_redirect", "file_descriptor"),
    *("heredoc_redirect", "heredoc_start", "heredoc_body", "heredoc_end"),
}
HARMLESS_REDIRECT = re.compile(r"\d?>&[\d-]|(?:\d?>>?|&>>?) */dev/null|< *(?!/dev/)[\w./-]+")
QUOTED_HEREDOC = re.compile(r"""<<(-)? *(['"])(\w+)\2\n(?:(?!\t*\3).*\n)*(?(1)\t*)\3""")
PIPEFAIL = re.compile(r"\s*set (?:-\w+ )*-\w*o pipefail\b")
# The parser takes these for white space, where bash takes them for part of a word.
MISREAD = re.compile(r"[\x00-\x08\x0b-\x1f]|\S\\\n")


@dataclass(frozen=True)
class CommandLine:
    commands: list[Words]  # substitutions included
    is_plain: bool  # it parses, writes to no file by a redirection, and defines nothing


def read(line: str) -> CommandLine:
    root = parse("bash", line)
    nodes = list(descendants(root))
    commands = [_words(node) for node in nodes if node.type == "command" and not _only_quotes(node)]
    is_plain = not root.has_error and not MISREAD.search(line) and all(map(_is_plain, nodes))
    return CommandLine(commands, is_plain)


def _only_quotes(command: "Node") -> bool:
    """Whether it is the `cat` of "$(cat <<'EOF' … EOF)", which is a way to write a text of several lines."""
    statement = command.parent
    if text_of(command) != "cat" or not statement or not statement.parent:
        return False
    is_substituted = statement.parent.type == "command_substitution"
    return is_substituted and [each.type for each in statement.children] == ["command", "heredoc_redirect"]


def as_written(line: str) -> list[tuple[str, ...]]:
    """Every command in the line. Variables stay as written."""
    return [_written(node) for node in descendants(parse("bash", line)) if node.type == "command"]


def leaves_a_job(line: str) -> bool:
    """Whether the line starts something with `&` and does not wait for it."""
    if not re.search(r"(?<![&>|])&(?![&>])", line):  # most lines are spared the parser
        return False
    statements = (node for node in descendants(parse("bash", line)) if not node.type.endswith("expression"))
    starts_one = any(child.type == "&" for node in statements for child in node.children)
    return starts_one and all(words[:1] != ("wait",) for words in as_written(line))


def pipelines(line: str) -> list[list[tuple[str, ...]]]:
    """For each pipeline, the commands that follow its first part."""
    found = (node for node in descendants(parse("bash", line)) if node.type == "pipeline")
    later = ([node for part in each.children[1:] for node in descendants(part)] for each in found)
    return [[_written(node) for node in nodes if node.type == "command"] for nodes in later]


def decisive(line: str) -> list[tuple[str, ...]]:
    """The commands that must have run and succeeded if the line ends with status 0. Variables stay as written."""
    has_pipefail = bool(PIPEFAIL.match(line))
    found, waiting = [], [parse("bash", line)]
    while waiting:
        node = waiting.pop()
        if node.type == "command":
            found.append(_written(node))
        else:
            waiting += _deciding(node, has_pipefail)
    return found


def _deciding(node: "Node", has_pipefail: bool) -> list["Node"]:
    statements = [child for child in node.named_children if child.type != "comment"]
    signs = [child.type for child in node.children if child.type not in ("comment", ")", "}")]
    match node.type:
        case "program" | "subshell" | "compound_statement" if signs[-1:] != ["&"]:
            return statements[-1:]
        case "list" if "&&" in signs:
            return statements
        case "pipeline":
            return statements if has_pipefail else statements[-1:]
        case "redirected_statement" if "heredoc_redirect" not in signs:  # which may hold the rest of a pipeline
            return statements[:1]
    return []


def _parts(command: "Node") -> list["Node"]:
    return [*command.children_by_field_name("name"), *command.children_by_field_name("argument")]


def _words(command: "Node") -> Words:
    return tuple(map(_value, _parts(command)))


def _written(command: "Node") -> tuple[str, ...]:
    return tuple(_value(word) or text_of(word).strip('"') for word in _parts(command))


def _value(word: "Node") -> str | None:
    if any(node.type.endswith(("expansion", "substitution", "ansi_c_string")) for node in descendants(word)):
        return None
    try:
        (value,) = shlex.split(text_of(word))
    except ValueError:
        return None
    return value


def _is_plain(node: "Node") -> bool:
    text = text_of(node)
    match node.type:
        case "file_redirect":
            return bool(HARMLESS_REDIRECT.fullmatch(text))
        case "heredoc_redirect":
            return bool(QUOTED_HEREDOC.fullmatch(text))
        case "expansion":
            return bool(re.fullmatch(r"\s*\$\{\w+\}", text))  # `${x:=y}` assigns, and `${x@P}` runs commands
        case "simple_expansion":
            return bool(re.fullmatch(r" *\$(?:\w+|[@*#?$!-])", text))  # the parser lets a line end follow the `$`
        case "word":
            return "\n" not in text and not re.search(r"[`$;&|<>()\s'\"]", re.sub(r"\\.", "", text))
        case "string_content":
            return not re.search(r"`|\$[({\[]", re.sub(r"\\.", "", text))
        case "command_substitution" if text.lstrip().startswith("`"):
            return not re.search(r"[\\'\"]", text)  # bash finds the closing backquote by rules of its own
        case "command" | "redirected_statement":
            return _is_one_line(node)
    return node.type in PLAIN


def _is_one_line(command: "Node") -> bool:
    """Whether only spaces and continued lines stand between a command's words."""
    text, start = command.text or b"", command.start_byte
    for one, two in pairwise(command.children):
        gap = text[one.end_byte - start : two.start_byte - start]
        is_lone_dash = two.type == "heredoc_redirect" and gap == b" - "  # the parser drops that of `-F - <<'EOF'`
        if not is_lone_dash and not re.fullmatch(rb"(?:[ \t]|\\\n)*", gap):
            return False
    return True
