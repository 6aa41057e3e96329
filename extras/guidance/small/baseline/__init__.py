"""What the tests say without the task's changes.

In a real project they often fail before any work: a package is not installed, or a test needs the network. Shown such
a failure, a small model damages code that is right until its tries are spent.
"""
