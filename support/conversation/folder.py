"""What this package needs of a work folder. `tools.Workdir` provides it."""

from pathlib import Path
from typing import Protocol

from support.conversation.events import Emit
from support.conversation.state import Conversation
from support.masking import Mask
from support.shell.sandbox import Sandbox
from support.workspace.tree import Tree


class Folder(Protocol):
    root: Path
    tree: Tree
    sandbox: Sandbox
    conversation: Conversation
    mask: Mask
    emit: Emit

    def is_secret(self, path: Path) -> bool: ...
