"""Chores in a project's configuration: a dependency, a linter's setting, a job in CI.

Such a task seldom names its file, and shares more words with the code than with the line that it means. Shown that
code, a small model changes it.
"""
