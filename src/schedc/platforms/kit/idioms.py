"""Operations in the forms that `vectorize` leaves narrow arithmetic in, and their recipes.

Each is one loop over the lanes of a narrow type. Most are another view of an operation in
`shaped.py`: a dot product, here, has lanes that share an accumulator.
"""

from __future__ import annotations

from dataclasses import replace

from schedc.platforms.kit.operations import NARROW_INTEGERS, Operation, bits, index_type, limits
from schedc.platforms.kit.shaped import INTERLEAVED, interleaved_moves
from schedc.platforms.kit.spelling import Rule, Speller

_PRODUCT, _DISTANCE = "i32(a[i]) * i32(b[i])", "abs(i32(a[i]) - i32(b[i]))"
_DENSE = "stride({}, 0) == K"
_SMALL = 127  # two products with such a factor cannot saturate 16 bits
_SMALL_PRODUCT = f"(i32(a[i]) & {_SMALL}) * i32(b[i])"
_ADDENDS = {  # the operation on i32 that adds it, by the types of `a` and `b`
    ("i16",): {"sum_into_i16": "i32(a[i])"},
    ("i8",): {"sum_into_i8": "i32(a[i])"},
    ("ui8",): {"sum_into_ui8": "i32(a[i])"},
    ("i16", "i16"): {"dot_into_i16": _PRODUCT},
    ("i8", "i8"): {"dot_into_i8": _PRODUCT},
    ("ui8", "ui8"): {"dot_into_ui8": _PRODUCT, "sad_into_ui8": _DISTANCE},
    ("ui8", "i8"): {"dot_into_ui8_i8": _PRODUCT, "dot_into_low_ui8_i8": _SMALL_PRODUCT},
}
_BIAS = (1 << 31) - (1 << 16)  # with this, any lane of a dot product lies from 0 to 2^32 - 1


def _totals(own: str) -> dict[str, Operation]:
    """The lanes that lie within one lane of `dst` are added to it."""
    table = {}
    for types, addends in _ADDENDS.items():
        operands = ", ".join(f"{name}: {kind}" for name, kind in zip("ab", types))
        for name, addend in addends.items() if types[0] == own else ():
            for total in ("i32", "ui32", "i64", "ui64"):
                group = bits(total) // bits(own)
                signature = f"dst: {total}[W / {group}], {operands}"
                value = addend if total == "i32" else f"{total}({addend})"
                value = f"{total}(a[i])" if len(types) == 1 else value
                table[f"total_{total}_{name}"] = Operation(
                    signature, f"dst[i / {group}] += {value}"
                )
                if name in ("sum_into_ui8", "sad_into_ui8") and group == 4:
                    even = Operation(signature, f"dst[i / 8 * 2] += {value}")
                    table[f"total_{total}_{name}_even"] = even
    for form in ("", "_flushing") if own == "ui16" else ():
        table[f"total_bf16{form}"] = Operation(
            "dst: f32[W / 2], a: bf16 memory, b: bf16 memory",
            "dst[i / 2] += f32(a[i]) * f32(b[i])",
            contracts=True,
            flushes=bool(form),
        )
    return table | {f"{name}_masked": whole.masked() for name, whole in table.items()}


def _total(op: Speller, total: str, name: str, is_even: str | None, tail: str | None) -> str | None:
    words, result = op.filled("i32").with_constant(_SMALL), op.filled(total)
    operands = {"a": "{a}", "b": "{b}"}
    for cleared in ("ab" if "sad" in name else "a") if tail else "":
        operands[cleared] = op("blend", mask=op("mask"), a=operands[cleared], b=op("zero"))
    by_eights = name in ("sum_into_ui8", "sad_into_ui8") and words.given("sad_into_even")
    if is_even or (by_eights and result.element == 64):
        name, operands["b"] = "sad_into_even", op("zero") if "sum" in name else operands["b"]
    if name == "sad_into_even" and result.element == 64:
        sums = words(name, dst=words("zero"), **operands)
        return result("add", a="{dst}", b=result.view(sums, words))
    if result.element == 32:
        return result.view(words(name, dst=words.view("{dst}", result), **operands), words)
    pairs = op.filled("ui64")
    low = pairs("and", a="sums", b=pairs.splat((1 << 32) - 1))
    both = pairs("add", a=low, b=pairs("shift_right", a="sums", count="32"))
    value = f"return {pairs('sub', a=both, b=pairs.splat(2 * _BIAS))};"
    biased = pairs.view(words(name, dst=words.splat(_BIAS), **operands), words)
    summed = pairs.function("sum_halves", value, sums=pairs.c_type).replace("{sums}", biased)
    return result("add", a="{dst}", b=result.view(summed, pairs))


def _bf16_total(op: Speller, flushing: str | None, tail: str | None) -> str:
    words, load = op.filled("i32"), "load_zeroing" if tail else "load"
    factors = {name: words.view(op(load, src=f"{{{name}}}"), op) for name in "ab"}
    return op.filled("f32")(f"pairs_into_bf16{flushing or ''}", **factors)


