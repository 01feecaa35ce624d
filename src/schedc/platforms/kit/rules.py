"""The table of rules by which spellings follow from those that a target gives.

A recipe gets `op`, which spells another operation. Operands that it does not name are passed on.
The rules are tried in order, so the lane-by-lane fallbacks come last.
"""

from __future__ import annotations

from schedc.platforms.kit import by_lane, idioms, shuffles, sums
from schedc.platforms.kit.by_lane import COUNT, joined
from schedc.platforms.kit.division import (
    divide_by,
    floor_divide,
    floor_divide_by,
    remainder,
    remainder_by,
)
from schedc.platforms.kit.instructions import is_statement
from schedc.platforms.kit.operations import FLOATS, INTEGERS, NARROW_INTEGERS, TYPES, bits, c_type
from schedc.platforms.kit.sequences import sequence
from schedc.platforms.kit.shaped import DOTS
from schedc.platforms.kit.spelling import Rule, Speller
from schedc.platforms.kit.standard import COMPARISONS, FOLDS
from schedc.sequences import MATH

_TYPE, _FOLD, _DOT, _NARROW = map("|".join, (TYPES, FOLDS, DOTS, NARROW_INTEGERS))
_WIDE_INTEGERS = [kind for kind in INTEGERS if kind not in NARROW_INTEGERS]
_TRANSFER = (
    rf"(load|store|gather)(?:_by_(?:{_TYPE}))?(?:_(groups|strided|every|reversed))?"
    rf"(?:_({_TYPE}))?(?:_(zeroing|masked))?"
)


def _first_lanes(op: Speller, name: str) -> str:
    return op("blend", mask=op("mask"), a=op(name), b="{dst}")


def _choice(op: Speller, test: str, tested: str | None) -> str:
    return op("blend", mask=op.on(tested or op.type)(test), a="{c}", b="{d}")


def _sigmoid(op: Speller) -> str:
    one = op.splat(1)
    return op("div", a=one, b=op("add", a=one, b=op("exp", a=op("neg"))))


def _extreme_lane(op: Speller, name: str) -> str:
    """Meeting `s` first rids the vector of NaN lanes."""
    return op("least" if name == "min" else "greatest", a=op(name, a=op("broadcast"), b="{a}"))


def _shift_by(op: Speller, side: str) -> str:
    count, shift = op.constant, "shift_left" if side == "l" else "shift_right"
    if side == "r" and op.type[0] == "i":
        count = min(count, op.element - 1)
    return op("zero") if count >= op.element else op(shift, count=str(count)) if count else "{a}"


def _bitcast(op: Speller, source: str) -> str | None:
    return op.view("{a}", op.on(source)) if bits(source) == op.element else None


def _in_two_steps(op: Speller, source: str) -> str | None:
    """First the width, then the kind. A narrowed float would round twice, or fail to saturate."""
    between = f"{source.rstrip('0123456789')}{op.element}"
    may_change = op.element > bits(source) or {op.type, source} <= set(INTEGERS)
    if between in (op.type, source) or not may_change:
        return None
    c = op(f"from_{between}", a=op.on(between)(f"from_{source}"))
    return None if is_statement(c) else c


def _saturated(op: Speller) -> str:
    lanes = sequence(op.on("f32"), f"{op.type}_from_f32")
    return lanes if op.type == "i32" else op("from_i32", a=lanes)


def _move(op: Speller, tail: str | None) -> str:
    return f"__builtin_memmove({{dst}}, {{src}}, {COUNT if tail else '{W}'} * sizeof *{{src}})"


def _reversed(op: Speller, verb: str, stored: str | None) -> str:
    if verb == "store":
        return op(joined(verb, stored), src=op("reverse", a="{src}"))
    return op("reverse", a=op(joined(verb, stored)))


def _groups(op: Speller, stored: str | None) -> str:
    return op("spread", a=op(joined("load", stored, "zeroing"), n="({W} / {K})"))


def _by_way_of_i32(op: Speller, verb: str, layout: str, stored: str, tail: str) -> str | None:
    """An f32's load or store of a narrower type."""
    if not stored or (tail == "zeroing" and stored == "e8m0"):
        return None
    raw = stored if stored in INTEGERS else f"ui{bits(stored)}"
    move = joined(verb, layout, raw, tail)
    if verb == "store":
        c = op.on("i32")(move, src=op(f"encode_{stored}", a="{src}"))
        return None if is_statement(c) else c
    return op("from_i32" if stored == raw else f"decode_{stored}", a=op.on("i32")(move))


