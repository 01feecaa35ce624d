"""What the standard vector operations mean, on every target.

An operation is a list of operands and the statement that it runs for each lane `i`. That one
statement is the instruction's body, the pattern that `vectorize` looks for, and the reference that
the instruction's C is tested against.
"""

from __future__ import annotations

import re
import textwrap
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache
from typing import NamedTuple

from schedc.errors import SchedcValueError

FLOATS = ("f32", "f64")
NARROW_INTEGERS = ("i8", "ui8", "i16", "ui16")
INTEGERS = (*NARROW_INTEGERS, "i32", "ui32", "i64", "ui64")
SMALL_FLOATS = ("f16", "bf16", "f8e4m3", "f8e5m2", "e8m0")
TYPES = (*FLOATS, *INTEGERS, *SMALL_FLOATS)
MATH = ("exp2", "exp", "log2", "tanh", "rsqrt")


def bits(precision: str) -> int:
    """The width of an element."""
    return next((width for width in (16, 32, 64) if precision.endswith(str(width))), 8)


class Place(Enum):
    """Where an operand is, and which of its elements lane `i` uses."""

    REGISTER = "register"  # x[i]
    MEMORY = "memory"  # x[i], adjacent
    STRIDED = "strided"  # x[i], at any stride
    EVERY = "every"  # x[K * i]
    GROUPS = "groups"  # x[i / K]
    GATHER = "gather"  # x[idx[i]]
    SCALAR = "scalar"  # x
    SIZE = "size"


class Operand(NamedTuple):
    name: str
    type: str
    place: Place
    extent: str | None  # None: as many elements as there are lanes


_OPERAND = re.compile(r"(\w+): (\w+)(?:\[(.+)\])?(?: (\w+))?")


@cache
def _parse_operands(signature: str) -> tuple[Operand, ...]:
    operands = []
    for text in signature.split(", "):
        found = _OPERAND.fullmatch(text)
        if not found or (found[4] or "").upper() not in ("", *Place.__members__):
            raise SchedcValueError(
                f"`{text}` is not an operand",
                hint="write `a: f32`, `src: f32 memory`, `s: f32 scalar` or `n: size`",
            )
        name, precision, extent, place = found.groups()
        default = "size" if precision == "size" else "register"
        operands.append(Operand(name, precision, Place(place or default), extent))
    return tuple(operands)


@dataclass(frozen=True)
class Operation:
    """`signature` lists operands as `name: type[extent] place`; the extent and the place may be
    left out for a register. In all three texts, `W` stands for the number of lanes, and `K` for a
    constant that is chosen when the instruction is made.
    """

    signature: str
    statement: str
    asserts: tuple[str, ...] = ()

    @property
    def operands(self) -> tuple[Operand, ...]:
        return _parse_operands(self.signature)

    @property
    def has_constant(self) -> bool:
        return "K" in self.statement

    def masked(self, zeroing: bool = False) -> Operation:
        """On the first `n` lanes only. The others are left unchanged, or with `zeroing` cleared."""
        statement = f"if i < n:\n{textwrap.indent(self.statement, '    ')}"
        if zeroing:
            statement += "\nelse:\n    dst[i] = 0"
        return replace(self, signature=f"{self.signature}, n: size", statement=statement)


_ARITHMETIC = {
    "copy": "a[i]",
    "zero": "0",
    "add": "a[i] + b[i]",
    "sub": "a[i] - b[i]",
    "mul": "a[i] * b[i]",
    "neg": "-a[i]",
    "abs": "abs(a[i])",
    "min": "min(a[i], b[i])",
    "max": "max(a[i], b[i])",
}
_ON_FLOATS = {
    "div": "a[i] / b[i]",
    "sqrt": "sqrt(a[i])",
    "fma": "fma(a[i], b[i], c[i])",
    "mul_add": "a[i] * b[i] + c[i]",
    "add_mul": "c[i] + a[i] * b[i]",
    "mul_sub": "a[i] * b[i] - c[i]",
    "sub_mul": "c[i] - a[i] * b[i]",
    **{name: f"{name}(a[i])" for name in (*MATH, "relu", "expf", "sigmoid")},
    **{f"approx_{name}": f"{name}(a[i], approx=True)" for name in MATH},
    "fmaxf": "fmaxf(a[i], b[i])",
    "select": "select(a[i], b[i], c[i], d[i])",
}
_ON_INTEGERS = {
    "div": "a[i] / b[i]",
    "and": "a[i] & b[i]",
    "or": "a[i] | b[i]",
    "xor": "a[i] ^ b[i]",
    "shl": "a[i] << b[i]",
    "shr": "a[i] >> b[i]",
    "shl_by": "a[i] << K",
    "shr_by": "a[i] >> K",
    "div_by": "a[i] / K",
}
# A call may not pass one register as both output and input, so accumulating has its own forms.
_ACCUMULATING = {
    "add_into": "dst[i] += a[i]",
    "min_into": "dst[i] = min(dst[i], a[i])",
    "max_into": "dst[i] = max(dst[i], a[i])",
}
_HORIZONTAL = {
    "reduce_add": "s += a[i]",
    "reduce_min": "s = min(s, a[i])",
    "reduce_max": "s = max(s, a[i])",
}
COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "=="}
CONTRACTING = frozenset({"mul_add", "add_mul", "mul_sub", "sub_mul", "fma_into"})
"""The operations that round once where their statement rounds twice."""


