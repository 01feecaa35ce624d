"""The NEON instructions that Exo's programs use, with Exo's names and parameters."""

from __future__ import annotations

from schedc import Procedure
from schedc.platforms.kit import Operation, make_instruction
from schedc.platforms.kit.operations import bits
from schedc.platforms.neon.memories import HEADER, Neon

INSTRUCTIONS: dict[str, Procedure] = {}


def _declare(t: str, name: str, signature: str, statement: str, c: str, *asserts: str) -> None:
    """`T` stands for the element type `t`. In the name, `V` is a vector of it, such as `4xf32`."""
    lanes = 128 // bits(t)
    name = "neon_" + name.replace("V", f"{lanes}xT").replace("T", t)
    INSTRUCTIONS[name] = make_instruction(
        name,
        Operation(signature.replace("T", t), statement, asserts),
        c.replace("_T", f"_{t}"),
        lanes=lanes,
        memory=Neon,
        c_global=HEADER,
        requires=("neon", "fp16") if t == "f16" else ("neon",),
    )


_COPY = "dst[i] = src[i]"
_BINARY = "dst: T, lhs: T, rhs: T"
_TERNARY = "dst: T, res: T, lhs: T, rhs: T"
_LANE = ("lane >= 0", "lane < W")

# Each row is the types that have the instruction, then the arguments of `_declare`.
_TABLE = (
    ("f16 f32 f64", "vld_V", "dst: T, src: T memory", _COPY, "vld1q_T((const void *){src})"),
    ("f16 f32 f64", "vst_V", "dst: T memory, src: T", _COPY, "vst1q_T((void *){dst}, {src})"),
    ("f16 f32 f64", "zero_V", "dst: T", "dst[i] = 0.0", "vdupq_n_T(0)"),
    (
        "f16 f32 f64",
        "broadcast_V",
        "dst: T, src: T[1] element",
        "dst[i] = src[0]",
        "vdupq_n_T({src})",
    ),
    ("f32 f64", "broadcast_V_scalar", "dst: T, src: T scalar", "dst[i] = src", "vdupq_n_T({src})"),
    ("f16 f32 f64", "vadd_V", _BINARY, "dst[i] = lhs[i] + rhs[i]", "vaddq_T({lhs}, {rhs})"),
    ("f16 f32 f64", "vmul_V", _BINARY, "dst[i] = lhs[i] * rhs[i]", "vmulq_T({lhs}, {rhs})"),
    ("f32", "vmul2_V", _BINARY, "dst[i] = lhs[i] * rhs[i]", "vmulq_T({lhs}, {rhs})"),
    ("f32 f64", "reg_copy_V", "dst: T, src: T", _COPY, "{src}"),
    ("f32 f64", "vneg_V", "dst: T, src: T", "dst[i] = -src[i]", "vnegq_T({src})"),
    ("f32 f64", "reduce_vadd_V", "dst: T, src: T", "dst[i] += src[i]", "vaddq_T({dst}, {src})"),
    (
        "f32 f64",
        "assoc_reduce_add_instr_V",
        "result: T scalar, x: T",
        "result += x[i]",
        "{result} += vaddvq_T({x});",
    ),
    (
        "f64",
        "convert_f32_lower_to_f64",
        "dst: T, src: f32[4]",
        _COPY,
        "vcvt_f64_f32(vget_low_f32({src}))",
    ),
    (
        "f64",
        "convert_f32_upper_to_f64",
        "dst: T, src: f32[4]",
        "dst[i] = src[2 + i]",
        "vcvt_high_f64_f32({src})",
    ),
    (
        "f16 f32 f64",
        "vfmadd_V_V",
        _BINARY,
        "dst[i] += lhs[i] * rhs[i]",
        "vfmaq_T({dst}, {lhs}, {rhs})",
    ),
    (
        "f16 f32",
        "vfmadd_V_1xT",
        "dst: T, lhs: T, rhs: T[1] element",
        "dst[i] += lhs[i] * rhs[0]",
        "vfmaq_n_T({dst}, {lhs}, {rhs})",
    ),
    (
        "f16 f32",
        "vfmadd_1xT_V",
        "dst: T, lhs: T[1] element, rhs: T",
        "dst[i] += lhs[0] * rhs[i]",
        "vfmaq_n_T({dst}, {rhs}, {lhs})",
    ),
    (
        "f16 f32",
        "vfmadd_ex_V_V",
        _TERNARY,
        "dst[i] = res[i] + lhs[i] * rhs[i]",
        "vfmaq_T({res}, {lhs}, {rhs})",
    ),
    # A subscript, unlike the intrinsic's immediate, need not be constant. If it is, they are alike.
    (
        "f16 f32",
        "vfmla_V_V",
        f"{_BINARY}, lane: index size",
        "dst[i] += lhs[i] * rhs[lane]",
        "vfmaq_n_T({dst}, {lhs}, {rhs}[{lane}])",
        *_LANE,
    ),
    (
        "f32",
        "vfmla2_V_V",
        "dst: T, b: T, lhs: T, rhs: T, lane: index size",
        "dst[i] = b[i] + lhs[i] * rhs[lane]",
        "vfmaq_n_T({b}, {lhs}, {rhs}[{lane}])",
        *_LANE,
    ),
)

for _types, *_row in _TABLE:
    for _type in _types.split():
        _declare(_type, *_row)
