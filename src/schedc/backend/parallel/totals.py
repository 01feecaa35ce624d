"""A thread's own copy of the elements that a statement of a `par` loop reduces into."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from schedc.analysis.context import Context
from schedc.backend.motion import LoopScope, loads
from schedc.errors import SchedcTypeError
from schedc.ir import build
from schedc.ir.memory import DRAM, MemoryClass
from schedc.ir.node import InstrInfo, Sym
from schedc.ir.nodes import (
    Alloc,
    Assign,
    Bitcast,
    Call,
    Expr,
    If,
    Interval,
    Param,
    Proc,
    Read,
    Stmt,
    Window,
    WindowStmt,
)
from schedc.ir.numbers import encode
from schedc.ir.reductions import Reduction
from schedc.ir.scalars import SCALARS_BY_NAME
from schedc.ir.sums import Sum, expr_of, sum_of

_MOST_SPAN = 1 << 16
_MOST_LOADED_SPAN = 256  # the bounds of a loaded index come from its type, and are loose


class Box(NamedTuple):
    """Part of a buffer, the same on every trip."""

    buffer: Param | Alloc
    start: tuple[Sum[Expr], ...]
    shape: tuple[Expr, ...]

    @staticmethod
    def round(access: Read | Window, here: Context, scope: LoopScope) -> Box:
        """One that holds an access to a root buffer: a short range or all of each dimension."""
        buffer, spans = here.buffer(access.name).storage, []
        for dim, extent in enumerate(buffer.shape):
            is_whole = not access.idx or is_in_registers(buffer)
            span = None if is_whole else _span(access.idx[dim], here, scope)
            most = here.facts.greatest(here.term(extent))
            if span and (most is None or span[1] <= most):
                spans.append((span[0], build.as_expr(span[1])))
            else:
                _require_steady(extent, access, f"the size of `{buffer.name}`")
                spans.append((Sum({}), extent))
        return Box(buffer, tuple([s for s, _ in spans]), tuple([e for _, e in spans]))


def is_in_registers(buffer: Param | Alloc) -> bool:
    return isinstance(buffer, Alloc) and buffer.mem.has_packed_lanes


def _span(entry: Expr, here: Context, scope: LoopScope) -> tuple[Sum[Expr], int] | None:
    """The least value of an index over all trips, and how many it may have, if those are few."""
    ends = (entry.lo, build.sub(entry.hi, 1)) if isinstance(entry, Interval) else (entry, entry)
    first, last = map(sum_of, ends)
    fixed = first.only(scope.is_fixed)
    least = here.facts.least(here.term(expr_of(first - fixed)))
    greatest = here.facts.greatest(here.term(expr_of(last - fixed)))
    most = _MOST_LOADED_SPAN if loads(entry) else _MOST_SPAN
    if least is None or greatest is None or greatest - least >= most:
        return None
    return fixed + least, max(greatest - least + 1, 1)


def _require_steady(e: Expr, access: Expr, what: str) -> None:
    if loads(e):
        raise SchedcTypeError(
            f"a `par` loop cannot reduce into this, since {what} is loaded and may have changed",
            at=access,
            hint="reduce into a local buffer, and add that after the loop",
        )


def in_root(access: Read | Window, context: Context) -> Read | Window:
    """The same access, through no named window."""
    while isinstance(window := context.declaration(access.name), WindowStmt):
        _require_steady(window.rhs, access, f"where `{window.name}` starts")
        entries = iter(access.idx)
        idx = [
            _moved(next(entries), sum_of(e.lo)) if isinstance(e, Interval) and access.idx else e
            for e in window.rhs.idx
        ]
        kind = Window if any(isinstance(e, Interval) for e in idx) else Read
        access = kind(window.rhs.name, tuple(idx), access.type, span=access.span)
    return access


def _moved(entry: Expr, by: Sum[Expr]) -> Expr:
    if isinstance(entry, Interval):
        return build.interval(_moved(entry.lo, by), _moved(entry.hi, by))
    return expr_of(sum_of(entry) + by)


class Total:
    """Each part of the loop reduces into `own`, and leaves that in its row of `rows`."""

    def __init__(self, box: Box, reduction: Reduction, parts: Expr) -> None:
        self.box, self.reduction = box, reduction
        self.type = box.buffer.type.concrete
        self.identity = reduction.combiner.identity(self.type)
        # The instructions that reduce into a local buffer may take only its memory.
        home = box.buffer.mem if isinstance(box.buffer, Alloc) else DRAM
        is_constant = None not in map(build.constant_value, box.shape)
        self.own = self._buffer(
            "own", box.shape, home if is_constant and not home.is_shared() else DRAM
        )
        self.rows = self._buffer("parts", (parts, *box.shape))

    def redirected(self, access: Read | Window) -> Read | Window:
        idx = [_moved(entry, -start) for entry, start in zip(access.idx, self.box.start)]
        return replace(access, name=self.own.name, idx=tuple(idx))

    def reset(self, part: Expr) -> list[Stmt]:
        return [self.own, self._filled(self.own)]

    def save(self, part: Expr) -> Stmt:
        return _each(
            self.box.shape,
            lambda *at: Assign(self._read(self.rows, part, *at), self._read(self.own, *at)),
        )

    def combine(self) -> list[Stmt]:
        return [self._combined(self.box.buffer)]

    def _combined(self, buffer: Param | Alloc) -> Stmt:
        """An element that still has the identity is left alone.

        The loop may never touch it. It may then lie outside the buffer, or be another thread's.
        """

        def stmt(part: Expr, *at: Expr) -> Stmt:
            share: Expr = self._read(self.rows, part, *at)
            place = [_moved(index, start) for index, start in zip(at, self.box.start)]
            update, identity = (
                self.reduction.combine(self._read(buffer, *place), share),
                self.identity,
            )
            if self.type.is_float:
                share = Bitcast(share, SCALARS_BY_NAME[f"ui{self.type.bits}"])
                identity = build.literal(encode(identity.value, self.type))
            return If(build.negation(build.op("==", share, identity)), (update,), ())

        return _each(self.rows.shape, stmt)

    def _filled(self, buffer: Alloc, *row: Expr) -> Stmt:
        return _each(
            self.box.shape, lambda *at: Assign(self._read(buffer, *row, *at), self.identity)
        )

    def _buffer(self, role: str, shape: tuple[Expr, ...], memory: MemoryClass = DRAM) -> Alloc:
        return Alloc(Sym(f"{self.box.buffer.name}_{role}"), self.type, shape, memory)

    def _read(self, buffer: Param | Alloc, *idx: Expr) -> Read:
        return Read(buffer.name, idx, self.type)


class RegisterTotal(Total):
    """A whole buffer of vectors. Plain code cannot touch those, so their bytes are copied."""

    def reset(self, part: Expr) -> list[Stmt]:
        return [self.own, self._filled(self.rows, part), self._copy(self.own, self.rows, part)]

    def save(self, part: Expr) -> Stmt:
        return self._copy(self.rows, self.own, part)

    def combine(self) -> list[Stmt]:
        vectors, lanes = self.box.buffer, self._buffer("lanes", self.box.shape)
        return [
            lanes,
            self._copy(lanes, vectors),
            self._combined(lanes),
            self._copy(vectors, lanes),
        ]

    def _copy(self, to: Param | Alloc, source: Param | Alloc, *row: Expr) -> Stmt:
        *outer, lanes = self.box.shape
        params = [
            Param(Sym(n), self.type, (lanes,), True, b.mem) for n, b in (("to", to), ("of", source))
        ]
        meaning = _each(
            [lanes], lambda k: Assign(self._read(params[0], k), self._read(params[1], k))
        )
        size = f"{build.constant_value(lanes)} * {self.type.bits // 8}"
        info = InstrInfo(f"__builtin_memcpy(&{{to_data}}, &{{of_data}}, {size});")
        copy = Proc("copy", tuple(params), (), (meaning,), info)

        def vector(buffer: Param | Alloc, at: Sequence[Expr]) -> Window:
            idx = (*row * (buffer is self.rows), *at, build.interval(0, lanes))
            return Window(buffer.name, idx, self.type)

        return _each(outer, lambda *at: Call(copy, (vector(to, at), vector(source, at)), False))


def _each(shape: Sequence[Expr], make: Callable[..., Stmt]) -> Stmt:
    """The statement for each index within the shape."""
    names = [None if build.constant_value(extent) == 1 else Sym("k") for extent in shape]
    s = make(*(build.as_expr(name or 0) for name in names))
    for name, extent in reversed(list(zip(names, shape))):
        s = build.loop(name, 0, extent, [s]) if name else s
    return s
