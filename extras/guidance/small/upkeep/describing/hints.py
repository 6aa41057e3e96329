"""Make a model's type hint one that its module can be loaded with: its names imported, or the whole in quotes."""

import ast
import builtins
import importlib
import re
from collections.abc import Callable
from functools import cached_property, partial

from extras.guidance.small.editing import imports
from extras.guidance.small.editing.soundness import Unusable
from extras.guidance.small.upkeep import targets
from extras.guidance.small.upkeep.source import bindings, import_lines, spans
from extras.guidance.small.upkeep.source.draft import Draft
from extras.guidance.small.upkeep.source.modules import Modules
from extras.guidance.small.upkeep.targets import Target

HOMES = ("typing", "pathlib", "datetime", "decimal", "fractions", "collections", "uuid", "argparse", "types")
# Functions that are often taken for types, and what not every Python in use has.
MEANT = {"any": "Any", "callable": "Callable", "function": "Callable", "iter": "Iterator", "NoneType": "None"}
FROM_TYPING = {"List": "list", "Dict": "dict", "Tuple": "tuple", "Set": "set", "FrozenSet": "frozenset", "Type": "type"}
OF_A_TYPE = (ast.Name, ast.Attribute, ast.Subscript, ast.Tuple, ast.List, ast.Constant, ast.BinOp, ast.BitOr, ast.Load)
OLDEST_PYTHON = re.compile(r"""(?:requires-python|python_requires|(?m:^python))\s*=\s*["']?\s*[>~^=]=?\s*(\d)\.(\d+)""")
WITH_GENERIC_BUILTINS, WITH_BARS = (3, 9), (3, 10)


class Hints:
    """For one function."""

    def __init__(self, draft: Draft, target: Target) -> None:
        self.draft, self.target, self.text = draft, target, draft.text(target.path)
        self.tree = spans.parsed(target.path, self.text)
        self.bound = bindings.at_the_top(self.tree)
        self.additions: list[Callable[[str], str]] = []
        self.is_lazy = "annotations" in self.bound and "__future__" in self.text

    def written(self, hint: str, may_be_none: bool, is_doubted: bool) -> str:
        """In quotes, unless it is sure that Python can evaluate it where the function is defined."""
        hint = self._usual(hint)
        if may_be_none and not re.search(r"^(?:Optional\[|Any$|object$)|\bNone\]?$|^None \|", hint):
            hint = f"{hint} | None" if self._has(WITH_BARS) and "Optional" not in self.bound else f"Optional[{hint}]"
        try:
            nodes = list(ast.walk(ast.parse(hint, mode="eval").body))
        except SyntaxError:
            nodes = []
        if not nodes or not all(isinstance(each, OF_A_TYPE) for each in nodes):
            raise Unusable(f"`{hint}` is no type.")
        are_ready = [self._provide(each.id, hint) for each in nodes if isinstance(each, ast.Name)]
        is_sure = all(are_ready) and all(map(self._can_be_evaluated, nodes)) and not is_doubted
        return hint.replace("'", '"') if self.is_lazy or is_sure else f'"{hint}"'

    def _can_be_evaluated(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Attribute):
            module = ast.unparse(node.value)
            is_a_module = all(isinstance(each, ast.Import) for each in self.bound.get(module, ()))
            return is_a_module and module in imports.STANDARD and _is_a_type_in(module, node.attr)
        if isinstance(node, ast.Subscript):
            base = ast.unparse(node.value)
            if base in FROM_TYPING.values():
                return self._has(WITH_GENERIC_BUILTINS)
            homes = {getattr(each, "module", "") for each in self.bound.get(base, ())}
            return _is_a_type_in("typing", base.removeprefix("typing.")) and homes <= {"typing", "collections.abc"}
        if isinstance(node, ast.BinOp):
            is_a_text = any(
                isinstance(each, ast.Constant) and each.value is not None for each in (node.left, node.right)
            )
            names = [each.id for each in (node.left, node.right) if isinstance(each, ast.Name)]
            are_classes = all(isinstance(each, ast.ClassDef) for name in names for each in self.bound.get(name, ()))
            return self._has(WITH_BARS) and are_classes and not is_a_text
        return True

    def with_imports(self, text: str) -> str:
        for add in self.additions:
            text = add(text)
        return text

    def _usual(self, hint: str) -> str:
        """Without quotes, and with `list` for `List` where the module does not have that already."""
        usual = MEANT | {"Self": self.target.owner}
        for old, new in FROM_TYPING.items():
            usual |= {new: old} if self._is_hidden(new) else {old: new} if self._has(WITH_GENERIC_BUILTINS) else {}
        hint = hint if "Literal" in hint else hint.replace("'", "")
        hint = hint if "typing" in self.bound else hint.replace("typing.", "")
        return re.sub(
            r"(?<![\w.'])\w+", lambda word: word[0] if word[0] in self.bound else usual.get(word[0], word[0]), hint
        )

    def _has(self, version: tuple[int, int]) -> bool:
        return self.is_lazy or self._oldest_python >= version

    @cached_property
    def _oldest_python(self) -> tuple[int, ...]:
        """Where the project does not say, a setup.py is the sign of an old one."""
        settings = [name for name in ("pyproject.toml", "setup.cfg", "setup.py") if name in self.draft.files]
        found = OLDEST_PYTHON.search("\n".join(map(self.draft.text, settings)))
        return tuple(map(int, found.groups())) if found else (3, 8) if "setup.py" in settings else WITH_BARS

    def _provide(self, name: str, hint: str) -> bool:
        """Returns whether the name can be used when the function is defined."""
        if name in self.bound:
            node = self.bound[name][0]
            if isinstance(node, targets.Function):
                raise Unusable(f"{name} is a function, not a type.")
            is_above = (node.end_lineno or 0) < self.target.node.lineno and not import_lines.is_for_checkers(node)
            return is_above and not self._is_hidden(name)
        if isinstance(getattr(builtins, name, None), type):
            return not self._is_hidden(name)
        if name in imports.STANDARD and f"{name}." in hint:
            self.additions.append(partial(import_lines.with_statement, statement=f"import {name}\n"))
            return True
        return self._import(name)

    def _is_hidden(self, name: str) -> bool:
        """By a method such as `list`."""
        return any(each.name == f"{self.target.owner}.{name}" for each in targets.in_text(self.target.path, self.text))

    def _import(self, name: str) -> bool:
        path, draft = self.target.path, self.draft
        homes = {
            each.path for each in targets.in_files(draft, draft.with_line(rf"^class {name}\b")) if each.name == name
        }
        if len(homes) == 1:
            modules, home = Modules(draft), homes.pop()
            module = modules.name_of(home, path)
            if modules.loads(home, path) or bindings.is_a_script(draft.tree(home)):
                statement = f"from {module} import {name}\n"
                self.additions.append(partial(import_lines.with_statement_for_checkers, statement=statement))
                return False
        else:
            module = next((each for each in HOMES if _is_a_type_in(each, name)), "")
        if not module:
            raise Unusable(f"there is no type {name} here.")
        self.additions.append(partial(import_lines.with_name, module=module, name=name))
        return True


def _is_a_type_in(module: str, name: str) -> bool:
    found = importlib.import_module(module)
    is_public = name in getattr(found, "__all__", dir(found))
    return is_public and ((module == "typing" and name[0].isupper()) or isinstance(getattr(found, name), type))
