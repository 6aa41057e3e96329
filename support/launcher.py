"""Tether as an installed package: the `tether` command, and `from tether import llm`.

In the wheel this file is `tether/__init__.py`. The modules beside it import each other by their plain names, as they
do in a clone, so `tether.llm` is another name for `llm`.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

FOLDER = Path(__file__).resolve().parent
if not (FOLDER / "llm.py").exists():  # an editable install leaves the modules in the clone
    FOLDER = next(Path(entry).resolve() for entry in sys.path if Path(entry, "support/launcher.py").exists())
PLAIN_NAMES = ("llm", "tools", "providers", "support", "extras")


class PlainNames:
    """An import hook that answers `tether.X` with the module `X`."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, plain = name.partition(".")
        if package != __name__ or plain.partition(".")[0] not in PLAIN_NAMES:
            return None
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for name in PLAIN_NAMES:
            file = getattr(sys.modules.get(name), "__file__", None)
            if file and not Path(file).resolve().is_relative_to(FOLDER):
                raise ImportError(f"Tether needs the module name `{name}`, which {file} has already taken.")
        if str(FOLDER) not in sys.path:
            sys.path.insert(0, str(FOLDER))
        sys.modules[module.__name__] = import_module(module.__name__.partition(".")[2])


def main() -> int:
    return int(import_module(f"{__name__}.llm").main())


sys.meta_path.insert(0, PlainNames())
