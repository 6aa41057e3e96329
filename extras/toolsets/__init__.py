"""Optional tools. They may import the core and `support`."""
