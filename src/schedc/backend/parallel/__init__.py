"""`par` loops: proved, cut into parts where they reduce or allocate, and emitted."""
