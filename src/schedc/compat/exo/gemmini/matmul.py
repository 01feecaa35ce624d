"""The stages of Exo's matmul: loops `i j k`, scalars `res a b`, and arrays `A B C`."""

from __future__ import annotations

from schedc import Procedure
from schedc.authoring import primitives
from schedc.authoring.cursors import AllocCursor
from schedc.compat.exo.gemmini.general import lift_config
from schedc.compat.exo.gemmini.steps import divided, in_two_calls, ordered, replaced, spread
from schedc.stdlib.arguments import library_op, loop_in, one_in, stmt_in

__all__ = [
    "fission_inner_blocks",
    "fission_outer_blocks",
    "inline_lift_config",
    "matmul_tile",
    "replace_gemmini_calls",
    "tile_outer_loops",
]

_ZERO, _SUM, _STORE = "res = _", "res += _", "C = _"
# Each nest's statement and loops, the instruction that it becomes, and what configures that.
_NESTS = (
    (_ZERO, "i_in j_in_i", "zero_acc_i32", "config_zero"),
    ("a = A[_]", "i_in k ki", "ld_i8_block_id1", "config_ld_i8_id1"),
    ("b = B[_]", "ki j_in_o j_in_i", "ld_i8_block_id2", "config_ld_i8_id2"),
    (_SUM, "i_in j_in_i ki", "matmul_acc_i8", "config_matmul"),
    (_STORE, "i_in j_in_i", "st_acc_i8", "config_st_acc_i8"),
)


@library_op
def tile_outer_loops(gemmini: Procedure) -> Procedure:
    """Make tiles of 16 rows and 64 columns."""
    p = divided(gemmini, "i", 16, "i i_in")
    p = divided(divided(p, "j", 64, "j j_in"), "j_in", 16, "j_in_o j_in_i")
    return ordered(p, _SUM, "i j j_in_i j_in_o i_in")


@library_op
def fission_outer_blocks(gemmini: Procedure) -> Procedure:
    """Part a tile's zeroing, its sums and its stores. `res` must have been lifted out of them."""
    p = ordered(gemmini, _SUM, "j_in_o j_in_i i_in")
    p = primitives.fission(p, stmt_in(p, _ZERO).after(), 3)
    p = primitives.fission(p, loop_in(p, "k").after(), 3)
    return ordered(p, _SUM, "k j_in_o j_in_i i_in")


@library_op
def fission_inner_blocks(gemmini: Procedure) -> Procedure:
    """Part the loads of `a` and of `b` from the products, 64 terms at a time."""
    p = divided(divided(gemmini, "k", 64, "ko k"), "k", 16, "k ki")
    p = ordered(p, _SUM, "ko k j_in_o i_in j_in_i ki")
    for name, loops in ("a", "ko k i_in ki"), ("b", "ko k j_in_o ki j_in_i"):
        p = spread(p, one_in(p, f"{name}: _", AllocCursor, "an allocation"), loops, "ko")
    for load in _NESTS[1][0], _NESTS[2][0]:
        p = primitives.autofission(p, stmt_in(p, load).after(), 5)
    p = ordered(p, _NESTS[1][0], "i_in k ki")
    p = ordered(p, _NESTS[2][0], "k ki j_in_o j_in_i")
    return ordered(ordered(p, _ZERO, "j_in_o i_in j_in_i"), _STORE, "j_in_o i_in j_in_i")


@library_op
def replace_gemmini_calls(gemmini: Procedure) -> Procedure:
    """Put an instruction in the place of each of the five nests."""
    for pattern, loops, instruction, _ in _NESTS:
        gemmini = replaced(gemmini, pattern, loops, instruction)
    return gemmini


@library_op
def inline_lift_config(gemmini: Procedure) -> Procedure:
    """Hoist the configuration of each of the five instructions."""
    for _, _, instruction, setter in _NESTS:
        gemmini = lift_config(in_two_calls(gemmini, instruction), f"{setter}(_)")
    return gemmini


@library_op
def matmul_tile(gemmini: Procedure) -> Procedure:
    """Group the tiles into blocks of 256 rows and 256 columns."""
    p = divided(gemmini, "j", 4, "jo ji")
    p = divided(divided(p, "i", 8, "io i"), "io", 2, "ioo io")
    return ordered(p, loop_in(p, "ji").body()[0], "ioo jo io i ji")
