"""Spellings for moving data into and out of AVX2 and AVX-512 registers, and between types."""

from __future__ import annotations

from functools import partial

from schedc.platforms.kit import Calls, Spelling
from schedc.platforms.kit.operations import INTEGERS, NARROW_INTEGERS, TYPES, bits
from schedc.platforms.x86.intrinsics import Shape, load_bits, prefix, resized, store_bits
from schedc.platforms.x86.narrow_tails import load_first, store_first

Spellings = dict[str, Spelling]


def loads_and_stores(v: Shape) -> Spellings:
    size = v.lanes * v.element
    table: Spellings = {
        "load": v.from_bits(load_bits(size, v.width)),
        "store": store_bits(size, v.to_bits("{src}"), v.width),
    }
    if v.is_full and v.type not in INTEGERS:
        table = {"load": v.op("loadu", "{src}"), "store": v.op("storeu", "{dst}", "{src}")}
    if v.width == 512:
        table["load_zeroing"] = v.op("maskz_loadu", "{mask}", "{src}")
        table["store_masked"] = v.op("mask_storeu", "{dst}", "{mask}", "{src}")
    elif v.element >= 32:
        table["load_zeroing"] = v.op("maskload", "(const void *){src}", "{mask}")
        table["store_masked"] = v.op("maskstore", "(void *){dst}", "{mask}", "{src}")
    else:
        table["load_zeroing"] = load_first(v, v.type, "{}")
        table["store_masked"] = store_first(v, v.type, "{src}")
    if v.element >= 32:
        table["load_groups"] = partial(_load_groups, v, v.type)
    table["reverse"] = _reverse(v)
    if v.element == 32 and v.is_full:
        table |= _gathers(v)
    if v.type == "f32":
        table |= _half_precision(v)
    return table | (_integer_transfers(v) if v.type in INTEGERS else {})


