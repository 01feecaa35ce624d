"""Random schedules on random programs, a seed at a time, with the oracles at every step."""

from __future__ import annotations

import re
import signal
import traceback
import warnings
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from schedc import SchedcError, SchedcWarning
from schedc.API_scheduling import inline
from schedc.stdlib.traversal import solid
from tests.fuzzing import batches, properties
from tests.fuzzing.hints import check_hinted_result, with_hints
from tests.fuzzing.library import NAMES, callees, define, own_source, with_library
from tests.fuzzing.library_moves import ARGUMENT_NAMES, CONTRACTS, LIBRARY, OPERATIONS
from tests.fuzzing.moves import Move, random_move
from tests.fuzzing.oracle.literals import Refused
from tests.fuzzing.oracle.reference import Reference
from tests.fuzzing.properties import Violation, expect
from tests.fuzzing.scenes import Scene
from tests.fuzzing.versions import Version
from tests.fuzzing.writing.programs import random_source

SLOW = 10.0
"""The CPU seconds after which a definition or a step is a finding. A library function takes
many steps, and has six times as long."""

_STEPS, _ATTEMPTS, _LARGEST, _LIBRARY_SHARE = 10, 24, 24, 0.36
_NEW_INPUTS = {*CONTRACTS, "set_precision", "set_window"}
_PRIMITIVES = sorted(OPERATIONS.keys() - LIBRARY.keys())
_ALWAYS_BUILT = {"vectorize", "register_block", "mark_hardware_loops", "autoschedule"}
_DEAD_ENDS = r"^(hardware_loop|bind_loop|make_instr|set_window) |get\(|2\*\*6"
"""What these moves make is checked, and then the schedule goes on from the version before.

They are those that take a platform, and those that shift a loop to near 2^63.
"""

_TAKE_HINTS_ALONE = {"outline", "software_pipeline"}  # as a block, where no other code is


class Shares(NamedTuple):
    """How often each costly oracle is asked about a step. Its results are always compared."""

    meaning: float = 0.2
    printing: float = 0.2
    hints: float = 0.12
    script: float = 0.04  # which replays every step before it too
    c: float = 0.1  # besides each program's last version, and all its vector code


EVERY_TIME = Shares(1, 1, 1, 1, 1)


class Case(NamedTuple):
    """All that it takes to repeat a check: a program, and perhaps a move and a build."""

    source: str  # or, until it is reported, the procedure
    seed: int
    platform: str = "c"
    move: Move | None = None
    step_seed: int = 0
    build: batches.Build | None = None

    def check(self):
        """Raises if it fails."""
        with watched(self.move):
            version = first_version(self.source, self.seed)
            if version and self.move:
                version = check_step(version, self.move, self.step_seed, self.platform, EVERY_TIME)
            is_emitted = version and check_emission(version, self.platform)
        for _, message in (
            batches.faults([version], self.build) if is_emitted and self.build else ()
        ):
            raise Violation(message)

    def script(self):
        rest = ", ".join(map(repr, self[1:]))
        imports = (
            "from tests.fuzzing.batches import Build\nfrom tests.fuzzing.campaign import Case, Move"
        )
        return f'{imports}\n\nCase("""\n{self.source.strip()}\n""", {rest}).check()'


class Finding(NamedTuple):
    case: Case
    message: str
    rewrites: int = 0  # accepted before it, in its campaign

    @property
    def kind(self):
        return self.message.partition("\n")[0]

    def __str__(self):
        operation = self.case.move.operation if self.case.move else "a definition"
        return f"seed {self.case.seed}, {operation}: {self.message}\n\n{self.case.script()}"


class _TooSlow(BaseException):
    """No handler in the compiler may take it for a refusal."""


@contextmanager
def watched(move=None):
    """Whatever goes wrong inside, or takes too long, comes out as a `Violation`."""

    def stop(*_):
        raise _TooSlow

    handler = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, SLOW * (6 if move and move.operation in LIBRARY else 1))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SchedcWarning)
            yield
    except Violation:
        raise
    except _TooSlow:
        raise Violation(f"it takes too long\n{traceback.format_exc(-12)}") from None
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1].name
        raise Violation(
            f"{type(error).__name__} in {place}\n{error}\n{traceback.format_exc(-3)}"
        ) from None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)


