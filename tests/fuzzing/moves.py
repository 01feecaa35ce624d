"""For each primitive, random arguments: often ones that it accepts, often ones just beside those.

Arguments are Python source over `p`, so that a failure can be printed as it was run.
"""

from __future__ import annotations

from typing import NamedTuple

import schedc.API_scheduling as scheduling
from schedc.cursors.places import walk_routes
from schedc.ir.binding import expr_symbols, free_symbols
from schedc.ir.build import constant_value
from schedc.ir.hints import is_noop
from schedc.ir.nodes import *
from schedc.ir.paths import ancestors, block_around, declarations_at, sibling
from schedc.ir.printing import expr_text
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import operands, walk_exprs, walk_stmts
from tests.fuzzing.scenes import NoPlace, cursor

PRIMITIVES = {
    name: value
    for name, value in sorted(vars(scheduling).items())
    if scheduling.is_atomic_scheduling_op(value)
}
GENERATORS = {}
WEIGHTS = {}
"""How often each is tried. Those that check nothing get few turns, and fussy ones many."""


class Move(NamedTuple):
    primitive: str
    arguments: str


def random_move(scene):
    while True:
        (name,) = scene.rng.choices(list(WEIGHTS), list(WEIGHTS.values()))
        try:
            return Move(name, GENERATORS[name](scene))
        except NoPlace:
            continue


def generator(weight, *names):
    def register(function):
        for name in names or [function.__name__]:
            GENERATORS[name], WEIGHTS[name] = function, weight
        return function

    return register


def _is_op(*names):
    return lambda e: isinstance(e, Op) and e.op in names and e.type.is_data


def _is_write(s):
    return isinstance(s, Assign | Reduce)


# The whole procedure, and no-ops

generator(1, "simplify")(lambda scene: "")
generator(1, "tidy")(lambda scene: scene.pick("", "keep_loops=True"))
generator(0.15, "delete_pass")(lambda scene: "")
generator(0.1, "rename")(lambda scene: repr(scene.pick("other", "main", "größe")))
generator(0.1, "make_instr")(lambda scene: "'run({x});'")
generator(0.15, "insert_pass")(lambda scene: scene.gap()[1])


@generator(0.3)
def insert_noop(scene):
    path, gap = scene.gap()
    given = scene.pick(f"'x[{scene.index(path)} - 9]', 1", "'y[0:9]'", "'n < 3', 'seq(0, n)'")
    return f"{gap}, {given}"


@generator(0.15)
def insert_noop_call(scene):
    path, gap = scene.gap()
    index, locality = scene.index(path), scene.pick(0, 3, 4)
    return f"{gap}, " + scene.pick(f"idle, ['{index}']", f"prefetch, ['y[{index}]', {locality}]")


# Loops and ifs

generator(0.3, "parallelize_loop")(lambda scene: scene.at(For))
generator(0.15, "hardware_loop")(lambda scene: scene.at(For))
generator(0.15, "bind_loop")(lambda scene: f"{scene.at(For)}, {scene.pick('block', 'thread')!r}")
generator(0.7, "unroll_loop")(lambda scene: scene.at(For))
generator(1, "eliminate_dead_code")(lambda scene: scene.at(scene.pick(If, If, If, For)))


def _is_nest(path, s):
    return [type(inner) for inner in s.body if not is_noop(inner)] == [For]


generator(4, "reorder_loops")(lambda scene: scene.at(For, _is_nest))
generator(2, "mult_loops")(lambda scene: f"{scene.at(For, _is_nest)}, {scene.name('m')!r}")


@generator(3)
def lift_scope(scene):
    return scene.at(For | If, lambda p, _: p[1:] and len(block_around(scene.ir, p)) == 1)


@generator(0.8)
def divide_loop(scene):
    tail = scene.pick("guard", "cut", "cut_and_guard")
    names, perfect = [scene.name("io"), scene.name("ii")], scene.pick(False, False, True)
    return f"{scene.at(For)}, {scene.pick(1, 2, 2, 3, 4)}, {names}, {tail!r}, {perfect}"


@generator(1)
def divide_with_recompute(scene):
    path, loop = scene.stmt(For)
    step, trips = scene.pick(1, 1, 2), f"({expr_text(loop.hi)} - ({expr_text(loop.lo)}))"
    tiles = scene.pick("1", "2", f"{trips} / {step}", f"({trips} - 1) / {step}")
    return f"{cursor(path)}, {tiles!r}, {step}, ['ro', 'ri']"


