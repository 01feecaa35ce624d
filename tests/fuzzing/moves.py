"""For each primitive, random arguments: often ones that it accepts, often ones just beside those.

Arguments are Python source over `p`, so that a finding can be printed as it was run.
"""

from __future__ import annotations

from typing import NamedTuple

from schedc import API_scheduling as scheduling
from tests.fuzzing.oracle.numbers import FLOATS, MATH, TYPES
from tests.fuzzing.scenes import SCOPES, WRITES, NoPlace, shape_of
from tests.fuzzing.writing.names import EXPORTABLE

PRIMITIVES = {
    name: value
    for name in dir(scheduling)
    if scheduling.is_atomic_scheduling_op(value := getattr(scheduling, name))
}
GENERATORS = {}
WEIGHTS = {}
"""How often each is tried. Those that check nothing get few turns, and fussy ones many."""


class Move(NamedTuple):
    operation: str
    arguments: str


def random_move(scene, names):
    """A move of one of these operations, or None if they seem to have no place."""
    names = [name for name in names if name in WEIGHTS]
    for name in scene.rng.choices(names, [WEIGHTS[name] for name in names], k=30):
        try:
            return Move(name, str(GENERATORS[name](scene)))
        except NoPlace:
            continue
    return None


def generator(weight, *names):
    def register(function):
        for name in names or [function.__name__]:
            GENERATORS[name], WEIGHTS[name] = function, weight
        return function

    return register


def _with_next(s):
    return f"{s}.expand(0, 1)"


# The whole procedure, and no-ops

generator(1, "simplify")(lambda scene: "")
generator(1, "tidy")(lambda c: f"{c.pick(None, c.block()[1])}, {c.pick(True, False)}")
generator(0.15, "delete_pass")(lambda scene: "")
generator(0.1, "rename")(lambda scene: repr(scene.pick("other", *EXPORTABLE)))
generator(0.1, "make_instr")(lambda scene: "'run({n});'")
generator(0.15, "insert_pass")(lambda scene: scene.gap()[1])


@generator(0.3)
def insert_noop(scene):
    s, gap = scene.gap()
    given = scene.pick(f"'x[{scene.index(s)} - 9]', 1", "'y[0:9]'", "'n < 3', 'seq(0, n)'")
    return f"{gap}, {given}"


@generator(0.15)
def insert_noop_call(scene):
    s, gap = scene.gap()
    index, locality = scene.index(s), scene.pick(0, 3, 4)
    return f"{gap}, " + scene.pick(f"idle, ['{index}']", f"prefetch, ['y[{index}]', {locality}]")


# Loops and ifs

generator(0.5, "parallelize_loop")(lambda scene: scene.stmt("For"))
generator(0.15, "hardware_loop")(lambda scene: scene.stmt("For"))
generator(0.15, "bind_loop")(lambda c: f"{c.stmt('For')}, {c.pick('block', 'thread')!r}")
generator(0.7, "unroll_loop")(lambda scene: scene.stmt("For"))
generator(1, "eliminate_dead_code")(lambda scene: scene.stmt(scene.pick("If", "If", "If", "For")))


def is_nest(s):
    return [inner.kind for inner in s.body if not inner.cursor.is_noop()] == ["For"]


generator(4, "reorder_loops")(lambda scene: scene.stmt("For", where=is_nest))
generator(2, "mult_loops")(lambda c: f"{c.stmt('For', where=is_nest)}, {c.name('f')!r}")


@generator(3)
def lift_scope(scene):
    return scene.stmt(*SCOPES, where=lambda s: s.parent and len(s.block) == 1)


@generator(2)
def divide_loop(scene):
    tail, size = scene.pick("guard", "cut", "cut_and_guard"), scene.pick(1, 2, 2, 3, 4, 8)
    names, perfect = (
        [scene.pick("n", "m", scene.name("io")), scene.name("ii")],
        scene.pick(False, False, True),
    )
    return f"{scene.stmt('For')}, {size}, {names}, {tail!r}, {perfect}"


@generator(1)
def divide_with_recompute(scene):
    loop = scene.stmt("For")
    step, trips = scene.pick(1, 1, 2), f"({loop.cursor.hi()} - ({loop.cursor.lo()}))"
    tiles = scene.pick("1", "2", f"{trips} / {step}", f"({trips} - 1) / {step}")
    return f"{loop}, {tiles!r}, {step}, ['ro', 'ri']"


@generator(0.7)
def cut_loop(scene):
    loop = scene.stmt("For")
    lo, hi, index = loop.cursor.lo(), loop.cursor.hi(), scene.index(loop)
    point = scene.pick(f"{lo} + 1", f"{hi} - 1", index, f"max({lo}, min({hi}, {index}))")
    return f"{loop}, {point!r}"


