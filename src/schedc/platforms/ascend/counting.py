"""What the host model counts in one call."""

from __future__ import annotations

from typing import NamedTuple

from schedc import Procedure
from schedc.errors import entry_point
from schedc.platforms.ascend.target import TARGET
from schedc.platforms.counting import counted


class Counts(NamedTuple):
    """Instructions executed, by kind. Other scalar work is not seen.

    A set-up is an address that scalar code had to compute: any that `POST_UPDATE` did not leave.
    It is in a loop if one vector scope computes it more than once.
    """

    loads: int
    stores: int
    duplicates: int
    computations: int
    predicates: int
    copies: int
    synchronisations: int
    setups: int
    setups_in_loops: int

    @property
    def total(self) -> int:
        return sum(self) - self.setups_in_loops


@entry_point
def count_instructions(proc: Procedure, /, *args: object, **kwargs: object) -> Counts:
    """Call the procedure on the host model, and say what it executed."""
    return Counts(*counted(TARGET, proc, args, kwargs))
