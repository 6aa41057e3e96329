"""The installed `tether` command. In the wheel this file is `tether/__init__.py`."""

import sys
from pathlib import Path


def main() -> int:
    sys.path.insert(0, str(Path(__file__).resolve().parent))
    import llm

    return llm.main()
