"""Overlapping tiles, as `divide_with_recompute` makes them, in one loop with their consumer.

In `for i: (for j in seq(lo, hi): T(i * s + j)); B`, each tile but the first begins by repeating
the end of the one before. If that changes nothing, only a tile's last `s` trips can disturb an
earlier B.
"""

from __future__ import annotations

from dataclasses import replace

from schedc.analysis.context import Context
from schedc.analysis.dependence import find_conflict
from schedc.analysis.effects import Effects
from schedc.analysis.flow import find_exposed_read
from schedc.arith.terms import less
from schedc.ir.build import as_expr
from schedc.ir.hints import solid, without_noops
from schedc.ir.node import Sym
from schedc.ir.nodes import Const, For, Op, Var
from schedc.ir.traverse import operands, walk_expr, walk_stmts


def only_recomputes(context: Context, loop: For, position: int) -> bool:
    """Whether the loop may be parted after such a tile, which `loop.body[:position]` must be."""
    first, consumer, i = solid(loop.body[:position]), loop.body[position:], loop.name
    if len(first) != 1 or not isinstance(tile := first[0], For):
        return False
    inside = context.inside(loop)
    lo, hi, stride = inside.constant(tile.lo), inside.constant(tile.hi), _stride(i, tile)
    if lo is None or hi is None or stride is None or not 0 < stride < hi - lo:
        return False

    whole = Effects.of(context, [loop])
    if find_conflict(whole.under(consumer).writes(), whole.under(first), reductions_commute=False):
        return False
    repeated = Effects.of(inside, [replace(tile, lo=as_expr(lo + stride))])
    if find_exposed_read(repeated, of_cells_in=repeated.writes()):
        return False
    new = replace(tile, lo=as_expr(hi - stride))
    effects = Effects.of(context, [replace(loop, body=(new, *consumer))])
    return not find_conflict(
        effects.under(consumer), effects.under([new]), lambda a, b: less(a[i], b[i]), [i]
    )


def _stride(outer: Sym, tile: For) -> int | None:
    """The `s` such that the tile's body uses the two variables only in `outer * s + inner`."""
    strides, uses = [], 0
    for s in walk_stmts(without_noops(tile.body)):
        for e in (part for operand in operands(s) for part in walk_expr(operand)):
            match e:
                case Var(name) if name is outer or name is tile.name:
                    uses += 1
                case Op("+", (Op("*", (Var(i), Const(int(step)))), Var(j))):
                    strides += [step] if i is outer and j is tile.name else []
    return strides[0] if len(set(strides)) == 1 and uses == 2 * len(strides) else None
