"""What ties code to its module, so that it would do something else in another."""

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from extras.guidance.small.editing import imports
from extras.guidance.small.upkeep.moves.choosing import Move
from extras.guidance.small.upkeep.source import bindings, import_lines
from extras.guidance.small.upkeep.source.modules import Modules
from support.errors import Failure

PREPARING = re.compile(r"sys\.path\b|os\.environ(?:\[|\.setdefault|\.update)|(?:\w+\.)?load_dotenv\(|django\.setup\(")


def refuse_the_destination(modules: Modules, move: Move) -> None:
    if spared := sorted({move.source, move.destination} & modules.draft.spared):
        raise Failure(f"{spared[0]} is to stay as it is.")
    is_standard = modules.full_name(move.destination) in sys.stdlib_module_names
    if is_standard or not PurePosixPath(move.destination).stem.isidentifier():
        raise Failure("Python cannot import a module of the project by that name.")
    if bindings.is_a_script(modules.draft.tree(move.destination)):
        raise Failure("that module is a script, which an import would run.")


def refuse_the_code(tree: ast.Module, nodes: list[ast.stmt], move: Move) -> None:
    """`nodes` are the statements that would go."""
    read = bindings.read_by(nodes)
    for node in nodes:
        if not isinstance(node, imports.DEFINITIONS + bindings.ASSIGNMENTS):
            raise Failure(f"{next(bindings.bound_by(node))} is bound under a condition or by an import.")
    for node in (each for each in tree.body if each not in nodes and "__main__" not in ast.unparse(each)[:40]):
        if changed := sorted(set(_changed_by(node)).intersection(move.names)):
            raise Failure(f"line {node.lineno} goes on to change {changed[0]}, and would stay behind.")
        if read and node.lineno < nodes[-1].lineno and PREPARING.match(ast.unparse(node)):
            raise Failure(f"it may depend on line {node.lineno}, which would stay behind.")
    declared = {name for each in ast.walk(tree) if isinstance(each, ast.Global) for name in each.names}
    if shared := sorted(declared & read.union(move.names)):
        raise Failure(f"each module would have its own {shared[0]}, which a `global` statement changes.")
    if own := sorted(read & {"__file__", "globals"}):
        raise Failure(f"it uses `{own[0]}`, which would be another module's.")
    levels = [getattr(each, "level", 0) for node in nodes for each in import_lines.every(node)]
    if any(levels) and PurePosixPath(move.source).parent != PurePosixPath(move.destination).parent:
        raise Failure("it holds a relative import, which would lead elsewhere.")


def _changed_by(node: ast.stmt) -> Iterator[str]:
    """As `x` is by `x.add(1)`, `x["a"] = 1` and `@x.register`."""
    for each in bindings.run_on_loading(node):
        decorators = getattr(each, "decorator_list", [])
        calls = [each.value] if isinstance(each, ast.Expr) and isinstance(each.value, ast.Call) else []
        stored = [each] if isinstance(getattr(each, "ctx", None), ast.Store) else []
        for expression in (*decorators, *calls, *stored):
            yield from re.findall(r"^(\w+)[.\[]", ast.unparse(expression))


def may_be_registered(modules: Modules, move: Move) -> bool:
    """By a decorator of the project's own, as a route is. Something must then go on loading it."""
    tree = modules.draft.tree(move.source)
    bound = bindings.at_the_top(tree)
    decorators = [each for name in move.names for node in bound[name] for each in getattr(node, "decorator_list", ())]
    for name in bindings.read_by([ast.Expr(each) for each in decorators]) & bound.keys():
        node = bound[name][0]
        if not isinstance(node, import_lines.Import):
            return True
        if modules.path_of(import_lines.full_name(node, node.names[0]).rpartition(".")[0] or name, move.source):
            return True
    return False


def doubts(modules: Modules, move: Move, used: set[str]) -> list[str]:
    """What still takes the old module for the place where the code runs. `used` has the names that the code reads."""
    draft, stem = modules.draft, PurePosixPath(move.source.removesuffix("/__init__.py")).stem
    gone = set(move.names) - bindings.at_the_top(draft.tree(move.source)).keys()
    either = "|".join(sorted(used | gone)) or "(?!)"
    patching = re.compile(
        rf"""(?:patch|setattr)[\w.]*\(\s*(?:["'][\w.]*\b{stem}\.|[\w.]*\b{stem}, *["'])({either})["']"""
        rf"|\b{stem}\.({either}) = "
    )
    found = [f"{move.source}i, which still has the stubs."] if f"{move.source}i" in draft.files else []
    for path in draft.with_line(rf"\b{stem}\b"):
        with suppress(Failure):
            if path.endswith(".py") and (patch := patching.search(draft.text(path))):
                found.append(
                    f"{path}, which sets {stem}.{''.join(patch.groups(''))}. The moved code will not see that."
                )
    return found
