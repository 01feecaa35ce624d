"""Exo's SVE instructions for vectors of a chosen length."""

from __future__ import annotations

from schedc import DRAM, Procedure, instr
from schedc.errors import entry_point
from schedc.platforms.kit import Operation, make_instruction
from schedc.platforms.kit.scalable import require_length
from schedc.platforms.sve.memories import HEADER, LONGEST, SVE

__all__ = ["DRAM", "SVE_VLS", "instr"]


@entry_point
class SVE_VLS:
    """Vectors of `sve_vector_bits` bits, for any processor whose registers are at least so long."""

    Vector = SVE

    def __init__(self, sve_vector_bits: int) -> None:
        require_length(sve_vector_bits, LONGEST, "SVE's vectors")
        self.sve_vector_bits = sve_vector_bits
        self.svld1_f32 = self._declare(
            "svld1_f32", "dst: f32, src: f32 memory", "dst[i] = src[i]", "{src}"
        )
        self.svst1_f32 = self._declare(
            "svst1_f32", "dst: f32 memory, src: f32", "dst[i] = src[i]", "{dst}, {src}"
        )
        self.svmla_n_f32_x = self._declare(
            "svmla_n_f32_x",
            "dst: f32, src1: f32, src2: f32 scalar",
            "dst[i] += src1[i] * src2",
            "{dst}, {src1}, {src2}",
        )

    def _declare(self, name: str, signature: str, statement: str, arguments: str) -> Procedure:
        return make_instruction(
            name,
            Operation(signature, statement),
            f"{name}(svptrue_pat_b32(SV_VL{{W}}), {arguments})",
            lanes=self.sve_vector_bits // 32,
            memory=SVE,
            c_global=HEADER,
            requires=("sve",),
        )
