"""Helium's instructions, on four lanes of 32 bits."""

from __future__ import annotations

from collections.abc import Iterable

from schedc.libs.memories import PackedRegisters
from schedc.platforms.kit import BY_LANE, Calls, Function, Registers, Spelling
from schedc.platforms.kit.operations import NARROW_INTEGERS, arm_suffix, bits, c_type, long_name
from schedc.platforms.kit.scaling import SCALING
from schedc.platforms.kit.standard import COMPARISONS

Spellings = dict[str, Spelling]

LANES = 4
HEADER = "#include <arm_mve.h>"
_TYPES = ("f32", "i32", "ui32")


class HELIUM(PackedRegisters):
    """128-bit vectors of f32, i32 or ui32."""

    _header = HEADER
    vector_types = {(c_type(kind), LANES): f"{long_name(kind)}x{LANES}_t" for kind in _TYPES}


_FIRST = Function(
    "mve_pred16_t", "schedc_mve_first", "int64_t n", ("return vctp32q(n < 4 ? n : 4);",)
)
_ROOTS = ", ".join(f"__builtin_sqrtf({{a}}[{k}])" for k in range(LANES))
_ROUNDINGS = {"round": "vrndnq", "floor": "vrndmq", "ceil": "vrndpq", "trunc": "vrndq"}


def _ordered(test: str, a: str, b: str) -> str:
    """clang swaps the sides of a float comparison, which changes its outcome for NaN."""
    sizes = (f"(uint32x4_t)vabsq_f32({x})" for x in (a, b))
    return f"({test} & vcmpcsq_u32(vdupq_n_u32(0x7f800000), vmaxq_u32({', '.join(sizes)})))"


# A product below 2^-126 is flushed, so its bits are made again, by rounding it in units of 2^-149.
# No step uses a predicate, which would cost a loop its tail predication.
_SCALE = Function(
    "float32x4_t",
    "schedc_mve_scale_e8m0",
    "float32x4_t a, uint32_t code",
    (
        "union { uint32_t bits; float value; } normal, lifted;",
        "normal.bits = (code + (code == 0)) << 23 | (code + 1) >> 8;",
        "lifted.bits = ((code < 127 ? code : 127) + 127) << 23;",
        "float32x4_t size = vabsq_f32(a);",
        "float32x4_t large = vmulq_n_f32(vmulq_n_f32(size, code ? 1.0f : 0.5f), normal.value);",
        "uint32x4_t small = vcvtnq_u32_f32(vmulq_n_f32(vmulq_n_f32(size, lifted.value), 0x1p22f));",
        "uint32x4_t y = vmaxq_u32((uint32x4_t)large, vminq_u32(small, vdupq_n_u32(1 << 23)));",
        "return (float32x4_t)vorrq_u32(y, veorq_u32((uint32x4_t)a, (uint32x4_t)size));",
    ),
)