@generator(0.7)
def cut_loop(scene):
    path, loop = scene.stmt(For)
    lo, hi, index = expr_text(loop.lo), expr_text(loop.hi), scene.index(path)
    point = scene.pick(f"{lo} + 1", f"{hi} - 1", index, f"max({lo}, min({hi}, {index}))")
    return f"{cursor(path)}, {point!r}"


@generator(0.6)
def shift_loop(scene):
    path = scene.stmt(For)[0]
    far = scene.pick("2**62", "2**63 - 1", f"2**63 - {scene.rng.randrange(2, 8)}")
    return f"{cursor(path)}, {far if scene.rarely() else repr(scene.index(path))}"


@generator(0.7)
def add_loop(scene):
    path, guard = scene.stmt()[0], scene.pick(False, False, False, True)
    return f"{cursor(path)}, {scene.name('r')!r}, {scene.pick('2', scene.index(path))!r}, {guard}"


@generator(3)
def remove_loop(scene):
    return scene.at(For, lambda _, s: s.name not in free_symbols(s.body) or s.body[1:])


@generator(2, "fission", "autofission")
def fission(scene):
    path = scene.stmt(Stmt, lambda p, _: p[1:] and scene.after(p))[0]
    return f"{cursor(path)}.after(), {scene.pick(1, 1, len(path) - 1)}"


def _two_scopes(scene, kind, is_apt):
    def fits(a, b):
        return type(a) is type(b) and isinstance(a, kind) and (is_apt(a, b) or scene.rarely())

    path = scene.pair(fits)
    return f"{cursor(path)}, {cursor(sibling(path, 1))}"


generator(4, "fuse")(lambda c: _two_scopes(c, For | If, lambda a, b: operands(a) == operands(b)))
generator(5, "join_loops")(lambda scene: _two_scopes(scene, For, lambda a, b: a.hi == b.lo))


@generator(0.4)
def specialize(scene):
    path, _, block = scene.block()
    tests = [f"{scene.index(path)} {scene.pick('<', '==')} {scene.index(path)}", "on", "s > 0.0"]
    return f"{block}, {tests[: scene.pick(1, 1, 2)]}"


@generator(0.12)
def add_unsafe_guard(scene):
    """Only with a condition that holds, since the caller answers for it."""
    return f"{scene.at(Assign | Reduce | For | Call)}, {scene.pick('k > -2', 'k < 3')!r}"


@generator(3)
def flatten_branch(scene):
    def tests_data(path, s):
        return any(e.type.is_data for _, e in walk_routes(s))

    return scene.at(If, tests_data)


@generator(1.5)
def lockstep(scene):
    path, loop = scene.stmt(For, lambda _, s: not constant_value(s.lo))
    return f"{cursor(path)}, {scene.pick(4, constant_value(loop.hi) or 5)}"


@generator(2)
def hoist_invariants(scene):
    loop = scene.at(For, lambda _, s: any(isinstance(t, Alloc) for t in walk_stmts(s.body)))
    return f"{loop}, {scene.pick(1, 2)}"


@generator(1.5)
def split_reduction(scene):
    def reduces(path, s):
        return path[1:] and (isinstance(s, Reduce) or _is_op("max", "min", "+")(s.rhs))

    path = scene.stmt(Assign | Reduce, reduces)[0]
    loops = [p for p, s in ancestors(scene.ir, path) if isinstance(s, For)]
    loop, by = sorted([scene.pick(*loops), scene.pick(*loops)])
    return f"{cursor(loop)}, {cursor(path)}, {scene.pick(1, 2, 3)}, DRAM, {cursor(by)}"


# Statements and expressions

generator(1.5, "split_write")(lambda c: c.at(Assign | Reduce, lambda _, s: _is_op("+")(s.rhs)))
generator(0.3, "commute_expr")(lambda scene: scene.expr(_is_op("+", "*"))[2])
generator(6, "use_approx")(lambda scene: scene.expr(_is_op("exp2"))[2])


@generator(2)
def reorder_stmts(scene):
    return f"{cursor(scene.pair(lambda a, b: True))}.expand(0, 1)"


@generator(3)
def merge_writes(scene):
    def is_pair(a, b):
        is_near = _is_write(a) and _is_write(b)
        return is_near and (a.target.name is b.target.name or scene.rarely())

    return f"{cursor(scene.pair(is_pair))}.expand(0, 1)"


@generator(3)
def fold_into_reduce(scene):
    def adds_to_like(path, s):
        return _is_op("+")(s.rhs) and getattr(s.rhs.args[0], "name", None) is s.target.name

    return scene.at(Assign, adds_to_like)


@generator(20)
def lift_reduce_constant(scene):
    def starts_sum(a, b):
        is_start = isinstance(a, Assign) and isinstance(a.rhs, Const) and isinstance(b, For)
        return is_start and a.target.name in free_symbols([b])

    return f"{cursor(scene.pair(starts_sum))}.expand(0, 1)"


