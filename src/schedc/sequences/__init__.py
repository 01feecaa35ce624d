"""Math functions and conversions as branch-free C, written once for every target.

A target describes its registers in a `Vocabulary`, and gets each sequence as a C routine. Plain
scalar C is one such target.
"""

from schedc.sequences.lanes import Vocabulary
from schedc.sequences.routines import MATH, define

__all__ = ["MATH", "Vocabulary", "define"]