def _average(op: Speller, way: str) -> str:
    """The bits in which the two differ count half."""
    half = op("shift_right", a=op("xor"), count="1")
    return op("sub", a=op("or"), b=half) if way == "up" else op("add", a=op("and"), b=half)


def _q15(op: Speller) -> str:
    """Twice the product's upper half, and its lower half rounded."""
    low = op.on("ui16")
    top_bits = low("shift_right", a=low.view(op("mul"), op), count="14")
    carry = low("shift_right", a=low("add", a=top_bits, b=low.splat(1)), count="1")
    return op("add", a=op("shift_left", a=op("mul_high"), count="1"), b=op.view(carry, low))


def _q15_saturated(op: Speller) -> str:
    """Only -1 times -1 overflows, and no other product gives -1."""
    fixed = op("if_equal", a="q", b=op.splat(-32768), c=op.splat(32767), d="q")
    steps = (f"{op.c_type} q = {op('mul_q15', a='a', b='b')};", f"return {fixed};")
    return op.function("mul_q15_sat", *steps, a=op.c_type, b=op.c_type)


def _count(op: Speller, by: str | None) -> str:
    """Floats count in i32 where that has room, so that each lane is rounded just once."""
    step, whole = op.constant if by else 1, op.on("i32") if op.type in FLOATS else op
    offsets = ", ".join(f"({c_type(whole.type)}){step * k}" for k in range(op.lanes))
    steps = [f"static const {c_type(whole.type)} offsets[] = {{ {offsets} }};"]
    value = whole("add", a=whole.splat("start"), b=whole("load", src="offsets"))
    if op.type in FLOATS:
        converted = f"schedc_{op.type}_from_i64(start + {step} * k)"
        steps += [
            f"if (-(1 << 30) < start && start < 1 << 30) return {op('from_i32', a=value)};",
            f"{c_type(op.type)} lanes[{{W}}];",
            f"for (int k = 0; k < {{W}}; k++) lanes[k] = {converted};",
        ]
        value = op("load", src="lanes")
    name = f"count_{'down' if step < 0 else 'up'}_{abs(step)}"
    return op.function(name, *steps, f"return {value};", start="int64_t")


def _gather(op: Speller, index: str | None) -> str:
    positions = op.on("i32")(joined("load", index), src="{idx}")
    return op("gather_lanes", table="{src}", a=positions)


def _masked_gather(op: Speller) -> str:
    index = op.on("i32")
    return op("gather_lanes", a=index("and", b=index.splat("{K}")))


