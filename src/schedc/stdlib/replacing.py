"""Replacing code by instructions wherever they fit."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile
from typing import NamedTuple
from weakref import WeakKeyDictionary

from schedc import DRAM, ExoType, Memory, Procedure
from schedc.authoring import primitives
from schedc.authoring.cursors import (
    AssignConfigCursor,
    BinaryOpCursor,
    BlockCursor,
    CallCursor,
    CastCursor,
    ExprCursor,
    ExternFunctionCursor,
    InvalidCursorError,
    LiteralCursor,
    PassCursor,
    ReadConfigCursor,
    ReadCursor,
    StmtCursor,
    UnaryMinusCursor,
    WindowExprCursor,
)
from schedc.authoring.history import one_step
from schedc.authoring.primitives import BlockCursorA, BoolA, ProcA, sched_op
from schedc.errors import (
    LimitError,
    SchedcError,
    SchedcTypeError,
    SchedulingError,
    UnificationError,
    entry_point,
)
from schedc.stdlib.arguments import expect
from schedc.stdlib.traversal import Use, Write, inner_blocks, is_inert, stmts_in, walk_stmts

__all__ = [
    "MemoryError",
    "call_site_mem_aware_replace",
    "check_call_mem_types",
    "replace_all",
    "replace_once",
]


class MemoryError(SchedcError):
    """A call whose argument lives in another memory than its parameter."""


@entry_point
def check_call_mem_types(call_cursor: CallCursor) -> bool:
    """Whether each argument's memory is its parameter's, or a subclass of that."""
    expect(call_cursor, CallCursor, "a cursor to a call")
    return all(
        issubclass(arg.buffer().mem(), param.mem())
        for param, arg in zip(call_cursor.subproc().args(), call_cursor.args())
        if param.type().is_numeric() and isinstance(arg, ReadCursor | WindowExprCursor)
    )


@sched_op([BlockCursorA, ProcA, BoolA])
def call_site_mem_aware_replace(
    proc: Procedure, block_cursor: BlockCursor, subproc: Procedure, quiet: bool = False
) -> Procedure:
    """`replace`, refused with `MemoryError` if any call's memories then mismatch."""
    proc = primitives.replace(proc, block_cursor, subproc, quiet=quiet)
    for stmt in stmts_in(proc.body(), CallCursor):
        if not check_call_mem_types(stmt):
            raise MemoryError(
                f"an argument of `{stmt.subproc().name()}` is not in the memory that it takes",
                at=stmt.span(),
                hint="use set_memory or stage_mem first",
            )
    return proc


@one_step
@entry_point
def replace_all(
    proc: Procedure, subprocs: Procedure | Iterable[Procedure], mem_aware: bool = True
) -> Procedure:
    """For each procedure in turn, replace every place that it fits."""
    return _replace_each(proc, subprocs, mem_aware, once=False)


@one_step
@entry_point
def replace_once(
    proc: Procedure, subprocs: Procedure | Iterable[Procedure], mem_aware: bool = True
) -> Procedure:
    """For each procedure in turn, replace the first place that it fits."""
    return _replace_each(proc, subprocs, mem_aware, once=True)


def _replace_each(
    proc: Procedure, subprocs: Procedure | Iterable[Procedure], mem_aware: bool, once: bool
) -> Procedure:
    library = list(subprocs) if isinstance(subprocs, Iterable) else [subprocs]
    for item in (proc, *library):
        ProcA(item, {})
    BoolA(mem_aware, {})
    index = None
    for subproc in library:
        index = index or _Index(proc)
        before = proc
        for block in index.places(subproc, mem_aware):
            proc = _replaced(proc, block, subproc, mem_aware) or proc
            if once and proc is not before:
                break
        if proc is not before:
            index = None
    return proc


def replace_in_source_order(proc: Procedure, subprocs: Sequence[Procedure]) -> Procedure:
    """At each statement, outer first, replace by the first procedure that fits."""
    index = _Index(proc)
    fitting: dict[StmtCursor, list[tuple[BlockCursor, Procedure]]] = {}
    for subproc in subprocs:
        for block in index.places(subproc, mem_aware=True):
            fitting.setdefault(block[0], []).append((block, subproc))
    for stmt in walk_stmts(proc.body()):
        results = (
            _replaced(proc, block, subproc, True) for block, subproc in fitting.get(stmt, ())
        )
        proc = next(filter(None, results), proc)
    return proc


def _replaced(
    proc: Procedure, block: BlockCursor, subproc: Procedure, mem_aware: bool
) -> Procedure | None:
    try:
        for stmt in block:
            proc.forward(stmt)  # an overlapping place may have been replaced already
        result: Procedure = primitives.replace(proc, block, subproc, quiet=True)
    except LimitError:
        raise
    except (UnificationError, SchedulingError, SchedcTypeError, InvalidCursorError):
        return None
    calls = [s for s in stmts_in(result.forward(block), CallCursor) if s.subproc() == subproc]
    return result if not mem_aware or all(map(check_call_mem_types, calls)) else None


