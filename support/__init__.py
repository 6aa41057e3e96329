"""Mechanisms that know nothing of prompts, tools or trust.

The modules at this level are the base, and import none of the folders. Each folder may import the base and the
folders before it: model, setup, workspace, shell, conversation, console.
"""

import sys

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit(f"Tether needs Python 3.11 or newer, and this is {sys.version.split()[0]}. `./run` looks for a newer one.")

from support import released

VERSION = "0.1.0"

released.install()
