"""Spreading one loop over the threads of a block, with wide and coalesced accesses."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import NamedTuple

from schedc import Procedure, SchedulingError, UnificationError
from schedc.API_cursors import (
    AllocCursor,
    ArgCursor,
    Cursor,
    ForCursor,
    IfCursor,
    ReadCursor,
    StmtCursor,
)
from schedc.API_scheduling import (
    bind_loop,
    divide_loop,
    expand_dim,
    fission,
    lift_alloc,
    reorder_loops,
    replace,
    rewrite_expr,
    set_memory,
    specialize,
    stage_mem,
    unroll_loop,
)
from schedc.errors import SchedcTypeError, SchedcValueError
from schedc.platforms.gpu import REGISTER, GpuPlatform
from schedc.platforms.kit import Place
from schedc.stdlib.expression_text import substituted, tidied
from schedc.stdlib.vectorizer.preparing import uses
from schedc.stdlib.vectorizer.terms import Lanes, Write, statements

Use = ReadCursor | Write


class Tile(NamedTuple):
    """What a block handles at once: each of `threads` has `vectors` vectors of `lanes` elements."""

    threads: int
    vectors: int
    lanes: int

    @property
    def size(self) -> int:
        return self.threads * self.vectors * self.lanes


def checked_loop(p: Procedure, loop: ForCursor | str, platform: GpuPlatform) -> ForCursor:
    if not isinstance(p, Procedure):
        raise SchedcTypeError(f"expected a Procedure, not {p!r}")
    if not isinstance(platform, GpuPlatform):
        raise SchedcTypeError(f'expected a GPU platform, such as `get("cuda")`, not {platform!r}')
    found = p.find_loop(loop) if isinstance(loop, str) else p.forward(loop)
    if not isinstance(found, ForCursor):
        raise SchedcTypeError(f"expected a loop or its name, not {loop!r}")
    return found


def require_counts(**counts: object) -> None:
    for name, count in counts.items():
        if type(count) is not int or count < 1:
            raise SchedcValueError(f"`{name}` must be a positive integer, not {count!r}")


def fresh(place: StmtCursor, stem: str) -> str:
    """A name that hides none in scope at the statement, and that none within it hides."""
    name = stem
    while place.lookup(name) or _is_declared_within(place, name):
        name += "_"
    return name


def _is_declared_within(s: StmtCursor, name: str) -> bool:
    for pattern in (f"for {name} in _: _", f"{name}: _", f"{name} = _"):
        with suppress(SchedulingError):
            return bool(s.find(pattern))
    return False


def trips(loop: ForCursor) -> str:
    return tidied(f"({loop.hi()}) - ({loop.lo()})")


def adjacent_uses(loop: ForCursor) -> list[Use]:
    """Its accesses to arguments in which one trip's element follows the last one's."""
    reader = Lanes(loop, 1, ())
    found = [use for use in uses(loop) if isinstance(use.buffer(), ArgCursor)]
    return [use for use in found if reader.access(use).place is Place.MEMORY]


def widest_vector(loops: list[ForCursor], platform: GpuPlatform) -> int:
    kinds = [use.type().spelling() for loop in loops for use in adjacent_uses(loop)]
    return min(map(platform.vector_width, kinds), default=1)


def assert_aligned(
    p: Procedure, loop: ForCursor, inner: list[ForCursor], lanes: int
) -> tuple[Procedure, ForCursor]:
    """Ask that the arrays which `inner` runs along start on a vector. Finds `loop` again."""
    position = p.find_loop(loop.name(), many=True).index(loop)
    needs = [
        f"aligned({use.buffer().name()}, {lanes * use.type().bits() // 8})"
        for each in inner
        for use in adjacent_uses(each)
        if not use.buffer().is_window()
    ]
    for need in dict.fromkeys(needs):
        if not p.body()[0].proves(need):
            p = p.add_assertion(need)
    return p, p.find_loop(loop.name(), many=True)[position]


def variants(p: Procedure, s: StmtCursor, tests: list[str]) -> tuple[Procedure, list[ForCursor]]:
    """A copy of the loop for each test in turn, and a last one for when none holds."""
    block = s.as_block()
    p = specialize(p, block, tests) if tests else p
    copies, rest = [], p.forward(block)[0]
    for _ in tests:
        assert isinstance(rest, IfCursor)
        copies.append(rest.body()[0])
        rest = rest.orelse()[0]
    return p, [*copies, rest]


def spread(
    p: Procedure, loop: ForCursor, platform: GpuPlatform, tile: Tile
) -> tuple[Procedure, ForCursor]:
    """The loop comes to run over tiles; gives the `threads` loop in it.

    Neighbouring threads take neighbouring vectors, and each thread issues all its loads before it
    uses any. Elements that fill no vector are left to a sequential loop.
    """
    loop = p.forward(loop)
    names = [fresh(loop, f"{loop.name()}_{part}") for part in ("tile", "in_tile", "vector", "lane")]
    tiles, in_tile, vector, lane = names
    thread = fresh(loop, "t")
    is_whole = loop.proves(f"({trips(loop)}) % {tile.lanes} == 0")
    p = divide_loop(p, loop, tile.lanes, [vector, lane], tail="cut_and_guard", perfect=is_whole)
    lane_loop = p.forward(loop).body()[0]
    p, staged = _staged(p, lane_loop, platform, tile.lanes)

    p = divide_loop(p, loop, tile.threads * tile.vectors, [tiles, in_tile])
    vectors = p.forward(loop).body()[0]
    p = divide_loop(p, vectors, tile.threads, [vector, thread], perfect=True)
    threads = p.forward(vectors).body()[0]
    p = bind_loop(reorder_loops(p, vectors), threads, "thread")
    if any(is_loaded for _, is_loaded in staged):
        for alloc, _ in staged:
            p = lift_alloc(expand_dim(p, alloc, tile.vectors, vector), alloc, 2)
        p = fission(p, p.forward(lane_loop).before(), 2)
    return p, p.forward(threads)


def tidy(p: Procedure, nest: ForCursor) -> Procedure:
    """Without the sequential loops of one trip that spreading has left in the nest."""
    for s in reversed(list(statements(p.forward(nest).body()))):
        if isinstance(s, ForCursor) and s.mode() == "seq" and _is_one_trip(s):
            p = unroll_loop(p, s)
    return p


def _is_one_trip(loop: ForCursor) -> bool:
    return (loop.lo().constant(), loop.hi().constant()) == (0, 1)


def _staged(
    p: Procedure, loop: ForCursor, platform: GpuPlatform, lanes: int
) -> tuple[Procedure, list[tuple[AllocCursor, bool]]]:
    """Copy to registers each vector, and each element that all the lanes share."""
    adjacent, windows = adjacent_uses(loop), {}
    for use in uses(loop):
        *rows, last = [tidied(substituted(str(i), {loop.name(): "0"})) for i in use.idx()] or [""]
        if use in adjacent:
            windows[use.name()] = use, f"[{', '.join([*rows, f'{last}:{last} + {lanes}'])}]"
        elif last and isinstance(use.buffer(), ArgCursor):
            windows.setdefault(use.name(), (use, f"[{', '.join([*rows, last])}]"))
    staged = []
    for name, (use, window) in windows.items():
        if use not in adjacent and any(
            u.name() == name for u in uses(loop) if isinstance(u, Write)
        ):
            continue  # a sum over the trips, which is not this function's to part
        # Where a step cannot be proved, the access stays as it is: slower, and as correct.
        with suppress(SchedulingError):
            copy = fresh(p.forward(loop), re.sub(r"_*$", "_here", name, count=1))
            following = p.forward(loop).next()
            p = stage_mem(p, loop, name + window, copy)
            here = p.forward(loop)
            alloc = here.lookup(copy)
            is_loaded = here.prev() != alloc
            is_stored = here.next() != (p.forward(following) if following else following)
            p = set_memory(p, alloc, REGISTER)
            p = rewrite_expr(p, alloc.shape()[0], lanes) if alloc.is_tensor() else p
            staged.append((alloc, is_loaded))
            copies = [("load", here.prev())] * is_loaded + [("store", here.next())] * is_stored
            for operation, nest in copies if use in adjacent and lanes > 1 else ():
                p = _as_vector(p, nest, platform.instruction(operation, use.type(), lanes=lanes))
    return p, staged


def _as_vector(p: Procedure, nest: Cursor, instruction: Procedure) -> Procedure:
    """Unless alignment is unproved, or a window's stride would have to be assumed."""
    source = nest.body()[0]
    buffers = [source.buffer(), source.rhs().buffer()] if isinstance(source, Write) else []
    if not any(isinstance(buffer, ArgCursor) and buffer.is_window() for buffer in buffers):
        with suppress(SchedulingError, UnificationError):
            return replace(p, nest, instruction, quiet=True)
    return p
