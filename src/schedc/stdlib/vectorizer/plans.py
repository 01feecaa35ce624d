"""What the stages are told: the caller's options, and one way to carry them out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from schedc import Memory
from schedc.authoring.cursors import ForCursor
from schedc.platforms import Platform
from schedc.stdlib.vectorizer.selection import Selector
from schedc.stdlib.vectorizer.terms import Lanes, Trips


class Options(NamedTuple):
    platform: Platform
    interleave: int | None
    masks_every_vector: bool
    fma: bool
    flush_subnormals: bool


class Part(NamedTuple):
    """One of the loops to vectorize, where a stage has made several of one."""

    loop: ForCursor
    options: Options


@dataclass(frozen=True, eq=False)
class Plan:
    """One way to vectorize.

    With `interleaves`, the members of a short record move together. `sharing` says, for some
    totals, how many adjacent lanes add to one accumulator. `halved` is the size of the records, if
    lanes take them in the order that keeps each in its half of a register.
    """

    options: Options
    lanes: int
    interleaves: bool = False
    sharing: Mapping[object, int] = field(default_factory=dict)
    halved: int | None = None

    @cached_property
    def selector(self) -> Selector:
        options = self.options
        return Selector(options.platform, self.lanes, options.fma, options.flush_subnormals)

    @cached_property
    def registers(self) -> set[type[Memory]]:
        library = self.options.platform.library
        return {kind.memory for kind in (*library.registers, *library.bundles)}

    def trips_of(self, loop: ForCursor) -> Trips:
        """A reader of a loop that is yet to be divided into vectors."""
        return Trips(loop, self.lanes, self.registers)

    def lanes_of(self, loop: ForCursor) -> Lanes:
        """A reader of a loop over the lanes of one vector."""
        return Lanes(loop, self.lanes, self.registers)
