"""Which threads of a block run which trips.

A block is one row of threads, and all code is run by a group of adjacent ones: at first the whole
block. A `threads` loop parts its group, giving each trip as many threads as the trip's body needs.
"""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple

from schedc.analysis.context import Context
from schedc.arith.terms import at_most
from schedc.errors import SchedcTypeError, entry_point
from schedc.ir.hints import is_noop
from schedc.ir.memory import MemoryClass
from schedc.ir.node import LoopMode, Sym
from schedc.ir.nodes import Call, For, Stmt
from schedc.ir.traverse import Block, blocks


@entry_point
@dataclass(frozen=True, kw_only=True)
class Machine:
    """What the compiler needs to know of a GPU."""

    warp: int  # the threads that an instruction of scope "warp" joins
    max_threads: int  # in a block
    max_grid: tuple[int, int, int]  # blocks in one launch, innermost loop first
    max_teams: int  # sets of threads that can each have a barrier of their own
    shared_bytes: int
    shared_memory: MemoryClass  # one copy for a block
    register_memory: MemoryClass  # one copy for a thread


class Parting(NamedTuple):
    """A `threads` loop has at most `trips` trips, and gives `width` threads to each."""

    trips: int
    width: int


_STANDARD_BARRIERS = {"__syncthreads()": "block", "__syncwarp()": "warp"}


def scope_of(s: Stmt) -> str | None:
    """CUDA's own barriers wait whether or not their instruction declares a scope."""
    if not (isinstance(s, Call) and (info := s.callee.instr)):
        return None
    return info.scope or _STANDARD_BARRIERS.get("".join(info.template.split()).rstrip(";"))


def is_collective(s: Stmt) -> bool:
    """Whether it is work that the lanes of a warp do together, such as a shuffle."""
    return scope_of(s) is not None and not is_noop(s)


class Layout:
    def __init__(self, context: Context, body: Block, machine: Machine) -> None:
        self.machine = machine
        self.partings: dict[Sym, Parting] = {}
        self.size = self._threads_needed(context, body)

    def _threads_needed(self, context: Context, block: Block) -> int:
        needed = 1
        for s in block:
            inner = [self._threads_needed(context.inside(s, f), b) for f, b in blocks(s) if b]
            width = max(inner, default=self.machine.warp if is_collective(s) else 1)
            if isinstance(s, For) and s.mode is LoopMode.THREAD:
                parting = self.partings[s.name] = Parting(
                    self._most_trips(context, s, width), width
                )
                width *= parting.trips
            needed = max(needed, width)
            context = context.after(s)
        return needed

    def _most_trips(self, context: Context, loop: For, width: int) -> int:
        trips, room = context.term(loop.hi) - context.term(loop.lo), self.machine.max_threads
        each = f", at {width} a trip," * (width > 1)
        context.require(
            at_most(trips, room // width),
            f"loop `{loop.name}`{each} needs no more than the {room} threads of a block",
            culprits=[(loop, "")],
            hint="divide the loop, and bind its outer part to blocks or leave that sequential",
            error=SchedcTypeError,
        )
        bounds = range(1, room // width + 1)
        return bounds[bisect_left(bounds, True, key=lambda n: context.proves(at_most(trips, n)))]
