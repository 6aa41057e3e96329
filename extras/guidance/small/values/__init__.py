"""The values that a task dictates. A small model miscopies one, or leaves it out, and the tests still pass."""
