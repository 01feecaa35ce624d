"""Values for a procedure's sizes: those that a call shows, and guesses for the rest."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from schedc import Index, Procedure
from schedc.authoring.cursors import ArgCursor, Cursor, ForCursor, ReadCursor
from schedc.errors import SchedcTypeError, SchedcValueError
from schedc.stdlib.traversal import exprs_in, loops_around, reads_in, writes_in

USUAL = (16, 65536, 512, 64, 32)  # by how many extents of one array vary, at the most
WINDOW = 9


def sizes_in(proc: Procedure, call: Mapping[str, Any]) -> dict[str, int]:
    """As given, or from the arrays' shapes."""
    args = {arg.name(): arg for arg in proc.args()}
    if unknown := [name for name in call if name not in args]:
        raise SchedcValueError(
            f"`{proc.name()}` has no argument `{unknown[0]}`", hint=f"it has {', '.join(args)}"
        )
    known = {n: _whole(n, value) for n, value in call.items() if not args[n].type().is_numeric()}
    sizes = {name: arg for name, arg in args.items() if arg.type().is_indexable()}
    equations = [
        Index(extent) - length
        for name, value in call.items()
        if args[name].is_tensor()
        for extent, length in zip(args[name].shape(), shape_of(value))
    ]
    for equation in equations * 2:  # one extent may need a size that a later one gives
        rest = equation.substitute({sizes[n]: v for n, v in known.items() if n in sizes})
        left = [name for name, arg in sizes.items() if rest.depends_on(arg)]
        if len(left) == 1 and (slope := rest.coefficient(sizes[left[0]])):
            known[left[0]] = -rest.offset() // slope
    return known


def shape_of(value: object) -> Sequence[int]:
    return getattr(value, "shape", ())


def _whole(name: str, value: Any) -> int:
    if not hasattr(value, "__index__") and not isinstance(getattr(value, "item", str)(), bool):
        raise SchedcTypeError(f"in `inputs`, `{name}` must be an integer, not {value!r}")
    return int(value)


def usual_sizes(proc: Procedure) -> dict[str, int]:
    """Such that an array has some hundred thousand elements, and a sliding window a few."""
    ranks: dict[Any, int] = {arg: 0 for arg in proc.args() if not arg.type().is_numeric()}
    for array in (arg for arg in proc.args() if arg.is_tensor()):
        varying = [named for named in map(_named_in, array.shape()) if named]
        for arg in (arg for named in varying for arg in named if arg in ranks):
            ranks[arg] = max(ranks[arg], min(len(varying), len(USUAL) - 1))
    windows = _window_sizes(proc)
    return {arg.name(): WINDOW if arg in windows else USUAL[rank] for arg, rank in ranks.items()}


def _window_sizes(proc: Procedure) -> set[Cursor]:
    """Those that bound only loops which slide a read along another loop, and leave the write."""
    sliding, slid = set[ForCursor](), set[ForCursor]()
    for s in writes_in(proc.body()):
        for index in (index for read in reads_in(s.rhs()) for index in read.idx()):
            moving = [loop for loop in loops_around(s) if loop in _named_in(index)]
            moving.sort(key=lambda loop: loop not in _named_in(s.idx()))
            if len(moving) > 1:
                slid.add(moving[0])
                sliding.update(moving[1:])
    long, short = ({a for s in each for a in _named_in(s.hi())} for each in (slid, sliding))
    return {arg for arg in short - long if isinstance(arg, ArgCursor)}


def _named_in(code: Cursor) -> list[Cursor]:
    return [e.declaration() for e in exprs_in(code, ReadCursor)]
