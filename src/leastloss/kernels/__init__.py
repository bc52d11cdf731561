"""Numba on plain arrays: no validation, no threads, no I/O."""
