"""The hint property: hints change no verdict and no result, and keep naming the same elements."""

from __future__ import annotations

import ast
import re

from schedc.API_scheduling import insert_noop, insert_noop_call
from tests.fuzzing.library import NAMES
from tests.fuzzing.oracle.statements import FIRST_MARK
from tests.fuzzing.properties import expect
from tests.fuzzing.scenes import shape_of
from tests.fuzzing.versions import changes, interpreted

_ON_NESTS = {"distribute", "fuse_loops", "jam", "lift_loop", "shrink_buffer", "autoschedule"}
_ON_NESTS |= {"block_product", "block_dots"}
_LAYOUTS = {"expand_dim", "resize_dim", "divide_dim", "mult_dim", "rearrange_dim", "unroll_buffer"}
_LAYOUTS |= {"autolift_alloc", "isolate_update", "reuse_buffer", "lockstep", "hoist_invariants"}
_LAYOUTS |= {
    "spread_lanes",
    "hoist_scalars",
    "interleave_loop",
    "fission_into_singles",
    "software_pipeline",
    "vectorize",
    *_ON_NESTS,
}
"""After these an element of a temporary has another address, so it is known by its value."""

_VALUES_MOVE = {
    "reuse_buffer",
    "isolate_update",
    "lockstep",
    "spread_lanes",
    "hoist_invariants",
    "hoist_scalars",
    "vectorize",
    *_ON_NESTS,
}

_MOVING = {"lift_scope", "reorder_loops", "replace", "outline", "flatten_branch", "lockstep"}
_MOVING |= {
    "spread_lanes",
    "predicate_branch",
    "fold_extremum",
    "join_loops",
    "remove_guard",
    "fold_branch",
    "pick_winner",
    "screen_trips",
    "stop_when_idle",
    *_ON_NESTS,
}
"""These take hints into or out of loops and ifs, where they then run on other trips."""

_SHAPED_BY_HINTS = {"extract_subproc", "outline", "autoschedule", "map_elements", "distribute"}
"""A new callee takes what hints name too, a loop with one stays off a grid, and hints make gaps."""

_NOOPS = "noop(", "touch(", "idle(", "prefetch(", "fence("


def with_hints(p, scene):
    """The procedure with marked hints in random gaps."""
    for mark in range(FIRST_MARK, FIRST_MARK + scene.rng.randint(2, 5)):
        s = scene.stmt()
        gap, (operand, is_element) = (
            scene.pick(s.cursor.before, s.cursor.after)(),
            _operand(scene, s),
        )
        if is_element and scene.rng.random() < 0.3:
            p = insert_noop_call(p, gap, NAMES["touch"], [mark, operand])
        else:
            p = insert_noop(p, gap, mark, operand)
    return p


def _rank(declaration):
    if hasattr(declaration, "winexpr"):
        return sum(isinstance(part, tuple) for part in declaration.winexpr().idx())
    return len(shape_of(declaration))


def _operand(scene, s):
    """Its text, and whether it is one element. Names mean the same just after the statement."""
    ranks = {
        name: _rank(arg) if arg.type().is_numeric() else None for name, arg in scene.params.items()
    }
    ranks |= {name: None if d.kind == "For" else _rank(d.cursor) for name, d in s.visible().items()}
    if s.kind in ("Alloc", "WindowStmt"):
        ranks.pop(s.name, None)
    buffers = [name for name, rank in ranks.items() if rank is not None]
    names = [name for name in ranks if name not in (*buffers, "on")]
    names += ["Cfg.n"] * scene.has_config + ["at[2]"] * ("at" in ranks)

    def index():
        name = scene.pick(*names[-3:], *names, "0")
        return scene.pick(name, name, f"{name} + 1", "1", f"{name} - 7")

    buffer, roll = scene.pick(*buffers, *buffers[-2:] * 2), scene.rng.random()
    parts = [index() for _ in range(ranks[buffer])]
    if roll < 0.1:
        return index().replace("at[2]", "1"), False  # by itself, that would be data
    if roll < 0.2 or not parts:
        return buffer, not parts
    if roll < 0.35:
        parts[-1] = f"{parts[-1]}:{parts[-1]} + 2"
    return f"{buffer}[{', '.join(parts)}]", roll >= 0.35


def _essence(stmts):
    """The kinds of statement, without no-ops, and the loops and ifs that hold nothing else."""
    kept = []
    for s in stmts:
        if isinstance(s, ast.For | ast.If):
            inner = _essence(s.body), _essence(s.orelse)
            kept += [(type(s), *inner)] * any(inner)
        elif not isinstance(s, ast.Pass) and not ast.unparse(s).startswith(_NOOPS):
            kept.append([type(node) for node in ast.walk(s)])
    return kept


def check_hinted_result(move, plain, before, after, trial):
    """The hinted version `before` was rewritten to `after` by the move that made `plain`."""
    if move.operation not in _SHAPED_BY_HINTS:
        forms = [_essence(ast.parse(str(each.procedure)).body[0].body) for each in (plain, after)]
        expect(forms[0] == forms[1], "with hints the result is other code", after.procedure)
    state, wanted = plain.inputs[trial], plain.outcomes[trial]
    if not isinstance(wanted, dict) or plain.inputs is not before.inputs:
        return
    found = interpreted(after.procedure, state)
    is_same = isinstance(found, dict) and not changes(wanted, found)
    expect(is_same, "with hints the results differ", lambda: f"{found}\n{after.procedure}")
    if move.operation == "vectorize" and "if " in str(before.procedure):
        return  # a hint in a branch that is flattened then runs on other trips
    old, new = [], []
    if before.reference.run(state, sightings=old) and after.reference.run(state, sightings=new):
        for mark in {sighting.mark for sighting in new}:
            sightings = [[s for s in each if s.mark == mark] for each in (old, new)]
            details = f"{sightings}\n{before.procedure}\n{after.procedure}"
            fixed = {*state, *_not_staged(move, before, after)}
            expect(_has_followed(move, fixed, *sightings), "a hint has moved", details)


def _not_staged(move, *versions):
    """A pipeline runs hints a trip early, so the locals that it leaves alone go by address."""
    if move.operation != "software_pipeline":
        return set()
    old, new = (re.findall(r"^ +(\w+): (.*) @", str(v.procedure), re.M) for v in versions)
    return {name for name, _ in old} - {name for name, _ in {*old} ^ {*new}}


def _has_followed(move, fixed, before, after):
    is_local = any(s.buffer and s.buffer not in fixed for s in (*before, *after))
    if move.operation in _LAYOUTS and is_local:
        folds = move.arguments.endswith(", 0, True")
        return move.operation in _VALUES_MOVE or folds or _same_contents(before, after)
    places = [{(s.buffer in fixed and s.buffer, s.position) for s in e} for e in (before, after)]
    return move.operation in _MOVING or places[1] <= places[0]


def _same_contents(before, after):
    pairs = zip(before, after) if len(before) == len(after) else ()
    return all(None in (a.content, b.content) or a.content == b.content for a, b in pairs)
