"""How often each statement runs in one call, and from that the call's flops and bytes.

The loops are walked with NumPy, all trips at once. Past a limit, weighted samples of the trips
stand for them all, which is still exact for a rectangular nest.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from schedc.errors import SchedcValueError
from schedc.ir.hints import is_noop
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Assign,
    Call,
    Const,
    Expr,
    ExternCall,
    For,
    If,
    Op,
    Proc,
    Read,
    Reduce,
    Stmt,
    Stride,
    Var,
    Window,
)
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import Block, parts_of, walk_expr
from schedc.runtime.arrays import Array, element_strides
from schedc.runtime.conditions import Arguments

_SAMPLES = 20_000

Trail = tuple[Stmt, ...]
"""A statement, after the loops and the calls that lead to it."""


class Census:
    """`runs` has each statement's count. Where data decides, that is every side of a branch, and
    one trip of a loop."""

    def __init__(self, proc: Proc, values: list[Any]) -> None:
        self.runs: dict[Trail, float] = {}
        self.meets_tests = self.meets_open_loops = False
        self._rng, call = np.random.default_rng(0), Arguments()
        for p, value in zip(proc.params, values):
            if p.type.is_control:
                call.controls[p.name] = value
            else:
                call.arrays[p.name] = value
                call.strides[p.name] = element_strides(value)
        self._block(proc.body, (), call, np.ones(1))

    def _block(self, block: Block, trail: Trail, call: Arguments, weights: Array) -> None:
        for s in block if weights.size else ():
            here = (*trail, s)
            self.runs[here] = self.runs.get(here, 0.0) + float(weights.sum())
            if isinstance(s, For):
                self._loop(s, here, call, weights)
            elif isinstance(s, If):
                test = _values(s.cond, call, weights)
                self.meets_tests |= test is None
                for side, wanted in (s.body, True), (s.orelse, False):
                    taken = (
                        np.arange(weights.size) if test is None else (test == wanted).nonzero()[0]
                    )
                    self._block(side, trail, _among(call, taken), weights[taken])
            elif isinstance(s, Call) and not is_noop(s):
                self._block(s.callee.body, here, _passed(s, call, weights), weights)

    def _loop(self, s: For, trail: Trail, call: Arguments, weights: Array) -> None:
        lo, hi = _values(s.lo, call, weights), _values(s.hi, call, weights)
        if lo is None or hi is None:
            self.meets_open_loops = True
            return self._block(s.body, trail, call, weights)
        trips = np.maximum(hi - lo, 0).astype(np.int64)
        taken = np.minimum(trips, max(1, _SAMPLES // weights.size))
        outer = np.repeat(np.arange(weights.size), taken)
        place = np.arange(outer.size) - (np.cumsum(taken) - taken)[outer]
        stretch = trips[outer] / taken[outer]  # of trips, for which one at random stands
        trip = place * stretch + self._rng.random(outer.size) * stretch * (stretch > 1)
        inner = _among(call, outer)
        inner.controls[s.name] = lo[outer] + trip.astype(np.int64)
        self._block(s.body, trail, inner, weights[outer] * stretch)


def _values(e: Expr, call: Arguments, weights: Array) -> Array | None:
    """One for each sample; None if the arguments alone do not give them."""
    for part in walk_expr(e):
        known = call.controls if isinstance(part, Var) else call.arrays
        is_given = isinstance(part, Var | Read | Stride) and part.name in known
        if part.type.is_data or not (is_given or isinstance(part, Const | Op)):
            return None
    try:
        return np.broadcast_to(call.value(e), weights.shape)
    except SchedcValueError:  # a read that an earlier part of the condition guards
        return None


def _among(call: Arguments, samples: Array) -> Arguments:
    controls = {name: v[samples] if np.ndim(v) else v for name, v in call.controls.items()}
    return replace(call, controls=controls)


def _passed(s: Call, call: Arguments, weights: Array) -> Arguments:
    inner = Arguments()
    for p, arg in zip(s.callee.params, s.args):
        if p.type.is_control and (values := _values(arg, call, weights)) is not None:
            inner.controls[p.name] = values
        elif isinstance(arg, Read) and not arg.idx and arg.name in call.arrays:
            inner.arrays[p.name], inner.strides[p.name] = (
                call.arrays[arg.name],
                call.strides[arg.name],
            )
    return inner


class Work(NamedTuple):
    """What an algorithm does in one call."""

    flops: float  # 0 if they cannot be counted
    precision: Scalar  # of most of them, as f32 or f64
    bytes: float
    is_upper_bound: bool


def work_of(proc: Proc, values: list[Any]) -> Work:
    census = Census(proc, values)
    flops: Counter[Scalar] = Counter()
    accesses: Counter[Sym] = Counter()
    for (*_, s), runs in census.runs.items():
        for kind in _float_operations(s):
            flops[Scalar.F64 if kind is Scalar.F64 else Scalar.F32] += round(runs)
        for e in parts_of(s.operands):
            if isinstance(e, Read | Window) and not is_noop(s):
                is_element = isinstance(e, Read) and e.idx and not census.meets_open_loops
                accesses[e.name] += round(runs) if is_element else 1 << 62
    arrays = {p.name: value for p, value in zip(proc.params, values) if p.shape}
    return Work(
        0 if census.meets_open_loops else flops.total(),
        max(flops, key=flops.__getitem__, default=Scalar.F32),
        sum(min(array.size, accesses[name]) * array.itemsize for name, array in arrays.items()),
        census.meets_tests,
    )


def _float_operations(s: Stmt) -> Iterator[Scalar]:
    if isinstance(s, Assign | Reduce):
        operations = [e for e in walk_expr(s.rhs) if isinstance(e, Op | ExternCall)]
        doubled = [e for e in operations if isinstance(e, Op) and e.op == "fma"]
        for e in *operations, *doubled, *[s.target] * isinstance(s, Reduce):
            if e.type.concrete.is_float:
                yield e.type.concrete


def lanes_of(s: Stmt) -> int:
    """How many elements it handles at once; 0 if it computes nothing itself."""
    if isinstance(s, Call) and s.callee.instr and not is_noop(s):
        shapes = [[e.value for e in p.shape if isinstance(e, Const)] for p in s.callee.params]
        return int(max(map(math.prod, shapes), default=1))
    return int(isinstance(s, Assign | Reduce))
