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
_Magnitudes = dict[Sym, float]


def brief_up_to(proc: Proc) -> int:
    """A bound on its control arguments within which a call is brief; 0 if there is none."""
    if any(isinstance(e, ForAll) for condition in proc.asserts for e in walk_expr(condition)):
        return 0
    best = 0
    for bound in (8, 64, 512, 4096):
        total = 0.0
        for count in _executions(proc.body, {p.name: bound for p in proc.params}, 1):
            total += count
            if not total <= _BRIEF_STATEMENTS:
                return best
        best = bound
    return best


def _executions(stmts: Sequence[Stmt], known: _Magnitudes, times: float) -> Iterator[float]:
    """For each statement, at most how often it runs."""
    for s in stmts:
        yield math.inf if is_required(s) else times  # a barrier may wait for another thread
        match s:
            case For():
                known[s.name] = _magnitude(s.lo, known) + _magnitude(s.hi, known)
                yield from _executions(s.body, known, times * max(known[s.name], 1))
            case If():
                yield from _executions(s.body + s.orelse, known, times)
            case Call() if not is_noop(s):
                passed = {p.name: _magnitude(e, known) for p, e in zip(s.callee.params, s.args)}
                yield from _executions(s.callee.body, passed, times)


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
        case Op():
            parts = [_magnitude(a, known) for a in e.args]
            return math.prod(parts) if e.op == "*" else sum(parts)
    return math.inf
