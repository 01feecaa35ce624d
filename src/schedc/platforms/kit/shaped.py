"""The standard operations whose operands differ in shape: dot products, shuffles and look-ups."""

from __future__ import annotations

from dataclasses import replace

from schedc.platforms.kit.operations import Operation, bits

INTERLEAVED = (2, 3, 4)
DOTS = {
    "i16": ("i16", "i16"),
    "i8": ("i8", "i8"),
    "ui8": ("ui8", "ui8"),
    "ui8_i8": ("ui8", "i8"),
    "i8_ui8": ("i8", "ui8"),
}
"""The types of the two factors, by the end of a dot product's name."""
_MASKS = tuple((1 << k) - 1 for k in range(2, 17))


def _summed(total: str, term: str, place: str = "", shared: str = "", **types: str) -> Operation:
    """Each 32-bit lane gains a `term` for each narrow element that lies in it.

    The operand `shared` has just one lane's elements, in memory, and all lanes use those.
    """
    group = 32 // bits(types["a"])
    operands, values = [f"dst: {total}"], {}
    for name, kind in types.items():
        shape = f"[{group}] memory" if name == shared else f"[{group} * W]{place}"
        operands.append(f"{name}: {kind}{shape}")
        values[name] = f"{total}({name}[{'k' if name == shared else f'{group} * i + k'}])"
    statement = "dst[i] += " + term.format(**values)
    return Operation(", ".join(operands), statement, inner=(("k", str(group)),))


def _dots(name: str, total: str, a: str, b: str, place: str = "") -> dict[str, Operation]:
    forms = {"": "", "_left_shared": "a", "_right_shared": "b"}
    return {
        f"dot_into_{name}{form}": _summed(total, "{a} * {b}", place, shared, a=a, b=b)
        for form, shared in forms.items()
    }


def _integer_sums() -> dict[str, Operation]:
    table: dict[str, Operation] = {}
    for name, (a, b) in DOTS.items():
        table |= _dots(name, "i32", a, b)
    for kind in ("i8", "ui8", "i16"):
        table[f"sum_into_{kind}"] = _summed("i32", "{a}", a=kind)
    # With a first factor of at most 128, two products fit 16 bits, and so `vpmaddubsw` is exact.
    low = _summed("i32", "({a} & K) * {b}", a="ui8", b="i8")
    high = _summed("i32", "({a} >> K) * {b}", a="ui8", b="i8")
    nibbles = Operation(
        "dst: i32, a: ui8[4 * W], b: i8[4] memory, c: i8[4] memory",
        "dst[i] += (i32(a[4 * i + k]) & 15) * i32(b[k]) + (i32(a[4 * i + k]) >> 4) * i32(c[k])",
        inner=(("k", "4"),),
    )
    return table | {
        "dot_into_nibbles": nibbles,
        "dot_into_low_ui8_i8": replace(low, constants=range(129), usual=(15, 127)),
        "dot_into_high_ui8_i8": replace(high, constants=range(1, 8), usual=(1, 4)),
        "sad_into_ui8": _summed("i32", "abs({a} - {b})", a="ui8", b="ui8"),
    }


def _float_sums() -> dict[str, Operation]:
    """No register holds bf16, so both factors are in memory."""
    return {
        name: replace(dot, contracts=True, flushes="flushing" in name)
        for form in ("bf16", "bf16_flushing")
        for name, dot in _dots(form, "f32", "bf16", "bf16", " memory").items()
    }


def interleaved_moves(own: str, count: int, record: str = "i") -> dict[str, Operation]:
    """Between `count` registers and memory in which their elements take turns."""
    parts = {f"r{j}": f"{count} * {record}" + f" + {j}" * (j > 0) for j in range(count)}
    registers, block = ", ".join(f"{r}: {own}" for r in parts), f"{own}[{count} * W] memory"
    return {
        f"load_interleaved_{count}": Operation(
            f"{registers}, src: {block}", "\n".join(f"{r}[i] = src[{k}]" for r, k in parts.items())
        ),
        f"store_interleaved_{count}": Operation(
            f"dst: {block}, {registers}", "\n".join(f"dst[{k}] = {r}[i]" for r, k in parts.items())
        ),
    }


def _look_up(own: str) -> Operation:
    """The mask keeps every index in range, whatever a lane holds."""
    index, masks = ("ui8", _MASKS[2:7]) if bits(own) == 8 else ("i32", _MASKS)
    signature = f"dst: {own}, table: {own}[K + 1] gather, a: {index}"
    usual = (masks[0], 31, 63, 255)
    return Operation(signature, "dst[i] = table[a[i] & K]", constants=masks, usual=usual)


def shaped_operations(own: str) -> dict[str, Operation]:
    table = _integer_sums() if own == "i32" else _float_sums() if own == "f32" else {}
    for count in INTERLEAVED:
        table |= interleaved_moves(own, count)
    tiles = f"dst: {own}[W, W] memory, src: {own}[W, W] memory"
    table["transpose"] = Operation(tiles, "dst[i, j] = src[j, i]", inner=(("j", "W"),))
    return table | ({"look_up": _look_up(own)} if bits(own) in (8, 32) else {})
