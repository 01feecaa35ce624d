"""Proving that a kernel's run on many threads gives what its sequential meaning does."""
