"""The RVV instructions that Exo's programs use, with Exo's names and parameters.

Each works on the first `vl` lanes and leaves the others unchanged, as its body says.
"""

from __future__ import annotations

from schedc.platforms.kit import Operation, make_instruction
from schedc.platforms.rvv.memories import HEADER, RVV

_COPY = "dst[i] = src[i]"
_SPLAT = "vfmv_v_f_f32m1_tu({dst}, {src}, {vl})"

# By name: the operands before `vl`, the statement, and the intrinsic.
_TABLE = {
    "vld_4xf32": ("dst: f32, src: f32 memory", _COPY, "vle32_v_f32m1_tu({dst}, {src}, {vl})"),
    "vst_4xf32": ("dst: f32 memory, src: f32", _COPY, "vse32_v_f32m1({dst}, {src}, {vl})"),
    "broadcast_4xf32": ("dst: f32, src: f32[1] element", "dst[i] = src[0]", _SPLAT),
    "broadcast_4xf32_scalar": ("dst: f32, src: f32 scalar", "dst[i] = src", _SPLAT),
    "broadcast_4xf32_0": ("dst: f32", "dst[i] = 0.0", _SPLAT.replace("{src}", "0.0f")),
    "vfmacc_4xf32_4xf32": (
        "dst: f32, lhs: f32, rhs: f32",
        "dst[i] += lhs[i] * rhs[i]",
        "vfmacc_vv_f32m1_tu({dst}, {lhs}, {rhs}, {vl})",
    ),
    "vfmacc_4xf32_1xf32": (
        "dst: f32, lhs: f32, rhs: f32[1] element",
        "dst[i] += lhs[i] * rhs[0]",
        "vfmacc_vf_f32m1_tu({dst}, {rhs}, {lhs}, {vl})",
    ),
    "vfmacc_1xf32_4xf32": (
        "dst: f32, lhs: f32[1] element, rhs: f32",
        "dst[i] += lhs[0] * rhs[i]",
        "vfmacc_vf_f32m1_tu({dst}, {lhs}, {rhs}, {vl})",
    ),
}

INSTRUCTIONS = {
    f"rvv_{name}": make_instruction(
        f"rvv_{name}",
        Operation(f"{signature}, vl: size", statement, ("vl <= 4",), trips="vl"),
        f"__riscv_{c}",
        lanes=4,
        memory=RVV,
        c_global=HEADER,
        requires=("rvv",),
    )
    for name, (signature, statement, c) in _TABLE.items()
}
