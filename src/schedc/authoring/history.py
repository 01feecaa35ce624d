"""How a scheduling library shows in a procedure's history, and in its script."""

from schedc.rewrites.steps import note, one_step

__all__ = ["note", "one_step"]
