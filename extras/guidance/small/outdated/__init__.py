"""A test that expects a value which the task has replaced. Shown its failure, a small model takes the change back.

Such a model cannot judge whether a new result is intended, nor work out what a test should expect. So Tether decides,
and only where that is plain: the change put the task's numbers and words into literals, and the tests pass without it.
"""
