"""What the author of a library builds on: cursors, primitives, memories, externs, GPU targets."""
