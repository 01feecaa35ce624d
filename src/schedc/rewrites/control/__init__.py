"""The rewrites of loops and ifs."""
