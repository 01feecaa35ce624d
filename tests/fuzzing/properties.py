"""What must be true of every procedure, and of every rewrite that is accepted."""

from __future__ import annotations

import inspect
import re
from contextlib import suppress

import numpy as np

from schedc import InvalidCursorError, SchedcError, proc_from_source
from tests.fuzzing.library import NAMES, callees
from tests.fuzzing.oracle.literals import Refused
from tests.fuzzing.oracle.numbers import FLOATS, OPEN, TYPES, Arithmetic
from tests.fuzzing.oracle.reference import disagreements
from tests.fuzzing.scenes import statements
from tests.fuzzing.versions import changes, interpreted, is_stopped

REGROUPING = {
    *("reorder_loops", "lift_scope", "reorder_stmts", "fission", "autofission", "fuse", "lockstep"),
    *("merge_writes", "split_write", "lift_reduce_constant", "left_reassociate_expr"),
    *("stage_mem", "split_reduction", "isolate_update", "remove_guard", "spread_lanes"),
    *("vectorize", "fission_into_singles", "hoist_from_loop", "interleave_loop", "tile_loops"),
    *("parallelize_all_reductions", "unroll_and_jam", "block_loops", "register_block"),
    *("software_pipeline", "map_elements", "map_rows", "autoschedule"),
    *("distribute", "fuse_loops", "jam", "lift_loop", "block_product", "block_dots"),
}
"""These may change a rounding or the sign of a zero. Every other must keep each bit."""

_MAY_MISMATCH_PRECISIONS = {"set_precision", "replace", "replace_all"}
_MAY_NARROW_THE_CONTRACT = {"replace", "replace_all", "vectorize", "register_block"}
_MAY_NARROW_THE_CONTRACT |= {"map_elements", "map_rows", "pack", "block_product", "block_dots"}


class Violation(AssertionError):
    """A property that does not hold. The first line of its message names it."""


def expect(condition, name, details=""):
    if not condition:
        raise Violation(f"{name}\n{details() if inspect.isroutine(details) else details}")


def _on(state, faults):
    return "\n".join([*faults[:4], f"on {state}"])


def is_typed(version):
    """Whether its precisions agree, which the interpreter settles before it runs."""
    return not any(isinstance(outcome, TypeError) for outcome in version.outcomes)


def check_meaning(version):
    """The interpreter accepts the inputs that the oracle does, and computes the same from them."""
    try:
        reference = version.reference
    except Refused as refusal:
        raise Violation(f"what the rules refuse is accepted\n{refusal}") from None
    for state, outcome in zip(version.inputs, version.outcomes):
        try:
            wanted = reference.run(state)
        except (AssertionError, IndexError) as error:
            is_refused = isinstance(outcome, SchedcError) and not is_stopped(outcome)
            expect(is_refused, "a contract is broken", _on(state, [repr(error)]))
            continue
        if isinstance(outcome, SchedcError):
            is_open = wanted is None or any(e is OPEN for each in wanted.values() for e in each)
            name = "the interpreter refuses a right call"
            expect(is_open and is_stopped(outcome), name, _on(state, [str(outcome)]))
        elif wanted and (faults := disagreements(wanted, outcome)):
            raise Violation(f"the interpreter differs from the oracle\n{_on(state, faults)}")


def check_results(operation, old, new):
    """The new version computes what the old one did."""
    if not is_typed(new):
        expect(
            operation in _MAY_MISMATCH_PRECISIONS, "the result mixes precisions", new.outcomes[0]
        )
        return
    differing = old.procedure._lineage.config_differences(new.procedure._lineage)
    ignored = [f"Cfg.{field}" for _, field in differing]
    for state, before, after in zip(old.inputs, old.outcomes, new.outcomes):
        if isinstance(before, SchedcError):
            continue
        if isinstance(after, SchedcError):
            is_excused = operation in _MAY_NARROW_THE_CONTRACT and not is_stopped(after)
            expect(is_excused, "only the result fails", _on(state, [str(after)]))
            continue
        faults = [f"{n}: {before[n]} became {after[n]}" for n in changes(before, after, ignored)]
        if faults and operation in REGROUPING:
            faults = _exact_differences(old, new, state, state, Arithmetic(grouping=True), ignored)
        expect(not faults, "the results differ", lambda: _on(state, faults))  # noqa: B023


def _exact_differences(old, new, state, new_state, arithmetic, ignored=()):
    before, after = old.reference.run(state, arithmetic), new.reference.run(new_state, arithmetic)
    return before and after and disagreements(before, after, any_zero=True, ignored=ignored)


