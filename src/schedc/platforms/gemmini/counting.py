"""What the host model counts in one call."""

from __future__ import annotations

from typing import NamedTuple

from schedc import Procedure
from schedc.errors import entry_point
from schedc.platforms.counting import counted
from schedc.platforms.gemmini.target import TARGET


class Counts(NamedTuple):
    """Commands sent to Gemmini. A product is a preload with its compute, and zeroing is a load."""

    products: int
    loads: int
    stores: int
    configurations: int
    fences: int


@entry_point
def count_instructions(proc: Procedure, /, *args: object, **kwargs: object) -> Counts:
    """Call the procedure on the host model, and say what it executed."""
    return Counts(*counted(TARGET, proc, args, kwargs))