Operand = tuple[type[Memory], ExoType] | None
"""A buffer's memory and precision; None for a literal."""


class _Sketch(NamedTuple):
    """What must agree before unification is worth trying: all but control values and hints."""

    form: object
    operands: tuple[Operand, ...]

    def fits(self, wanted: _Sketch, mem_aware: bool) -> bool:
        return self.form == wanted.form and all(
            (not mem_aware or issubclass(have[0], want[0]))
            and (have[1] is want[1] or ExoType.R in (have[1], want[1]))
            for have, want in zip(self.operands, wanted.operands)
            if have and want
        )


_NOOP = _Sketch("noop", ())
_CONFIG_WRITE = _Sketch((AssignConfigCursor,), ())
_HINTS = _Sketch("a loop or an if of hints", ())


def _joined(head: object, parts: Sequence[_Sketch]) -> _Sketch:
    operands = tuple([operand for part in parts for operand in part.operands])
    return _Sketch((head, *[part.form for part in parts]), operands)


def _access_sketch(access: Use) -> _Sketch:
    return _Sketch("value", ((access.buffer().mem(), access.type()),))


def _expr_sketch(e: ExprCursor) -> _Sketch:
    match e:
        case BinaryOpCursor():
            return _joined(e.op(), [_expr_sketch(e.lhs()), _expr_sketch(e.rhs())])
        case ExternFunctionCursor():
            return _joined(e.name(), [_expr_sketch(arg) for arg in e.args()])
        case UnaryMinusCursor() if not isinstance(e.arg(), LiteralCursor):
            return _joined("negation", [_expr_sketch(e.arg())])
        case CastCursor():  # one side may leave it to the assignment
            return _expr_sketch(e.arg())
        case ReadCursor():
            return _access_sketch(e)
        case ReadConfigCursor():
            return _Sketch("value", ((DRAM, e.type()),))
    return _Sketch("value", (None,))


class _Index:
    """A procedure's statements by their form, each form's in source order."""

    def __init__(self, proc: Procedure) -> None:
        self.runs: dict[object, list[tuple[list[tuple[StmtCursor, _Sketch]], int]]] = {}
        self.body = self._sketch_block(proc.body())

    def _sketch_block(self, block: BlockCursor) -> list[_Sketch]:
        """No form can hold itself, so statements of one form never nest, and stay in order."""
        solid: list[tuple[StmtCursor, _Sketch]] = []
        for stmt in block:
            if not is_inert(stmt):
                solid.append((stmt, self._sketch(stmt)))
                self.runs.setdefault(solid[-1][1].form, []).append((solid, len(solid) - 1))
            elif isinstance(stmt, PassCursor):
                self.runs.setdefault(_NOOP.form, []).append(([(stmt, _NOOP)], 0))
            elif not stmt.is_noop():
                self.runs.setdefault(_HINTS.form, []).append(([(stmt, _HINTS)], 0))
                for inner in inner_blocks(stmt):
                    self._sketch_block(inner)
        return [sketch for _, sketch in solid]

    def _sketch(self, stmt: StmtCursor) -> _Sketch:
        if isinstance(stmt, Write):
            return _joined(type(stmt), [_access_sketch(stmt), _expr_sketch(stmt.rhs())])
        inner = [self._sketch_block(block) for block in inner_blocks(stmt)]
        return _joined(type(stmt), [_joined(k, parts) for k, parts in enumerate(inner) if parts])

    def places(self, subproc: Procedure, mem_aware: bool) -> Iterator[BlockCursor]:
        """As for `replace`, a block may lack the config writes that the procedure opens with."""
        whole = _body_sketches(subproc)
        yield from self.candidates(whole, mem_aware)
        if 0 < len(rest := [*dropwhile(_CONFIG_WRITE.__eq__, whole)]) < len(whole):
            yield from self.candidates(rest, mem_aware)

    def candidates(self, wanted: list[_Sketch], mem_aware: bool) -> Iterator[BlockCursor]:
        for solid, start in self.runs.get(wanted[0].form, ()):
            run = solid[start : start + len(wanted)]
            if len(run) == len(wanted) and all(
                have.fits(want, mem_aware) for (_, have), want in zip(run, wanted)
            ):
                block = run[0][0].as_block()
                while block[-1] != run[-1][0]:
                    block = block.expand(0, 1)
                yield block


_sketched: WeakKeyDictionary[Procedure, list[_Sketch]] = WeakKeyDictionary()


def _body_sketches(subproc: Procedure) -> list[_Sketch]:
    if subproc not in _sketched:
        idle = _NOOP if all(stmt.is_noop() for stmt in subproc.body()) else _HINTS
        _sketched[subproc] = _Index(subproc).body or [idle]
    return _sketched[subproc]
