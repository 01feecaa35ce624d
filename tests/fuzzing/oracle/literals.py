"""The type of an operation, and what a literal does to it, by the rules of docs/numbers.md."""

from __future__ import annotations

import ast
import math
import operator
from typing import NamedTuple

import numpy as np

from tests.fuzzing.oracle.numbers import (
    EXACT_EXTERNS,
    FLOATS,
    INTEGERS,
    LIMITS,
    MATH,
    MATH_EXTERNS,
    STORAGE,
    TYPES,
    truncated_quotient,
)

BITWISE = {"bit_and", "bit_or", "bit_xor"}
ONLY_INTEGERS = {*BITWISE, "shift_left", "shift_right", "invert"}
ONLY_FLOATS = {*MATH, "sqrt", "fma"}
EXTERNS = {*EXACT_EXTERNS, *MATH_EXTERNS, "select"}
CONSTANTS = {"inf": math.inf, "nan": math.nan}


class Refused(Exception):
    """The rules give the program no meaning."""


class Data(NamedTuple):
    """Python that computes a value of one type."""

    code: str
    kind: str
    is_brought: bool = False  # an f64 or an i64 that only a literal has brought about
    is_weak: bool = False  # one that, like a number of Python's, gives way to what it meets


class Literal(NamedTuple):
    """An expression of literals alone, which has no type yet."""

    operation: str | None
    operands: tuple  # or the one number

    def exact(self):
        """Its value as Python has it."""
        if self.operation is None:
            return self.operands[0]
        values = [operand.exact() for operand in self.operands]
        if float in map(type, values):
            values = [*map(float, values)]
        if self.operation != "div":
            return _IN_PYTHON[self.operation](*values)
        if all(type(value) is int for value in values):
            return truncated_quotient(*values)
        with np.errstate(all="ignore"):
            return float(np.float64(values[0]) / np.float64(values[1]))

    @staticmethod
    def of(node):
        value = node.value if isinstance(node, ast.Constant) else CONSTANTS[node.id]
        return Literal(None, (value,))


_IN_PYTHON = {name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs")}
_IN_PYTHON |= {"bit_and": operator.and_, "bit_or": operator.or_, "bit_xor": operator.xor}
_IN_PYTHON |= {"shift_left": operator.lshift, "shift_right": operator.rshift}
_IN_PYTHON |= {"invert": operator.invert}
_IN_PYTHON |= {"max": max, "min": min, "floor_div": operator.floordiv, "mod": operator.mod}
ON_LITERALS = {*_IN_PYTHON, "div"}


def bits(kind):
    return 8 * np.dtype(TYPES[kind]).itemsize


def holds(kind, value):
    least, most = LIMITS[TYPES[kind]]
    return least <= value <= most


def is_whole(value):
    return type(value) is int or value.is_integer()


def promoted(kind):
    return "i32" if kind in INTEGERS and bits(kind) < 32 else kind


def meeting(operands, mixed):
    """The type in which typed operands meet, and whether only a literal has brought it about."""
    kinds = {each.kind for each in operands}
    declared = {each.kind for each in operands if not each.is_brought}
    brought = {each.kind for each in operands if each.is_brought}
    if kinds & STORAGE.keys():
        raise Refused("a storage format has no arithmetic")
    if "f64" in brought:
        return "f64", "f64" not in declared
    if "i64" in brought and kinds <= INTEGERS.keys() - {"ui64"}:
        return "i64", "i64" not in declared
    if len(kinds) == 1:
        return kinds.pop(), False
    if {*map(promoted, kinds)} == {"i32"}:
        return "i32", False
    if not mixed:
        raise Refused(f"{sorted(kinds)} are mixed")
    return mixed(kinds), False


def widest(kinds):
    """How types meet in the body of an instruction."""
    return max(kinds, key=lambda kind: (kind in FLOATS, bits(kind)))


def as_in_numpy(kinds):
    common = np.result_type(*(TYPES[kind] for kind in kinds))
    return next(name for name, kind in TYPES.items() if kind == common)


def working_type(name, operands, to_integer, mixed):
    """That of an operation, and whether only a literal or a weak value has brought it about."""
    strong = [each for each in operands if isinstance(each, Data) and not each.is_weak]
    loose = [each for each in operands if each not in strong]
    if not strong:
        is_float = name == "div" or name in ONLY_FLOATS or any(map(_is_float, loose))
        return "f64" if is_float else "i64", True
    start, is_brought = meeting(strong, mixed)
    kind = start = start if name in EXTERNS else promoted(start)
    for each in loose:
        if kind in FLOATS:
            break
        if isinstance(each, Literal):
            kind = _beside_literal(kind, each.exact(), name, to_integer or name in ONLY_INTEGERS)
        elif each.kind == "f64":
            kind = "f64"
        elif bits(kind) < 64 and name not in {"add", "sub", "mul", *ONLY_INTEGERS}:
            kind = "i64"
    if name in ONLY_FLOATS and kind in INTEGERS:
        kind = "f64"
    return kind, is_brought or (kind != start and bits(kind) == 64)


def _is_float(value):
    return type(value.exact()) is float if isinstance(value, Literal) else value.kind == "f64"


def _beside_literal(kind, value, operation, to_integer):
    """The type of an operation that would work in `kind` without the literal."""
    if type(value) is float:
        return kind if to_integer and is_whole(value) and holds(kind, value) else "f64"
    if holds(kind, value):
        return kind
    if operation in BITWISE and kind.startswith("u") and holds(kind[1:], value):
        return kind
    if bits(kind) <= 32 and holds("i64", value):
        return "i32" if operation in EXTERNS and bits(kind) < 32 and holds("i32", value) else "i64"
    wraps = operation in BITWISE or (to_integer and operation in ("add", "sub", "mul"))
    if bits(kind) == 64 and wraps and -(2**63) <= value < 2**64:
        return kind
    raise Refused(f"{value} has no type beside {kind}")
