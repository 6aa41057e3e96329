"""Front ends and workflows on top of the loop. Each is imported only when it is asked for."""
