"""What this package needs of a work folder. `tools.Workdir` provides it."""

from pathlib import Path
from typing import Protocol

from support.conversation.events import Emit
from support.conversation.state import Conversation
from support.masking import Mask
from support.setup.settings import Settings
from support.shell.processes import Process, Shell
from support.shell.sandbox import Sandbox
from support.workspace.tree import Tree
from support.workspace.undo.snapshots import Snapshots


class Folder(Protocol):
    root: Path
    settings: Settings
    tree: Tree
    snapshots: Snapshots
    sandbox: Sandbox
    shell: Shell
    conversation: Conversation
    mask: Mask
    emit: Emit

    @property
    def max_result_chars(self) -> int: ...

    def run(self, command: str, seconds: float) -> Process: ...

    def path(self, name: str) -> Path: ...

    def is_secret(self, path: Path) -> bool: ...
