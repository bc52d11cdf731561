"""A command a module: its options and its help."""
