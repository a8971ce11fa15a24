"""The benchmark: scores on the named tasks, and the reference results."""
