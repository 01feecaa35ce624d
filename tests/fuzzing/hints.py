"""The hint property: hints change no verdict and no result, and keep naming the same elements."""

from __future__ import annotations

from schedc.ir.record import replace

from schedc.API_scheduling import insert_noop, insert_noop_call
from schedc.cursors.places import GapPlace
from schedc.handles.cursors import cursor_at
from schedc.ir.build import or_pass
from schedc.ir.equivalence import same_procs
from schedc.ir.hints import is_noop
from schedc.ir.nodes import Alloc, For, If, Interval, Param, WindowStmt
from schedc.ir.paths import declarations_at
from schedc.ir.traverse import map_stmts
from tests.fuzzing.library import touch
from tests.fuzzing.oracles import differences, expect
from tests.fuzzing.running import FIRST_MARK, Watch
from tests.fuzzing.scenes import Scene, cursor

_LAYOUTS = {"expand_dim", "resize_dim", "divide_dim", "mult_dim", "rearrange_dim", "unroll_buffer"}
_LAYOUTS |= {"autolift_alloc", "reuse_buffer", "lockstep", "hoist_invariants"}
_LAYOUTS |= {"interleave_loop", "fission_into_singles", "vectorize"}
"""After these an element of a temporary has another address, so it is known by its value."""

_VALUES_MOVE = {"reuse_buffer", "lockstep", "hoist_invariants", "vectorize"}

_MOVING = {"lift_scope", "reorder_loops", "replace", "outline", "flatten_branch", "lockstep"}
_MOVING |= {"join_loops"}
"""These take hints into or out of loops and ifs, where they then run on other trips."""

_SHAPED_BY_HINTS = {"extract_subproc", "outline"}
"""A new callee takes what its hints name too."""


def with_hints(p, rng):
    """The procedure with marked hints in random gaps, and the lines that put them there."""
    scene, hinted, lines = Scene(p, rng), p, []
    for mark in range(FIRST_MARK, FIRST_MARK + rng.randint(2, 5)):
        path, after = scene.stmt()[0], rng.random() < 0.5
        gap = cursor_at(p, GapPlace(path, after))
        operand, is_element = _operand(scene, path)
        where = f"{cursor(path)}.{'after' if after else 'before'}()"
        if is_element and rng.random() < 0.3:
            hinted = insert_noop_call(hinted, gap, touch, [mark, operand])
            lines.append(f"insert_noop_call(h, {where}, touch, {[mark, operand]})")
        else:
            hinted = insert_noop(hinted, gap, mark, operand)
            lines.append(f"insert_noop(h, {where}, {mark}, {operand!r})")
    return hinted, lines


def _rank(declaration):
    if isinstance(declaration, WindowStmt):
        return sum(isinstance(part, Interval) for part in declaration.rhs.idx)
    return len(declaration.shape)


def _operand(scene, path):
    """Its text, and whether it is one element. Names mean the same just after the statement."""
    visible = {d.name.text: d for d in declarations_at(scene.ir, path)}
    if isinstance(s := scene.stmts[path], Alloc | WindowStmt):
        visible.pop(s.name.text, None)
    buffers = [d for d in visible.values() if not isinstance(d, For)]
    buffers = [d for d in buffers if not isinstance(d, Param) or d.type.is_data]
    names = [name for name, d in visible.items() if d not in buffers and name != "on"]
    names += ["Cfg.n"] * scene.has_config + ["at[2]"] * ("at" in visible)

    def index():
        name = scene.pick(*names[-3:], *names, "0")
        return scene.pick(name, name, f"{name} + 1", "1", f"{name} - 7")

    buffer, roll = scene.pick(*buffers, *buffers[-2:] * 2), scene.rng.random()
    parts = [index() for _ in range(_rank(buffer))]
    if roll < 0.1:
        return index().replace("at[2]", "1"), False  # by itself, that would be data
    if roll < 0.2 or not parts:
        return buffer.name.text, not parts
    if roll < 0.35:
        parts[-1] = f"{parts[-1]}:{parts[-1]} + 2"
    return f"{buffer.name}[{', '.join(parts)}]", roll >= 0.35


def _essence(p):
    """Without no-ops, and the loops and ifs that hold nothing else."""

    def kept(s):
        inner = (*s.body, *getattr(s, "orelse", ())) if isinstance(s, For | If) else [s]
        return () if all(map(is_noop, inner)) else s

    return replace(p._ir, body=or_pass(map_stmts(p._ir.body, kept)))


def check_hinted_result(move, q, hinted, hinted_result, state, wanted):
    """`hinted` was rewritten as `q` was made, and `q` leaves `wanted` on the input `state`."""
    primitive, folds = move.primitive, move.arguments.endswith(", 0, True")
    if primitive not in _SHAPED_BY_HINTS:
        is_same = same_procs(_essence(q), _essence(hinted_result))
        expect(is_same, lambda: f"with hints the result is other code:\n{hinted_result}")
    if wanted is None:
        return
    old, new = (Watch(each._ir).run(state) for each in (hinted, hinted_result))
    found = differences(q, wanted, new.result)
    expect(not found, f"with hints the results differ: {found}")
    arguments = {None, *(param.name.text for param in q._ir.params)}
    arguments -= {s.name.text for s in Scene(hinted, None).stmts.values() if isinstance(s, Alloc)}
    for mark in {sighting.mark for sighting in new.sightings}:
        before, after = ([s for s in each.sightings if s.mark == mark] for each in (old, new))
        is_local = any(s.buffer not in arguments for s in (*before, *after))
        if primitive in _LAYOUTS and is_local:
            agree = primitive in _VALUES_MOVE or folds or _same_contents(before, after)
        else:
            places = [{(s.buffer, s.position) for s in each} for each in (before, after)]
            agree = primitive in _MOVING or places[1] <= places[0]
        expect(agree, lambda: f"a hint has moved:\n{before}\n{after}\n{hinted_result}")  # noqa: B023


def _same_contents(before, after):
    pairs = zip(before, after) if len(before) == len(after) else ()
    return all(None in (a.content, b.content) or a.content == b.content for a, b in pairs)
