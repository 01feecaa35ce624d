"""Inputs for random procedures, and interpreters that also watch roundings and hints."""

from __future__ import annotations

import math
import operator
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from schedc.ir.record import replace

from schedc import ConfigState
from schedc.ir.binding import substitute_expr
from schedc.ir.build import constant_value
from schedc.ir.hints import is_noop
from schedc.ir.node import LoopMode
from schedc.ir.nodes import Alloc, Call, Cast, Const, For, Op, Read, Reduce, Window
from schedc.ir.operators import OPERATORS
from schedc.ir.traverse import map_stmts, reachable_procs
from schedc.runtime import interpreter
from schedc.runtime.views import NoCells, Unset, dimensions
from tests.fuzzing.library import Cfg
from tests.support.comparison import dtype_of
from tests.support.sanitized import span_of

FIRST_MARK = 7000
"""A no-op whose first operand is a literal from here up is one whose runs are recorded."""


class State(NamedTuple):
    """Arguments and config fields, before a run or after it."""

    args: list
    fields: dict

    def copy(self):
        return State([_copied(a) for a in self.args], dict(self.fields))


def _copied(value):
    return converted(value, value.dtype) if isinstance(value, np.ndarray) else value


def converted(array, dtype):
    """A copy with the same strides, counted in elements."""
    if array.flags.c_contiguous:
        return array.astype(dtype)
    cells = span_of(array).astype(dtype)
    strides = [stride // array.itemsize * cells.itemsize for stride in array.strides]
    return np.ndarray(array.shape, dtype, cells, strides=strides)


def _spaced(array):
    return np.repeat(array, 2, axis=-1)[..., ::2]


def random_inputs(ir, seed):
    """Two on which sums and products are mostly exact, and one on which every rounding shows."""
    rng, states = np.random.default_rng(seed), []
    for trial, n in enumerate(rng.permutation([1 + rng.integers(2), 3, 4]).tolist()):
        controls = {"n": n, "k": int(rng.integers(-1, 3)), "on": bool((seed + trial) % 2)}
        sizes = {p.name: controls[p.name.text] for p in ir.params if p.type.is_control}
        args = [
            sizes[p.name] if p.name in sizes else _array(rng, p, sizes, trial) for p in ir.params
        ]
        values = (int(rng.integers(3)), trial == 1, float(trial), trial) if trial else (0, 0, 0, 0)
        states.append(State(args, {(Cfg, f): v for (f, _), v in zip(Cfg.fields(), values)}))
    return states


def _array(rng, param, sizes, trial):
    shape, kind = [constant_value(substitute_expr(e, sizes)) for e in param.shape], param.type
    if param.name.text == "at":
        values = rng.integers(0, 4, shape)
    elif trial < 2:
        values = rng.integers(-5 if kind.is_float or kind.is_signed else 0, 8, shape)
    else:
        values = rng.normal(0, 9, shape) if kind.is_float else rng.integers(-(2**62), 2**62, shape)
    array = np.array(values).astype(dtype_of(kind))
    return _spaced(array) if param.is_window and trial == 1 else array


def run(ir, state):
    args, fields = state.copy()
    configs = ConfigState(fields)
    interpreter.interpret(ir, [configs, *args], {})
    return State(args, dict(configs))


class Sighting(NamedTuple):
    """One run of a marked hint. An operand that is a control value has no buffer."""

    mark: int
    buffer: str | None
    position: int
    content: object  # None if the element is unset, or outside its buffer


class Watch:
    """A copy of a procedure whose runs record its marked hints.

    With `roundings` they also find whether all was exact. With `backwards`, `par` loops run so.
    """

    def __init__(self, ir, roundings=False, backwards=False):
        self.roundings, self.backwards = roundings, backwards
        copies = {}

        def relinked(s):
            return replace(s, callee=copies[s.callee]) if isinstance(s, Call) else s

        for proc in reachable_procs([ir]):
            copies[proc] = copy = replace(proc, body=map_stmts(proc.body, relinked))
            copy.memo["routine"] = _Watched(copy, self, is_entry=proc is ir)
        self.ir = copies[ir]

    def run(self, state):
        self.is_exact, self.sightings, self.buffers = True, [], {}
        self.result = run(self.ir, state)
        return self

    def compare(self, result, exact, *operands):
        """Note whether a result is other than the exact function of its operands."""
        if not any(type(value) is Unset for value in (result, *operands)):
            finite = all(map(math.isfinite, (result, *operands)))
            self.is_exact &= finite and (not exact or exact(*map(Fraction, operands)) == result)


_EXACT = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv},
    **{"fma": lambda a, b, c: a * b + c},
    **{name: lambda a: None for name in OPERATORS if "exp2" in name},  # never taken for exact
}