@generator(1)
def resize_loop(scene):
    loop = scene.stmt("For")
    lo, hi, index = loop.cursor.lo(), loop.cursor.hi(), scene.index(loop)
    start, end = scene.pick(f"{lo}", "0", f"{lo} + 1"), scene.pick(f"{hi} + 2", f"{hi} - 1", index)
    return f"{loop}, {start!r}, {end!r}"


generator(3, "remove_guard")(lambda scene: scene.stmt("If"))


@generator(0.6)
def shift_loop(scene):
    loop = scene.stmt("For")
    far = scene.pick("2**62", "2**63 - 1", f"2**63 - {scene.rng.randrange(2, 8)}")
    return f"{loop}, {far if scene.rarely() else repr(scene.index(loop))}"


@generator(0.7)
def add_loop(scene):
    s, guard = scene.stmt(), scene.pick(False, False, False, True)
    return f"{s}, {scene.name('r')!r}, {scene.pick('2', scene.index(s))!r}, {guard}"


@generator(3)
def remove_loop(scene):
    return scene.stmt("For", where=lambda s: s.body[1:] or s.name not in s.body[0].words)


@generator(2, "fission", "autofission")
def fission(scene):
    s = scene.stmt(where=lambda s: s.parent and s.next)
    return f"{s}.after(), {scene.pick(1, 1, len(s.ancestors))}"


def _two_scopes(scene, kinds, is_apt):
    s = scene.pair(lambda a, b: a.kind == b.kind in kinds and (is_apt(a, b) or scene.rarely()))
    return f"{s}, {s.next}"


def _heading(s):
    return [str(e.cursor) for e in s.operands]


generator(4, "fuse")(lambda c: _two_scopes(c, SCOPES, lambda a, b: _heading(a) == _heading(b)))


@generator(5)
def join_loops(scene):
    return _two_scopes(scene, ["For"], lambda a, b: _heading(a)[1] == _heading(b)[0])


@generator(0.4)
def specialize(scene):
    (s, *_), block = scene.block()
    tests = [f"{scene.index(s)} {scene.pick('<', '==')} {scene.index(s)}", "on", "s > 0.0"]
    return f"{block}, {tests[: scene.pick(1, 1, 2)]}"


@generator(0.12)
def add_unsafe_guard(scene):
    """Only with a condition that holds, since the caller answers for it."""
    s = scene.stmt(*WRITES, "For", "Call", where=lambda s: "k" not in s.visible())
    return f"{s}, {scene.pick('k > -2', 'k < 3')!r}"


@generator(3)
def flatten_branch(scene):
    return scene.stmt("If", where=lambda s: any(e.is_data for e in s.exprs))


@generator(1.5)
def predicate_branch(scene):
    holders = {kind: scene.pick(*TYPES) for kind in scene.rng.sample(sorted(TYPES), 2)}
    holders = scene.pick({}, holders, {"f16": "f64", "i8": "i16", "ui8": "i64", "f32": "f64"})
    return f"{flatten_branch(scene)}, {holders}, {scene.pick(True, False)}"


@generator(2)
def fold_extremum(scene):
    return scene.stmt("If", where=lambda s: len(s.inside) == 1 and s.inside[0].kind == "Assign")


@generator(2)
def fold_branch(scene):
    return scene.stmt("If", where=lambda s: any(e.is_data for e in s.exprs))


@generator(2)
def lift_conditional(scene):
    def chooses(s):
        return any(word in s.cursor.heading() for word in (" else ", "= m", "= select"))

    return scene.stmt("Assign", "Reduce", "If", where=chooses)


@generator(1.5)
def lockstep(scene):
    loop = scene.stmt("For", where=lambda s: not s.cursor.lo().constant())
    return f"{loop}, {scene.pick(4, loop.cursor.hi().constant() or 5)}"


@generator(1.5)
def spread_lanes(scene):
    loop = scene.stmt("For", where=lambda s: not s.cursor.lo().constant())
    buffers, joined = (_some(scene, loop.inside, *kinds) for kinds in (["Alloc"], WRITES))
    return f"{loop}, {scene.pick(4, loop.cursor.hi().constant() or 5)}, {buffers}, {joined}"


def _some(scene, stmts, *kinds):
    chosen = [str(s) for s in stmts if s.kind in kinds and scene.rng.random() < 0.3]
    return f"[{', '.join(chosen)}]"


