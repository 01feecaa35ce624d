"""The stages of Exo's convolution.

Its loops are `b orow ocol och krow kcol kch`, its scalars `res i_s w_s`, and its arrays
`inp weights bias output`. The main part has whole tiles of `ocol`, and the tail what is left.
"""

from __future__ import annotations

from schedc import Procedure
from schedc.authoring import primitives
from schedc.authoring.cursors import AllocCursor
from schedc.compat.exo.gemmini.general import lift_config
from schedc.compat.exo.gemmini.steps import in_two_calls, loops_round, ordered, replaced, spread
from schedc.libs.memories import GEMM_ACCUM, GEMM_SCRATCH
from schedc.stdlib.arguments import expect, library_op, loop_in

__all__ = [
    "inline_div_part",
    "inline_ld_id1",
    "inline_matmul",
    "inline_mod_part",
    "inline_st",
    "inline_vector",
    "replace_div_part",
    "replace_mod_part",
    "set_gemm_memories",
    "split_fission_dim",
]


@library_op
def split_fission_dim(conv: Procedure) -> Procedure:
    """Make tiles, and part the bias, the loads, the products and the stores."""
    ocol = loop_in(conv, "ocol")
    p = primitives.divide_loop(conv, ocol, 16, ["ocol_o", "ocol_i"], tail="cut_and_guard")
    for name in "och", "kch":
        for loop in p.find_loop(name, many=True):
            p = primitives.divide_loop(p, loop, 16, [f"{name}_o", f"{name}_i"], perfect=True)
    p = primitives.simplify(p)
    for res in p.find_all("res: _"):
        p = _parted(p, res)
    return p


def _parted(p: Procedure, res: AllocCursor) -> Procedure:
    part, tile = res.parent(), "och_o ocol_i och_i"
    start, total = part.find("res = _"), part.find("res += _")
    w_s, i_s = part.find("w_s: _"), part.find("i_s: _")
    weight, pixel = part.find("w_s = _"), part.find("i_s = _")
    p = spread(ordered(p, res, tile), res, tile, "och_o")
    p = primitives.fission(p, p.forward(start).after(), 3)
    p = primitives.fission(p, loops_round(p, total, "krow")[0].after(), 3)
    p = ordered(p, total, f"krow kcol kch_o {tile} kch_i")
    p = spread(p, i_s, "kcol kch_o ocol_i kch_i", "kcol")
    p = spread(p, w_s, "kch_o och_o kch_i och_i", "kch_o")
    for load in weight, pixel:
        while (before := p.forward(load).prev()) and before != p.forward(weight):
            p = primitives.reorder_stmts(p, before.expand(0, 1))
        p = primitives.autofission(p, p.forward(load).after(), 5)
    return p


def _next_part_replaced(p: Procedure) -> Procedure:
    p = replaced(p, "res = _", "ocol_i och_i", "ld_acc_i32_vector")
    p = replaced(p, "w_s = _", "kch_i och_o och_i", "ld_i8_block_id1")
    p = replaced(p, "i_s = _", "ocol_i kch_o kch_i", "ld_i8_block_id2")
    p = replaced(p, "res += _", "ocol_i och_i kch_i", "matmul_acc_i8")
    return replaced(p, "output = _", "ocol_i och_i", "st_acc_i8")


@library_op
def replace_div_part(conv: Procedure) -> Procedure:
    """Put instructions in the place of the main part's five nests."""
    return _next_part_replaced(conv)


@library_op
def replace_mod_part(conv: Procedure) -> Procedure:
    """The same for the tail, after `replace_div_part`."""
    return _next_part_replaced(conv)


@library_op
def set_gemm_memories(conv: Procedure) -> Procedure:
    """Put each `res` in the accumulator, and each `i_s` and `w_s` in the scratchpad."""
    expect(conv, Procedure, "a Procedure as the first argument")
    for name, memory in ("res", GEMM_ACCUM), ("i_s", GEMM_SCRATCH), ("w_s", GEMM_SCRATCH):
        for alloc in conv.find_all(f"{name}: _"):
            conv = primitives.set_memory(conv, alloc, memory)
    return conv


@library_op
def inline_vector(conv: Procedure) -> Procedure:
    """Part the first `ld_acc_i32_vector` from its configuration."""
    return in_two_calls(conv, "ld_acc_i32_vector")


@library_op
def inline_ld_id1(conv: Procedure) -> Procedure:
    """Part the first `ld_i8_block_id1` from its configuration."""
    return in_two_calls(conv, "ld_i8_block_id1", "_s2_v2")


@library_op
def inline_matmul(conv: Procedure) -> Procedure:
    """Part the first `matmul_acc_i8` from its configuration."""
    return in_two_calls(conv, "matmul_acc_i8")


@library_op
def inline_st(conv: Procedure) -> Procedure:
    """Part the first `st_acc_i8` from its configuration."""
    return in_two_calls(conv, "st_acc_i8", "_s2_v2")


_SETTERS = {
    inline_vector: "config_ld_acc_i32_vector",
    inline_ld_id1: "config_ld_i8_id1",
    inline_matmul: "config_matmul",
    inline_st: "config_st_acc_i8",
}


@library_op
def inline_div_part(conv: Procedure) -> Procedure:
    """Hoist those four configurations out of the main part."""
    for part_from_call, setter in _SETTERS.items():
        conv = lift_config(part_from_call(conv), f"{setter}(_)")
    return conv


@library_op
def inline_mod_part(conv: Procedure) -> Procedure:
    """Drop those four from the tail, where the main part's still hold."""
    for part_from_call, setter in _SETTERS.items():
        conv = primitives.delete_config(part_from_call(conv), f"{setter}(_) #1")
    return primitives.simplify(conv)
