"""Fallbacks, which spill a vector to the stack and handle its lanes one at a time.

They call the back end's scalar routines, which it defines in any file that names them.
"""

from __future__ import annotations

import re

from schedc.platforms.kit.operations import (
    FLOATS,
    NARROW_INTEGERS,
    SMALL_FLOATS,
    bits,
    c_type,
    index_type,
)
from schedc.platforms.kit.spelling import BY_LANE, Speller

COUNT = "({n} < {W} ? {n} : {W})"
_EACH = "for (int k = 0; k < {W}; k++)"
_POSITIONS = {"groups": "k / {K}", "every": "k * {K}", "reversed": "({W} - 1 - k)"}


def joined(*parts: str | None) -> str:
    return "_".join(filter(None, parts))


def _block(*statements: str) -> str:
    """The counter gets a reserved name, so that it hides none of the user's variables."""
    lines = [re.sub(r"\bk\b", "schedc_k", statement) for statement in statements]
    return "\n".join([f"{{ {BY_LANE}", *(f"  {line}" for line in lines), "}"])


def _spilled(op: Speller, array: str, value: str) -> tuple[str, str]:
    return f"{c_type(op.type)} {array}[{{W}}];", op("store", dst=array, src=value) + ";"


def scalar(name: str, kind: str, a: str, b: str) -> str:
    if symbol := {"and": "&", "or": "|", "xor": "^"}.get(name):
        return f"{a} {symbol} {b}"
    if name == "last":
        return b
    if name == "fmaxf":
        return f"{a} != {a} ? {b} : {scalar('max', kind, a, b)}"
    if kind in NARROW_INTEGERS:
        return f"({c_type(kind)}){scalar(name, 'i32', a, b)}"
    return f"schedc_{name}_{kind}({a}, {b})"


def binary(op: Speller, name: str) -> str:
    value = scalar(name, op.type, "schedc_lanes[k]", "schedc_others[k]")
    return _block(
        *_spilled(op, "schedc_lanes", "{a}"),
        *_spilled(op, "schedc_others", "{b}"),
        f"{_EACH} schedc_lanes[k] = {value};",
        f"{{dst}} = {op('load', src='schedc_lanes')};",
    )


def scan(op: Speller, verb: str, name: str, exclusive: str | None) -> str:
    step = f"{{s}} = {scalar(name, op.type, '{s}', 'schedc_lanes[k]')};"
    spill = _spilled(op, "schedc_lanes", "{a}")
    if verb == "reduce":
        return _block(*spill, f"{_EACH} {step}")
    finish = f"{{dst}} = {op('load', src='schedc_lanes')};"
    if exclusive:
        step = f"{{ {c_type(op.type)} schedc_old = {{s}}; {step} schedc_lanes[k] = schedc_old; }}"
    return _block(*spill, f"{_EACH} {'' if exclusive else 'schedc_lanes[k] = '}{step}", finish)


def look_up(op: Speller, clamped: str | None) -> str:
    index = op.on(index_type(op.type))
    at = "schedc_lanes[k]"
    position = f"(uint64_t){at} < {{K}} ? {at} : {{K}}" if clamped else f"{at} & {{K}}"
    return _block(
        *_spilled(index, "schedc_lanes", "{a}"),
        f"{c_type(op.type)} schedc_results[{{W}}];",
        f"{_EACH} schedc_results[k] = ({{table}})[{position}];",
        f"{{dst}} = {op('load', src='schedc_results')};",
    )


def conversion(op: Speller, source: str) -> str:
    finish = f"{{dst}} = {op('load', src='schedc_results')};"
    return _converted(op.on(source), "{a}", op.type, finish)


def narrowing_store(op: Speller, stored: str, tail: str | None) -> str:
    size = f"{COUNT if tail else '{W}'} * sizeof *{{dst}}"
    return _converted(op, "{src}", stored, f"__builtin_memcpy({{dst}}, schedc_results, {size});")


def _converted(op: Speller, value: str, result: str, finish: str) -> str:
    converted = _scalar_conversion(op.type, result, "schedc_lanes[k]")
    return _block(
        *_spilled(op, "schedc_lanes", value),
        f"__typeof__({converted.replace('[k]', '[0]')}) schedc_results[{{W}}];",
        f"{_EACH} schedc_results[k] = {converted};",
        finish,
    )


def _scalar_conversion(source: str, result: str, value: str) -> str:
    if result in SMALL_FLOATS:  # rounding to odd on the way leaves one true rounding
        value = value if source == "f64" else f"schedc_odd_f64_from_{source}({value})"
        return f"schedc_{result}_from_f32(schedc_odd_f32_from_f64({value}))"
    crosses = (source in FLOATS) != (result in FLOATS)
    if crosses and (source in FLOATS or bits(source) == 64):
        return f"schedc_{result}_from_{source}({value})"
    return f"({c_type(result)}){value}"


def transfer(op: Speller, verb: str, layout: str, stored: str, tail: str) -> str | None:
    """Move the elements between memory and the stack, and the stack's as adjacent ones."""
    if not (layout or tail or verb == "gather"):
        return None
    stride = "{dst_stride}" if verb == "store" else "{src_stride}"
    positions = _POSITIONS | {"strided": f"k * {stride}"}
    position = "({idx})[k]" if verb == "gather" else positions.get(layout, "k")
    held = f"{c_type(stored or op.type)} schedc_lanes[{{W}}]"
    loop = f"for (int k = 0; k < {{W}}{' && k < {n}' if tail else ''}; k++)"
    size = "sizeof *schedc_lanes"
    if verb == "store":
        spill = op(joined("store", stored), dst="(void *)schedc_lanes")
        move = f"__builtin_memcpy({{dst}} + {position}, schedc_lanes + k, {size});"
        return _block(f"{held};", f"{spill};", f"{loop} {move}")
    move = f"__builtin_memcpy(schedc_lanes + k, {{src}} + {position}, {size});"
    value = op(joined("load", stored), src="(const void *)schedc_lanes")
    if tail == "masked" or (tail and stored == "e8m0"):  # e8m0 has no zero
        value = op("blend", mask=op("mask"), a=value, b="{dst}" if tail == "masked" else op("zero"))
    return _block(f"{held} = {{ 0 }};", f"{loop} {move}", f"{{dst}} = {value};")
