"""What a reduction is: the one recogniser, and the table of the operators that may combine.

A statement is a reduction if it gives its target the old value combined with something that does
not name the target. Two with the same combiner may run in either order, and a run of them may be
shared among accumulators. Two with different combiners may not.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from schedc.ir import build
from schedc.ir.build import fresh
from schedc.ir.equivalence import same_exprs
from schedc.ir.extern import Extern
from schedc.ir.node import Number
from schedc.ir.nodes import Assign, Cast, Const, Expr, ExternCall, Op, Read, Reduce, Stmt
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import parts_of, with_operands


class Combiner(NamedTuple):
    """An associative and commutative operator, or stock extern."""

    name: str
    on_floats: float | None  # the identity: the value that leaves every other unchanged
    on_integers: Callable[[int, int], int]  # the same, from a type's least and greatest values
    is_idempotent: bool = False  # taking a value in twice is the same as once
    wraps: bool = False  # the low bits of its result depend only on those of its operands

    def identity(self, kind: Scalar) -> Const:
        value: Number | None = self.on_integers(*kind.limits) if kind.is_integer else self.on_floats
        assert value is not None, f"`{self.name}` is no reduction on {kind}"
        return build.literal(value)


COMBINERS = {
    combiner.name: combiner
    for combiner in (
        Combiner("+", -0.0, lambda least, most: 0, wraps=True),  # 0.0 would turn -0.0 into 0.0
        Combiner("*", 1.0, lambda least, most: 1, wraps=True),
        Combiner("&", None, lambda least, most: least | most, is_idempotent=True, wraps=True),
        Combiner("|", None, lambda least, most: 0, is_idempotent=True, wraps=True),
        Combiner("^", None, lambda least, most: 0, wraps=True),
        Combiner("max", -math.inf, min, is_idempotent=True),
        Combiner("min", math.inf, max, is_idempotent=True),
        Combiner("maximum", -math.inf, min, is_idempotent=True),
        Combiner("minimum", math.inf, max, is_idempotent=True),
        Combiner("fmaxf", math.nan, min, is_idempotent=True),
    )
}
SUM = COMBINERS["+"]


class Reduction(NamedTuple):
    """A statement seen as `target = target COMBINER value`."""

    combiner: Combiner
    value: Expr
    keeps_bits: bool = True  # whether `update` of the target itself rounds as the statement does
    function: Extern | None = None  # the combiner, if it is an extern
    is_fused: bool = False  # `value` is a product that is not rounded before it is added

    def update(self, accumulator: Read) -> Assign | Reduce:
        """The statement that brings this one's value to an accumulator of the target's type."""
        if self.is_fused:
            return Assign(accumulator, build.op("fma", *self.value.operands, fresh(accumulator)))
        return self.combine(accumulator, self.value)

    def combine(self, total: Read, part: Expr) -> Assign | Reduce:
        """The statement that brings any value, such as an accumulator, to a total."""
        if self.combiner is SUM:
            return Reduce(total, part)
        if self.function:
            return Assign(total, build.extern_call(self.function, [fresh(total), part]))
        return Assign(total, build.op(self.combiner.name, fresh(total), part))


def as_reduction(s: Stmt) -> Reduction | None:
    """`x += e`, `x = x op e` either way round, a chain such as `x = x + a - b`, or an `fma`."""
    if type(s) is Reduce:
        return Reduction(SUM, s.rhs)
    if type(s) is not Assign or not s.rhs.operands or type(s.rhs) is Read:
        return None
    if "reduction" not in s.memo:
        found = None if s.target.type.is_storage else _recognised(s.target, s.rhs)
        is_sound = found and not any(is_element(e, s.target) for e in parts_of([found.value]))
        s.memo["reduction"] = found if is_sound else None
    reduction: Reduction | None = s.memo["reduction"]
    return reduction


def is_element(e: object, target: Read) -> bool:
    """Whether it is a read of the target, written the same way."""
    return type(e) is Read and e.name is target.name and same_exprs(e, target)


class _Step(NamedTuple):
    """One operator on the way from the target's old value out to the whole right side."""

    node: Op | ExternCall
    operand: Expr  # the other one
    is_reversed: bool  # the operand stands on the left


