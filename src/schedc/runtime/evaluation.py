"""Expressions as closures over a frame, for the interpreter."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral
from operator import itemgetter
from typing import Any

from schedc.errors import InternalError, InterpreterError
from schedc.ir import numbers
from schedc.ir.extern import extern_precision
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Aligned,
    Bitcast,
    Cast,
    Const,
    Expr,
    ExternCall,
    ForAll,
    Interval,
    Op,
    Read,
    ReadConfig,
    Stride,
    Var,
    Window,
)
from schedc.ir.operators import evaluator
from schedc.ir.printing import expr_text
from schedc.ir.scalars import Scalar
from schedc.runtime import views
from schedc.runtime.views import Unset, View

Frame = list[Any]
"""One activation: the config cells, then a slot for each control value and each buffer's view."""

Closure = Callable[[Frame], Any]
CONFIGS = 0


class UnsetInUse(InterpreterError):
    def __init__(self, value: Unset, use: str, at: Expr) -> None:
        super().__init__(
            f"an unset value from `{value.name}` reaches {use}",
            at=at,
            culprits=[(value.origin, "allocated here, with no value")] if value.origin else [],
            hint="write it before it is read"
            + ("" if value.origin else ", or pass a ConfigState before the arguments"),
        )
        self.value = value


def outside_buffer(e: Read, reason: object) -> InterpreterError:
    return InterpreterError(f"`{expr_text(e)}` is out of bounds: {reason}", at=e)


def _bad_index(e: Read, view: View, index: list[int]) -> InterpreterError:
    dim, (lo, hi, _) = next(
        (dim, bounds)
        for dim, bounds in enumerate(views.dimensions(view))
        if not bounds[0] <= index[dim] < bounds[1]
    )
    where = f" of dimension {dim}" if len(index) > 1 else ""
    return outside_buffer(e, f"the index{where} is {index[dim]}, and {views.range_text(lo, hi)}")


class Evaluator:
    """Builds the closures of one procedure, and gives each of its variables a slot."""

    def __init__(self) -> None:
        self.slots: dict[Sym, int] = {}
        self.has_bitcast = False

    def declare(self, name: Sym) -> int:
        return self.slots.setdefault(name, len(self.slots) + 1)

    def slot(self, e: Var | Read | Window | Stride) -> int:
        if e.name not in self.slots:
            raise InternalError(f"`{e.name}` is used where it is not declared")
        return self.slots[e.name]

    def expr(self, e: Expr) -> Closure:
        """A data value may be `Unset`. A control value never is: reading one stops the run."""
        match e:
            case Var():
                return itemgetter(self.slot(e))
            case Const():
                value = e.value if e.type.is_control else numbers.convert(e.value, e.type)
                return lambda frame: value
            case Read():
                return self._read(e)
            case Op():
                operands = list(map(self.expr, e.args))
                if e.args[0].type.is_control:
                    return _control_op(e, operands)
                if e.op == "if":
                    then, condition, otherwise = operands
                    return lambda frame: then(frame) if condition(frame) else otherwise(frame)
                computed = _strict(evaluator(e.op, e.args[0].type), operands)
                return _known(computed, "a branch", e) if e.type is Scalar.BOOL else computed
            case Cast():
                converted = _strict(numbers.converter(e.arg.type, e.type), [self.expr(e.arg)])
                return _known(converted, "an index", e) if e.type.is_control else converted
            case Bitcast():
                self.has_bitcast = True
                return _strict(numbers.bitcaster(e.arg.type, e.type), [self.expr(e.arg)])
            case ExternCall():
                return _extern_call(e, list(map(self.expr, e.args)))
            case Stride():
                slot, at = self.slot(e), 4 + 3 * e.dim
                return lambda frame: frame[slot][at]
            case ReadConfig():
                return _config_read(e)
            case Aligned():
                return lambda frame: True  # temporaries have no addresses here
            case ForAll():
                return self._for_all(e)
        raise InternalError(f"`{expr_text(e)}` has no value")

    def offset(self, e: Read) -> Closure:
        """Where an element lies in its buffer's cells, checked. Low ranks are written out."""
        slot, indices = self.slot(e), list(map(self.expr, e.idx))

        def any_rank(frame: Frame) -> int:
            view, index = frame[slot], [value(frame) for value in indices]
            offset: int = view[1]
            at = 2
            for i in index:
                if not view[at] <= i < view[at + 1]:
                    raise _bad_index(e, view, index)
                offset += i * view[at + 2]
                at += 3
            return offset

        def vector(frame: Frame) -> Any:
            _, offset, lo, hi, stride = frame[slot]
            i = first(frame)
            return offset + i * stride if lo <= i < hi else any_rank(frame)

        def matrix(frame: Frame) -> Any:
            _, offset, top, bottom, pitch, lo, hi, stride = frame[slot]
            i, j = first(frame), last(frame)
            if top <= i < bottom and lo <= j < hi:
                return offset + i * pitch + j * stride
            return any_rank(frame)

        if not indices:
            return lambda frame: frame[slot][1]
        first, last = indices[0], indices[-1]
        return vector if len(indices) == 1 else matrix if len(indices) == 2 else any_rank

    def view(self, e: Expr) -> Closure:
        """A data argument or a window, which names cells and reads none."""
        match e:
            case Read(idx=()):
                return itemgetter(self.slot(e))
            case Read() | Window():
                slot, name, entries = self.slot(e), e.name.text, list(map(self._entry, e.idx))
                return lambda frame: views.window(frame[slot], name, [x(frame) for x in entries])
            case ReadConfig():
                key = e.config, e.field
                return lambda frame: (frame[CONFIGS], key)
        value = self.expr(e)
        return lambda frame: ([value(frame)], 0)

    def _entry(self, e: Expr) -> Closure:
        if not isinstance(e, Interval):
            return self.expr(e)
        lo, hi = self.expr(e.lo), self.expr(e.hi)
        return lambda frame: (lo(frame), hi(frame))

    def _read(self, e: Read) -> Closure:
        slot, offset = self.slot(e), self.offset(e)

        def read(frame: Frame) -> Any:
            try:
                return frame[slot][0][offset(frame)]
            except IndexError as reason:
                raise outside_buffer(e, reason) from None

        return read if e.type.is_data else _known(read, "an index", e)

    def _for_all(self, e: ForAll) -> Closure:
        lo, hi, slot = self.expr(e.lo), self.expr(e.hi), self.declare(e.name)
        body = self.expr(e.body)

        def holds(frame: Frame) -> bool:
            for i in range(lo(frame), hi(frame)):
                frame[slot] = i
                if not body(frame):
                    return False
            return True

        return holds


