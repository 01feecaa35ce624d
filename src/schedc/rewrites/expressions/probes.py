"""Whether an expression has one value at several places."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from schedc.analysis.context import Context
from schedc.analysis.effects import Effects
from schedc.analysis.flow import require_no_flow
from schedc.ir.nodes import Cast, Expr, Stmt
from schedc.ir.printing import expr_text
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import map_expr


def probe_for(e: Expr, kind: Scalar) -> Cast:
    """A stand-in for `e` whose reads can be told from all others, since no node of it is shared.

    The cast keeps them plain reads, even as a call's argument.
    """
    return Cast(map_expr(e, replace), kind)


def require_steady_probe(context: Context, stmts: Iterable[Stmt], probe: Cast) -> None:
    """Wherever the probe stands in the statements, it has the value that it had before them."""
    effects = Effects.of(context, stmts)
    require_no_flow(
        effects,
        effects,
        effects.in_expr(probe),
        f"`{expr_text(probe.arg)}` has the same value at each use",
        hint="nothing that it reads may be written between the uses",
    )
