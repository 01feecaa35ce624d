"""Moving a block into a procedure of its own: `extract_subproc` and `outline`."""
