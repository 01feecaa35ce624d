"""Random schedules on random procedures, a seed at a time, with every oracle at every step."""

from __future__ import annotations

import textwrap
import traceback
import warnings
from collections import Counter
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from schedc import LimitError, SchedcError, SchedcWarning, proc_from_source
from schedc.analysis.overflow import check_index_range
from schedc.handles.procedure import Procedure
from schedc.ir.nodes import Call
from schedc.ir.traverse import reachable_procs, walk_stmts
from tests.fuzzing import oracles
from tests.fuzzing.compiled import Sample
from tests.fuzzing.contracts import check_contract
from tests.fuzzing.hints import check_hinted_result, with_hints
from tests.fuzzing.library import NAMES
from tests.fuzzing.library_moves import ARGUMENT_NAMES, CONTRACTS, OPERATIONS
from tests.fuzzing.moves import Move, random_move
from tests.fuzzing.oracles import Violation, expect
from tests.fuzzing.programs import random_procedure
from tests.fuzzing.running import random_inputs
from tests.fuzzing.scenes import Scene

_STEPS, _ATTEMPTS, _LARGEST = 10, 24, 20
_DEAD_ENDS = {"make_instr", "hardware_loop", "bind_loop", "set_window", "set_precision"}
_DEAD_ENDS |= {"vectorize", "prefetch_ahead"}
"""What these make is checked, and then the schedule goes on from the version before."""


class Shares(NamedTuple):
    """How often each costly oracle is asked. The others are asked at every step."""

    hints: float = 1.0
    printing: float = 1.0
    c: float = 0.0


EVERY_TIME = Shares()


class Failure(NamedTuple):
    seed: int
    primitive: str
    message: str
    script: str

    def __str__(self):
        return f"seed {self.seed}, {self.primitive}: {self.message}\n\n{self.script}"


class Step(NamedTuple):
    """An accepted rewrite. An outcome is None where the result cannot be run on that input."""

    result: Procedure
    inputs: list
    outcomes: list
    hinted: Procedure | None
    was_printed: bool


def _applied(move, p, arguments):
    """The rewritten procedure, or the refusal. Any other exception is a fault."""
    try:
        result = OPERATIONS[move.primitive](p, *arguments)
    except SchedcError as refusal:
        return refusal
    return result[0] if isinstance(result, tuple) else result


def check_step(p, move, inputs, before, seed, step_seed, shares=EVERY_TIME):
    """Try one rewrite under all the oracles but the C. None if it is refused."""
    rng = Random(step_seed)
    text = str(p) if rng.random() < shares.printing else None
    try:
        arguments = eval(f"[{move.arguments}]", NAMES | ARGUMENT_NAMES | {"p": p})
    except SchedcError:  # making a callee for `call_eqv` is a rewrite too
        return None
    q = _applied(move, p, arguments)
    expect(text is None or str(p) == text, "the given procedure has changed")
    hinted = with_hints(p, rng)[0] if rng.random() < shares.hints else None
    other = hinted and _applied(move, hinted, arguments)
    if hinted and isinstance(q, Procedure) != isinstance(other, Procedure):
        raise Violation(f"hints change the verdict:\n{q}\nagainst\n{other}\non\n{hinted}")
    if not isinstance(q, Procedure):
        expect(q.message, "a refusal gives no reason")
        return None
    try:
        if move.primitive in CONTRACTS:
            after = None
            check_contract(move.primitive, arguments, p, q, random_inputs(q._ir, step_seed))
        else:
            after = oracles.check_results(move.primitive, p, q, inputs, before)
            oracles.check_forwarding(p, q, Random(step_seed))
        if text:
            oracles.check_printing(q, move.primitive)
        if text and move.primitive in ("extract_subproc", "outline"):
            for callee in set(reachable_procs([q._ir])[:-1]) - set(reachable_procs([p._ir])):
                oracles.check_printing(Procedure._of(callee))
        if after and (text or move.primitive == "parallelize_loop"):
            oracles.check_parallel_order(q, inputs, after)
        if hinted:
            trial = rng.randrange(len(inputs))
            wanted = after and after[trial]
            check_hinted_result(move, q, hinted, other, inputs[trial], wanted)
    except Violation as violation:
        raise Violation(f"{violation}\nwhere the result is\n{q}") from None
    if after is None and oracles.is_runnable(q):  # it takes other arguments
        inputs, after = _inputs_and_outcomes(q, seed)
    return Step(q, inputs, after or [], other, text is not None)