class _Watched(interpreter._Routine):
    def __init__(self, proc, watch, is_entry):
        self.watch = watch
        super().__init__(proc)
        if is_entry:
            names = [self._naming(p.name) for p in proc.params if p.type.is_data]
            self.body = _sequence([*names, self.body])

    def _naming(self, name):
        slot = self.slots[name]
        return lambda frame: self.watch.buffers.update({id(frame[slot][0]): (name, frame[slot])})

    def _block(self, stmts):
        return _sequence([self._hint(s) if is_noop(s) else self._stmt(s) for s in stmts])

    def _stmt(self, s):
        if isinstance(s, For) and s.mode is LoopMode.PAR and self.watch.backwards:
            lo, hi, slot = self.expr(s.lo), self.expr(s.hi), self.declare(s.name)
            body = self._block(s.body)

            def backwards(frame):
                for frame[slot] in reversed(range(lo(frame), hi(frame))):  # noqa: B020
                    body(frame)

            return backwards
        step = super()._stmt(s)
        if self.watch.roundings and isinstance(s, Reduce) and s.target.type.is_float:
            return _sequence([self.expr(Op("+", (s.target, s.rhs), s.target.type)), step])
        return _sequence([step, self._naming(s.name)]) if isinstance(s, Alloc) else step

    def expr(self, e):
        compute = super().expr(e)
        if not (self.watch.roundings and e.type.is_float and isinstance(e, Op | Cast | Const)):
            return compute
        if isinstance(e, Const):
            operands, exact = [lambda frame: e.value], operator.pos
        else:
            parts = e.args if isinstance(e, Op) else [e.arg]
            exact = _EXACT.get(e.op) if isinstance(e, Op) else operator.pos
            operands = [self.expr(part) for part in parts]

        def watched(frame):
            result = compute(frame)
            self.watch.compare(result, exact, *(operand(frame) for operand in operands))
            return result

        return watched

    def _hint(self, s):
        if len(s.args) != 2 or (mark := constant_value(s.args[0]) or 0) < FIRST_MARK:
            return lambda frame: None
        operand = s.args[1]
        is_place = isinstance(operand, Read | Window) and operand.type.is_data
        evaluate = self._place(operand) if is_place else self.expr(operand)

        def sight(frame):
            try:
                seen = evaluate(frame) if is_place else (None, evaluate(frame), None)
            except interpreter.InterpreterError:  # an index that the hint loads is not there
                return
            if seen:
                self.watch.sightings.append(Sighting(mark, *seen))

        return sight

    def _place(self, e):
        """The buffer, and the offset and the value of the first element named."""
        base, view = self.view(Read(e.name, (), e.type)), self.view(e)

        def place(frame):
            cells, found = base(frame)[0], view(frame)
            if id(cells) not in self.watch.buffers:
                return None
            offset, dims = found[1], dimensions(found)
            exists = not isinstance(found[0], NoCells) and all(lo <= 0 < hi for lo, hi, _ in dims)
            content = cells[offset] if exists else None
            name = self.watch.buffers[id(cells)][0].text
            return name, offset, None if type(content) is Unset or not exists else repr(content)

        return place


def _sequence(steps):
    def in_order(frame):
        for step in steps:
            step(frame)

    return in_order
