"""The platform, and the instructions from which a schedule builds a product."""

from __future__ import annotations

from schedc.platforms import plain_c
from schedc.platforms.gemmini.instructions import INSTRUCTIONS
from schedc.platforms.gemmini.target import TARGET
from schedc.platforms.matrix_unit import MatrixUnit
from schedc.platforms.platform import Platform

PRODUCTS = [INSTRUCTIONS["do_product_i8"]]
MOVES = [
    INSTRUCTIONS[f"do_{name}"]
    for name in ("ld_i8_id1", "ld_i8_id2", "ld_acc_i32", "zero_acc_i32", "st_acc_i32")
]
SETTERS = [
    INSTRUCTIONS[f"config_{name}"]
    for name in ("ld_i8", "ld_i8_id1", "ld_i8_id2", "st_acc_i32", "matmul")
]
_UNIT = MatrixUnit(PRODUCTS, [*MOVES, *SETTERS], tile=(8, 8))  # which fill the accumulator

# Its host is a scalar core.
PLATFORM = Platform("gemmini", TARGET, plain_c.PLATFORM.library, matrix_unit=_UNIT)
