"""Spellings for moving data into and out of AVX2 and AVX-512 registers, and between types."""

from __future__ import annotations

from functools import partial

from schedc.platforms.kit import Calls
from schedc.platforms.kit.operations import INTEGERS, NARROW_INTEGERS, bits
from schedc.platforms.kit.typed import Spellings
from schedc.platforms.x86.intrinsics import Shape, load_bits, prefix, resized, store_bits
from schedc.platforms.x86.tails import load_tail, store_tail


def _held(v: Shape, stored: str) -> int:
    """The width of the smallest register that holds a vector's worth of `stored`."""
    return max(v.width * bits(stored) // v.element, 128)


def load(v: Shape, stored: str) -> str:
    if v.is_full and v.type not in INTEGERS:
        return v.op("loadu", "{src}")
    return v.from_bits(_load_extended(v, stored, v.lanes))


def store(v: Shape, stored: str) -> str:
    if v.is_full and v.type not in INTEGERS:
        return v.op("storeu", "{dst}", "{src}")
    value = v.to_bits("{src}") if stored == v.type else _packed(v, bits(stored), "{src}")
    return store_bits(v.lanes * bits(stored), value, _held(v, stored))


def load_first(v: Shape, stored: str) -> str | Calls:
    extended = "{}" if stored == v.type else v.call(_extension(v, stored), "{}")
    if v.width == 512 and stored == v.type:
        return v.op("maskz_loadu", "{mask}", "{src}")
    if v.width == 512:
        narrow = f"{prefix(_held(v, stored))}_maskz_loadu_epi{bits(stored)}({{mask}}, {{src}})"
        return extended.format(narrow)
    if bits(stored) >= 32:
        return v.op("maskload", "(const void *){src}", "{mask}")
    return load_tail(v, stored, extended.format(resized("{}", 256, _held(v, stored))))


def store_first(v: Shape, stored: str) -> str | Calls:
    if v.width == 512:
        narrowing = f"mask_cvtepi{v.element}_storeu_epi{bits(stored)}"
        name = f"mask_storeu_{v.suffix}" if stored == v.type else narrowing
        return v.call(name, "{dst}", "{mask}", "{src}")
    if stored == v.type:
        return store_tail(v, stored, v.to_bits("{src}"))
    return store_tail(v, stored, resized(_packed(v, bits(stored), "{src}"), 128, 256))


def others(v: Shape) -> Spellings:
    """Moves of elements that are not adjacent, and of small floats."""
    table: Spellings = {"reverse": _reverse(v)}
    if v.element >= 32:
        table["load_groups"] = partial(_load_groups, v, v.type)
    for stored in NARROW_INTEGERS if v.type == "i32" else ():
        table[f"load_groups_{stored}"] = partial(_load_groups, v, stored)
    if v.element == 32 and v.is_full:
        table["gather_lanes"] = _gather(v)
    return table | (_half_precision(v) if v.type == "f32" else {})


def _load_groups(v: Shape, stored: str, group: int) -> str:
    """One load of just the elements needed, and one permutation."""
    value = _load_extended(v, stored, v.lanes // group)
    return _permuted(v, value, [i // group for i in range(v.lanes)])


def _permuted(v: Shape, value: str, sources: list[int]) -> str:
    """Each lane takes the lane of the integer vector `value` that `sources` names."""
    words = v.element // 32
    order = [lane * words + part for lane in sources for part in range(words)]
    return v.from_bits(v.permuted(value, order))


def _reverse(v: Shape) -> str:
    if v.element >= 32:
        return _permuted(v, v.to_bits("{a}"), list(reversed(range(v.lanes))))
    # Reverse the lanes within each word, and then the words.
    words = v.filled("i32", v.width)
    first = 0x00010203 if v.element == 8 else 0x01000302
    order = words.words([first + 0x04040404 * (word % 4) for word in range(words.lanes)])
    shuffled = v.call("shuffle_epi8", "{a}", order)
    return _permuted(words, shuffled, list(reversed(range(words.lanes))))


def _gather(v: Shape) -> str:
    operands = ["(const void *){table}", "{a}"]
    return v.op("i32gather", *(reversed(operands) if v.width == 512 else operands), 4)


def _extension(v: Shape, stored: str) -> str:
    return f"cvtep{stored[0]}{bits(stored)}_epi{v.element}"


def _load_extended(v: Shape, stored: str, count: int) -> str:
    """`count` elements as the first lanes of an integer vector."""
    loaded = load_bits(count * bits(stored), _held(v, stored))
    return loaded if stored == v.type else v.call(_extension(v, stored), loaded)


def _half_precision(v: Shape) -> Spellings:
    """The hardware converts f16, and both 8-bit floats are f16 but for a shift and a scale."""
    halves = v.filled("i16", v.width // 2)
    widen = partial(v.call, "cvtph_ps")
    codes = halves.call("cvtepi8_epi16", load_bits(8 * v.lanes, 128))
    # The sign lands in bit 14 too. Adding 1 carries into that bit for the NaN code alone, so the
    # exclusive or leaves it set for NaN and clear otherwise.
    carry = halves.bitwise("and", halves.op("add", "a", halves.splat(0x80)), halves.splat(0x4000))
    e4m3 = v.function(
        "from_e4m3",
        f"a = {halves.op('slli', 'a', 7)};",
        f"return {v.op('mul', widen(halves.bitwise('xor', 'a', carry)), v.splat('256.0f'))};",
        a=halves,
    )
    rounded = partial("{}_cvtps_ph({}, _MM_FROUND_TO_NEAREST_INT)".format, prefix(v.width))
    packed = "_mm_packus_epi32(_mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1))"
    packed = v.call("cvtepi32_epi16", "a") if v.width == 512 else packed
    return {
        "decode_f16": v.function("from_f16", f"return {widen(packed)};", a=v.like("i32")).of("{a}"),
        "encode_f16": v.call("cvtepu16_epi32", rounded("{a}")),
        "load_f16": widen(load_bits(16 * v.lanes, halves.width)),
        "load_f8e4m3": e4m3.of(codes),
        "load_f8e5m2": widen(halves.op("slli", codes, 8)),
        "store_f16": store_bits(16 * v.lanes, rounded("{src}"), halves.width),
    }


def _packed(v: Shape, narrow: int, value: str) -> str:
    """The low `narrow` bits of each lane, side by side in the smallest register that holds them."""
    if v.width == 512:
        return v.call(f"cvtepi{v.element}_epi{narrow}", value)
    # A byte shuffle stays within each half of the register, so a permutation then joins the two.
    kept = [byte for byte in range(16) if byte % (v.element // 8) < narrow // 8]
    shuffled = v.call("shuffle_epi8", value, v.call("setr_epi8", *(kept * (32 // len(kept)))))
    order = [half + word for half in (0, 4) for word in range(len(kept) // 4)]
    return resized(v.permuted(shuffled, order), 256, 128)


def conversion(v: Shape, source: Shape) -> str | Calls | None:
    half = v.width // 2
    if source.family == v.family != "f":
        if v.element == 64:
            return v.call(_extension(v, source.type), resized("{a}", v.width, half))
        return resized(_packed(source, 32, "{a}"), half, v.width)
    match source.type, v.type:
        case "f64", "f32":
            return v.call(f"zextps{half}_ps{v.width}", v.call("cvtpd_ps", "{a}"))
        case "f32", "f64":
            return v.call("cvtps_pd", v.call(f"castps{v.width}_ps{half}", "{a}"))
        case "i32", "f64":
            return v.call("cvtepi32_pd", resized("{a}", v.width, half))
        case "f64", "i32":
            return _saturate_to_i32(source)
    if v.family == "f" and v.element == source.element and (source.type == "i32" or v.width == 512):
        return v.op(f"cvt{source.signed_suffix}", "{a}")
    return None


def _saturate_to_i32(v: Shape) -> Calls:
    """Values below the range convert to the least integer by themselves, and NaN is cleared."""
    if v.width == 512:
        number = v.op("maskz_mov", v.call("cmp_pd_mask", "a", "a", "_CMP_EQ_OQ"), "a")
    else:
        number = v.op("and", v.op("cmp", "a", "a", "_CMP_EQ_OQ"), "a")
    converted = v.call("cvttpd_epi32", v.op("min", number, v.splat("INT32_MAX")))
    statement = f"return {resized(converted, v.width // 2, v.width)};"
    return v.like("i32").function("from_f64", statement, a=v).of("{a}")
