"""The reference meaning of a procedure: statements as closures, run in place on arrays."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from schedc.analysis.exit_tests import exit_tests
from schedc.errors import InternalError, InterpreterError, SchedcMemoryError
from schedc.ir import numbers
from schedc.ir.binding import expr_symbols
from schedc.ir.hints import is_noop, noop_only_params
from schedc.ir.nodes import (
    Alloc,
    Assign,
    Call,
    Expr,
    For,
    If,
    Param,
    Proc,
    Reduce,
    Stmt,
    WindowStmt,
    WriteConfig,
)
from schedc.ir.operators import evaluator
from schedc.ir.precision import settle_precision
from schedc.ir.printing import expr_text
from schedc.ir.scalars import Scalar
from schedc.runtime import views
from schedc.runtime.config_state import ConfigState
from schedc.runtime.evaluation import CONFIGS, Closure, Evaluator, Frame, UnsetInUse, outside_buffer
from schedc.runtime.signature import Signature
from schedc.runtime.views import ConfigCells, Unset

Step = Callable[[Frame], None]


class _TooLargeError(InterpreterError, SchedcMemoryError):
    """What compiled code raises too."""


def interpret(proc: Proc, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
    """Check a call as a compiled kernel would, then run it."""
    routine = _Routine.of(proc)
    call = Signature.of(proc).bind(args, kwargs)
    configs = ConfigCells(call.configs)
    frame: Frame = [configs]
    for p in proc.params:
        if p.type.is_control:
            frame.append(call.controls[p.name])
        else:
            array, strides = call.arrays[p.name], call.strides[p.name]
            frame.append(views.array_view(array, p.type.concrete, strides, routine.has_bitcast))
    routine.body(frame + routine.locals)
    if isinstance(call.configs, ConfigState):
        call.configs.clear()
        call.configs.update({k: v for k, v in configs.items() if type(v) is not Unset})


class _Routine(Evaluator):
    """One procedure, ready to run. Its parameters take the first slots, in order."""

    def __init__(self, proc: Proc) -> None:
        super().__init__()
        for p in proc.params:
            self.declare(p.name)
        self.places = noop_only_params(proc)
        self.demands = [
            (e, self.expr(e)) for e in proc.asserts if self.places.isdisjoint(expr_symbols(e))
        ]
        self.body = self._block(settle_precision(proc).body)
        self.locals = [None] * (len(self.slots) - len(proc.params))

    @staticmethod
    def of(proc: Proc) -> _Routine:
        found: _Routine | None = proc.memo.get("routine")
        if found is None:
            found = proc.memo["routine"] = _Routine(proc)
        return found

    def _block(self, stmts: Sequence[Stmt]) -> Step:
        steps = []
        for s in stmts:
            if not is_noop(s):
                steps.append(self._stmt(s))
        if len(steps) == 1:
            return steps[0]

        def block(frame: Frame) -> None:
            for step in steps:
                step(frame)

        return block

    def _stmt(self, s: Stmt) -> Step:
        match s:
            case Assign() | Reduce():
                return self._store(s)
            case For():
                lo, hi, slot = self.expr(s.lo), self.expr(s.hi), self.declare(s.name)
                tests = exit_tests(s)
                body = self._block(tests[-1].body if tests else s.body)
                return _loop(slot, lo, hi, [self.expr(test.cond) for test in tests], body)
            case If():
                cond, body, orelse = self.expr(s.cond), self._block(s.body), self._block(s.orelse)
                return lambda frame: body(frame) if cond(frame) else orelse(frame)
            case Alloc():
                return self._alloc(s)
            case WindowStmt():
                view, slot = self.view(s.rhs), self.declare(s.name)
                return lambda frame: frame.__setitem__(slot, view(frame))
            case WriteConfig():
                return self._write_config(s)
            case Call():
                return self._call(s)
        raise InternalError(f"a {type(s).__name__} cannot be interpreted")

    def _store(self, s: Assign | Reduce) -> Step:
        slot, offset, rhs = self.slot(s.target), self.offset(s.target), self.expr(s.rhs)
        add = _accumulator(s.target.type) if isinstance(s, Reduce) else None

        def store(frame: Frame) -> None:
            value, cells, at = rhs(frame), frame[slot][0], offset(frame)
            try:
                if add is not None and type(value) is not Unset:
                    old = cells[at]
                    value = old if type(old) is Unset else add(old, value)
                cells[at] = value
            except IndexError as reason:
                raise outside_buffer(s.target, reason) from None
            except TypeError:  # a caller's array holds only numbers
                raise UnsetInUse(value, "an argument", s.target) from None

        return store

    def _alloc(self, s: Alloc) -> Step:
        extents, slot = list(map(self.expr, s.shape)), self.declare(s.name)
        unset = Unset(s.name.text, s)

        def allocate(frame: Frame) -> None:
            shape = [extent(frame) for extent in extents]
            try:
                frame[slot] = views.fresh_view(shape, unset) if shape else ([unset], 0)
            except (MemoryError, OverflowError):
                raise _TooLargeError(
                    f"`{s.name}` is too large to allocate: its shape is {shape}", at=s
                ) from None

        return allocate

    def _write_config(self, s: WriteConfig) -> Step:
        key, rhs = (s.config, s.field), self.expr(s.rhs)

        def write(frame: Frame) -> None:
            try:
                frame[CONFIGS][key] = rhs(frame)
            except UnsetInUse as use:
                if s.rhs.type.is_data:
                    raise
                frame[CONFIGS][key] = use.value

        return write

    def _call(self, s: Call) -> Step:
        callee = _Routine.of(s.callee)
        self.has_bitcast |= callee.has_bitcast
        arguments = [self._argument(callee, p, e) for p, e in zip(s.callee.params, s.args)]

        def call(frame: Frame) -> None:
            inner = [frame[CONFIGS], *[argument(frame) for argument in arguments], *callee.locals]
            for condition, holds in callee.demands:
                if not holds(inner):
                    raise InterpreterError(
                        f"this call of `{s.callee.name}` breaks `assert {expr_text(condition)}`",
                        at=s,
                    )
            try:
                callee.body(inner)
            except InterpreterError as error:
                error.culprits += ((s, "in this call"),)
                raise

        return call

    def _argument(self, callee: _Routine, p: Param, e: Expr) -> Closure:
        if p.name in callee.places:
            return lambda frame: None
        return self.expr(e) if p.type.is_control else self.view(e)


def _loop(slot: int, lo: Closure, hi: Closure, tests: list[Closure], body: Step) -> Step:
    def loop(frame: Frame) -> None:
        for i in range(lo(frame), hi(frame)):
            if tests and not all(test(frame) for test in tests):
                break
            frame[slot] = i
            body(frame)

    return loop


def _accumulator(kind: Scalar) -> Callable[[Any, Any], Any]:
    add = evaluator("+", kind.promoted)
    if not kind.is_narrow_integer:
        return add
    narrow = numbers.converter(Scalar.I32, kind)
    return lambda a, b: narrow(add(a, b))
