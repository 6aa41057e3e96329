"""Statistics from an access log."""
