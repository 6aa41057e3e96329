"""Ways to talk to an agent. Each is a listener with a `main`. They may import the core and all other extras."""
