"""The `cluster` job: groups of similar rows."""