def _on_registers(precision: str, statement: str) -> Operation:
    names = sorted(set(re.findall(r"\b([a-d])\[", statement)))
    return Operation(", ".join(f"{name}: {precision}" for name in ["dst", *names]), statement)


def _transfers(own: str, stored: str) -> dict[str, Operation]:
    """The loads and stores between registers of one type and memory of the same or another."""
    suffix = "" if stored == own else f"_{stored}"
    copy = "dst[i] = src[i]"
    loads = {
        "load": Operation(f"dst: {own}, src: {stored} memory", copy),
        "load_groups": Operation(f"dst: {own}, src: {stored}[W / K] groups", "dst[i] = src[i / K]"),
        "load_strided": Operation(f"dst: {own}, src: {stored} strided", copy),
        "load_every": Operation(
            f"dst: {own}, src: {stored}[K * (W - 1) + 1] every", "dst[i] = src[K * i]"
        ),
    }
    stores = {
        "store": Operation(f"dst: {stored} memory, src: {own}", copy),
        "store_strided": Operation(f"dst: {stored} strided, src: {own}", copy),
        "store_every": Operation(
            f"dst: {stored}[K * (W - 1) + 1] every, src: {own}", "dst[K * i] = src[i]"
        ),
    }
    if own == "f32" and stored in SMALL_FLOATS:  # kept in memory as integers
        raw = f"ui{bits(stored)}"
        loads["load_bits"] = Operation(
            f"dst: {own}, src: {raw} memory", f"dst[i] = bitcast({stored}, src[i])"
        )
        stores["store_bits"] = Operation(
            f"dst: {raw} memory, src: {own}", f"dst[i] = bitcast({raw}, {stored}(src[i]))"
        )
    return {
        **{f"{name}{suffix}": op for name, op in (loads | stores).items()},
        **{f"{name}{suffix}_zeroing": op.masked(zeroing=True) for name, op in loads.items()},
        **{f"{name}{suffix}_masked": op.masked() for name, op in stores.items()},
    }


def _gathers(own: str) -> dict[str, Operation]:
    signature = f"m: size, dst: {own}, src: {own}[m] gather, idx: i32 memory"
    in_range = "all(0 <= idx[k] < m for k in seq(0, {}))"
    gather = Operation(signature, "dst[i] = src[idx[i]]", (in_range.format("W"),))
    tail = replace(gather.masked(zeroing=True), asserts=(in_range.format("min(n, W)"),))
    return {"gather": gather, "gather_zeroing": tail}


@cache
def standard_operations(own: str) -> dict[str, Operation]:
    """Every standard operation for registers of one type, by name."""
    is_float = own not in INTEGERS
    values = _ARITHMETIC | (_ON_FLOATS if is_float else _ON_INTEGERS)
    table = {name: _on_registers(own, f"dst[i] = {value}") for name, value in values.items()}
    accumulating = _ACCUMULATING | ({"fma_into": "dst[i] += a[i] * b[i]"} if is_float else {})
    table |= {name: _on_registers(own, statement) for name, statement in accumulating.items()}
    table["broadcast"] = Operation(f"dst: {own}, s: {own} scalar", "dst[i] = s")
    for name, statement in _HORIZONTAL.items():
        table[name] = Operation(f"s: {own} scalar, a: {own}", statement)
    table |= _transfers(own, own) | _gathers(own)
    for name in ("copy", "load", "broadcast", *accumulating):
        table[f"{name}_masked"] = table[name].masked()
    for other in TYPES:
        suffix = "" if other == own else f"_{other}"
        if bits(other) == bits(own):
            for name, symbol in COMPARISONS.items():
                table[f"if_{name}{suffix}"] = Operation(
                    f"dst: {own}, a: {other}, b: {other}, c: {own}, d: {own}",
                    f"if a[i] {symbol} b[i]:\n    dst[i] = c[i]\nelse:\n    dst[i] = d[i]",
                )
        if other != own:
            signature = f"dst: {own}, a: {other}"
            table[f"from_{other}"] = Operation(signature, "dst[i] = a[i]")
            if bits(other) == bits(own):
                table[f"bitcast_{other}"] = Operation(signature, f"dst[i] = bitcast({own}, a[i])")
            elif bits(other) < bits(own):
                table |= _transfers(own, other)
    return table
