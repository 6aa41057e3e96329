"""Import the `openai` client without the hundreds of response classes that its packages load and Tether never uses.

That halves the import, which is most of the time to the first request. A deferred package still works as usual for
any other code in this process: its `__init__.py` runs when one of its public names is first asked for.
"""

import sys
import threading
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any

# The HTTP library imports trio, if it is installed, for asynchronous clients.
PACKAGES = ("openai", "openai.types", "openai.lib", "trio")
_lock = threading.Lock()


def defer(name: str) -> None:
    spec = None if name in sys.modules else find_spec(name)
    if not spec:
        return
    package, loader = module_from_spec(spec), spec.loader

    def finish(attribute: str) -> Any:
        is_private = attribute.startswith("_") and attribute not in ("__all__", "__version__")
        if is_private or not loader:  # as in `from . import _module`, which then imports that module alone
            raise AttributeError(attribute)
        del package.__getattr__
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = finish
    sys.modules[name] = package
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, package)


def load(package: str) -> Any:
    """Import a provider's package, and return the module that has its client class."""
    with _lock:
        if package != "openai":
            return import_module(package)
        for name in PACKAGES:
            defer(name)
        return import_module("openai._client")
