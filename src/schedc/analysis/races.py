"""Proving that the trips of a `par` loop may run at the same time."""

from __future__ import annotations

from schedc.analysis.context import Context
from schedc.analysis.dependence import find_conflict
from schedc.analysis.effects import Effects
from schedc.analysis.instances import Hazard
from schedc.arith.terms import less
from schedc.errors import SchedcError, SchedcTypeError
from schedc.ir.node import LoopMode, Sym
from schedc.ir.nodes import For, Proc
from schedc.ir.paths import walk_paths


def find_race(context: Context, loop: For, on: Sym | None = None) -> Hazard | None:
    """A trip that touches an element, of `on` if given, that another trip changes."""
    effects = Effects.of(context, [loop]).under(loop.body)
    if on is not None:
        effects = effects.on(on)
    return find_conflict(
        effects,
        effects,
        lambda a, b: less(a[loop.name], b[loop.name]),
        over=[loop.name],
        reductions_commute=False,
    )


def require_race_free(
    context: Context, loop: For, error: type[SchedcError] = SchedcTypeError, on: Sym | None = None
) -> None:
    if hazard := find_race(context, loop, on):
        hazard.refuse(
            f"the trips of loop `{loop.name}` can run in parallel",
            "give each trip its own elements (expand_dim, or an allocation inside the loop)",
            error,
        )


def check_parallel_loops(proc: Proc) -> None:
    """Check each of the procedure's own `par` loops, at any depth."""
    for path, s in walk_paths(proc):
        if isinstance(s, For) and s.mode is LoopMode.PAR:
            require_race_free(Context.at(proc, path), s)
