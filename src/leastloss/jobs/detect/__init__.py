"""Find the unusual rows of a table, and say what is unusual about each."""
