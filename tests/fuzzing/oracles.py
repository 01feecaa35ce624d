"""What must be true of every rewrite that is accepted."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from schedc import InvalidCursorError, SchedcError, proc_from_source
from schedc.analysis.races import check_parallel_loops
from schedc.cursors.places import BlockPlace, ExprPlace, GapPlace, StmtPlace, walk_routes
from schedc.errors import InterpreterError, SchedcTypeError
from schedc.handles.cursors import cursor_at
from schedc.handles.procedure import Procedure
from schedc.ir.node import LoopMode
from schedc.ir.nodes import Alloc, For, Noop, Read
from schedc.ir.paths import rest_of_block, walk_paths
from schedc.ir.precision import settle_precision
from schedc.ir.traverse import reachable_procs, walk_expr, walk_stmts
from schedc.runtime.evaluation import UnsetInUse
from schedc.runtime.signature import Signature
from tests.fuzzing.library import NAMES
from tests.fuzzing.running import State, Watch, converted, run
from tests.support.comparison import dtype_of

REGROUPING = {
    *("reorder_loops", "lift_scope", "reorder_stmts", "fission", "autofission", "fuse", "lockstep"),
    *("merge_writes", "split_write", "lift_reduce_constant", "left_reassociate_expr"),
    *("stage_mem", "split_reduction", "set_precision"),
    *("vectorize", "fission_into_singles", "hoist_from_loop", "interleave_loop", "tile_loops"),
    *("parallelize_all_reductions", "unroll_and_jam"),
}
"""These may change a rounding or the sign of a zero. Every other must keep each bit."""

_MAY_MISMATCH_PRECISIONS = {"set_precision", "replace", "replace_all"}
_MAY_NARROW_THE_CONTRACT = {"set_window", "replace", "replace_all", "vectorize"}


class Violation(AssertionError):
    """A property that a rewrite broke."""


def expect(condition, message):
    if not condition:
        raise Violation(message() if callable(message) else message)


def outcomes(p, inputs):
    """What the procedure leaves for each input. None where it would use an unset value."""
    found = []
    for state in inputs:
        try:
            found.append(run(p._ir, state))
        except UnsetInUse:
            found.append(None)
    return found


def is_runnable(p):
    try:
        for proc in reachable_procs([p._ir]):
            settle_precision(proc)
    except SchedcTypeError:
        return False
    return True


def same_bits(a, b):
    a, b = np.asarray(a), np.asarray(b)
    if a.tobytes() == b.tobytes():
        return True
    return np.where((a != a) & (b != b), b, a).tobytes() == b.tobytes()


def same_numbers(a, b):
    return np.asarray(a).astype(object).tolist() == np.asarray(b).astype(object).tolist()


def differences(p, a, b, same=same_bits, ignored=()):
    names = [param.name.text for param in p._ir.params]
    pairs = [*zip(names, a.args, b.args)]
    pairs += [
        (key[1], value, b.fields[key]) for key, value in a.fields.items() if key not in ignored
    ]
    return [f"{name}: {x} against {y}" for name, x, y in pairs if not same(x, y)]


def _suited(state, q):
    """The input in the precisions that `q` takes. None if that, or `q`'s contract, rules it out."""
    args = [
        converted(a, dtype_of(param.type)) if isinstance(a, np.ndarray) else a
        for a, param in zip(state.args, q._ir.params)
    ]
    return State(args, state.fields) if all(map(same_numbers, args, state.args)) else None


def admits(q, state):
    try:
        Signature.of(q._ir).bind(state.args, {})
    except SchedcError:
        return False
    return True