@generator(2)
def hoist_scalars(scene):
    s = scene.stmt("Assign", where=lambda s: s.loops and not len(s.cursor.idx()))
    return f"{scene.pick(*s.loops)}, [{s}], [{scene.pick(1, 3)}]"


@generator(2)
def hoist_invariants(scene):
    loop = scene.stmt("For", where=lambda s: any(inner.kind == "Alloc" for inner in s.inside))
    return f"{loop}, {scene.pick(1, 2)}"


@generator(2)
def split_reduction(scene):
    def reduces(s):
        return s.loops and (s.kind == "Reduce" or s.name in (e.name for e in s.rhs.exprs))

    s = scene.stmt(*WRITES, where=reduces)
    loop, by = sorted([str(scene.pick(*s.loops)) for _ in "12"])
    slot = scene.pick(None, None, None, f"{scene.variable(s)} % 4 / 2")
    return f"{loop}, {s}, {scene.pick(1, 2, 3)}, DRAM, {by}, {slot!r}"


def _is_under_if(s):
    return s.loops and s.parent.kind == "If"


@generator(3)
def pick_winner(scene):
    return scene.stmt("Assign", where=_is_under_if).loops[-1]


@generator(3)
def screen_trips(scene):
    s = scene.stmt(*WRITES, where=_is_under_if)
    others = [t for t in s.loops[-1].inside if t.parent.kind == "If" and scene.rarely()]
    rare = ", ".join(map(str, [s, *others]))
    return f"{s.loops[-1]}, [{rare}], {scene.pick('i32', 'i64', 'i64')!r}"


@generator(1.5)
def stop_when_idle(scene):
    guard = scene.stmt("If", where=lambda s: s.loops and (len(s.block) == 1 or scene.rarely()))
    return f"{scene.pick(*guard.loops)}, {guard}"


@generator(1.5)
def carry_in_scalar(scene):
    return scene.stmt(*WRITES, where=lambda s: s.parent and s.parent.kind == "For")


@generator(2)
def isolate_update(scene):
    return scene.stmt(*WRITES, where=lambda s: not len(s.cursor.idx()) or scene.rarely())


# Statements and expressions

generator(1.5, "split_write")(lambda c: c.stmt(*WRITES, where=lambda s: s.rhs.is_op("+")))
generator(0.3, "commute_expr")(lambda scene: scene.expr(lambda e: e.is_op("+", "*")))
generator(3, "use_approx")(lambda scene: scene.expr(lambda e: e.is_op(*MATH)))
generator(2, "reorder_stmts")(lambda scene: _with_next(scene.pair(lambda a, b: True)))


@generator(3)
def merge_writes(scene):
    def is_pair(a, b):
        return a.kind in WRITES and b.kind in WRITES and (a.name == b.name or scene.rarely())

    return _with_next(scene.pair(is_pair))


@generator(3)
def fold_into_reduce(scene):
    return scene.stmt(
        "Assign", where=lambda s: s.rhs.is_op("+", "-") and s.rhs.exprs[0].name == s.name
    )


@generator(20)
def lift_reduce_constant(scene):
    def starts_sum(a, b):
        is_start = a.kind == "Assign" and a.rhs.kind == "Literal" and b.kind == "For"
        return is_start and a.name in b.words

    return _with_next(scene.pair(starts_sum))


@generator(2)
def inline_assign(scene):
    def may_be_dead(s):
        return s.name not in scene.params or (s.next and s.next.name == s.name) or scene.rarely()

    return scene.stmt("Assign", where=may_be_dead)


@generator(2)
def left_reassociate_expr(scene):
    return scene.expr(lambda e: e.is_op("+", "*") and e.operands[1].is_op(e.name))


@generator(0.6)
def rewrite_expr(scene):
    e = scene.expr(lambda e: e.kind != "Range" and not e.is_data)
    old, v = f"({e.cursor})", scene.variable(e.statement)
    if scene.pick(True, False, False):
        e = scene.expr(lambda e: e.is_data and e.cursor.type().is_integer())
        forms = "{0} ^ 0", "{0} - 1 + 1", "i16({0})", "{0} * 2 / 2", "max({0}, {0})", "abs({0})"
        return f"{e}, {scene.pick(*forms).format(f'({e.cursor})')!r}"
    if e.cursor.type().is_bool():
        new = scene.pick("True", "False", f"{old} and n > 0", f"{old} or {v} > 2")
    else:
        others = f"{old} % 4", f"{old} + {v} - {v}", f"max({old}, 0)", scene.index(e.statement)
        new = scene.pick(*others)
    return f"{e}, {new!r}"


