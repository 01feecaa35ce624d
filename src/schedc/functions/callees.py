"""The procedures that a jitted function calls, each with its `R` settled."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from schedc.analysis.checks import check_proc
from schedc.errors import SchedcTypeError
from schedc.ir import build
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Assign, Call, Param, Proc, Read, Stmt
from schedc.ir.scalars import PRECISIONS, Scalar
from schedc.ir.traverse import map_exprs, map_stmts

IN_PRECISION = "in precision"
"""In the memo of a callee that can be parsed again: what gives it with a type for `R`."""


def with_typed_callees(proc: Proc) -> Proc:
    """In each procedure that it calls, `R` becomes the type of the arrays that are passed."""

    def typed(s: Stmt) -> Stmt:
        if not isinstance(s, Call) or s.callee.instr:
            return s
        passed = (a.type for p, a in zip(s.callee.params, s.args) if p.type is Scalar.R)
        if (kind := next((kind for kind in passed if kind in PRECISIONS), None)) is None:
            return s
        parse = s.callee.memo.get(IN_PRECISION)
        return replace(s, callee=parse(kind) if parse else _retyped(s.callee, kind))

    return replace(proc, body=map_stmts(proc.body, typed))


def _retyped(proc: Proc, kind: Scalar) -> Proc:
    def retyped(node: Any) -> Any:
        if getattr(node, "type", None) is not Scalar.R:
            return node
        if isinstance(node, Alloc) and kind.is_integer:  # `t = a * a` is wider than an `i8`
            raise SchedcTypeError(
                f"the local `{node.name}` of `{proc.name}` was typed with `R` as a float, "
                f"so as {kind} it could lose its value",
                at=node,
                hint=f"make `{proc.name}` a `@jit`, whose locals follow the type of each call",
            )
        return replace(node, type=kind)

    if kind not in proc.memo:
        body = map_stmts(map_exprs(proc.body, retyped), retyped)
        params = tuple(map(retyped, proc.params))
        fresh = with_typed_callees(replace(proc, params=params, body=body))
        check_proc(fresh)
        proc.memo[kind] = fresh
    typed: Proc = proc.memo[kind]
    return typed


def zeroing_first(proc: Proc, names: Collection[str]) -> Proc:
    """The procedure, after it has set these parameters to zero."""

    def fill(p: Param) -> Stmt:
        counters = [Sym("i") for _ in p.shape]
        element = Read(p.name, tuple(map(build.as_expr, counters)), p.type, p.span)
        s: Stmt = Assign(element, build.literal(0), p.span)
        for counter, extent in reversed([*zip(counters, p.shape)]):
            s = build.loop(counter, 0, extent, [s])
        return s

    return replace(proc, body=(*(fill(p) for p in proc.params if p.name.text in names), *proc.body))
