"""The C oracle: sampled procedures in one build under ASan and UBSan, against the interpreter."""

from __future__ import annotations

from typing import NamedTuple

from schedc import DRAM
from schedc.errors import MemGenError, SchedcTypeError
from schedc.handles.procedure import Procedure
from schedc.ir.nodes import Alloc, Noop, Op
from schedc.ir.traverse import reachable_procs, walk_exprs, walk_stmts
from tests.fuzzing.oracles import differences, is_race_free
from tests.fuzzing.running import State
from tests.support.sanitized import run_sanitized


class _Case(NamedTuple):
    seed: int
    procedure: Procedure
    given: State
    wanted: State


def _is_comparable(p):
    """Math is held to a bound and not to bits, and emission has refusals of its own."""
    stmts = [s for proc in reachable_procs([p._ir]) if not proc.instr for s in proc.body]
    has_math = any(isinstance(e, Op) and "exp2" in e.op for e in walk_exprs(stmts))
    is_waiting = any(isinstance(s, Noop) and s.required for s in walk_stmts(stmts))
    if has_math or is_waiting or not is_race_free(p):
        return False
    if any(isinstance(s, Alloc) and s.mem is not DRAM for s in walk_stmts(stmts)):
        try:
            p.c_code_str()
        except (MemGenError, SchedcTypeError):  # such as a static buffer in a `par` loop
            return False
    return True


class Sample:
    def __init__(self):
        self.pending = []
        self.steps = 0

    def add(self, seed, given, versions):
        """`versions` are a procedure before and after one rewrite, each with what it must leave."""
        if all(_is_comparable(p) for p, _ in versions):
            self.steps += 1
            self.pending += [_Case(seed, p, given, wanted) for p, wanted in versions]

    def check(self):
        """Each fault, as its seed, a message and the procedure."""
        cases, self.pending = self.pending, []
        return _faults(list({id(case.procedure): case for case in cases}.values()))


def _faults(cases):
    if not cases:
        return []
    results = [case.given.copy() for case in cases]
    try:
        run_sanitized([(c.procedure, r.args) for c, r in zip(cases, results)], flags=["-O0"])
    except Exception as error:
        if len(cases) == 1:
            return [(cases[0].seed, f"{type(error).__name__}: {error}", cases[0].procedure)]
        half = len(cases) // 2
        return _faults(cases[:half]) or _faults(cases[half:])
    return [
        (case.seed, f"on {case.given} the C differs from the interpreter: {found}", case.procedure)
        for case, result in zip(cases, results)
        if (found := differences(case.procedure, State(result.args, {}), case.wanted))
    ]