RULES = (
    # Another name for the same C.
    Rule(r"(\w+)_bits(_\w+)", lambda op, verb, rest: op(verb + rest)),
    Rule(r"(\w+)_element", lambda op, name: op(name)),
    Rule("mul_add|add_mul", lambda op: op("fma")),
    Rule("select", lambda op: op("if_less")),
    Rule(r"bitcast_(\w+)", _bitcast),
    Rule("expf", lambda op: op("exp")),
    Rule(r"(\w*m(?:in|ax))imum", lambda op, name: op(name), INTEGERS),
    # Arithmetic.
    Rule("copy", lambda op: "{a}"),
    Rule("zero", lambda op: op.splat(0)),
    Rule("neg", lambda op: op("sub", a=op("zero"), b="{a}"), INTEGERS),
    Rule("abs", lambda op: "{a}" if op.type[0] == "u" else op("max", b=op("neg")), INTEGERS),
    Rule(f"if_({'|'.join(COMPARISONS)})(?:_({_TYPE}))?", _choice),
    Rule("min", lambda op: op("if_less", a="{b}", b="{a}", c="{b}", d="{a}")),
    Rule("max", lambda op: op("if_less", c="{b}", d="{a}")),
    Rule("(min|max)imum", lambda op, name: op("if_equal", a="{b}", c=op(name), d="{b}")),
    Rule("fmaxf", lambda op: op("if_equal", b="{a}", c=op("max"), d="{b}")),
    Rule("relu", lambda op: op("max", a=op("zero"), b="{a}")),
    Rule("mul_sub", lambda op: op("fma", c=op("neg", a="{c}"))),
    Rule("sub_mul", lambda op: op("fma", a=op("neg"))),
    Rule("sigmoid", _sigmoid),
    Rule(f"({'|'.join(MATH)})", sequence, FLOATS),
    Rule("average_(up|down)", _average),
    Rule("distance", lambda op: op("sub", a=op("max"), b=op("min"))),
    Rule("floordiv", floor_divide, _WIDE_INTEGERS),
    Rule("mod", remainder, _WIDE_INTEGERS),
    Rule("mul_q15", _q15),
    Rule("mul_q15_sat", _q15_saturated),
    # Sums of the narrow elements in each lane.
    Rule("dot_into_i8_ui8", lambda op: op("dot_into_ui8_i8", a="{b}", b="{a}")),
    Rule(f"dot_into_({_DOT})", sums.by_parts),
    Rule(f"dot_into_({_DOT})_(left|right)_shared", sums.shared),
    Rule("dot_into_(low|high)_ui8_i8", sums.of_part),
    Rule("dot_into_nibbles", sums.of_nibbles),
    Rule("dot_small", lambda op: op("dot_into_ui8_i8")),
    Rule(r"sum_into_(\w+)", sums.with_ones),
    Rule("sad_into_ui8", lambda op: op("sum_into_ui8", a=op.filled("ui8")("distance"))),
    Rule("dot_into_bf16(_flushing|)(?:_(left|right)_shared)?", sums.of_bf16),
    Rule("pairs_into_bf16", sums.bf16_pairs),
    *idioms.RULES,
    # With a constant.
    Rule("sh([lr])_by", _shift_by),
    Rule("div_by", divide_by),
    Rule("floordiv_by", floor_divide_by),
    Rule("mod_by", remainder_by),
    Rule("count(_by)?", _count),
    Rule(
        "(shl|shr|div|floordiv|mod)_by",
        lambda op, name: op(name, b=op.splat("{K}")),
        _WIDE_INTEGERS,
    ),
    # In place, across lanes, and on the first lanes alone.
    Rule("fma_into", lambda op: op("fma", c="{dst}")),
    Rule("sub_mul_into", lambda op: op("sub_mul", c="{dst}")),
    Rule(f"({_FOLD})_into", lambda op, name: op(name, a="{dst}", b="{a}")),
    Rule("reduce_(min|max)", _extreme_lane),
    Rule("scan_step", lambda op: op("slide")),
    Rule("carry", lambda op: op("broadcast")),
    Rule(f"reduce_(?!fmaxf)({_FOLD})", shuffles.reduce_by_halves),
    Rule(f"(reduce|scan)_(?!fmaxf)({_FOLD}|last)(_exclusive)?", shuffles.scan),
    Rule("load_masked", lambda op: _first_lanes(op, "load_zeroing")),
    Rule(r"(?!load|store|move)(\w+)_masked", _first_lanes),
    # Between types.
    Rule(r"from_(u?i\d+)", lambda op, source: op(f"bitcast_{source}"), INTEGERS),
    Rule(r"decode_(\w+)", lambda op, source: sequence(op, f"f32_from_{source}"), ["f32"]),
    Rule(r"encode_(\w+)", lambda op, result: sequence(op, f"{result}_from_f32"), ["f32"]),
    Rule("from_ui32", lambda op: sequence(op, "f32_from_ui32", op.on("i32")("from_ui32")), ["f32"]),
    Rule("from_f32", _saturated, ["i32", "ui32"]),
    Rule(f"from_({_TYPE})", _in_two_steps),
    # Moves.
    Rule(r"move_\w+?(_masked)?", _move),
    Rule(f"(load|store)_reversed(?:_({_TYPE}))?", _reversed),
    Rule(_TRANSFER, _by_way_of_i32, ["f32"]),
    Rule(f"load_groups(?:_({_TYPE}))?", _groups),
    Rule(f"load_every(?:_({_NARROW}))?", shuffles.load_every),
    Rule(r"(load|store)_interleaved_(\d)", shuffles.by_tuples),
    Rule(r"(load|store)_interleaved_(\d)", shuffles.interleaved),
    Rule("transpose", shuffles.transpose_by_blocks),
    Rule("transpose", shuffles.transpose_by_columns),
    Rule(f"gather(?:_by_({_NARROW}))?", _gather),
    Rule("look_up", shuffles.look_up),
    Rule("look_up", _masked_gather),
    # Fallbacks.
    Rule("(div)", by_lane.binary, _WIDE_INTEGERS),
    Rule("(floordiv|mod)", by_lane.binary, [*_WIDE_INTEGERS, *FLOATS]),
    Rule(f"(reduce|scan)_({_FOLD}|last)(_exclusive)?", by_lane.scan),
    Rule("look_up(_clamped)?", by_lane.look_up),
    Rule(f"from_({_TYPE})", by_lane.conversion),
    Rule(f"store_({_TYPE})(_masked)?", by_lane.narrowing_store, ["f64", "i64", "ui64"]),
    Rule(_TRANSFER, by_lane.transfer),
)