def first_version(source, seed):
    """None if the program is refused, as the few drafts that are out of bounds must be."""
    try:
        version = Version(define(source), seed)
        error = None if properties.is_typed(version) else version.outcomes[0]
    except SchedcError as refusal:
        error = refusal
    try:
        reference = Reference(with_library(source))
    except Refused as refusal:
        is_dead = re.search(r"^( +)(break|continue)\n\1\S", source, re.M)  # and so is dropped
        return expect(error or is_dead, "what the rules refuse is accepted", refusal)
    if error:
        name = f"what the rules accept is refused: {re.sub('`.*?`', '_', error.message)}"
        # The reference lets narrow integers meet any i32, and not only their own results.
        mix = r"mixes (u?i8|u?i16|i32) and (u?i8|u?i16|i32)"
        is_allowed = re.search(f"could not prove|{mix}", error.message)
        return expect(is_allowed, name, error)
    version.reference = reference
    properties.check_meaning(version)
    return version


def _applied(move, p, arguments, options):
    """The rewritten procedure, or the refusal. Any other exception is a fault."""
    try:
        result = OPERATIONS[move.operation](p, *arguments, **options)
    except SchedcError as refusal:
        expect(refusal.message, "a refusal gives no reason")
        return refusal
    return result[0] if isinstance(result, tuple) else result


def _holds_hints(callee):
    return not solid(callee.body()) or re.search(r"\b(noop|touch|prefetch)\(", str(callee))


def check_step(old, move, step_seed, platform, shares):
    """The new version, under all the oracles but the C. None if the move is refused."""
    p, rng, operation = old.procedure, Random(step_seed), move.operation
    asks = Shares(*(rng.random() < share for share in shares))
    try:
        names = NAMES | ARGUMENT_NAMES | {"p": p, "given": lambda *args, **options: (args, options)}
        arguments, options = eval(f"given({move.arguments})", names)
    except SchedcError:  # making a callee is a rewrite too
        return None
    text = asks.printing and str(p)
    q = _applied(move, p, arguments, options)
    expect(not text or str(p) == text, "the given procedure has changed")
    # A callee's own hints are paired with the block's in order, so no more can be added.
    takes_hints = operation != "replace" or not _holds_hints(arguments[1])
    hinted = asks.hints and takes_hints and with_hints(p, Scene(p, Random(step_seed), platform))
    if hinted:
        other = _applied(move, hinted, arguments, options)
        is_alike = isinstance(q, SchedcError) == isinstance(other, SchedcError)
        is_alike = is_alike or (operation in _TAKE_HINTS_ALONE and isinstance(q, SchedcError))
        expect(is_alike, "hints change the verdict", lambda: f"{q}\nagainst\n{other}\non\n{hinted}")
    if isinstance(q, SchedcError):
        return None
    new = Version(q, old.seed, None if operation in _NEW_INPUTS else old.inputs)
    try:
        if _check_result(old, new, move, arguments, asks) and hinted:
            pair = [Version(each, old.seed, old.inputs) for each in (hinted, other)]
            check_hinted_result(move, new, *pair, trial=step_seed % len(old.inputs))
        if operation not in CONTRACTS:
            properties.check_forwarding(operation, Scene(p, Random(step_seed)), q)
    except Violation as violation:
        raise Violation(f"{violation}\nwhere the result is\n{q}") from None
    return new


