"""The C oracle: sampled procedures in one build under ASan and UBSan, against the interpreter."""

from __future__ import annotations

from typing import NamedTuple

from schedc.errors import MemGenError
from schedc.handles.procedure import Procedure
from schedc.ir.nodes import Op
from schedc.ir.traverse import reachable_procs, walk_exprs
from tests.fuzzing.oracles import differences, is_race_free
from tests.fuzzing.running import State
from tests.support.sanitized import run_sanitized


class _Case(NamedTuple):
    seed: int
    procedure: Procedure
    given: State
    wanted: State


def _is_comparable(p):
    """Math is held to a bound and not to bits, and emission refuses races and misused memories."""
    exprs = (e for proc in reachable_procs([p._ir]) for e in walk_exprs(proc.body))
    if any(isinstance(e, Op) and "exp2" in e.op for e in exprs) or not is_race_free(p):
        return False
    try:
        return "DRAM_S" not in "".join(map(_text, reachable_procs([p._ir]))) or bool(p.c_code_str())
    except MemGenError:
        return False


def _text(proc):
    return str(Procedure._of(proc))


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
