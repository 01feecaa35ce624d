"""Dropping the `max` that lets a `range` be empty, where its bounds are proved to be in order."""

from __future__ import annotations

from dataclasses import replace

from schedc.analysis.context import Context
from schedc.analysis.usage import index_reads
from schedc.ir import build
from schedc.ir.build import fresh
from schedc.ir.nodes import Expr, For, Proc, Stmt
from schedc.ir.traverse import Block, blocks, walk_stmts, with_block


def without_needless_clamps(proc: Proc) -> Proc:
    if not any(map(_is_clamped, walk_stmts(proc.body))):
        return proc
    context = Context.signature(proc)
    for assertion in proc.asserts:
        context = context.assuming(assertion)
    return replace(proc, body=_block(context, proc.body))


def _is_clamped(s: Stmt) -> bool:
    return isinstance(s, For) and s.hi.tag is build.UNLESS_ORDERED


def _block(context: Context, block: Block) -> Block:
    stmts = []
    for s in block:
        if isinstance(s, For) and _is_clamped(s):
            s = replace(s, hi=_upper_bound(context, s.hi))
        for field, inner in blocks(s):
            s = with_block(s, field, _block(context.inside(s, field), inner))
        stmts.append(s)
        context = context.after(s)
    return tuple(stmts)


def _upper_bound(context: Context, clamp: Expr) -> Expr:
    lo, hi = clamp.operands
    # A loop that is bounded by data may have its bounds the wrong way round.
    is_needless = index_reads((lo, hi)) or context.proves(build.op("<=", lo, hi))
    return hi if is_needless else fresh(clamp)
