"""The rewrites of straight-line code: the order of statements, and their writes."""