def _lanewise(own: str) -> dict[str, Operation]:
    table, (least, greatest) = {}, limits(own)
    for wide in ("i16", "i32")[bits(own) // 16 :]:
        a = "a[i]" if wide == "i32" else "i32(a[i])"
        statement = f"dst[i] = max(min({a}, {greatest}), {least})"
        table[f"saturate_{wide}"] = Operation(f"dst: {own}, a: {wide}", statement)
    pair = f"dst: {own}, a: {own}, b: {own}"
    if bits(own) == 16:
        shifted = Operation(pair, f"dst[i] = {_PRODUCT} >> K", constants=range(1, 16), usual=(15,))
        table["mul_shift"] = shifted
        signature, factors = f"dst: {own}, a: {own}", range(2, 1 << 15)
        table["mul_by"] = Operation(signature, "dst[i] = a[i] * K", constants=factors, usual=(77,))
    if own[0] == "u":
        statement = f"dst[i] = select({own}(0), {own}(a[i] ^ b[i]), c[i], d[i])"
        table["select_unequal"] = Operation(f"{pair}, c: {own}, d: {own}", statement)
    return table


def _mul_shift(op: Speller) -> str:
    low = op.on("ui16")
    bottom = low("shift_right", a=low.view(op("mul"), op), count="{K}")
    top = op("shift_left", a=op("mul_high"), count=str(16 - op.constant))
    return op("or", a=top, b=op.view(bottom, low)).replace("{K}", str(op.constant))


def _columns(own: str, count: int, record: str = "i") -> dict[str, Operation]:
    """The interleaved moves again, for an array whose last dimension holds the members."""
    members, block = range(count), f"{own}[W, {count}] memory"
    registers = ", ".join(f"r{j}: {own}" for j in members)
    loads = "\n".join(f"r{j}[i] = src[{record}, {j}]" for j in members)
    stores = "\n".join(f"dst[{record}, {j}] = r{j}[i]" for j in members)
    moves = {
        "load": Operation(f"{registers}, src: {block}", loads, (_DENSE.format("src"),)),
        "store": Operation(f"dst: {block}, {registers}", stores, (_DENSE.format("dst"),)),
    }
    return {
        f"{verb}_columns_{count}": replace(move, constants=(count,), usual=())
        for verb, move in moves.items()
    }


def moves_by_halves(own: str, lanes: int, count: int) -> dict[str, Operation]:
    """Moves of records in which no element changes its half of a register.

    Of each vector's worth of memory, the first half of the records goes to the low lanes.
    """
    half, run = lanes // 2, lanes // 2 // count
    record = f"{2 * run} * (i % {half} / {run}) + {run} * (i / {half}) + i % {half} % {run}"
    moves = interleaved_moves(own, count, f"({record})") | _columns(own, count, record)
    return {f"{name}_by_halves": move for name, move in moves.items()}


def _of_columns(own: str) -> dict[str, Operation]:
    table = {name: move for count in INTERLEAVED for name, move in _columns(own, count).items()}
    narrower = [kind for kind in NARROW_INTEGERS if bits(kind) < bits(own) <= 32]
    for stored in (own, *narrower):
        table["load_column" + f"_{stored}" * (stored != own)] = Operation(
            f"dst: {own}, src: {stored} strided",
            "dst[i] = src[i]",
            (_DENSE.format("src"),),
            constants=range(2, 17),
            usual=(),
        )
    return table


def _look_ups(own: str) -> dict[str, Operation]:
    """For a table of any constant length, and for one of 16-bit entries."""
    signature = f"dst: {own}, table: {own}[K + 1] gather, a: {index_type(own)}"
    lasts = range(1, 1 << min(bits(own), 31))
    clamped = Operation(
        signature, "dst[i] = table[min(ui64(a[i]), K)]", constants=lasts, usual=(9,)
    )
    masks = (7, 15, 31, 63, 127)
    masked = Operation(signature, "dst[i] = table[a[i] & K]", constants=masks, usual=(15,))
    return {"look_up_clamped": clamped} | ({"look_up": masked} if bits(own) == 16 else {})


def _look_up_clamped(op: Speller) -> str:
    index = op.on("ui32")
    unsigned = index.view("{a}", op.on("i32"))
    position = op.on("i32").view(index("min", a=unsigned, b=index.splat(op.constant)), index)
    return op("gather_lanes", a=position)


def _look_up_pairs(op: Speller) -> str:
    """Entry `k` is the bytes `2 * k` and `2 * k + 1`."""
    index, octets = op.on("ui16"), op.filled("ui8").with_constant(2 * op.constant + 1)
    first = index("mul", a=index("and", b=index.splat(op.constant)), b=index.splat(0x0202))
    positions = octets.view(index("add", a=first, b=index.splat(0x0100)), index)
    return op.view(octets("look_up", a=positions, table="(const uint8_t *){table}"), octets)


def idiom_operations(own: str) -> dict[str, Operation]:
    table = _of_columns(own) | _look_ups(own)
    if own == "i32":
        statement = f"dst[i] = {_PRODUCT} + i32(c[i]) * i32(d[i])"
        table["mul_pairs"] = Operation("dst: i32, a: i16, b: i16, c: i16, d: i16", statement)
    return table | (_totals(own) | _lanewise(own) if own in NARROW_INTEGERS else {})


RULES = (
    Rule(r"total_(u?i\d+)_(\w+?)(_even)?(_masked)?", _total),
    Rule("total_bf16(_flushing)?(_masked)?", _bf16_total),
    Rule("mul_shift", _mul_shift),
    Rule("select_unequal", lambda op: op("if_equal", c="{d}", d="{c}")),
    Rule(r"(load|store)_columns_(\w+)", lambda op, verb, form: op(f"{verb}_interleaved_{form}")),
    Rule(r"load_column(_\w+)?", lambda op, stored: op(f"load_every{stored or ''}")),
    Rule("look_up", _look_up_pairs, ["i16", "ui16"]),
    Rule("look_up_clamped", _look_up_clamped, ["i32", "ui32", "f32"]),
)
