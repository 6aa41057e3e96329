"""Optional parts, loaded only when asked for. They may import the core and `support`."""

import support  # noqa: F401  (it installs the hook that finds a moved extra under its released name)
