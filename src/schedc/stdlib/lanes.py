"""Steps toward vector code, each with the choices that suit vector registers made for you.

The primitives beneath them choose nothing: they check what they are told to do, and do it.
"""

from __future__ import annotations

from contextlib import suppress
from functools import cache
from itertools import count, islice

from schedc import DRAM, Procedure, SchedcError, SchedcValueError, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.arguments import AnyA, ForCursorA, IfCursorA, PosIntA
from schedc.authoring.cursors import (
    AllocCursor,
    AssignCursor,
    BinaryOpCursor,
    BlockCursor,
    CastCursor,
    Cursor,
    ExoType,
    ExprCursor,
    ExternFunctionCursor,
    ForCursor,
    IfCursor,
    LiteralCursor,
    ReadCursor,
    UnaryMinusCursor,
)
from schedc.authoring.primitives import BlockCursorA, sched_op
from schedc.stdlib.arguments import library_op
from schedc.stdlib.traversal import (
    Write,
    accesses,
    children,
    exprs_in,
    stmts_in,
    walk_stmts,
    writes_in,
)

__all__ = ["flatten_branch", "hoist_invariants", "lockstep", "spell_out_conversions"]

_TYPES = [t for t in ExoType if t.is_numeric() and t is not ExoType.R]
_NARROW = [t for t in _TYPES if t.bits() < 32]


@library_op
@sched_op([IfCursorA])
def flatten_branch(proc: Procedure, if_cursor: IfCursor) -> Procedure:
    """`predicate_branch`, with all that it tests and chooses in 32 bits, or else all in 64.

    `if x > m: m = x` becomes a maximum, by `fold_extremum`.
    """
    if not any(isinstance(side, LiteralCursor) for side in children(if_cursor.cond())):
        with suppress(SchedulingError):
            return primitives.fold_extremum(proc, if_cursor)
    tested = [e for e in exprs_in(if_cursor.cond(), ExprCursor) if e.type().is_numeric()]
    widest = max((part.type().bits() for part in (*tested, *writes_in([if_cursor]))), default=0)
    return primitives.predicate_branch(proc, if_cursor, holders(widest), False, ["max", "min"])


@cache
def holders(bits: int = 32) -> dict[str, str]:
    """For each narrower type, the one of so many bits, or else of 32, that has its values."""
    bits = max(bits, 32)
    return {t.spelling(): f"{'fi'[t.is_integer()]}{bits}" for t in _TYPES if t.bits() < bits}


@library_op
@sched_op([ForCursorA, PosIntA])
def lockstep(proc: Procedure, loop: ForCursor, lanes: int) -> Procedure:
    """`spread_lanes`, taking every temporary that is not in `DRAM` for a vector."""
    return primitives.spread_lanes(proc, loop, lanes, placed_buffers(loop))


def placed_buffers(loop: ForCursor) -> list[AllocCursor]:
    """The temporaries that it declares or uses, and that have been given a memory."""
    found = dict.fromkeys([*stmts_in([loop], AllocCursor), *(a.buffer() for a in accesses(loop))])
    return [s for s in found if isinstance(s, AllocCursor) and s.mem() is not DRAM]


@library_op
@sched_op([ForCursorA, PosIntA])
def hoist_invariants(proc: Procedure, loop: ForCursor, lanes: int = 1) -> Procedure:
    """`hoist_scalars`, for all that it will take. One not in `DRAM` becomes `lanes` copies."""
    wanted = _invariants(loop, lanes)
    with suppress(SchedcError):
        return primitives.hoist_scalars(proc, loop, list(wanted), list(wanted.values()))
    result, taken = primitives.hoist_scalars(proc, loop, []), list[AssignCursor]()
    for s in wanted:
        with suppress(SchedcError):
            tried = [*taken, s]
            result = primitives.hoist_scalars(proc, loop, tried, [wanted[t] for t in tried])
            taken = tried
    return result


