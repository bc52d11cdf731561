"""A Gaussian density of the typical rows, how far a row may lie from it, and why it does."""
