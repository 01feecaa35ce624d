"""`simplify`: the normal form of indices, and folding that changes no result."""
