"""The changes that alter what a procedure asks of its callers, and so start a new lineage."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from operator import index
from typing import Any

from schedc.analysis.checks import check_proc
from schedc.errors import SchedcTypeError, SchedcValueError, SchedulingError
from schedc.handles.fragments import text_and_holes
from schedc.handles.upkeep import as_refusal, drop_hints, unproved_noops
from schedc.ir.binding import expr_symbols, substitute, substitute_expr
from schedc.ir.build import as_expr, pass_stmt
from schedc.ir.config import Config
from schedc.ir.extents import body_with_room
from schedc.ir.hints import is_hint
from schedc.ir.node import InstrInfo, Sym
from schedc.ir.nodes import (
    Call,
    Expr,
    If,
    Interval,
    Param,
    Proc,
    Read,
    Stmt,
    Stride,
    Window,
    WindowStmt,
)
from schedc.ir.paths import rest_of_block
from schedc.ir.scalars import LEAST_SIZES, Scalar
from schedc.ir.traverse import map_expr, map_exprs, operands, reachable_procs, walk_expr, walk_stmts
from schedc.syntax.fragments import parse_assertion


def named_values(proc: Proc, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[Sym, int]:
    """The arguments of `partial_eval`, checked against the parameters."""
    if args and kwargs:
        raise SchedcValueError("partial_eval takes values by position or by name, but not both")
    if len(args) > len(proc.params):
        raise SchedcTypeError(f"`{proc.name}` has {len(proc.params)} arguments, not {len(args)}")
    params = {param.name.text: param for param in proc.params}
    for name in kwargs:
        if name not in params:
            raise SchedcValueError(
                f"`{proc.name}` has no argument `{name}`", hint=f"it has {', '.join(params)}"
            )
    given = [*zip(proc.params, args), *((params[name], value) for name, value in kwargs.items())]
    return {param.name: _literal_for(param, value) for param, value in given}


def _literal_for(param: Param, value: Any) -> int:
    if param.type.is_data:
        raise SchedulingError(
            f"`{param.name}` is data; only a control value can be fixed", at=param
        )
    if not hasattr(type(value), "__index__"):
        raise SchedulingError(f"`{param.name}` needs an int or a bool, not {value!r}")
    least, most = (0, 1) if param.type is Scalar.BOOL else param.type.limits
    least = LEAST_SIZES.get(param.type, least)
    if not least <= index(value) <= most:
        raise SchedcValueError(f"`{param.name}` is a {param.type}, so it cannot be {value}")
    return bool(value) if param.type is Scalar.BOOL else int(value)


def partial_eval(proc: Proc, values: Mapping[Sym, int]) -> Proc:
    params = tuple(
        replace(p, shape=tuple(substitute_expr(e, values) for e in p.shape))
        for p in proc.params
        if p.name not in values
    )
    asserts = tuple(substitute_expr(e, values) for e in proc.asserts)
    instr = proc.instr and replace(proc.instr, template=_filled(proc.instr, values))
    body = substitute(body_with_room(proc, values, proc), values)
    return replace(proc, params=params, asserts=asserts, body=body, instr=instr)


def _filled(info: InstrInfo, values: Mapping[Sym, int]) -> str:
    """An instruction's template with literals for the placeholders of arguments that are gone."""
    ends = ("", "_data", ":constant")
    literals = {f"{name}{end}": f"({v:d})" for name, v in values.items() for end in ends}
    parts = []
    for text, name in info.pieces():
        parts.append(text.replace("{", "{{").replace("}", "}}"))
        if name is not None:
            parts.append(literals.get(name, f"{{{name}}}"))
    return "".join(parts)


def add_assertion(proc: Proc, assertion: object, configs: Iterable[Config]) -> Proc:
    if not isinstance(configs, list | tuple) or not all(isinstance(c, Config) for c in configs):
        raise SchedcTypeError(f"`configs` must be a list of configs, not {configs!r}")
    text, holes = text_and_holes(assertion)
    condition = parse_assertion(text, proc, holes=holes, configs=configs)
    result = replace(proc, asserts=(*proc.asserts, condition))
    # One more fact leaves the body's proofs standing, unless it is about data that is written.
    reads_data = any(isinstance(e, Read) for e in walk_expr(condition))
    check_proc(result if reads_data else replace(result, body=(pass_stmt(),)))
    return result


def transpose(proc: Proc, param: Param) -> Proc:
    """Every 2-D view of the argument is transposed with it, and the result is proved afresh."""
    views, swapped = {param.name}, {param.name}
    for s in walk_stmts(proc.body):
        if isinstance(s, WindowStmt) and s.rhs.name in views:
            views.add(s.name)
            if _is_swapped_view(s.rhs, swapped):
                swapped.add(s.name)
    require_layout_unobserved(proc, param, views)
    calls = [s for s in walk_stmts(proc.body) if isinstance(s, Call)]
    misfits = [s for s in calls if any(_is_swapped_view(a, swapped) for a in s.args)]
    require_only_hints(misfits, param)

    def swap(e: Expr) -> Expr:
        if isinstance(e, Read | Window) and e.name in swapped:
            return replace(e, idx=e.idx[::-1])
        return replace(e, dim=1 - e.dim) if isinstance(e, Stride) and e.name in swapped else e

    def swap_in_assert(e: Expr) -> Expr:
        # A dense array's strides follow from its shape, so an assert on one is about the shape.
        if isinstance(e, Stride) and e.name is param.name and not param.is_window:
            return as_expr(1) if e.dim else param.shape[1]
        return swap(e)

    result = replace(
        proc,
        params=tuple(replace(p, shape=p.shape[::-1]) if p is param else p for p in proc.params),
        asserts=tuple(map_expr(e, swap_in_assert) for e in proc.asserts),
        body=map_exprs(proc.body, swap),
    )
    reason = f"it does not fit `{param.name}` transposed"
    result = drop_hints(result, dict.fromkeys(misfits, reason), "transpose")
    body = rest_of_block(result, (("body", 0),))
    result = drop_hints(result, unproved_noops(result, body), "transpose")
    with as_refusal():
        check_proc(result)
    return result


def _is_swapped_view(e: Expr, swapped: set[Sym]) -> bool:
    if not isinstance(e, Read | Window) or e.name not in swapped:
        return False
    return all(isinstance(part, Interval) for part in e.idx)


def require_only_hints(calls: Sequence[Stmt], param: Param) -> None:
    for call in calls:
        if not is_hint(call):
            raise SchedulingError(
                f"both dimensions of `{param.name}` are passed to a call, which expects them in "
                "their present order",
                at=call,
                hint="inline the call first",
            )


def require_layout_unobserved(proc: Proc, param: Param, views: set[Sym]) -> None:
    """Transposing a dense array changes its strides, so no branch may depend on them."""
    if proc.instr is not None:
        raise SchedulingError("an instruction's C is fixed, so its operands cannot be transposed")
    if param.is_window or not any(_shows_strides(s, views) for s in walk_stmts(proc.body)):
        return
    for s in (s for p in reachable_procs([proc]) for s in walk_stmts(p.body)):
        if isinstance(s, If) and any(e.type is Scalar.STRIDE for e in walk_expr(s.cond)):
            raise SchedulingError(
                f"this branch may depend on the strides of `{param.name}`, which would change", at=s
            )


def _shows_strides(s: Stmt, views: set[Sym]) -> bool:
    if isinstance(s, Call):
        return any(expr_symbols(arg) & views for arg in s.args)
    return any(isinstance(e, Stride) and e.name in views for o in operands(s) for e in walk_expr(o))
