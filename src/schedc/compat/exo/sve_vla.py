"""Exo's length-agnostic SVE instruction."""

from __future__ import annotations

from schedc import DRAM, instr, instr_from_source
from schedc.platforms.sve.memories import HEADER

__all__ = ["DRAM", "instr", "svmla_n_f32_x_vla"]

_ROUTINE = """\
static inline void schedc_svmla_vla(int64_t n, float *dst, const float *src, float factor) {
  for (int64_t i = 0; i < n; i += (int64_t)svcntw()) {
    svbool_t lanes = svwhilelt_b32_s64(i, n);
    svfloat32_t sum = svld1_f32(lanes, dst + i);
    svst1_f32(lanes, dst + i, svmla_n_f32_x(lanes, sum, svld1_f32(lanes, src + i), factor));
  }
}"""

svmla_n_f32_x_vla = instr_from_source(
    "def svmla_n_f32_x_vla(N: size, dst: [f32][N], src1: [f32][N], src2: f32):\n"
    "    assert stride(dst, 0) == 1\n"
    "    assert stride(src1, 0) == 1\n"
    "    for i in seq(0, N):\n"
    "        dst[i] += src1[i] * src2\n",
    "schedc_svmla_vla({N}, &{dst_data}, &{src1_data}, *{src2});",
    f"{HEADER}\n{_ROUTINE}",
    requires=("sve",),
)