@generator(1)
def bind_expr(scene):
    e = scene.expr(lambda e: e.is_data)
    copies = [other for other in scene.exprs if other.cursor.is_same_as(e.cursor)]
    return f"[{', '.join(map(str, scene.pick([e], copies)))}], {scene.name('b')!r}"


@generator(2)
def precompute(scene):
    s = scene.stmt(*WRITES, where=lambda s: s.loops and any(e.is_data for e in s.exprs))
    e, depth = scene.pick(*(e for e in s.exprs if e.is_data)), scene.rng.randrange(len(s.loops))
    loops = scene.rng.sample(s.loops[depth:], len(s.loops) - depth - scene.pick(0, 0, 1))
    multiples = scene.pick(None, [scene.pick(1, 2, 3) for _ in loops])
    options = f"{scene.name('ahead')!r}, {multiples}, {scene.pick(None, None, None, 'i16')!r}"
    return f"{e.code}, {s.loops[depth]}, [{', '.join(map(str, loops))}], {options}"


@generator(0.6)
def bind_operands(scene):
    loop = scene.stmt("For")
    data = [e for s in loop.inside if s.kind in WRITES for e in s.exprs if e.is_data]
    typed = [e.code for e in data if e.cursor.type().spelling() != "R"]
    chosen = [scene.pick(*typed) for _ in range(scene.pick(1, 2, 3))]
    memories = [scene.pick("DRAM", "DRAM_STACK") for _ in chosen]
    return f"{loop}, [{', '.join(chosen)}], [{', '.join(memories)}]"


@generator(0.6)
def spell_out_conversions(scene):
    return f"{scene.block()[1]}, {scene.pick(None, None, 'i8', 'ui8', 'i16', 'ui16')!r}"


@generator(2)
def write_casts(scene):
    """One middle type for the conversions of one source, so that inexact routes are offered."""
    source, middle = scene.pick("index", *TYPES), scene.pick(*TYPES)
    routes = {source: dict.fromkeys(TYPES, middle)}
    return f"{scene.block()[1]}, {scene.pick('', '{}, ')}{routes}"


# Buffers

generator(2, "inline_window")(lambda scene: scene.stmt("WindowStmt"))


@generator(1.5)
def lift_alloc(scene):
    alloc = scene.stmt("Alloc", where=lambda s: s.parent)
    return f"{alloc}, {scene.pick(1, len(alloc.ancestors))}"


@generator(1.5)
def autolift_alloc(scene):
    mode, size = scene.pick("row", "col"), scene.pick(None, None, 3, 6)
    return f"{lift_alloc(scene)}, {mode!r}, {size}, {scene.pick(True, True, False)}"


generator(2, "sink_alloc")(lambda c: c.pair(lambda a, b: a.kind == "Alloc" and b.kind in SCOPES))


@generator(2)
def delete_buffer(scene):
    used = {s.name for s in scene.stmts if s.kind in WRITES}
    return scene.stmt("Alloc", where=lambda s: s.name not in used or scene.rarely())


@generator(3)
def reuse_buffer(scene):
    kept, shape = scene.array(rank=0)
    other = scene.stmt(
        "Alloc", where=lambda s: s is not kept and len(shape_of(s.cursor)) == len(shape)
    )
    return f"{kept}, {other}"


@generator(0.8)
def expand_dim(scene):
    alloc = scene.stmt("Alloc")
    extent = scene.pick("2", "4", "6", "n", "n + 2", scene.index(alloc))
    return f"{alloc}, {extent!r}, {scene.index(alloc)!r}"


@generator(2)
def resize_dim(scene):
    alloc, shape = scene.array()
    dim = scene.rng.randrange(len(shape))
    if scene.pick(True, False):
        return f"{alloc}, {dim}, {scene.pick(1, 2, 3, 4)}, 0, True"
    size = f"{shape[dim]} + {scene.pick(-2, -1, 0, 1, 2, 3)}"
    offset = scene.pick("0", "1", "-1", f"-({scene.index(alloc)})", scene.index(alloc))
    return f"{alloc}, {dim}, {size!r}, {offset!r}"


@generator(2)
def unroll_buffer(scene):
    alloc, shape = scene.array()
    return f"{alloc}, {scene.rng.randrange(len(shape))}"


generator(1, "divide_dim")(lambda scene: f"{unroll_buffer(scene)}, {scene.pick(2, 2, 3, 4)}")


@generator(3)
def mult_dim(scene):
    alloc, shape = scene.array(rank=2)
    return "{}, {}, {}".format(alloc, *scene.rng.sample(range(len(shape)), 2))


