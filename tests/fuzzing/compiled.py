"""The C oracle: versions of procedures, built under ASan and UBSan, against the interpreter."""

from __future__ import annotations

import re
from typing import NamedTuple

from schedc.ir.record import replace

from schedc import DRAM
from schedc.errors import MemGenError, SchedcTypeError
from schedc.handles.procedure import Procedure
from schedc.ir.node import LoopMode
from schedc.ir.nodes import Alloc, Call, For, Noop, Param
from schedc.ir.traverse import map_stmts, reachable_procs, walk_stmts
from schedc.runtime.targets import resolve_target
from tests.fuzzing.batches import run_batch
from tests.fuzzing.oracles import differences, is_race_free, same_bits, same_numbers
from tests.fuzzing.running import State, Watch

_VECTORS = resolve_target("avx2")
_REGROUPING = re.compile("mul_add|add_mul|mul_sub|sub_mul|fma_into|reduce_")
"""These instructions round other than their bodies do, so only exact runs are compared."""


class _Case(NamedTuple):
    seed: int
    procedure: Procedure
    runs: list[tuple[State, State]]  # an input, and what it must leave
    has_vectors: bool
    is_loose: bool  # zeros may have either sign
    is_made_plain: bool


def _is_refused(p, parts):
    """Whether emission for this host rightly refuses it."""
    is_waiting = any(isinstance(s, Noop) and s.required for s in parts)
    modes = {s.mode for s in parts if isinstance(s, For)}
    if p.is_instr() or is_waiting or modes - {LoopMode.SEQ, LoopMode.PAR}:
        return True
    if LoopMode.PAR in modes and not is_race_free(p):
        return True
    if any(isinstance(s, Alloc | Param) and s.mem not in (None, DRAM) for s in parts):
        try:
            p.c_code_str()
        except (MemGenError, SchedcTypeError):  # such as a static buffer in a `par` loop
            return True
    return False


def _plain(p):
    """The same computation with `seq` loops, buffers in DRAM and no required no-op."""
    copies = {}

    def plain(s):
        match s:
            case For():
                return replace(s, mode=LoopMode.SEQ)
            case Alloc() | Param() if s.mem and issubclass(s.mem, DRAM):
                return replace(s, mem=DRAM)
            case Noop():
                return replace(s, required=False)
            case Call():
                return replace(s, callee=copies.get(s.callee, s.callee))
        return s

    for proc in reachable_procs([p._ir]):
        if proc is p._ir or not proc.instr:
            params, body = tuple(map(plain, proc.params)), map_stmts(proc.body, plain)
            copies[proc] = replace(proc, params=params, body=body, instr=None)
    return Procedure(copies[p._ir])


class Sample:
    """Versions that wait for the next build."""

    def __init__(self):
        self.pending = {}

    def add(self, seed, p, inputs, outcomes):
        """Its case, or None if it cannot be run. A version that two steps share is built once."""
        if p._ir in self.pending:
            return self.pending[p._ir]
        runs = [(given, wanted) for given, wanted in zip(inputs, outcomes) if wanted]
        procs = reachable_procs([p._ir])
        has_vectors = any(proc.instr and proc.instr.requires for proc in procs)
        if is_loose := has_vectors and any(_REGROUPING.search(proc.name) for proc in procs):
            watch = Watch(p._ir, roundings=True)
            runs = [run for run in runs if watch.run(run[0]).is_exact]
        if not runs or (has_vectors and _VECTORS.runner.obstacle()):
            return None
        emitted = [proc for proc in procs if not proc.instr]
        parts = [part for proc in emitted for part in (*proc.params, *walk_stmts(proc.body))]
        is_refused = _is_refused(p, parts)
        case = _Case(seed, _plain(p) if is_refused else p, runs, has_vectors, is_loose, is_refused)
        return self.pending.setdefault(p._ir, case)

    def check(self, cc="gcc"):
        """Each fault, as its seed, a message and the procedure."""
        cases, self.pending = self.pending.values(), {}
        return [
            fault
            for has_vectors in (False, True)
            for fault in _faults([case for case in cases if case.has_vectors == has_vectors], cc)
        ]


def _faults(cases, cc):
    """A build or a run that fails is halved until one procedure is left."""
    if not cases:
        return []
    runs = [(k, *run) for k, case in enumerate(cases) for run in case.runs]
    procs, calls = [case.procedure._ir for case in cases], [run[:2] for run in runs]
    try:
        flags = _VECTORS.flags * cases[0].has_vectors
        results = run_batch(procs, calls, cc, flags, is_quick=len(cases) > 1)
    except Exception as error:
        if len(cases) == 1:
            return [(cases[0].seed, f"{type(error).__name__}: {error}", cases[0].procedure)]
        half = len(cases) // 2
        return (
            _faults(cases[:half], cc)
            or _faults(cases[half:], cc)
            or [(cases[0].seed, f"only a whole batch fails: {error}", cases[0].procedure)]
        )
    faults = {}
    for (k, given, wanted), result in zip(runs, results):
        seed, p, *_ = cases[k]
        if found := differences(
            p, wanted, result, same_numbers if cases[k].is_loose else same_bits
        ):
            faults[k] = seed, f"on {given} the interpreter differs from the C: {found}", p
    return [*faults.values()]
