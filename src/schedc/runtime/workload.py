"""Telling brief calls from long ones.

A thread that releases the GIL may wait 5 ms to get it back, so a brief kernel keeps it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from schedc.ir.hints import is_noop, is_required
from schedc.ir.node import Sym
from schedc.ir.nodes import Call, Const, Expr, For, ForAll, If, Op, Proc, Stmt, Var
from schedc.ir.traverse import walk_expr

_BRIEF_STATEMENTS = 20_000
_Magnitudes = dict[Sym | None, float]  # under None, what stands for an unknown value


def brief_up_to(proc: Proc) -> int:
    """A bound on its control arguments within which a call is brief; 0 if there is none."""
    if any(isinstance(e, ForAll) for condition in proc.asserts for e in walk_expr(condition)):
        return 0
    best = 0
    for bound in (8, 64, 512, 4096):
        count = statements_run(proc, [bound] * len(proc.params), _BRIEF_STATEMENTS, math.inf)
        if not count <= _BRIEF_STATEMENTS:
            break
        best = bound
    return best


def statements_run(proc: Proc, sizes: Sequence[int], limit: int, unknown: float) -> float:
    """At most how many statements a call runs, given the magnitude of each argument.

    Counting stops once past `limit`. `unknown` stands for a value from data or from a config, and
    for the wait at a barrier.
    """
    total = 0.0
    known: _Magnitudes = {p.name: size for p, size in zip(proc.params, sizes)}
    for count in _executions(proc.body, {**known, None: unknown}, 1):
        total += count
        if not total <= limit:
            break
    return total


def _executions(stmts: Sequence[Stmt], known: _Magnitudes, times: float) -> Iterator[float]:
    """For each statement, at most how often it runs."""
    for s in stmts:
        yield times * known[None] if is_required(s) else times
        match s:
            case For():
                known[s.name] = _magnitude(s.lo, known) + _magnitude(s.hi, known)
                yield from _executions(s.body, known, times * max(known[s.name], 1))
            case If():
                yield from _executions(s.body + s.orelse, known, times)
            case Call() if not is_noop(s):
                pairs = zip(s.callee.params, s.args)
                passed: _Magnitudes = {p.name: _magnitude(e, known) for p, e in pairs}
                yield from _executions(s.callee.body, {**passed, None: known[None]}, times)


def _magnitude(e: Expr, known: _Magnitudes) -> float:
    match e:
        case Var():
            return known[e.name]
        case Const() if abs(e.value) < 1 << 63:
            return abs(e.value)
        case Op(op="/", args=(a, Const(value=divisor))):
            return _magnitude(a, known) / divisor + 1
        case Op(op="%", args=(_, divisor_expr)):
            return _magnitude(divisor_expr, known)
        case Op() if e.type.is_index:
            parts = [_magnitude(a, known) for a in e.args]
            return math.prod(parts) if e.op == "*" else sum(parts)
    return known[None]