@generator(2)
def rearrange_dim(scene):
    alloc, shape = scene.array(rank=2)
    return f"{alloc}, {scene.rng.sample(range(len(shape)), len(shape))}"


def _buffer(scene):
    param = scene.param(lambda arg: arg.type().is_numeric())
    return scene.pick(*[s for s in scene.stmts if s.kind == "Alloc"], param, param)


@generator(0.8)
def set_precision(scene):
    return f"{_buffer(scene)}, {scene.pick(*FLOATS, *TYPES)!r}"


@generator(0.2)
def set_memory(scene):
    return f"{_buffer(scene)}, {scene.pick('DRAM_STACK', 'DRAM_STATIC', 'DRAM')}"


@generator(0.15)
def set_window(scene):
    return f"{scene.param(lambda arg: arg.type().is_numeric())}, {scene.pick(True, False)}"


@generator(1.8)
def stage_mem(scene):
    stmts, block = scene.block()
    inner = {s.name for top in stmts for s in (top, *top.inside) if s.kind not in WRITES}
    use = scene.pick(*[e for s in stmts for e in s.accesses() if e.name not in inner])
    parts = []
    for index in use.cursor.idx():
        lo, hi = map(str, index) if isinstance(index, tuple) else (str(index), "")
        options = [f"{lo}:{hi}" if hi else lo] * 3 + [f"{lo} - 1:{hi or lo} + 2", "0:4"]
        if inner & {*f"{lo} {hi}".replace("(", " ").replace(")", " ").split()}:
            options = ["0:4", "0:6", "1:4", "0:n + 5", "-1:9"]
        parts.append(scene.pick(*options))
    window = f"{use.name}[{', '.join(parts)}]" if parts else use.name
    return f"{block}, {window!r}, {scene.name('tile')!r}, {scene.pick(False, False, False, True)}"


# Calls and configs

generator(2, "inline")(lambda scene: scene.stmt("Call"))


@generator(0.5)
def extract_subproc(scene):
    asserts, windows = scene.pick(True, True, False), scene.pick(True, False)
    return f"{scene.block()[1]}, {scene.new_callee()!r}, {asserts}, {windows}"


@generator(6)
def replace(scene):
    s = scene.stmt("For", "Pass", *WRITES)
    if s.kind == "Pass":
        return f"{s}, {'prefetch' if s.operands else 'fence'}"
    last = s.body[-1] if s.kind == "For" else s
    if s.kind != "For" or last.kind not in WRITES or scene.pick(True, False):
        return f"{s}, lookalike(p, {s}, {scene.rng.randrange(10**6)})"
    if last.kind == "Assign":
        if last.rhs.kind == "Read" and scene.pick(True, False):
            return f"{s}, " + scene.pick("counting_copy", "counted_copy, setters=[set_count]")
        return f"{s}, {'copy' if last.rhs.kind == 'Read' else scene.pick()}"
    return f"{s}, {'add_pair' if last.rhs.kind == 'Read' else 'axpy'}"


@generator(1.2)
def call_eqv(scene):
    call = scene.stmt("Call", where=lambda s: not s.cursor.subproc().is_instr())
    edge, value = scene.pick("before", "after"), scene.pick("'n', 2", "'gain', 3.0", "'on', True")
    changes = "simplify(q)", f"write_config(q, q.body().{edge}(), Cfg, {value})"
    change = scene.pick(*changes, changes[1])
    return f"{call}, (lambda q: rename({change}, {scene.new_callee()!r}))({call}.subproc())"


@generator(0.6)
def bind_config(scene):
    def is_bare(e):
        return e.kind == "Read" and not e.operands and (e.is_data or e.cursor.type().is_bool())

    e = scene.expr(is_bare)
    return f"{e}, Cfg, {'gain' if e.is_data else 'on'!r}"


@generator(0.5)
def write_config(scene):
    values = "'n', 1", "'n', 2", "'on', 'on'", "'gain', 's'", "'step', 'stride(y, 0)'"
    return f"{scene.gap()[1]}, Cfg, {scene.pick(*values)}"


@generator(0.4)
def insert_config(scene):
    s, gap = scene.gap()
    return f"{gap}, set_count, [{scene.pick('1', '2', scene.index(s))!r}]"


@generator(2)
def hoist_config(scene):
    s = scene.stmt(where=lambda s: not s.body and s.words & {"Cfg", "set_count"})
    return f"{s}, {scene.pick(None, scene.gap()[1], *(f'{x}.before()' for x in s.loops * 3))}"


@generator(2)
def delete_config(scene):
    return scene.stmt(where=lambda s: s.words & {"Cfg", "set_count", "mute"})
