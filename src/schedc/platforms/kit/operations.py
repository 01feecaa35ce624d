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

from schedc.errors import SchedcValueError, entry_point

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
    REVERSED = "reversed"  # x[W - 1 - i]
    GROUPS = "groups"  # x[i / K]
    GATHER = "gather"  # x[idx[i]]
    SCALAR = "scalar"  # x
    ELEMENT = "element"  # x[0], of a window that holds one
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


@entry_point
@dataclass(frozen=True)
class Operation:
    """`signature` lists operands as `name: type[extent] place`; the extent and the place may be
    left out for a register. In all three texts, `W` stands for the number of lanes, and `K` for a
    constant that is chosen when the instruction is made. `trips` is how many lanes it runs on.
    """

    signature: str
    statement: str
    asserts: tuple[str, ...] = ()
    trips: str = "W"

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
    "relu": "relu(a[i])",
    "select": "select(a[i], b[i], c[i], d[i])",
}
_ON_FLOATS = {
    "div": "a[i] / b[i]",
    "sqrt": "sqrt(a[i])",
    "fma": "fma(a[i], b[i], c[i])",
    "mul_add": "a[i] * b[i] + c[i]",
    "add_mul": "c[i] + a[i] * b[i]",
    "mul_sub": "a[i] * b[i] - c[i]",
    "sub_mul": "c[i] - a[i] * b[i]",
    **{name: f"{name}(a[i])" for name in (*MATH, "expf", "sigmoid")},
    **{f"approx_{name}": f"{name}(a[i], approx=True)" for name in MATH},
    "fmaxf": "fmaxf(a[i], b[i])",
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
_ACCUMULATING_FLOATS = {
    "fma_into": "dst[i] += a[i] * b[i]",
    "fmaxf_into": "dst[i] = fmaxf(dst[i], a[i])",
}
_HORIZONTAL = {
    "reduce_add": "s += a[i]",
    "reduce_min": "s = min(s, a[i])",
    "reduce_max": "s = max(s, a[i])",
}
COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "=="}
CONTRACTING = ("mul_add", "add_mul", "mul_sub", "sub_mul", "fma_into")
"""An operation whose name starts so may round once where its statement rounds twice."""


def _on_registers(precision: str, statement: str) -> Operation:
    names = sorted(set(re.findall(r"\b([a-d])\[", statement)))
    return Operation(", ".join(f"{name}: {precision}" for name in ["dst", *names]), statement)


_COPY = "dst[i] = src[i]"


def _loads(own: str, stored: str) -> dict[str, Operation]:
    sources = {
        "load": (f"{stored} memory", _COPY),
        "load_groups": (f"{stored}[W / K] groups", "dst[i] = src[i / K]"),
        "load_reversed": (f"{stored} reversed", "dst[i] = src[W - 1 - i]"),
        "load_strided": (f"{stored} strided", _COPY),
        "load_every": (f"{stored}[K * (W - 1) + 1] every", "dst[i] = src[K * i]"),
    }
    if stored in SMALL_FLOATS:  # kept in memory as integers
        sources["load_bits"] = (f"ui{bits(stored)} memory", f"dst[i] = bitcast({stored}, src[i])")
    table = {}
    for name, (source, statement) in sources.items():
        name += "" if stored == own else f"_{stored}"
        table[name] = Operation(f"dst: {own}, src: {source}", statement)
        table[f"{name}_zeroing"] = table[name].masked(zeroing=True)
    return table


def _stores(own: str, stored: str) -> dict[str, Operation]:
    targets = {"store": (f"{stored} memory", _COPY)}
    if stored == own or bits(own) <= 32:
        targets["store_strided"] = (f"{stored} strided", _COPY)
        targets["store_reversed"] = (f"{stored} reversed", "dst[W - 1 - i] = src[i]")
        targets["store_every"] = (f"{stored}[K * (W - 1) + 1] every", "dst[K * i] = src[i]")
    table = {
        name + ("" if stored == own else f"_{stored}"): Operation(
            f"dst: {to}, src: {own}", statement
        )
        for name, (to, statement) in targets.items()
    }
    if own == "f32" and stored in SMALL_FLOATS:
        raw = f"ui{bits(stored)}"
        table[f"store_bits_{stored}"] = Operation(
            f"dst: {raw} memory, src: {own}", f"dst[i] = bitcast({raw}, {stored}(src[i]))"
        )
        for to, source in (stored, raw), (raw, stored):
            table[f"move_{to}_from_{source}"] = Operation(
                f"dst: {to} memory, src: {source} memory", f"dst[i] = bitcast({to}, src[i])"
            )
    return table | {f"{name}_masked": operation.masked() for name, operation in table.items()}


# The narrower types that each kind of register loads, and stores. Any other pair of types can go
# by way of one of these without changing a value.
_WIDENED = {
    "f32": (*NARROW_INTEGERS, *SMALL_FLOATS),
    "i32": NARROW_INTEGERS,
    "i16": ("i8", "ui8"),
    "ui16": ("i8", "ui8"),
}
_NARROWED = _WIDENED | {"f64": _WIDENED["f32"], "i64": SMALL_FLOATS, "ui64": SMALL_FLOATS}


def _gathers(own: str) -> dict[str, Operation]:
    in_range = "all(0 <= idx[k] < m for k in seq(0, {}))"
    table = {}
    for index in INTEGERS:
        name = "gather" if index == "i32" else f"gather_by_{index}"
        signature = f"m: size, dst: {own}, src: {own}[m] gather, idx: {index} memory"
        table[name] = Operation(signature, "dst[i] = src[idx[i]]", (in_range.format("W"),))
        tail = table[name].masked(zeroing=True)
        table[f"{name}_zeroing"] = replace(tail, asserts=(in_range.format("min(n, W)"),))
    return table


@entry_point
@cache
def standard_operations(own: str) -> dict[str, Operation]:
    """Every standard operation for registers of one type, by name."""
    is_float = own not in INTEGERS
    values = _ARITHMETIC | (_ON_FLOATS if is_float else _ON_INTEGERS)
    table = {name: _on_registers(own, f"dst[i] = {value}") for name, value in values.items()}
    accumulating = _ACCUMULATING | (_ACCUMULATING_FLOATS if is_float else {})
    table |= {name: _on_registers(own, statement) for name, statement in accumulating.items()}
    table["broadcast"] = Operation(f"dst: {own}, s: {own} scalar", "dst[i] = s")
    table["broadcast_element"] = Operation(f"dst: {own}, s: {own}[1] element", "dst[i] = s[0]")
    horizontal = _HORIZONTAL | ({"reduce_fmaxf": "s = fmaxf(s, a[i])"} if is_float else {})
    for name, statement in horizontal.items():
        table[name] = Operation(f"s: {own} scalar, a: {own}", statement)
        table[f"{name}_element"] = Operation(
            f"s: {own}[1] element, a: {own}", statement.replace("s", "s[0]")
        )
    for stored in (own, *_WIDENED.get(own, ())):
        table |= _loads(own, stored)
    for stored in (own, *_NARROWED.get(own, ())):
        table |= _stores(own, stored)
    table |= _gathers(own) if bits(own) >= 32 else {}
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
    return table
