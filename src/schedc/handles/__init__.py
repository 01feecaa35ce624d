"""What users hold: procedures and cursors, over the IR."""
