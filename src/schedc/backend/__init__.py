"""From the IR to C: a small syntax tree, names, functions and headers."""
