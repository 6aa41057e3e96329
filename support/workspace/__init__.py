"""The work folder: walking, searching, patching, syntax and git. It may import the base and `setup`."""
