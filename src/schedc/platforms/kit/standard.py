"""The standard operations: what each means, on every target."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cache

from schedc.errors import entry_point
from schedc.platforms.kit.operations import (
    INTEGERS,
    NARROW_INTEGERS,
    SMALL_FLOATS,
    TYPES,
    Operation,
    bits,
)
from schedc.sequences import MATH


def _math(form: str, arity: int) -> str:
    name = form.removeprefix("approx_")
    return f"{name}({', '.join(['a[i]', 'b[i]'][:arity] + ['approx=True'] * (name != form))})"


_ON_ANY = {
    "copy": "a[i]",
    "zero": "0",
    "add": "a[i] + b[i]",
    "sub": "a[i] - b[i]",
    "mul": "a[i] * b[i]",
    "div": "a[i] / b[i]",
    "neg": "-a[i]",
    "abs": "abs(a[i])",
    **{name: f"{name}(a[i], b[i])" for name in ("min", "max", "minimum", "maximum")},
    "relu": "relu(a[i])",
    "select": "select(a[i], b[i], c[i], d[i])",
}
_CONTRACTING = {
    "mul_add": "dst[i] = a[i] * b[i] + c[i]",
    "add_mul": "dst[i] = c[i] + a[i] * b[i]",
    "mul_sub": "dst[i] = a[i] * b[i] - c[i]",
    "sub_mul": "dst[i] = c[i] - a[i] * b[i]",
    "fma_into": "dst[i] += a[i] * b[i]",
}
_ON_FLOATS = {
    "fma": "fma(a[i], b[i], c[i])",
    **{name: f"{name}(a[i])" for name in ("sqrt", "expf", "sigmoid")},
    **{form: _math(form, arity) for form, arity in MATH.items()},
    "fmaxf": "fmaxf(a[i], b[i])",
}
_ON_INTEGERS = {
    "and": "a[i] & b[i]",
    "or": "a[i] | b[i]",
    "xor": "a[i] ^ b[i]",
    "shl": "a[i] << b[i]",
    "shr": "a[i] >> b[i]",
    "shl_by": "a[i] << K",
    "shr_by": "a[i] >> K",
    "div_by": "a[i] / K",
}
FOLDS = ("add", "mul", "min", "max", "minimum", "maximum", "fmaxf", "and", "or", "xor")
"""Each of these also works in place, and across lanes."""
COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "=="}
INTERLEAVED = (2, 3, 4)


def _on_registers(precision: str, statement: str, contracts: bool = False) -> Operation:
    names = ["dst", *sorted(set(re.findall(r"\b([a-d])\[", statement)))]
    signature = ", ".join(f"{name}: {precision}" for name in names)
    return Operation(signature, statement, contracts=contracts)


def _folds(own: str, name: str, value: str) -> dict[str, Operation]:
    """A call may not pass one register as both output and input, so `_into` is a form apart."""

    def into(total: str) -> str:
        combined = value.replace("a[i]", total).replace("b[i]", "a[i]")
        return f"{total} += a[i]" if name == "add" else f"{total} = {combined}"

    return {
        f"{name}_into": _on_registers(own, into("dst[i]")),
        f"reduce_{name}": Operation(f"s: {own} scalar, a: {own}", into("s")),
        f"reduce_{name}_element": Operation(f"s: {own}[1] element, a: {own}", into("s[0]")),
    }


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


def _interleaved(own: str, count: int) -> dict[str, Operation]:
    """Between `count` registers and memory in which their elements take turns."""
    parts = {f"r{j}": f"{count} * i" + f" + {j}" * (j > 0) for j in range(count)}
    registers, block = ", ".join(f"{r}: {own}" for r in parts), f"{own}[{count} * W] memory"
    return {
        f"load_interleaved_{count}": Operation(
            f"{registers}, src: {block}", "\n".join(f"{r}[i] = src[{k}]" for r, k in parts.items())
        ),
        f"store_interleaved_{count}": Operation(
            f"dst: {block}, {registers}", "\n".join(f"dst[{k}] = {r}[i]" for r, k in parts.items())
        ),
    }


_DOT_I16 = Operation(
    "dst: i32, a: i16[2 * W], b: i16[2 * W]",
    "dst[i] += i32(a[2 * i + k]) * i32(b[2 * i + k])",
    inner=(("k", "2"),),
)


@entry_point
@cache
def standard_operations(own: str) -> dict[str, Operation]:
    """Every standard operation for registers of one type, by name."""
    values = _ON_ANY | (_ON_INTEGERS if own in INTEGERS else _ON_FLOATS)
    table = {name: _on_registers(own, f"dst[i] = {value}") for name, value in values.items()}
    if own not in INTEGERS:
        table |= {name: _on_registers(own, text, True) for name, text in _CONTRACTING.items()}
    for name in filter(values.__contains__, FOLDS):
        table |= _folds(own, name, values[name])
    table["broadcast"] = Operation(f"dst: {own}, s: {own} scalar", "dst[i] = s")
    table["broadcast_element"] = Operation(f"dst: {own}, s: {own}[1] element", "dst[i] = s[0]")
    for stored in (own, *_WIDENED.get(own, ())):
        table |= _loads(own, stored)
    for stored in (own, *_NARROWED.get(own, ())):
        table |= _stores(own, stored)
    table |= _gathers(own) if bits(own) >= 32 else {}
    for name in ("copy", "load", "broadcast", *(name for name in table if name.endswith("_into"))):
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
    for count in INTERLEAVED:
        table |= _interleaved(own, count)
    return table | ({"dot_into_i16": _DOT_I16} if own == "i32" else {})