def _recognised(target: Read, rhs: Expr) -> Reduction | None:
    kind = target.type.concrete
    match rhs:
        case Op("fma", (a, b, own)) if is_element(own, target) and rhs.type.concrete is kind:
            return Reduction(SUM, Op("*", (a, b), rhs.type), keeps_bits=False, is_fused=True)
    steps = _steps(target, rhs)
    combiner = _combiner_of(steps[0].node) if steps else None
    if not steps or not combiner or (combiner.on_floats is None and not kind.is_integer):
        return None
    if not all(_combiner_of(s.node) is combiner and _is_exact(s, combiner, kind) for s in steps):
        return None
    first = steps[0]
    # Floats round at each step, and which operand of `max` is NaN decides whether it is kept.
    is_alike = len(steps) == 1 and (combiner.wraps or not first.is_reversed)
    function = first.node.function if isinstance(first.node, ExternCall) else None
    return Reduction(
        combiner, _gathered(steps, combiner, kind), kind.is_integer or is_alike, function
    )


def _steps(target: Read, e: Expr) -> list[_Step] | None:
    """The operators between `e` and a read of the target within it, inner first."""
    e = as_extremum(e) or e
    if is_element(e, target):
        return []
    if isinstance(e, Cast) and e.type.concrete is target.type.concrete:
        return _steps(target, e.arg)  # the store would convert as much
    if isinstance(e, Op | ExternCall) and _combiner_of(e) and len(e.args) == 2:
        left, right = e.args
        if (inner := _steps(target, left)) is not None:
            return [*inner, _Step(e, right, False)]
        if not _subtracts(e) and (inner := _steps(target, right)) is not None:
            return [*inner, _Step(e, left, True)]
    return None


def _combiner_of(e: Op | ExternCall) -> Combiner | None:
    if isinstance(e, ExternCall):
        return COMBINERS.get(e.function.name()) if e.function.is_stock else None
    return SUM if _subtracts(e) else COMBINERS.get(e.op)


def _subtracts(e: Expr) -> bool:
    return isinstance(e, Op) and e.op == "-"


def _is_exact(step: _Step, combiner: Combiner, kind: Scalar) -> bool:
    """Whether the store's conversion, if it makes one, leaves the order of no account."""
    worked_in = step.node.type.concrete
    if worked_in is kind:
        return True
    if combiner.wraps:
        return kind.is_integer and worked_in.is_integer and worked_in.bits >= kind.bits
    return worked_in is kind.promoted and step.operand.type is kind


def _gathered(steps: list[_Step], combiner: Combiner, kind: Scalar) -> Expr:
    """What the steps bring to the target, with each operand in the type that it had."""
    (node, value, _), *later = steps
    if type(value) is Read and value.type is kind and not later and not _subtracts(node):
        return value
    is_whole = isinstance(value, Const) and isinstance(value.value, int)
    if later or _subtracts(node) or not is_whole:
        value = _typed(value, node.type)
    if _subtracts(node):
        value = build.op("neg", value)
    if later and not combiner.wraps:  # a NaN on the left would hide the operands after it
        value = with_operands(node, (_typed(combiner.identity(kind), node.type), value))
    for node, operand, _ in later:
        value = with_operands(node, (_typed(value, node.type), _typed(operand, node.type)))
    is_ready = combiner is SUM or value.type.is_literal or value.type.concrete is kind
    return value if is_ready else Cast(value, kind)


def _typed(e: Expr, kind: Scalar) -> Expr:
    """A literal away from an integer would take another type, and might not fit it."""
    is_alike = e.type.concrete is kind.concrete or (e.type.is_literal and not kind.is_integer)
    return e if is_alike else Cast(e, kind, span=e.span)


def as_extremum(e: Expr) -> Op | None:
    """A choice between the two values that it compares, as their maximum or minimum."""
    match e:
        case ExternCall(f, (a, b, then, other)) if f.is_stock and f.name() == "select":
            pass
        case Op("if", (then, Op("<" | ">" as test, (a, b)), other)) if _meet_exactly(a, b):
            a, b = (a, b) if test == "<" else (b, a)
        case _:
            return None
    if same_exprs(then, b) and same_exprs(other, a):
        return build.op("max", a, b)
    return build.op("min", b, a) if same_exprs(then, a) and same_exprs(other, b) else None


def _meet_exactly(a: Expr, b: Expr) -> bool:
    """A comparison takes a literal beside an integer as it stands, and an operator may not."""
    kinds = {e.type for e in (a, b) if not (type(e) is Const and e.type.is_literal)}
    is_alike = a.type is b.type and a.type.is_data and not a.type.is_literal
    return is_alike or (len(kinds) == 1 and kinds.pop().concrete.is_float)