def _invariants(loop: ForCursor, lanes: int) -> dict[AssignCursor, int]:
    """The assignments that look as if they could go, each with its number of copies."""
    stmts = list(walk_stmts([loop]))
    writes: dict[Cursor, list[Cursor]] = {s: [] for s in stmts if isinstance(s, AllocCursor)}
    for s in stmts:
        if isinstance(s, Write) and (buffer := s.buffer()) in writes:
            writes[buffer].append(s)
    found: dict[AssignCursor, int] = {}
    copies: dict[Cursor, int] = dict.fromkeys(stmts, lanes + 1)  # too many, until it is found
    for s in stmts:
        if isinstance(s, AssignCursor) and not len(s.idx()) and writes.get(s.buffer()) == [s]:
            own = 1 if s.buffer().mem() is DRAM else lanes
            reads = exprs_in(s.rhs(), ReadCursor)
            if all(copies.get(read.declaration(), 1) <= own for read in reads):
                found[s] = copies[s.buffer()] = own
    return found


@library_op
@sched_op([BlockCursorA(), AnyA])
def spell_out_conversions(
    proc: Procedure, block: BlockCursor, narrow_to: ExoType | str | None = None
) -> Procedure:
    """`write_casts`, with values narrower than 32 bits converted and copied by way of f32 or i32.

    With `narrow_to`, an 8- or 16-bit integer type, arithmetic whose result is stored that narrow is
    instead cut to that type after each step, wherever that is proved to give the same value.
    """
    if narrow_to is None:
        return primitives.write_casts(proc, block, *_routes())
    kind = next((t for t in _NARROW if t.is_integer() and narrow_to in (t, t.spelling())), None)
    if kind is None:
        raise SchedcValueError(f"`narrow_to` must be i8, ui8, i16 or ui16, not {narrow_to}")
    proc = primitives.write_casts(proc, block)
    for position in count():
        casts = exprs_in(proc.forward(block), CastCursor)
        if (cast := next(islice(casts, position, None), None)) is None:
            break
        with suppress(SchedcError):
            proc = _cut_operands(proc, cast, kind)
    return proc


def _cut_operands(proc: Procedure, cast: CastCursor, kind: ExoType) -> Procedure:
    """`i8(a + b)` becomes `i8(i8(a) + i8(b))`."""
    from schedc import Data

    def cut(e: ExprCursor) -> Data:
        inner = e.arg() if isinstance(e, CastCursor) and not e.is_bitcast() else e
        if isinstance(inner, LiteralCursor) and isinstance(inner.value(), int):
            return Data.apply(kind.spelling(), inner)
        inner = inner if inner.type() in _NARROW and inner.type().is_integer() else e
        return Data(inner) if inner.type() is kind else Data.apply(kind.spelling(), inner)

    match whole := cast.arg():
        case BinaryOpCursor():
            name = whole.op()
        case ExternFunctionCursor() | UnaryMinusCursor():
            name = whole.name() if isinstance(whole, ExternFunctionCursor) else "neg"
        case _:
            return proc
    is_cut = cast.type().is_integer() and cast.type().bits() <= kind.bits()
    if not is_cut or any(e.type() is not ExoType.I32 for e in children(whole)):
        return proc
    operands = [cut(e) for e in children(whole)]
    if name in ("/", "//", "%"):  # too hard to prove whole, and plain once each operand fits
        for old, operand in zip(children(whole), operands):
            proc = primitives.rewrite_expr(proc, old, Data.apply("i32", operand))
    new = Data.apply(kind.spelling(), Data.apply(name, *operands))
    new = new if cast.type() is kind else Data.apply(cast.type().spelling(), new)
    return primitives.rewrite_expr(proc, cast, new)


@cache
def _routes() -> tuple[dict[str, dict[str, str]], ...]:
    """For casts and for bitcasts. A narrow float's bits are those of an unsigned integer."""
    casts = {
        a.spelling(): {b.spelling(): middle for b in _TYPES if (middle := _middle(a, b))}
        for a in (*_TYPES, ExoType.Index)
    }
    bitcasts = {
        a.spelling(): {
            b.spelling(): b.spelling() if a.is_integer() and b.is_integer() else f"ui{a.bits()}"
            for b in _NARROW
            if b.bits() == a.bits() and (a.is_integer() or b.is_integer())
        }
        for a in _NARROW
    }
    return casts, bitcasts


def _middle(source: ExoType, result: ExoType) -> str | None:
    if min(source.bits(), result.bits()) >= 32:
        return None
    is_whole = source.is_integer() or source.is_indexable()
    if is_whole and (result.is_integer() or result.bits() == 64):
        return "i32"
    if source.is_integer() and source.bits() == 32:
        # Only these two have room for an integer that f32 would round.
        return "f64" if result in (ExoType.BF16, ExoType.E8M0) else "f32"
    return "f32" if source.bits() < 32 else None