@generator(2)
def inline_assign(scene):
    params = {param.name for param in scene.ir.params}

    def may_be_dead(path, s):
        later = scene.after(path)
        return s.target.name not in params or (_is_write(later) and later.target == s.target)

    return scene.at(Assign, lambda path, s: may_be_dead(path, s) or scene.rarely())


@generator(2)
def left_reassociate_expr(scene):
    return scene.expr(lambda e: _is_op("+", "*")(e) and _is_op(e.op)(e.args[1]))[2]


@generator(0.6)
def rewrite_expr(scene):
    path, e, place = scene.expr(lambda e: e.type.is_control and not isinstance(e, Interval))
    old, v = f"({expr_text(e)})", scene.variable(path)
    if e.type is Scalar.BOOL:
        new = scene.pick("True", "False", f"{old} and n > 0", f"{old} or {v} > 2")
    else:
        new = scene.pick(f"{old} % 4", f"{old} + {v} - {v}", f"max({old}, 0)", scene.index(path))
    return f"{place}, {new!r}"


@generator(1)
def bind_expr(scene):
    _, e, place = scene.expr(lambda e: e.type.is_data)
    copies = [text for _, other, text in scene.exprs if other == e]
    return f"[{', '.join(scene.pick([place], copies))}], {scene.name('b')!r}"


@generator(0.6)
def bind_operands(scene):
    path = scene.stmt(For)[0]
    inside = {p for p, s in scene.inside(path) if _is_write(s)}
    typed = [c for p, e, c in scene.exprs if p in inside and e.type.is_data and e.type.bits]
    chosen = [scene.pick(*typed) for _ in range(scene.pick(1, 2, 3))]
    memories = [scene.pick("DRAM", "DRAM_STACK") for _ in chosen]
    return f"{cursor(path)}, [{', '.join(chosen)}], [{', '.join(memories)}]"


@generator(0.4)
def spell_out_conversions(scene):
    return f"{scene.block()[2]}, {scene.pick(None, None, 'i8', 'ui8', 'i16', 'ui16')!r}"


# Buffers

generator(2, "inline_window")(lambda scene: scene.at(WindowStmt))


@generator(1.5)
def lift_alloc(scene):
    path = scene.stmt(Alloc, lambda p, _: p[1:])[0]
    return f"{cursor(path)}, {scene.pick(1, len(path) - 1)}"


@generator(1.5)
def autolift_alloc(scene):
    mode, size = scene.pick("row", "col"), scene.pick(None, None, 3, 6)
    return f"{lift_alloc(scene)}, {mode!r}, {size}, {scene.pick(True, True, False)}"


@generator(2)
def sink_alloc(scene):
    return cursor(scene.pair(lambda a, b: isinstance(a, Alloc) and isinstance(b, For | If)))


@generator(2)
def delete_buffer(scene):
    used = {s.target.name for s in scene.stmts.values() if _is_write(s)}
    return scene.at(Alloc, lambda _, s: s.name not in used or scene.rarely())


@generator(3)
def reuse_buffer(scene):
    path, kept = scene.stmt(Alloc)
    other = scene.at(Alloc, lambda p, s: p != path and len(s.shape) == len(kept.shape))
    return f"{cursor(path)}, {other}"


@generator(0.8)
def expand_dim(scene):
    path = scene.stmt(Alloc)[0]
    extent = scene.pick("2", "4", "6", "n", "n + 2", scene.index(path))
    return f"{cursor(path)}, {extent!r}, {scene.index(path)!r}"


@generator(2)
def resize_dim(scene):
    path, alloc = scene.stmt(Alloc, lambda _, s: s.shape)
    dim = scene.rng.randrange(len(alloc.shape))
    if scene.pick(True, False):
        return f"{cursor(path)}, {dim}, {scene.pick(1, 2, 3, 4)}, 0, True"
    size = f"{expr_text(alloc.shape[dim])} + {scene.pick(-2, -1, 0, 1, 2, 3)}"
    offset = scene.pick("0", "1", "-1", f"-({scene.index(path)})", scene.index(path))
    return f"{cursor(path)}, {dim}, {size!r}, {offset!r}"


@generator(1)
def divide_dim(scene):
    place, _, dim = scene.array()
    return f"{place}, {dim}, {scene.pick(2, 2, 3, 4)}"


@generator(3)
def mult_dim(scene):
    place, alloc, _ = scene.array(rank=2)
    return "{}, {}, {}".format(place, *scene.rng.sample(range(len(alloc.shape)), 2))


