"""Help for models that need it, each kind a `llm.Guidance`. It may import the core and `support`."""
