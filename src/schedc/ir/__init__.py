"""The loop IR: its nodes, types and operators, and how to walk, print and verify it."""
