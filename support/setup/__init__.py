"""Settings, the command line, and installing extras. It may import the base and `model`."""
