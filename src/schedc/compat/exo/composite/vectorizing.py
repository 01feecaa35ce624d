"""Exo's form of `vectorize`, which is given a width, a memory and instructions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from schedc import ExoType, Memory, Procedure
from schedc.authoring import primitives
from schedc.authoring.cursors import Cursor, ForCursor
from schedc.compat.exo.composite.fissioning import fission_into_singles
from schedc.compat.exo.composite.reductions import parallelize_all_reductions
from schedc.compat.exo.composite.selecting import replace_all_stmts
from schedc.compat.exo.composite.staging import Precision
from schedc.compat.exo.composite.three_address import Rule, stage_compute
from schedc.compat.exo.composite.tidying import dce
from schedc.compat.exo.composite.wrappers import divide_loop_, result
from schedc.compat.exo.inspecting.relatives import get_inner_loop
from schedc.stdlib.arguments import expect_count, expect_option, library_op, loop_in
from schedc.stdlib.traversal import accesses

__all__ = ["vectorize_cursors", "vectorize_predicate_tail"]

_PREDICATED = ("predicate", "cut_and_predicate")
_TAILS = ("guard", "cut", "cut_and_guard", "perfect", *_PREDICATED)


class vectorize_cursors(NamedTuple):
    loop: ForCursor


@library_op
def vectorize(
    proc: Procedure,
    loop: Cursor | str,
    vec_width: int,
    precision: Precision,
    mem_type: type[Memory],
    instructions: Iterable[Procedure] = (),
    rules: Sequence[Rule] = (),
    tail: str = "cut_and_predicate",
    rc: bool = False,
) -> Any:
    expect_count(vec_width, "vec_width")
    expect_option(tail, "tail", *_TAILS)
    outer = loop_in(proc, loop)
    if tail in _PREDICATED:
        proc = _with_partial_sums(proc, outer, vec_width, precision, mem_type)
        proc = stage_compute(proc, outer, precision, mem_type, rules)
        proc = primitives.simplify(divide_loop_(proc, outer, vec_width))
    else:
        proc = divide_loop_(proc, outer, vec_width, tail)
        proc = _with_partial_sums(proc, outer, None, precision, mem_type)
        proc = stage_compute(proc, get_inner_loop(proc, outer), precision, mem_type, rules)
    proc = fission_into_singles(proc, get_inner_loop(proc, outer))
    if tail == "cut_and_predicate":
        proc = _cut_off_last_vector(proc, proc.forward(outer))
    proc = replace_all_stmts(proc, instructions)
    return result(proc, vectorize_cursors(proc.forward(outer)), rc)


@library_op
def vectorize_predicate_tail(
    proc: Procedure,
    loop: Cursor | str,
    vec_width: int,
    precision: Precision,
    mem_type: type[Memory],
    instructions: Iterable[Procedure] = (),
    rules: Sequence[Rule] = (),
    tail: str = "cut_and_predicate",
    rc: bool = False,
) -> Any:
    """`vectorize`, where any `tail` but `"cut_and_predicate"` means `"predicate"`."""
    expect_option(tail, "tail", *_TAILS)
    tail = tail if tail in _PREDICATED else "predicate"
    return vectorize(proc, loop, vec_width, precision, mem_type, instructions, rules, tail, rc)


def _with_partial_sums(
    proc: Procedure, loop: ForCursor, factor: int | None, precision: Precision, memory: type[Memory]
) -> Procedure:
    old = {access.name() for access in accesses(proc.forward(loop))}
    proc = parallelize_all_reductions(proc, loop, factor, memory)
    for access in accesses(proc.forward(loop)):
        if access.name() not in old and access.type() is ExoType.R:
            proc = primitives.set_precision(proc, access.buffer(), precision)
    return proc


def _cut_off_last_vector(proc: Procedure, loop: ForCursor) -> Procedure:
    last = loop.hi() - 1 if loop.proves(loop.hi() > 0) else (loop.hi() - 1).max(0)
    proc = primitives.cut_loop(proc, loop, last)
    unguarded: Procedure = dce(proc, proc.forward(loop).body())
    return unguarded