@generator(2)
def rearrange_dim(scene):
    place, alloc, _ = scene.array(rank=2)
    return f"{place}, {scene.rng.sample(range(len(alloc.shape)), len(alloc.shape))}"


@generator(2)
def unroll_buffer(scene):
    place, _, dim = scene.array()
    return f"{place}, {dim}"


def _buffer(scene):
    return scene.pick(*[cursor(p) for p, s in scene.stmts.items() if isinstance(s, Alloc)], "'y'")


@generator(0.3)
def set_precision(scene):
    return f"{_buffer(scene)}, {scene.pick('f64', 'f64', 'f32', 'f16', 'i32')!r}"


@generator(0.2)
def set_memory(scene):
    return f"{_buffer(scene)}, {scene.pick('DRAM_STACK', 'DRAM_STATIC', 'DRAM')}"


@generator(0.15)
def set_window(scene):
    return scene.pick("'x', True", "'y', False")


@generator(1.8)
def stage_mem(scene):
    path, stmts, block = scene.block()
    visible = {d.name for d in declarations_at(scene.ir, path)}
    uses = [e for e in walk_exprs(stmts) if isinstance(e, Read | Window) and e.name in visible]
    use, parts = scene.pick(*uses), []
    for index in use.idx:
        options = ["0:4", "0:6", "1:4", "0:n + 5", "-1:9"]
        if expr_symbols(index) <= visible:
            ends = (index.lo, index.hi) if isinstance(index, Interval) else (index, None)
            lo, hi = expr_text(ends[0]), ends[1] and expr_text(ends[1])
            options = [f"{lo}:{hi}" if hi else lo] * 3 + [f"{lo} - 1:{hi or lo} + 2", "0:4"]
        parts.append(scene.pick(*options))
    window = f"{use.name}[{', '.join(parts)}]" if parts else use.name.text
    return f"{block}, {window!r}, {scene.name('tile')!r}, {scene.pick(False, False, False, True)}"


# Calls and configs

generator(2, "inline")(lambda scene: scene.at(Call))


@generator(0.5)
def extract_subproc(scene):
    asserts, windows = scene.pick(True, True, False), scene.pick(True, False)
    return f"{scene.block()[2]}, {scene.new_callee()!r}, {asserts}, {windows}"


@generator(0.35)
def outline(scene):
    def form(s):
        return [type(inner) for inner in walk_stmts([s])]

    path, model = scene.stmt(For | Assign | Reduce | Call)
    alike = [p for p, s in scene.stmts.items() if p != path and form(s) == form(model)]
    paths = [path, *scene.rng.sample(alike, min(len(alike), 1))]
    return f"[{', '.join(map(cursor, paths))}], {scene.new_callee()!r}"


@generator(3)
def replace(scene):
    path, s = scene.stmt(For | Noop, lambda _, s: isinstance(s, Noop) or _is_write(s.body[-1]))
    if isinstance(s, Noop):
        callee = "prefetch" if s.args else "fence"
    elif isinstance(s.body[-1], Assign):
        callee = "copy" if isinstance(s.body[-1].rhs, Read) else scene.pick()
    else:
        callee = "add_pair" if isinstance(s.body[-1].rhs, Read) else "axpy"
    return f"{cursor(path)}, {callee}"


@generator(1.2)
def call_eqv(scene):
    call = scene.at(Call, lambda _, s: s.callee.instr is None)
    edge, value = scene.pick("before", "after"), scene.pick("'n', 2", "'gain', 3.0", "'on', True")
    changes = "simplify(q)", f"write_config(q, q.body().{edge}(), Cfg, {value})"
    change = scene.pick(*changes, changes[1])
    return f"{call}, (lambda q: rename({change}, {scene.new_callee()!r}))({call}.subproc())"


@generator(0.6)
def bind_config(scene):
    def is_bare(e):
        return (isinstance(e, Read) and not e.idx) or (isinstance(e, Var) and e.type is Scalar.BOOL)

    _, e, place = scene.expr(is_bare)
    return f"{place}, Cfg, {'gain' if e.type.is_data else 'on'!r}"


@generator(0.5)
def write_config(scene):
    values = "'n', 1", "'n', 2", "'on', 'on'", "'gain', 's'", "'step', 'stride(y, 0)'"
    return f"{scene.gap()[1]}, Cfg, {scene.pick(*values)}"


@generator(2)
def delete_config(scene):
    def writes_config(path, s):
        stmts = walk_stmts([s, *s.callee.body] if isinstance(s, Call) else [s])
        return any(isinstance(inner, WriteConfig) for inner in stmts)

    return scene.at(Stmt, writes_config)