def _check_result(old, new, move, arguments, asks):
    """Whether it can be run."""
    operation = move.operation
    if operation not in _NEW_INPUTS:
        properties.check_results(operation, old, new)
    if not properties.is_typed(new):
        if operation == "replace":  # the call may mix precisions, but its body then must not
            call = new.procedure.forward(arguments[0].as_block()).find("_(_)", many=True)[-1]
            inlined = inline(new.procedure, call)
            properties.check_results(operation, old, Version(inlined, old.seed, old.inputs))
        return False
    if operation == "set_window" and callees(new.procedure):
        return False  # only emission refuses a window that is passed for a dense array
    if asks.meaning or operation in _NEW_INPUTS:
        properties.check_meaning(new)
    if operation in CONTRACTS:
        properties.check_contract(operation, arguments, old, new)
    if operation == "set_precision":
        properties.check_other_precision(old, new)
    if operation == "autoschedule":
        properties.check_stages(new.procedure)
    if asks.script and hasattr(new.procedure.history(), "script"):  # as no older release has
        properties.check_script(new.procedure)
    if asks.printing:
        made = callees(new.procedure) if operation in ("extract_subproc", "outline") else []
        parsed, *_ = [properties.check_printing(p, operation) for p in [new.procedure, *made]]
        if parsed and parsed != new.procedure:
            properties.check_same_outcomes(new, parsed)
    return True


def check_emission(version, platform):
    """Whether there is C to run."""
    if not (version.runs and batches.is_emitted(version, platform)):
        return False
    if " in par(" in str(version.procedure):
        properties.check_parallel_order(version)
    return True


@dataclass
class Campaign:
    """The counts and the findings of the seeds run so far, for one platform."""

    platform: str = "c"
    shares: Shares = Shares()
    without: tuple[str, ...] = ()  # features that no program has
    only: str | None = None  # the one operation that each program goes through
    tried: Counter = field(default_factory=Counter)
    accepted: Counter = field(default_factory=Counter)
    counts: Counter = field(default_factory=Counter)
    findings: list[Finding] = field(default_factory=list)
    pending: dict = field(default_factory=dict)  # each version that waits for a build, and its case

    def run(self, seed):
        rng, version = Random(seed), None
        try:
            while version is None:
                self.case = Case(random_source(rng, self.without), seed, self.platform)
                with watched():
                    version = first_version(self.case.source, seed)
                self.counts["programs" if version else "drafts refused"] += 1
            self._schedule(version, rng)
        except Violation as violation:
            self._report(self.case, str(violation))

    def _report(self, case, message):
        if not isinstance(case.source, str):
            case = case._replace(source=own_source(case.source))
        self.findings.append(Finding(case, message, self.accepted.total()))

    def _schedule(self, version, rng):
        scene, steps, made_by = Scene(version.procedure, rng, self.platform), 0, self.case
        for _ in range(_ATTEMPTS):
            if steps == (1 if self.only else _STEPS) or not version.runs:
                break
            if not (new := self._step(version, scene)):
                continue
            steps, move = steps + 1, self.case.move
            if move.operation in _ALWAYS_BUILT or rng.random() < self.shares.c:
                self._sample(new)
            if re.search(_DEAD_ENDS, " ".join(move)) or not new.runs:
                continue
            next_scene = Scene(new.procedure, rng, self.platform)
            if len(next_scene.stmts) <= max(len(scene.stmts), _LARGEST):
                version, scene, made_by = new, next_scene, self.case
        self.case = made_by
        self._sample(version)

    def _step(self, version, scene):
        """The version after a random move, if that is accepted."""
        is_behind = self.counts["library"] < _LIBRARY_SHARE * self.accepted.total()
        names = LIBRARY if scene.rng.random() < (0.6 if is_behind else 0.3) else _PRIMITIVES
        if not (move := random_move(scene, [self.only] if self.only else names)):
            return None
        step_seed = scene.rng.randrange(2**32)
        self.case = Case(version.procedure, version.seed, self.platform, move, step_seed)
        self.tried[move.operation] += 1
        with watched(move):
            new = check_step(version, move, step_seed, self.platform, self.shares)
        if new:
            self.accepted[move.operation] += 1
            self.counts.update({"library": names is LIBRARY, "not run": not new.runs})
        return new

    def _sample(self, version):
        with watched():
            if version not in self.pending and check_emission(version, self.platform):
                self.pending[version] = self.case

    def check_c(self, builds):
        """Build and run all that has been sampled since the last time."""
        pending, self.pending = self.pending, {}
        versions = list({id(version.procedure._ir): version for version in pending}.values())
        for build in builds:
            self.counts["sanitized" if build.is_sanitized else "compiled"] += len(versions)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", SchedcWarning)
                for version, message in batches.faults(versions, build):
                    self._report(pending[version]._replace(build=build), message)