def _common(kind: str) -> Spellings:
    t = arm_suffix(kind)
    above, at_least = ("hi", "cs") if kind == "ui32" else ("gt", "ge")
    table: Spellings = {
        "mask": _FIRST.of("{n}"),
        "blend": f"vpselq_{t}({{a}}, {{b}}, {{mask}})",
        "broadcast": f"vdupq_n_{t}({{s}})",
        "load": f"vldrwq_{t}({{src}})",
        "load_zeroing": f"vldrwq_z_{t}({{src}}, {{mask}})",
        "store": f"vstrwq_{t}({{dst}}, {{src}})",
        "store_masked": f"vstrwq_p_{t}({{dst}}, {{src}}, {{mask}})",
        "less": f"vcmp{above}q_{t}({{b}}, {{a}})",
        "less_equal": f"vcmp{at_least}q_{t}({{b}}, {{a}})",
        "equal": f"vcmpeqq_{t}({{a}}, {{b}})",
        "add_into_masked": f"vaddq_m_{t}({{dst}}, {{dst}}, {{a}}, {{mask}})",
        **{name: f"v{name}q_{t}({{a}}, {{b}})" for name in ("add", "sub", "mul")},
        "gather": _gather(t, "vldrwq_u32((const uint32_t *){idx})"),
        "gather_zeroing": f"vldrwq_gather_shifted_offset_z_{t}"
        "({src}, vldrwq_z_u32((const uint32_t *){idx}, {mask}), {mask})",
        "load_groups": lambda group: _gather(t, _indices(k // group for k in range(LANES))),
        "load_every": lambda step: _gather(t, _indices(k * step for k in range(LANES))),
    }
    for name in COMPARISONS if kind == "f32" else ():
        table[name] = _ordered(str(table[name]), "{a}", "{b}")
    for other in _TYPES:
        if other != kind:
            table[f"view_{other}"] = f"vreinterpretq_{t}_{arm_suffix(other)}({{a}})"
            if "f32" in (kind, other):  # they saturate and take NaN to 0, as the language's do
                table[f"from_{other}"] = f"vcvtq_{t}_{arm_suffix(other)}({{a}})"
    return table


def _indices(positions: Iterable[int]) -> str:
    return f"((uint32x4_t){{ {', '.join(f'{k}u' for k in positions)} }})"


def _gather(suffix: str, indices: str) -> str:
    return f"vldrwq_gather_shifted_offset_{suffix}({{src}}, {indices})"


def _floats() -> Spellings:
    table: Spellings = {
        "neg": "vnegq_f32({a})",
        "abs": "vabsq_f32({a})",
        "div": f"({{a}} / {{b}} {BY_LANE})",
        "sqrt": f"((float32x4_t){{ {_ROOTS} {BY_LANE} }})",
        **{name: f"{own}_f32({{a}})" for name, own in _ROUNDINGS.items()},
        "any": "{a}",
        "max_number": "vmaxnmq_f32({a}, {b})",
        "fma": "vfmaq_f32({c}, {a}, {b})",
        "sub_mul": "vfmsq_f32({c}, {a}, {b})",
        "fma_into_masked": "vfmaq_m_f32({dst}, {a}, {b}, {mask})",
        "scale_e8m0": _SCALE.of("{a}, {s}"),
        "encode_f16": "(int32x4_t)vcvtbq_f16_f32((float16x8_t)vdupq_n_u32(0), {a})",
    }
    for kind in _HALVES:
        table[f"load_{kind}"] = _widening(kind, is_masked=False)
        table[f"load_{kind}_zeroing"] = _widening(kind, is_masked=True)
    return table


# For each narrow float: its sign-extending load, what then leaves an f16 in the low half of each
# lane, and what that must be multiplied by.
_HALVES = {
    "f16": ("vldrhq", (), ""),
    "f8e5m2": ("vldrbq", ("x = vshlq_n_s32(x, 8);",), ""),
    "f8e4m3": (
        "vldrbq",
        (
            "x = vshlq_n_s32(x, 7);",
            "// Bit 14 holds a copy of the sign. Only the NaN code carries into it, and sets it.",
            "x = veorq_s32(x, vandq_s32(vaddq_n_s32(x, 0x80), vdupq_n_s32(0x4000)));",
        ),
        " * 256.0f",
    ),
}


def _widening(kind: str, is_masked: bool) -> Calls:
    load, steps, factor = _HALVES[kind]
    name, parameters, arguments = f"schedc_mve_load_{kind}", "const void *src", "{src}"
    loaded, widened = f"{load}_s32(src)", "vcvtbq_f32_f16((float16x8_t)x)"
    if is_masked:  # the conversion takes the mask too, or its loop loses tail predication
        name, parameters, arguments = f"{name}_z", f"{parameters}, mve_pred16_t p", "{src}, {mask}"
        loaded = f"{load}_z_s32(src, p)"
        widened = "vcvtbq_m_f32_f16(vdupq_n_f32(0), (float16x8_t)x, p)"
    statements = (f"int32x4_t x = {loaded};", *steps, f"return {widened}{factor};")
    return Function("float32x4_t", name, parameters, statements).of(arguments)


def _integers(kind: str) -> Spellings:
    t = arm_suffix(kind)
    # The hardware shifts by a signed byte, leftward if it is positive.
    count = "(int32x4_t)vminq_u32((uint32x4_t){b}, vdupq_n_u32(32))"
    table: Spellings = {
        "shl": f"vshlq_{t}({{a}}, {count})",
        "shr": f"vshlq_{t}({{a}}, vnegq_s32({count}))",
        "mul_high": f"vmulhq_{t}({{a}}, {{b}})",
        "shift_left": f"vshlq_n_{t}({{a}}, {{count}})",
        "shift_right": f"vshrq_n_{t}({{a}}, {{count}})",
        "reduce_add": f"vaddvaq_{t}({{s}}, {{a}})",
        **{f"reduce_{name}": f"v{name}vq_{t}({{s}}, {{a}})" for name in ("min", "max")},
    }
    names = {"and": "and", "or": "orr", "xor": "eor", "min": "min", "max": "max"}
    table |= {name: f"v{own}q_{t}({{a}}, {{b}})" for name, own in names.items()}
    for stored in NARROW_INTEGERS if kind == "i32" else ():
        size, width = "b" if bits(stored) == 8 else "h", bits(stored)
        sign = "u32" if stored[0] == "u" else "s32"
        source, target = f"(const {c_type(stored)} *){{src}}", f"(int{width}_t *){{dst}}"
        table[f"load_{stored}"] = f"(int32x4_t)vldr{size}q_{sign}({source})"
        table[f"load_{stored}_zeroing"] = f"(int32x4_t)vldr{size}q_z_{sign}({source}, {{mask}})"
        table[f"store_{stored}"] = f"vstr{size}q_s32({target}, {{src}})"
        table[f"store_{stored}_masked"] = f"vstr{size}q_p_s32({target}, {{src}}, {{mask}})"
    return table


def registers() -> list[Registers]:
    return [
        Registers("f32", LANES, HELIUM, _common("f32") | _floats(), SCALING),
        *(Registers(k, LANES, HELIUM, _common(k) | _integers(k)) for k in ("i32", "ui32")),
    ]