def check_script(q):
    names, steps = {}, q.history()
    try:
        exec(steps.script(), names)
    except SchedcError as error:
        return expect("that another hides" in error.message, "there is no script", error)
    expect(names["schedule"](steps.origin) == q, "the script makes another procedure", steps.script)


def check_stages(q):
    """`autoschedule` goes on past a stage that crashes, and says so only in a note."""
    for step in q.history():
        is_fault = step.name == "note" and re.search("has a bug|not be emitted", str(step))
        expect(not is_fault, f"a stage fails: {step}")


def check_other_precision(old, new):
    """Between floating-point types, nothing changes unless something rounds."""
    kinds = [re.findall(rf"\b(?:{'|'.join(TYPES)})\b", each.listing) for each in (old, new)]
    changed = {kind for pair in zip(*kinds) if pair[0] != pair[1] for kind in pair}
    is_run = isinstance(old.outcomes[0], dict)
    if is_run and changed <= FLOATS.keys() and "bitcast" not in old.listing:
        states = old.inputs[0], new.inputs[0]  # whose values every float holds
        faults = _exact_differences(old, new, *states, Arithmetic(precision=True))
        expect(not faults, "the results differ", lambda: _on(old.inputs[0], faults))


def check_contract(operation, arguments, old, new):
    """On each of its inputs, the new version does what the old one does on the matching input."""
    for state, after in zip(new.inputs, new.outcomes):
        matching = state | (arguments[0] if operation == "partial_eval" else {})
        matching = {name: matching[name] for name in old.inputs[0]}
        if operation == "transpose":
            flipped = state[name := arguments[0].name()].T
            if arguments[0].is_window() and "stride(" in old.listing:
                continue  # a copy of it would have other strides
            matching[name] = np.ascontiguousarray(flipped)
        before = interpreted(old.procedure, matching)
        is_allowed = isinstance(before, dict)
        if operation == "add_assertion":
            names = {"seq": range, "stride": lambda a, dim: a.strides[dim] // a.itemsize}
            is_allowed = is_allowed and bool(eval(arguments[0], names | state))
        details = _on(state, [str(before), str(after)])
        expect(isinstance(after, dict) == is_allowed, "other inputs are accepted", details)
        if is_allowed and operation == "transpose":
            before[name] = np.ascontiguousarray(before[name].T)
        expect(not is_allowed or not changes(before, after), "the results differ", details)


def check_printing(p, operation=""):
    """It parses back to an equal procedure, which passes the checks of a definition."""
    if len({each.name() for each in callees(p)}) < len(set(callees(p))):
        return None  # as when two platforms each bring a `prefetch`
    allocations = [s.cursor for s in statements(p) if s.kind == "Alloc"]
    names = NAMES | {each.mem().name(): each.mem() for each in allocations}
    try:
        parsed = proc_from_source(str(p), names | {each.name(): each for each in callees(p)})
    except SchedcError as error:
        if "depends on a loop variable" in error.message:
            return  # `inline` may write what source may not; the analysis allows for it
        if operation == "partial_eval" and "can never all hold" in error.message:
            return  # as in Exo, it does not check the asserts
        raise Violation(f"the result is not a valid definition\n{error}") from None
    # Where control values meet data, the same text may be read as either: see docs/soundness.md.
    is_mixed = re.search(r"noop\(.*at\[|\d\(at\[\d\] \+|\b(int|float)\(", str(p))
    expect(p.is_instr() or parsed == p or is_mixed, "the result parses back as another", parsed)
    return parsed


def check_same_outcomes(version, parsed):
    for state, wanted in version.runs:
        got = interpreted(parsed, state)
        is_same = isinstance(got, dict) and not changes(wanted, got)
        expect(is_same, "the result's text computes something else", _on(state, [str(got)]))


def check_forwarding(operation, scene, q):
    """A cursor of each kind forwards to something that can be shown, or is reported stale."""
    s = scene.stmt()
    cursors = [s.cursor, s.cursor.expand(0, None), scene.pick(s.cursor.before, s.cursor.after)()]
    for cursor in cursors + [scene.pick(*s.exprs).cursor for _ in s.exprs[:1]]:
        # No cursor crosses a new assert.
        with suppress(SchedcError if operation in _MAY_NARROW_THE_CONTRACT else InvalidCursorError):
            moved = q.forward(cursor)
            expect(moved.proc() is q and moved._summary(), "a cursor forwards to nothing")


def check_parallel_order(version):
    """Emission has accepted its `par` loops, so their trips may as well run backwards."""
    for state, _ in version.runs:
        runs = [
            version.reference.run(state, Arithmetic(grouping=True), o) for o in (iter, reversed)
        ]
        faults = all(runs) and disagreements(*runs, any_zero=True)
        expect(not faults, "the trips of a `par` loop depend on their order", faults)
