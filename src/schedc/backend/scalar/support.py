"""The support routines of emitted C. A routine's name says what it does, and so how to write it.

| name | does |
|---|---|
| `schedc_add_i32` | an operator |
| `schedc_f16_from_f32` | a conversion |
| `schedc_f32_as_ui32` | a bitcast |

Those that follow no pattern are in routines.h.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import cache

from schedc.backend.scalar.c_types import c_type, type_definitions
from schedc.backend.scalar.vocabulary import LANE_TYPES, QUALIFIER, sequence_routine
from schedc.ir.numbers import float_literal
from schedc.ir.operators import OPERATORS, Operator
from schedc.ir.scalars import PRECISIONS, Scalar

_WORDS = {"+": "add", "-": "sub", "*": "mul", "/": "div", "<<": "shl", ">>": "shr"}
_WORDS |= {"//": "floordiv", "%": "mod"}
_WORDS |= {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq"}
_OPERATORS_BY_WORD = {_WORDS.get(name, name): op for name, op in OPERATORS.items()}
_TYPES = {kind.spelling: kind for kind in PRECISIONS}
_RESERVED_NAME = re.compile(r"\b(?:schedc_\w+|SCHEDC_\w+|_Float16\b)")
_TYPEDEFS = {c_type(kind): type_definitions([kind]) for kind in PRECISIONS}


def operator_routine(name: str, kind: Scalar) -> str:
    return f"schedc_{_WORDS.get(name, name)}_{kind}"


def conversion_routine(source: Scalar, destination: Scalar) -> str:
    return f"schedc_{destination}_from_{source}"


def routines_named_in(c_text: str) -> tuple[str, ...]:
    """The support routines and macros that this text mentions."""
    return tuple(name for name in dict.fromkeys(_RESERVED_NAME.findall(c_text)) if _define(name))


def support_code(routines: Iterable[str], qualifier: str | None = None) -> str:
    """The definitions of these routines and of all that they need, each before its first use.

    By default they are `static inline`, and under nvcc serve both host and device.
    """
    definitions: dict[str, str] = {}

    def add(name: str) -> None:
        text = _define(name) or ""
        if name == QUALIFIER and qualifier:
            text = f"#define {QUALIFIER} {qualifier} __attribute__((unused))"
        for needed in routines_named_in(text):
            if needed != name and needed not in definitions:
                add(needed)
        definitions[name] = text

    for name in sorted(set(routines)):
        add(name)
    return "\n\n".join(definitions.values())


@cache
def _written_by_hand() -> dict[str, str]:
    """Each paragraph of routines.h, under the name on its first line."""
    with open(os.path.join(os.path.dirname(__file__), "routines.h"), encoding="utf-8") as file:
        _, *paragraphs = file.read().strip().split("\n\n// ")
    return {name: body for name, _, body in (p.partition("\n") for p in paragraphs)}


@cache
def _define(name: str) -> str | None:
    if text := _written_by_hand().get(name) or _TYPEDEFS.get(name):
        return text
    match name.split("_")[1:]:
        case [source, "as", destination] if source in _TYPES and destination in _TYPES:
            return _bitcast(name, _TYPES[source], _TYPES[destination])
        case [destination, "from", source] if source in _TYPES and destination in _TYPES:
            return _conversion(name, _TYPES[source], _TYPES[destination])
        case ["soft", *words]:
            return sequence_routine(Scalar.F32, "_".join(words), name)
        case [*words, kind] if kind in _TYPES and (op := _OPERATORS_BY_WORD.get("_".join(words))):
            return _operator(name, op, _TYPES[kind])
    return None


def _function(name: str, result: Scalar, parameters: dict[str, Scalar], *lines: str) -> str:
    declared = ", ".join(f"{c_type(kind)} {parameter}" for parameter, kind in parameters.items())
    body = "".join(f"  {line}\n" for line in lines)
    return f"{QUALIFIER} {c_type(result)} {name}({declared}) {{\n{body}}}"


def _bitcast(name: str, source: Scalar, destination: Scalar) -> str:
    union = f"union {{ {c_type(source)} from; {c_type(destination)} to; }} pun = {{x}};"
    return _function(name, destination, {"x": source}, union, "return pun.to;")


def _conversion(name: str, source: Scalar, destination: Scalar) -> str | None:
    if destination.is_integer and source in LANE_TYPES:
        return _function(name, destination, {"x": source}, *_saturation(source, destination))
    soft = name.replace("schedc", "schedc_soft")
    if not _define(soft):
        return None
    return _function(name, destination, {"x": source}, f"return ({c_type(destination)}){soft}(x);")


def _saturation(source: Scalar, destination: Scalar) -> list[str]:
    """C's cast is undefined out of range, so it is given only values within."""
    least, greatest = destination.limits
    low, high = (float_literal(float(limit), source) for limit in (least, greatest + 1))
    limit = f"{'' if destination.is_signed else 'U'}INT{destination.bits}"
    below = f"x <= {low} ? {limit}_MIN : " if destination.is_signed else ""
    cast = f"({c_type(destination)})within"
    if destination.bits == 64:
        cast = f"schedc_truncate_{destination}(within)"
    return [
        f"{c_type(source)} within = x > {low} && x < {high} ? x : 0;",
        f"return x >= {high} ? {limit}_MAX : {below}{cast};",
    ]


def _operator(name: str, op: Operator, kind: Scalar) -> str | None:
    if kind is not kind.promoted or not (op.on_signed if kind.is_integer else op.on_floats):
        return None
    parameters = dict.fromkeys("abc"[: op.arity], kind)
    if kind in (Scalar.F16, Scalar.BF16):
        result = _through_f32(op, kind, parameters)
    elif c := op.meaning(kind).c:
        names = {"T": c_type(kind), "U": f"uint{kind.bits}_t", "BITS": str(kind.bits)}
        result = re.sub(r"\b[A-Z]+\b", lambda found: names[found[0]], c)
        if kind.is_float:
            result = re.sub(r"^(.+?) \? ", r"SCHEDC_TESTED(\1) ? ", result)
    elif kind in LANE_TYPES:
        return sequence_routine(kind, op.name, name)
    else:
        return None
    return _function(name, Scalar.BOOL if op.gives_bool else kind, parameters, f"return {result};")


def _through_f32(op: Operator, kind: Scalar, parameters: Iterable[str]) -> str:
    """f32 has over twice the digits of a 16-bit float, so rounding twice harms only `fma`."""
    widen, narrow = conversion_routine(kind, Scalar.F32), conversion_routine(Scalar.F32, kind)
    operands = ", ".join(f"{widen}({parameter})" for parameter in parameters)
    if op.name == "fma":
        return f"{narrow}(schedc_odd_f32_from_f64(schedc_odd_fma({operands})))"
    wide = f"{operator_routine(op.name, Scalar.F32)}({operands})"
    return wide if op.gives_bool else f"{narrow}({wide})"
