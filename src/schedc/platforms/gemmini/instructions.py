"""The table of instructions: which forms each operation has, under Exo's names."""

from __future__ import annotations

from schedc import Procedure, proc_from_source
from schedc.platforms.gemmini import operations as ops
from schedc.platforms.gemmini.configs import CHANNELS, SETTERS
from schedc.platforms.gemmini.forms import NAMES, Operation, bare, in_two_calls, plain

INSTRUCTIONS: dict[str, Procedure] = dict(SETTERS)


def _add(made: Procedure) -> Procedure:
    INSTRUCTIONS[made.name()] = made
    return made


def _forms(
    name: str,
    op: Operation,
    setter_call: str = "",
    *,
    alias: bool = False,
    as_plain: Operation | None = None,
    as_bare: Operation | None = None,
) -> None:
    """The plain and `do_` forms. A `setter_call` adds `_v2`, which with `alias` is `_s2_v2` too."""
    whole, do = _add(plain(name, as_plain or op)), _add(bare(f"do_{name}", as_bare or op))
    for ending in ("_v2", "_s2_v2")[: bool(setter_call) + alias]:
        split = in_two_calls(name + ending, op, setter_call, do, (as_bare or op).params)
        # Deriving it by rewrites would parse and prove every instruction at import.
        _add(split).unsafe_assert_eq(whole)


for _channel, _id in enumerate(CHANNELS):
    _setter_call = f"config_ld_i8{_id}(stride(src, 0))"
    _forms(f"ld_i8{_id}", ops.load(_channel), _setter_call, alias=_channel > 0)
    if _channel:
        _forms(
            f"ld_i8_block{_id}",
            ops.load_blocks(_channel),
            _setter_call,
            alias=True,
            as_plain=ops.load_blocks(_channel, packed=_channel == 2),
        )
_add(plain("ld_i8_block", ops.load_blocks(0)))
_add(plain("ld_i8_s2", ops.load(1, step=2)))
_add(bare("do_ld_i8_s2_id1", ops.load(1, step=2)))
_forms("ld_i8_vector", ops.load_row())

_add(plain("ld_acc_i8", ops.widening_load()))
_forms("ld_acc_i32", ops.load(0, "i32"))
_forms("ld_acc_i32_vector", ops.load_bias(), "config_ld_acc_i32_vector(True)")

_forms("zero_i8", ops.zero("i8"), "config_zero()")
_forms("zero_acc_i32", ops.zero("i32"), "config_zero()")
_forms("zero_i8_vector", ops.load_row(zeros=True), "config_zero()")
_add(plain("zero_block_id2", ops.load_blocks(2, packed=True, zeros=True)))

_add(plain("st_i8", ops.store("i8")))
_forms("st_acc_i32", ops.store("i32"))
_forms(
    "st_acc_i8",
    ops.scaled_store(),
    "config_st_acc_i8(scale, stride(dst, 0), act)",
    alias=True,
    as_bare=ops.scaled_store(configured=True),
)

_forms("matmul_i8", ops.product(adds=False), "config_matmul()")
_forms("matmul_acc_i8", ops.product(adds=True), "config_matmul()")
_add(bare("do_product_i8", ops.product(adds=True, term="C[i, j] += i32(A[i, k]) * i32(B[k, j])")))

ld_i8_prototype = proc_from_source(ops.load(0).source("ld_i8_prototype", ops.load(0).body), NAMES)