def _inputs_and_outcomes(p, seed):
    inputs = random_inputs(p._ir, seed)
    return inputs, [oracles.outcomes(p, [s])[0] if oracles.admits(p, s) else None for s in inputs]


def _is_far(move):
    """Going on from such a loop would make other loops, and buffers, as large as its bounds."""
    return "2**6" in move.arguments


def _has_no_c(move, q):
    """Whether emission rightly refuses it in any form."""
    if move.primitive == "set_window":
        windows = {param.name for param in q._ir.params if param.is_window}
        calls = [s for s in walk_stmts(q._ir.body) if isinstance(s, Call)]
        passed = [pair for call in calls for pair in zip(call.callee.params, call.args)]
        return any(p.shape and not p.is_window and arg.name in windows for p, arg in passed)
    try:
        if _is_far(move):
            check_index_range(q._ir)
    except LimitError:
        return True
    return False


def _size(p):
    return sum(1 for _ in walk_stmts(p._ir.body))


def define(source, **callees):
    return proc_from_source(textwrap.dedent(source).strip(), NAMES | callees)


def replay(p, primitive, arguments, seed, step_seed):
    """What a failure's script calls."""
    inputs, before = _inputs_and_outcomes(p, seed)
    return check_step(p, Move(primitive, arguments), inputs, before, seed, step_seed)


def script(p, move, seed, step_seed):
    """Python that repeats one step, and raises if it still fails."""
    lines, made = ["from tests.fuzzing.campaign import define, replay", ""], []
    for proc in reachable_procs([p._ir]):
        if proc.name not in NAMES:
            source = textwrap.indent(str(Procedure._of(proc)), "    ")
            callees = "".join(f", {name}={name}" for name in made)
            lines.append(
                f'{"p" if proc is p._ir else proc.name} = define("""\n{source}\n"""{callees})'
            )
            made.append(proc.name)
    return "\n".join([*lines, f"replay(p, {move[0]!r}, {move[1]!r}, {seed}, {step_seed})"])


@dataclass
class Campaign:
    """The counts and the failures of the seeds run so far."""

    shares: Shares = EVERY_TIME
    tried: Counter = field(default_factory=Counter)
    accepted: Counter = field(default_factory=Counter)
    hinted: int = 0
    printed: int = 0
    compiled: int = 0
    made_plain: int = 0
    unrunnable: int = 0
    failures: list[Failure] = field(default_factory=list)
    sample: Sample = field(default_factory=Sample)

    def run(self, seed):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SchedcWarning)
            self._schedule(seed)

    def _schedule(self, seed):
        rng = Random(seed)
        p = random_procedure(rng)
        inputs = random_inputs(p._ir, seed)
        before, scene, steps = oracles.outcomes(p, inputs), Scene(p, rng), 0
        for _ in range(_ATTEMPTS):
            if steps == _STEPS or not any(before):
                return
            move, step_seed = random_move(scene), rng.randrange(2**32)
            self.tried[move.primitive] += 1
            try:
                step = check_step(p, move, inputs, before, seed, step_seed, self.shares)
            except Exception as error:
                message = str(error) if isinstance(error, Violation) else traceback.format_exc()
                repeat = script(p, move, seed, step_seed)
                self.failures.append(Failure(seed, move.primitive, message, repeat))
                return
            if step is None:
                continue
            steps += 1
            self.accepted[move.primitive] += 1
            self.hinted += step.hinted is not None
            self.printed += step.was_printed
            if not any(step.outcomes) or _has_no_c(move, step.result):
                self.unrunnable += 1
                continue
            if Random(step_seed + 1).random() < self.shares.c:
                self.sample.add(seed, p, inputs, before)
                self._sample_result(seed, step)
            is_dead_end = move.primitive in _DEAD_ENDS or _is_far(move)
            if not is_dead_end and _size(step.result) <= max(_size(p), _LARGEST):
                p, inputs, before = step.result, step.inputs, step.outcomes
                scene = Scene(p, rng)

    def _sample_result(self, seed, step):
        if case := self.sample.add(seed, step.result, step.inputs, step.outcomes):
            self.compiled += 1
            self.made_plain += case.is_made_plain
        if step.hinted:
            self.sample.add(seed, step.hinted, step.inputs, step.outcomes)

    def check_c(self, cc="gcc"):
        """Build and run all that has been sampled since the last time."""
        for seed, message, p in self.sample.check(cc):
            self.failures.append(Failure(seed, "the emitted C", message, str(p)))
