"""Spellings for lane-by-lane work in AVX2 and AVX-512 registers."""

from __future__ import annotations

from schedc.platforms.kit import Calls
from schedc.platforms.kit.typed import Spellings
from schedc.platforms.x86.intrinsics import Shape

_MODES = {"round": "NEAREST_INT", "floor": "NEG_INF", "ceil": "POS_INF", "trunc": "ZERO"}
_ROUNDINGS = {name: f"_MM_FROUND_TO_{mode} | _MM_FROUND_NO_EXC" for name, mode in _MODES.items()}
_FLOAT_PREDICATES = {"less": "_CMP_LT_OQ", "less_equal": "_CMP_LE_OQ", "equal": "_CMP_EQ_OQ"}
_INTEGER_PREDICATES = {"less": "cmplt", "less_equal": "cmple", "equal": "cmpeq"}
_BY_TABLE = {  # for AVX-512's approximate exponentials
    "look_up_32": "_mm512_permutex2var_ps(_mm512_setr_ps({b}), {a}, _mm512_setr_ps({c}))",
    "add_down": f"_mm512_add_round_ps({{a}}, {{b}}, {_ROUNDINGS['floor']})",
    "past_32nd": f"_mm512_reduce_ps({{a}}, 5 << 4 | {_ROUNDINGS['floor']})",
    "scale_by_floor": "_mm512_scalef_ps({a}, {b})",
}


