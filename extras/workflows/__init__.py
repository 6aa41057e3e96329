"""Work that takes several agents or a copy of the folder. It may import the core and `support`."""