def check_results(primitive, p, q, inputs, before):
    """`q` computes what `p` did. Gives `q`'s outcomes, or None if it cannot go on from there."""
    if not is_runnable(q):
        expect(primitive in _MAY_MISMATCH_PRECISIONS, "the result mixes precisions")
        return None
    if primitive == "set_precision":
        return _check_other_precision(p, q, inputs, before)
    ignored, after = p._lineage.config_differences(q._lineage), []
    for state, old in zip(inputs, before):
        if old is None or (primitive in _MAY_NARROW_THE_CONTRACT and not admits(q, state)):
            after.append(None)
            continue
        try:
            new = run(q._ir, state)
        except InterpreterError as error:
            raise Violation(f"only the result fails on {state}: {error.message}") from None
        after.append(new)
        found = differences(p, old, new, ignored=ignored)
        if found and primitive in REGROUPING:
            is_exact = all(Watch(each._ir, roundings=True).run(state).is_exact for each in (p, q))
            found = is_exact and differences(p, old, new, same_numbers, ignored)
        expect(not found, f"on {state} the results differ:\n{found}" if found else "")
    return after


def _check_other_precision(p, q, inputs, before):
    """Between floating-point types, nothing changes unless something rounds."""
    kinds = [
        [s.type for s in (*e._ir.params, *walk_stmts(e._ir.body)) if hasattr(s, "mem")]
        for e in (p, q)
    ]
    if not all(a is b or (a.is_float and b.is_float) for a, b in zip(*kinds)):
        return None
    for state, old in zip(inputs, before):
        if old and (suited := _suited(state, q)) and admits(q, suited):
            with suppress(UnsetInUse):  # a rounding may have turned a branch
                watches = [
                    Watch(e._ir, roundings=True).run(s) for e, s in ((p, state), (q, suited))
                ]
                found = differences(p, old, watches[1].result, same_numbers)
                expect(not (found and all(w.is_exact for w in watches)), f"results differ: {found}")
    return None


def names_for(p):
    callees = reachable_procs([p._ir])[:-1]
    memories = {s.mem.name(): s.mem for s in walk_stmts(p._ir.body) if isinstance(s, Alloc)}
    return NAMES | memories | {callee.name: Procedure._of(callee) for callee in callees}


def check_printing(q, primitive=""):
    """It parses back to an equal procedure, which passes the checks of a definition."""
    try:
        parsed = proc_from_source(str(q), names_for(q))
    except SchedcError as error:
        if "depends on a loop variable" in error.message:
            return  # `inline` may write what source may not; the analysis allows for it
        if primitive == "partial_eval" and "can never all hold" in error.message:
            return  # as in Exo, it does not check the asserts
        raise Violation(f"the result is not a valid definition: {error}") from None
    is_same = parsed == q or (str(parsed) == str(q) and _has_ambiguous_hint(q))
    expect(q.is_instr() or is_same, lambda: f"the result parses back as another:\n{parsed}")


def _has_ambiguous_hint(q):
    """An index of loads and literals alone is read back as data, where a no-op takes either."""
    operands = [e for s in walk_stmts(q._ir.body) if isinstance(s, Noop) for e in s.args]
    indices = [e for e in operands if e.type.is_index]
    return any(isinstance(part, Read) for e in indices for part in walk_expr(e))


def check_forwarding(p, q, rng):
    """A cursor of each kind forwards to something that can be shown, or is reported stale."""
    path, s = rng.choice(list(walk_paths(p._ir)))
    places = [StmtPlace(path), BlockPlace(rest_of_block(p._ir, path))]
    places += [GapPlace(path, rng.random() < 0.5)]
    if routes := [route for route, _ in walk_routes(s)]:
        places.append(ExprPlace(StmtPlace(path), rng.choice(routes)))
    for place in places:
        with suppress(InvalidCursorError):
            moved = q.forward(cursor_at(p, place))
            expect(moved.proc() is q and moved._summary(), "a cursor forwards to nothing")


def is_race_free(p):
    try:
        for proc in reachable_procs([p._ir]):
            check_parallel_loops(proc)
    except SchedcError:
        return False
    return True


def check_parallel_order(q, inputs, after):
    """Where emission would accept the `par` loops, their trips may as well run backwards."""
    is_parallel = any(isinstance(s, For) and s.mode is LoopMode.PAR for s in walk_stmts(q._ir.body))
    if is_parallel and is_race_free(q):
        watch = Watch(q._ir, backwards=True)
        for state, wanted in zip(inputs, after):
            found = wanted and differences(q, wanted, watch.run(state).result)
            expect(not found, f"the trips of a `par` loop depend on their order: {found}")
