"""leastloss beside its fastest peers. `make bench` writes the table in docs/performance.md."""
