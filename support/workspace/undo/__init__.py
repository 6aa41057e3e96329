"""Record what each task changes, and take it back. It may import the base and the rest of `workspace`."""