def _control_op(e: Op, operands: list[Closure]) -> Closure:
    function = evaluator(e.op, Scalar.INDEX)
    a, b = operands[0], operands[-1]
    match e.op, e.args:
        case "and", _:
            return lambda frame: a(frame) and b(frame)
        case "or", _:
            return lambda frame: a(frame) or b(frame)
        case _, (_,):
            return lambda frame: function(a(frame))
        case _, (Const(value=left), _):
            return lambda frame: function(left, b(frame))
        case _, (_, Const(value=right)):
            return lambda frame: function(a(frame), right)
    return lambda frame: function(a(frame), b(frame))


def _strict(function: Callable[..., Any], operands: list[Closure]) -> Closure:
    """The function of the operands, or the first of them that is unset."""
    first, last = operands[0], operands[-1]

    def unary(frame: Frame) -> Any:
        a = first(frame)
        return a if type(a) is Unset else function(a)

    def binary(frame: Frame) -> Any:
        a, b = first(frame), last(frame)
        return a if type(a) is Unset else b if type(b) is Unset else function(a, b)

    def ternary(frame: Frame) -> Any:
        a, b, c = first(frame), operands[1](frame), last(frame)
        if type(a) is Unset or type(b) is Unset or type(c) is Unset:
            return a if type(a) is Unset else b if type(b) is Unset else c
        return function(a, b, c)

    return (unary, binary, ternary)[len(operands) - 1]


def _known(operand: Closure, use: str, e: Expr) -> Closure:
    def known(frame: Frame) -> Any:
        value = operand(frame)
        if type(value) is Unset:
            raise UnsetInUse(value, use, e)
        return value

    return known


def _config_read(e: ReadConfig) -> Closure:
    key = e.config, e.field

    def read(frame: Frame) -> Any:
        return frame[CONFIGS][key]

    return _known(read, "an index or a branch", e) if e.type.is_control else read


def _extern_call(e: ExternCall, operands: list[Closure]) -> Closure:
    def call(frame: Frame) -> Any:
        values = [operand(frame) for operand in operands]
        try:
            # An extern that only passes an unset value on, as `select` does, still has a result.
            result = e.function.interpret(values)
            if type(result) is Unset:
                return result
            result = int(result) if isinstance(result, Integral) else float(result)
            return numbers.convert(numbers.convert(result, extern_precision(e.type)), e.type)
        except Exception as error:
            for value in values:
                if type(value) is Unset:
                    return value
            raise InterpreterError(
                f"the extern `{e.function.name()}` cannot be interpreted on {values}: "
                f"{type(error).__name__}: {error}",
                at=e,
                hint="its `interpret(args)` method must return a Python number",
            ) from error

    return call
