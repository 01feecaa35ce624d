"""Vectors that span two or four registers, or half of one, so that two types can have equal lanes.

A bundle is a C array of registers. An operation on it is that on each register in turn. To change
width, a target spells `widen_T` and `pack_T`, and may spell `cut_T` and `mul_pairs`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import ClassVar

from schedc.libs.memories import PackedRegisters, RegisterMemory
from schedc.platforms.kit.instructions import as_statement, fill
from schedc.platforms.kit.operations import INTEGERS, Operand, Operation, Place, bits, c_type
from schedc.platforms.kit.spelling import Speller, Unspelt

COUNTS = {"i16": (2,), "ui16": (2,), "i32": (2, 4), "ui32": (2, 4), "f32": (2, 4)}
"""How many registers of each type make as many lanes as one of a narrower type."""


class Halves(PackedRegisters):
    """A base for the low halves of `part`'s registers: 32-bit lanes that meet 64-bit ones."""

    part: ClassVar[type[RegisterMemory]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._header = cls.part.global_()
        cls.vector_types = {(t, lanes // 2): c for (t, lanes), c in cls.part.vector_types.items()}


class Bundles(PackedRegisters):
    """A base for the memory of the bundles of `part`'s registers."""

    part: ClassVar[type[RegisterMemory]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        counts, types = {c_type(kind): each for kind, each in COUNTS.items()}, {}
        lines = [cls.part.global_()]
        for (element, lanes), vector in cls.part.vector_types.items():
            for count in counts.get(element, ()):
                name = types[element, count * lanes] = f"schedc_{count}x{vector.strip('_')}"
                lines.append(f"typedef {vector} {name}[{count}];")
        cls._header, cls.vector_types = "\n".join(dict.fromkeys(lines)), types


def spell(op: Speller, name: str, operation: Operation, lanes: int) -> str:
    """An operation on so many lanes. `op` is for one register of the type that it belongs to."""
    held = [each.type for each in operation.operands if each.place is Place.REGISTER]
    if name.startswith(("from_", "saturate_")) and bits(held[0]) != bits(held[1]):
        values = _resized(op, name, op.filled(held[1]), lanes)
        places = _registers("dst", len(values))
        return "\n".join(f"{place} = {value};" for place, value in zip(places, values))
    if name == "mul_pairs":
        factors = zip(*(_registers(each, lanes // op.lanes // 2) for each in "abcd"))
        places = _registers("dst", lanes // op.lanes)
        return "\n".join(
            op(name, dst0=low, dst1=high, **dict(zip("abcd", values)))
            for values, low, high in zip(factors, places[::2], places[1::2])
        )
    if not _is_by_parts(op, name, operation, lanes):
        raise Unspelt
    return "\n".join(_part(op, name, operation, k) for k in range(lanes // op.lanes))


def _is_by_parts(op: Speller, name: str, operation: Operation, lanes: int) -> bool:
    """Where the stored type fills a register, it is quicker to pack that and to store it once."""
    stored = re.fullmatch(r"store_(u?i\d+)(?:_masked)?", name)
    if stored and lanes * bits(stored[1]) >= op.lanes * op.element:
        return False
    is_shaped = operation.inner or re.search(r"reversed|halves|dot_|sum_|sad_", name)
    return lanes > op.lanes and not is_shaped


def _part(op: Speller, name: str, operation: Operation, k: int) -> str:
    c = as_statement(operation, op(name))
    c = fill(c, {"W": str(op.lanes)} | dict(_moved(op, name, operation, k)))
    if k and name.endswith(("_masked", "_zeroing")):
        cleared = f" else {{dst}}[{k}] = {op('zero')};" if name.endswith("_zeroing") else ""
        return f"if ({{n}} > {k * op.lanes}) {{ {c} }}{cleared}"
    return c


def _moved(op: Speller, name: str, operation: Operation, k: int) -> Iterator[tuple[str, str]]:
    """What each operand is to the `k`th register."""
    lane = k * op.lanes
    for each in operation.operands:
        own = f"{{{each.name}}}"
        if each.place is Place.REGISTER:
            if bits(each.type) != op.element:
                raise Unspelt
            yield each.name, f"{own}[{k}]"
        elif each.name == "n":
            yield "n", f"({own} - {lane})"
        elif each.name == "start":
            yield "start", f"({own} + {lane * (op.constant if name == 'count_by' else 1)})"
        elif each.place not in (Place.SCALAR, Place.ELEMENT, Place.GATHER, Place.SIZE):
            yield each.name, f"({own} + {_offset(each, lane, op.constant)})"


def _offset(array: Operand, lane: int, constant: int) -> int | str:
    """Where in an array the element of this lane is."""
    if array.place is Place.STRIDED:
        return f"{lane} * {{{array.name}_stride}}"
    if array.place is Place.GROUPS:
        if lane % constant:
            raise Unspelt
        return lane // constant
    if array.place is Place.EVERY:
        return lane * constant
    step = re.search(r"\d", array.extent or "1")  # of an interleaved one
    return lane * int(step[0] if step else constant)


def _registers(operand: str, count: int) -> list[str]:
    return [f"{{{operand}}}" + f"[{k}]" * (count > 1) for k in range(count)]


def _resized(op: Speller, name: str, source: Speller, lanes: int) -> list[str]:
    """The registers of a conversion's result."""
    values = _registers("a", lanes // source.lanes)
    if source.element < op.element:
        whole = op if op.type in INTEGERS else op.on("i32")
        parts = [whole.with_constant(k) for k in range(op.element // source.element)]
        values = [part(f"widen_{source.type}", a=value) for value in values for part in parts]
        return values if whole is op else [op("from_i32", a=value) for value in values]
    wide, count = source.on(f"i{source.element}"), source.element // op.element
    if source.type not in INTEGERS:
        values, name = [source(f"encode_{op.type}", a=value) for value in values], "saturate_"
    else:
        values = [wide.view(value, source) for value in values]
    chunks = [values[k : k + count] for k in range(0, len(values), count)]
    return [_packed(op, wide, chunk, name.startswith("saturate_")) for chunk in chunks]


def _packed(op: Speller, wide: Speller, values: list[str], saturates: bool) -> str:
    """What is masked to its low bits first cannot saturate an unsigned type."""
    operands = {f"a{k}": value for k, value in enumerate(values)}
    if saturates or op.given(f"cut_{wide.type}"):
        return op(f"{'pack' if saturates else 'cut'}_{wide.type}", **operands)
    unsigned, low_bits = op.on(f"ui{op.element}"), wide.splat((1 << op.element) - 1)
    masked = [wide("and", a=value, b=low_bits) for value in values]
    return op.view(_packed(unsigned, wide, masked, saturates=True), unsigned)