def masks(v: Shape) -> Spellings:
    """AVX-512 has mask registers. In AVX2 a mask is an integer vector of all-ones lanes."""
    if v.width == 512:
        kind = f"__mmask{v.width // v.element}"
        return {
            "mask": f"({kind})(~0ull >> (64 - {v.count}))",
            "any": "{a}",
            "none": "!{a}",
            "blend": v.op("mask_blend", "{mask}", "{b}", "{a}"),
        }
    counters = v.like(f"i{v.element}")
    positions = range(v.width // v.element)
    order = v.call(f"setr_epi{v.element}" + "x" * (v.element == 64), *positions)
    blendv = "blendv_epi8" if v.whole == "si256" else f"blendv_{v.suffix}"
    return {
        "mask": counters.op("cmpgt", counters.splat(v.count), order),
        "any": v.call("movemask_epi8", "{a}"),
        "none": "!" + v.call("movemask_epi8", "{a}"),
        "blend": v.call(blendv, "{b}", "{a}", v.from_bits("{mask}")),
    }


def floats(v: Shape) -> Spellings:
    table: Spellings = {name: v.op(name, "{a}", "{b}") for name in ("add", "sub", "mul", "div")}
    for name, predicate in _FLOAT_PREDICATES.items():
        if v.width == 512:
            table[name] = v.call(f"cmp_{v.suffix}_mask", "{a}", "{b}", predicate)
        else:
            table[name] = v.to_bits(v.op("cmp", "{a}", "{b}", predicate))
    if v.width == 512:  # gcc does not fold a blend into the multiply-add before it
        table["fma_into_masked"] = v.op("mask3_fmadd", "{a}", "{b}", "{dst}", "{mask}")
        table["scale"] = v.op("scalef", "{a}", "{b}")
    for name, mode in _ROUNDINGS.items():
        table[name] = v.op("roundscale" if v.width == 512 else "round", "{a}", mode)
    if v.type == "f32":
        table["rsqrt_estimate"] = v.op("rsqrt14" if v.width == 512 else "rsqrt", "{a}")
        table |= _BY_TABLE if v.width == 512 else {}
    sign = v.splat("-0.0f")
    return table | {
        "zero": v.op("setzero"),
        "broadcast": v.splat("{s}"),
        "neg": v.op("xor", "{a}", sign),
        "abs": v.op("andnot", sign, "{a}"),
        # x86 gives its second operand on a tie or a NaN, where the language gives its first.
        "min": v.op("min", "{b}", "{a}"),
        "max": v.op("max", "{b}", "{a}"),
        "sqrt": v.op("sqrt", "{a}"),
        "fma": v.op("fmadd", "{a}", "{b}", "{c}"),
        "mul_sub": v.op("fmsub", "{a}", "{b}", "{c}"),
        "sub_mul": v.op("fnmadd", "{a}", "{b}", "{c}"),
        **({f"reduce_{op}": _fold(v, op) for op in ("add", "min", "max")} if v.is_full else {}),
    }


def _fold(v: Shape, op: str) -> Calls:
    """A reduction by halves. Meeting `s` first rids a minimum or a maximum of NaN lanes."""
    scalar, word = ("float", "ss_f32") if v.type == "f32" else ("double", "sd_f64")
    steps = [] if op == "add" else [f"a = {v.op(op, 'a', v.splat('s'))};"]
    value, width = "a", v.width
    while width > 128:
        wide, half = v.filled(v.type, width), v.filled(v.type, width // 2)
        low = wide.call(f"cast{v.suffix}{width}_{v.suffix}{half.width}", value)
        extract = "extractf128" if width == 256 else f"extract{v.type}x{256 // v.element}"
        high = wide.op(extract, value, 1)
        value, width = f"x{half.width}", half.width
        steps.append(f"{half.c_type} {value} = {half.op(op, low, high)};")
    last = v.filled(v.type, 128)
    swaps = ["_mm_movehl_ps(x128, x128)", "_mm_movehdup_ps(x128)"]
    for swapped in swaps if v.type == "f32" else ["_mm_unpackhi_pd(x128, x128)"]:
        steps.append(f"x128 = {last.op(op, 'x128', swapped)};")
    steps.append(f"return {'s + ' if op == 'add' else ''}_mm_cvt{word}(x128);")
    routine = v.function(f"reduce_{op}", *steps)
    return routine._replace(result=scalar, parameters=f"{scalar} s, {v.c_type} a").of("{s}, {a}")


def integers(v: Shape) -> Spellings:
    is_signed, has_all = v.type[0] == "i", v.width == 512 or v.element < 64
    table: Spellings = {
        "zero": v.bitwise("setzero"),
        "broadcast": v.splat("{s}"),
        **{name: v.op(name, "{a}", "{b}") for name in ("add", "sub")},
        **{name: v.bitwise(name, "{a}", "{b}") for name in ("and", "or", "xor")},
        **_integer_comparisons(v),
    }
    if has_all:
        for name in ("min", "max"):
            table[name] = v.call(f"{name}_{v.signed_suffix}", "{a}", "{b}")
        if is_signed:
            table["abs"] = v.op("abs", "{a}")
    if v.element <= 16:
        for name in ("add", "sub"):
            table[f"{name}_sat"] = v.call(f"{name}s_{v.signed_suffix}", "{a}", "{b}")
        if not is_signed:
            table["average_up"] = v.call(f"avg_{v.signed_suffix}", "{a}", "{b}")
    if v.element == 8:
        return table | _by_way_of_16_bits(v)
    if v.type == "i16":
        table["mul_q15"] = v.op("mulhrs", "{a}", "{b}")
    right = "sra" if is_signed else "srl"
    table["mul"] = v.op("mullo", "{a}", "{b}") if has_all else _multiply_64(v)
    table["shift_left"] = v.op("slli", "{a}", "{count}")
    if has_all or not is_signed:
        table["shift_right"] = v.op(f"{right}i", "{a}", "{count}")
    if v.element >= 32:
        table["shl"] = v.op("sllv", "{a}", "{b}")
        arithmetic = is_signed and not has_all
        table["shr"] = _shift_signed_64(v) if arithmetic else v.op(f"{right}v", "{a}", "{b}")
    if v.element <= 32:
        table["mul_high"] = _multiply_high(v)
    if v.type == "i32":
        table["div"] = _divide_32(v)
        table["truncate"] = v.call("cvttps_epi32", "{a}")
    return table


def _by_way_of_16_bits(v: Shape) -> Spellings:
    """Bytes have no shifts or products of their own. What crosses to a neighbour is masked off."""
    pairs, sign = v.like("i16"), v.splat("(0x80 >> {count})")
    right = v.bitwise("and", pairs.op("srli", "{a}", "{count}"), v.splat("(0xff >> {count})"))
    even = v.bitwise("and", pairs.op("mullo", "a", "b"), pairs.splat(0xFF))
    odd = pairs.op("mullo", pairs.op("srli", "a", 8), v.bitwise("and", "b", pairs.splat(-0x100)))
    return {
        "shift_left": v.bitwise(
            "and", pairs.op("slli", "{a}", "{count}"), v.splat("(0xff << {count})")
        ),
        "shift_right": v.op("sub", v.bitwise("xor", right, sign), sign)
        if v.family == "i"
        else right,
        "mul": v.function("mul", f"return {v.bitwise('or', even, odd)};", a=v, b=v).of("{a}, {b}"),
    }


def _integer_comparisons(v: Shape) -> Spellings:
    if v.width == 512:
        return {
            name: v.call(f"{test}_{v.signed_suffix}_mask", "{a}", "{b}")
            for name, test in _INTEGER_PREDICATES.items()
        }
    a, b = "{a}", "{b}"
    if v.type[0] == "u":  # AVX2 compares signed lanes only
        a, b = (v.bitwise("xor", x, v.splat(f"INT{v.element}_MIN")) for x in (a, b))
    return {
        "less": v.op("cmpgt", b, a),
        "less_equal": v.bitwise("xor", v.op("cmpgt", a, b), v.splat(-1)),
        "equal": v.op("cmpeq", "{a}", "{b}"),
    }


def _multiply_64(v: Shape) -> Calls:
    def product(x: str, y: str) -> str:
        return v.call("mul_epu32", x, y)

    high_a, high_b = v.op("srli", "a", 32), v.op("srli", "b", 32)
    return v.function(
        "mul",
        f"{v.c_type} cross = {v.op('add', product(high_a, 'b'), product('a', high_b))};",
        f"return {v.op('add', product('a', 'b'), v.op('slli', 'cross', 32))};",
        a=v,
        b=v,
    ).of("{a}, {b}")


def _shift_signed_64(v: Shape) -> Calls:
    shifted = v.op("srlv", v.bitwise("xor", "a", "sign"), "b")
    return v.function(
        "shr",
        f"{v.c_type} sign = {v.op('cmpgt', v.bitwise('setzero'), 'a')};",
        f"return {v.bitwise('xor', shifted, 'sign')};",
        a=v,
        b=v,
    ).of("{a}, {b}")


def _divide_32(v: Shape) -> Calls:
    """Doubles hold every quotient exactly enough. Where `b` is 0, the mask `b != 0` clears it."""
    half, doubles = v.filled("i32", v.width // 2), v.like("f64")
    extract, insert = ("extracti128_si256", "inserti128_si256")
    if v.width == 512:
        extract, insert = ("extracti64x4_epi64", "inserti64x4")
    steps = []
    for part, name in enumerate(("low", "high")):
        a, b = (v.call("cvtepi32_pd", v.call(extract, x, part)) for x in "ab")
        steps.append(f"{half.c_type} {name} = {v.call('cvttpd_epi32', doubles.op('div', a, b))};")
    both = v.call(insert, v.call(f"castsi{half.width}_si{v.width}", "low"), "high", 1)
    nonzero = v.op("sub", v.bitwise("setzero"), v.call("min_epu32", "b", v.splat(1)))
    steps.append(f"return {v.bitwise('and', both, nonzero)};")
    return v.function("div", *steps, a=v, b=v).of("{a}, {b}")


def _multiply_high(v: Shape) -> str:
    if v.element == 16:
        return v.call(f"mulhi_{v.signed_suffix}", "{a}", "{b}")
    product, pairs = f"mul_{v.signed_suffix}", v.like("i64")
    even = pairs.op("srli", v.call(product, "{a}", "{b}"), 32)
    odd = v.call(product, pairs.op("srli", "{a}", 32), pairs.op("srli", "{b}", 32))
    if v.width == 512:
        return v.op("mask_blend", "0xaaaa", even, odd)
    return v.op("blend", even, odd, "0xaa")
