"""The rewrites of expressions, and the tests that one keeps its value."""
