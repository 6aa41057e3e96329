"""A task that asks only for a new test. Rewriting the test file, a small model is slow and makes up other tests."""
