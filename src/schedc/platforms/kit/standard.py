"""The standard operations: what each means, on every target."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cache

from schedc.errors import entry_point
from schedc.platforms.kit.idioms import idiom_operations
from schedc.platforms.kit.operations import (
    INTEGERS,
    NARROW_INTEGERS,
    SMALL_FLOATS,
    TYPES,
    Operation,
    bits,
    limits,
)
from schedc.platforms.kit.shaped import shaped_operations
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
    "floordiv": "a[i] // b[i]",
    "mod": "a[i] % b[i]",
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
    "sub_mul_into": "dst[i] += -(a[i] * b[i])",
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
}
FOLDS = ("add", "mul", "min", "max", "minimum", "maximum", "fmaxf", "and", "or", "xor")
"""Each of these also works in place, across lanes, and as a running total."""
COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "=="}


def _on_registers(precision: str, statement: str, contracts: bool = False) -> Operation:
    names = ["dst", *sorted(set(re.findall(r"\b([a-d])\[", statement)))]
    signature = ", ".join(f"{name}: {precision}" for name in names)
    return Operation(signature, statement, contracts=contracts)


def _by_constant(own: str) -> dict[str, Operation]:
    divisors = range(1, 1 << min(bits(own), 32) - 1)
    table = {}
    for name, symbol in {
        "shl": "<<",
        "shr": ">>",
        "div": "/",
        "floordiv": "//",
        "mod": "%",
    }.items():
        constants, usual = (range(64), (3,)) if name[0] == "s" else (divisors, (3, 7, 8))
        operation = _on_registers(own, f"dst[i] = a[i] {symbol} K")
        table[f"{name}_by"] = replace(operation, constants=constants, usual=usual)
    return table


def _counts(own: str) -> dict[str, Operation]:
    """A loop's variable as data."""
    signature, steps = f"dst: {own}, start: index", range(-(1 << 20), 1 << 20)
    return {
        "count": Operation(signature, f"dst[i] = {own}(start + i)"),
        "count_by": Operation(
            signature, f"dst[i] = {own}(start + K * i)", constants=steps, usual=(-3,)
        ),
    }


def _widened(own: str) -> dict[str, str]:
    """Arithmetic that is written in a wider type, and whose result fits this one."""
    if bits(own) >= 32:
        wide = own.replace("32", "64")
        return {"mul_high": f"{wide}(a[i]) * {wide}(b[i]) >> 32"} if wide != own else {}
    a, b, (least, greatest) = "i32(a[i])", "i32(b[i])", limits(own)
    q15 = f"{a} * {b} + 16384 >> 15"
    return {
        "add_sat": f"max(min({a} + {b}, {greatest}), {least})",
        "sub_sat": f"max(min({a} - {b}, {greatest}), {least})",
        "average_up": f"{a} + {b} + 1 >> 1",
        "average_down": f"{a} + {b} >> 1",
        "distance": f"abs({a} - {b})",
        "mul_high": f"{a} * {b} >> {bits(own)}",
        **({"mul_q15": q15, "mul_q15_sat": f"min({q15}, 32767)"} if own == "i16" else {}),
    }


def _scans(own: str, name: str, update: str) -> dict[str, Operation]:
    """Each lane gets `s` after its own update of that, or before."""
    signature = f"dst: {own}, s: {own} scalar, a: {own}"
    return {
        f"scan_{name}": Operation(signature, f"{update}\ndst[i] = s"),
        f"scan_{name}_exclusive": Operation(signature, f"dst[i] = s\n{update}"),
    }


def _folds(own: str, name: str, value: str) -> dict[str, Operation]:
    """A call may not pass one register as both output and input, so `_into` is a form apart."""

    def into(total: str) -> str:
        combined = value.replace("a[i]", total).replace("b[i]", "a[i]")
        return f"{total} += a[i]" if name == "add" else f"{total} = {combined}"

    return {
        f"{name}_into": _on_registers(own, into("dst[i]")),
        f"reduce_{name}": Operation(f"s: {own} scalar, a: {own}", into("s")),
        f"reduce_{name}_element": Operation(f"s: {own}[1] element, a: {own}", into("s[0]")),
        **_scans(own, name, into("s")),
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
        if "groups" in name:
            table[name] = replace(table[name], constants=range(2, 1 << 31), usual=(2, 4, 8, 16, 32))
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
    values = _ON_ANY | (_ON_INTEGERS | _widened(own) if own in INTEGERS else _ON_FLOATS)
    table = {name: _on_registers(own, f"dst[i] = {value}") for name, value in values.items()}
    if own in INTEGERS:
        table |= _by_constant(own)
    else:
        table |= {name: _on_registers(own, text, True) for name, text in _CONTRACTING.items()}
    for name in filter(values.__contains__, FOLDS):
        table |= _folds(own, name, values[name])
    table["reduce_last"] = Operation(f"s: {own} scalar, a: {own}", "s = a[i]")
    table["scan_last_exclusive"] = _scans(own, "last", "s = a[i]")["scan_last_exclusive"]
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
    return table | _counts(own) | shaped_operations(own) | idiom_operations(own)