def _load_groups(v: Shape, stored: str, group: int) -> str:
    """One load of just the elements needed, and one permutation."""
    value = _load_extended(v, stored, v.lanes // group)
    return _permuted(v, value, [i // group for i in range(v.lanes)])


def _permuted(v: Shape, value: str, sources: list[int]) -> str:
    """Each lane takes the lane of the integer vector `value` that `sources` names."""
    words = v.element // 32
    order = v.words([lane * words + part for lane in sources for part in range(words)])
    if v.width == 512:
        return v.from_bits(v.call("permutexvar_epi32", order, value))
    return v.from_bits(v.call("permutevar8x32_epi32", value, order))


def _reverse(v: Shape) -> str:
    if v.element >= 32:
        return _permuted(v, v.to_bits("{a}"), list(reversed(range(v.lanes))))
    # Reverse the lanes within each word, and then the words.
    words = Shape("i32", v.width // 32, v.width)
    first = 0x00010203 if v.element == 8 else 0x01000302
    order = words.words([first + 0x04040404 * (word % 4) for word in range(words.lanes)])
    shuffled = v.call("shuffle_epi8", "{a}", order)
    return _permuted(words, shuffled, list(reversed(range(words.lanes))))


def _gathers(v: Shape) -> Spellings:
    positions, base = v.call(f"loadu_si{v.width}", "(const void *){idx}"), "(const void *){src}"
    operands = (positions, base) if v.width == 512 else (base, positions)
    return {"gather": v.op("i32gather", *operands, 4)}


def _extension(v: Shape, stored: str) -> str:
    return f"cvtep{stored[0]}{bits(stored)}_epi{v.element}"


def _load_extended(v: Shape, stored: str, count: int) -> str:
    """`count` elements as the first lanes of an integer vector."""
    held = max(v.width * bits(stored) // v.element, 128)
    loaded = load_bits(count * bits(stored), held)
    return loaded if stored == v.type else v.call(_extension(v, stored), loaded)


def _half_precision(v: Shape) -> Spellings:
    """The hardware converts f16, and both 8-bit floats are f16 but for a shift and a scale."""
    halves = Shape("i16", v.lanes, v.width // 2)
    widen = partial(v.call, "cvtph_ps")
    codes = halves.call("cvtepi8_epi16", load_bits(8 * v.lanes, 128))
    # The sign lands in bit 14 too. Adding 1 carries into that bit for the NaN code alone, so the
    # exclusive or leaves it set for NaN and clear otherwise.
    carry = halves.bitwise("and", halves.op("add", "a", halves.splat(0x80)), halves.splat(0x4000))
    e4m3 = halves.function(
        "f32_from_e4m3",
        "a",
        f"a = {halves.op('slli', 'a', 7)};",
        f"return {v.op('mul', widen(halves.bitwise('xor', 'a', carry)), v.splat('256.0f'))};",
        result=v.c_type,
    )
    rounded = v.call("cvtps_ph", "{src}", "_MM_FROUND_TO_NEAREST_INT")
    return {
        "load_f16": widen(load_bits(16 * v.lanes, halves.width)),
        "load_f8e4m3": e4m3.of(codes),
        "load_f8e5m2": widen(halves.op("slli", codes, 8)),
        "store_f16": store_bits(16 * v.lanes, rounded, halves.width),
    }


def _integer_transfers(v: Shape) -> Spellings:
    """Widening loads, and stores that keep the low bits of each lane."""
    table: Spellings = {}
    for stored in (kind for kind in NARROW_INTEGERS if bits(kind) < v.element <= 32):
        narrow = bits(stored)
        held = max(v.width * narrow // v.element, 128)
        table[f"load_{stored}"] = _load_extended(v, stored, v.lanes)
        if v.element >= 32:
            table[f"load_groups_{stored}"] = partial(_load_groups, v, stored)
        packed = _packed(v, narrow, "{src}")
        table[f"store_{stored}"] = store_bits(v.lanes * narrow, packed, held)
        if v.width == 512:
            loaded = f"{prefix(held)}_maskz_loadu_epi{narrow}({{mask}}, {{src}})"
            table[f"load_{stored}_zeroing"] = v.call(_extension(v, stored), loaded)
            store = f"mask_cvtepi{v.element}_storeu_epi{narrow}"
            table[f"store_{stored}_masked"] = v.call(store, "{dst}", "{mask}", "{src}")
        else:
            extended = v.call(_extension(v, stored), resized("{}", 256, 128))
            table[f"load_{stored}_zeroing"] = load_first(v, stored, extended)
            table[f"store_{stored}_masked"] = store_first(v, stored, resized(packed, 128, 256))
    return table


def _packed(v: Shape, narrow: int, value: str) -> str:
    """The low `narrow` bits of each lane, side by side in the smallest register that holds them."""
    if v.width == 512:
        return v.call(f"cvtepi{v.element}_epi{narrow}", value)
    # A byte shuffle stays within each half of the register, so a permutation then joins the two.
    kept = [byte for byte in range(16) if byte % (v.element // 8) < narrow // 8]
    shuffled = v.call("shuffle_epi8", value, v.call("setr_epi8", *(kept * (32 // len(kept)))))
    order = [half + word for half in (0, 4) for word in range(len(kept) // 4)]
    return resized(v.call("permutevar8x32_epi32", shuffled, v.words(order)), 256, 128)


def conversions(v: Shape) -> Spellings:
    """Into this type from the others, except those that the shared sequences give."""
    table: Spellings = {}
    half = v.width // 2
    for source in (v.like(kind) for kind in TYPES if kind != v.type):
        if source.element == v.element:
            table[f"bitcast_{source.type}"] = v.from_bits(source.to_bits("{a}"))
        if source.type not in INTEGERS or v.type not in INTEGERS:
            continue
        if source.element == v.element:
            table[f"from_{source.type}"] = "{a}"
        elif (source.element, v.element) == (32, 64):
            extended = v.call(_extension(v, source.type), resized("{a}", v.width, half))
            table[f"from_{source.type}"] = extended
        elif (source.element, v.element) == (64, 32):
            table[f"from_{source.type}"] = resized(_packed(source, 32, "{a}"), half, v.width)
    match v.type:
        case "f32":
            table["from_i32"] = v.call("cvtepi32_ps", "{a}")
            table["from_f64"] = v.call(f"zextps{half}_ps{v.width}", v.call("cvtpd_ps", "{a}"))
        case "f64":
            table["from_f32"] = v.call("cvtps_pd", v.call(f"castps{v.width}_ps{half}", "{a}"))
            table["from_i32"] = v.call("cvtepi32_pd", resized("{a}", v.width, half))
            if v.width == 512:
                table["from_i64"] = v.call("cvtepi64_pd", "{a}")
                table["from_ui64"] = v.call("cvtepu64_pd", "{a}")
        case "i32":
            table["from_f64"] = _saturate_to_i32(v.like("f64"))
    return table


def _saturate_to_i32(v: Shape) -> Calls:
    """Values below the range convert to the least integer by themselves, and NaN is cleared."""
    if v.width == 512:
        number = v.op("maskz_mov", v.call("cmp_pd_mask", "a", "a", "_CMP_EQ_OQ"), "a")
    else:
        number = v.op("and", v.op("cmp", "a", "a", "_CMP_EQ_OQ"), "a")
    converted = v.call("cvttpd_epi32", v.op("min", number, v.splat("INT32_MAX")))
    statement = f"return {resized(converted, v.width // 2, v.width)};"
    return v.function("i32_from", "a", statement, result=f"__m{v.width}i").of("{a}")
