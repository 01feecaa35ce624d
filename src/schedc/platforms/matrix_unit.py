"""What a schedule needs to know about a unit that multiplies tiles."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from schedc import Procedure
from schedc.errors import entry_point


@entry_point
@dataclass(frozen=True, eq=False)
class MatrixUnit:
    """The instructions by which `tensorize` and `autoschedule` reach a unit.

    products: each a perfect nest round one sum into a tile.
    moves: those that load, store and clear its memories, and those that configure it.
    tile: how many tiles of results, down and across, it holds beside their operands.
    flushing: the products that count subnormal numbers as 0.
    release: what gives the unit back after use.
    cache: the bytes of a packed operand that it can read again at full speed, if that matters.
    """

    products: Sequence[Procedure]
    moves: Sequence[Procedure]
    _: KW_ONLY
    tile: tuple[int, int] = (1, 1)
    flushing: Sequence[Procedure] = ()
    release: Procedure | None = None
    cache: int | None = None
