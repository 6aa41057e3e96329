"""The plain terminal. It may import the rest of `support`."""
