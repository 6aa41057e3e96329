"""Mechanisms that know nothing of prompts, tools or trust.

The modules at this level are the base, and import none of the folders. Each folder may import the base and the
folders before it: model, setup, workspace, shell, conversation, console.
"""

from support import released

released.install()
