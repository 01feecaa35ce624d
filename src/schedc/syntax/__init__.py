"""From Python source, patterns and expression strings to the IR."""
