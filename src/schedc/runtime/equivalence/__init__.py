"""Testing that two procedures compute the same, up to the changes that a schedule may make."""

from schedc.runtime.equivalence.comparison import check_equivalent

__all__ = ["check_equivalent"]
