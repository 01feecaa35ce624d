"""Random procedures, built from motifs that some primitive accepts, or very nearly does."""

from __future__ import annotations

from dataclasses import replace

from tests.fuzzing.names import with_colliding_names
from tests.fuzzing.oracle.numbers import FLOATS, INTEGERS, STORAGE
from tests.fuzzing.scopes import LARGEST_N, Buffer, Index, N, Scope, constant, fixed

_FEATURES = {
    **{"config": 0.25, "calls": 0.3, "gather": 0.2, "strides": 0.2, "windows": 0.4},
    **{"precisions": 0.75, "limits": 0.5, "functions": 0.3, "noops": 0.2, "par": 0.12},
    **{"long": 0.4, "matrices": 0.1, "far": 0.06, "names": 0.5},
}
_KINDS = [*FLOATS, *INTEGERS, "f64"] * 3 + [*STORAGE]
_MOTIFS = []


def random_source(rng):
    """A few are out of bounds, or have no type. They must be refused."""
    features = frozenset(name for name, share in _FEATURES.items() if rng.random() < share)
    kinds = [rng.choice(_KINDS) if "precisions" in features else "f32" for _ in "12"]
    params = {
        "x: f32[n + 5]": Buffer("x", "f32", (N.plus(5),)),
        "y: [f32][6]": Buffer("y", "f32", (fixed(6),), is_dense=False),
        "s: f32": Buffer("s", "f32"),
    }
    if rng.random() < 0.4:
        kind = rng.choice(("f32", "f32", "[f32]"))
        matrix = Buffer("a", "f32", (N.plus(3), fixed(4)), is_dense=kind == "f32")
        params[f"a: {kind}[n + 3, 4]"] = matrix
    for name, kind in zip("cd" * ("precisions" in features), kinds):
        params[f"{name}: {kind}[6]"] = Buffer(name, kind, (fixed(6),))
    if features & {"long", "matrices"}:
        g, h, o = (rng.choice([kinds[0]] * 4 + [kinds[1], "f32"]) for _ in "123")
        params[f"g: {g}[2 * m + 2]"] = Buffer("g", g, (fixed(4),))
        params[f"h: {h}[m + 3]"] = Buffer("h", h, (fixed(4),))
        params[f"o: {o}"] = Buffer("o", o)
    signature = [
        "n: size",
        *["m: size"] * bool(features & {"long", "matrices"}),
        "k: index",
        "on: bool",
        *params,
    ]
    lines = [f"assert n <= {LARGEST_N} and -1 <= k and k <= 2"]
    if "matrices" in features:
        top = rng.choice([kinds[0], "f32"])
        out = "f32" if top in STORAGE else rng.choice([top, "f32"])
        signature += [f"top: {top}[3, m]", f"out: {out}[n, m]"]
    if "far" in features:
        signature.append(f"far: {rng.choice(('i64', 'ui64', 'ui32', 'i8'))}[2]")
    if "gather" in features:
        extent = "m + 4" if "long" in features else "4"
        signature.append(f"at: {rng.choice(('i32', 'i32', *INTEGERS))}[{extent}]")
        lines.append(f"assert all(0 <= at[e] and at[e] < 4 for e in seq(0, {extent}))")
    indices = {"n": Index("n", 1, N), "k": Index("k", -1, fixed(2))}
    buffers = rng.sample(list(params.values()), len(params))
    scope = Scope(rng, indices, {b.name: b for b in buffers}, features)
    if "matrices" in features:
        lines += _over_rows(scope, top, out)
    if "long" in features:
        lines += _long_loop(scope)
    if len(lines) <= 2 or scope.chance(0.3):
        lines += _block(scope, depth=2, count=rng.choice((1, 1, 2, 2)))
    source = "\n".join([f"def kernel({', '.join(signature)}):", *_indented(lines), ""])
    return with_colliding_names(source, rng) if "names" in features else source


def _indented(lines):
    return ["    " + line for line in lines]


def _block(scope, depth, count=None):
    usable = [m for m in _MOTIFS if m.depth <= depth and m.needs in (None, *scope.features)]
    weights = [m.weight * (1 + depth * m.depth) for m in usable]
    lines = []
    for chosen in scope.rng.choices(usable, weights, k=count or scope.pick(1, 1, 2)):
        lines += chosen(scope, depth)
    return lines


def motif(weight, depth=0, needs=None):
    def register(function):
        function.weight, function.depth, function.needs = weight, depth, needs
        _MOTIFS.append(function)
        return function

    return register


def _header(scope, name=None):
    """A loop's first line, and the scope within it. Its variable may hide another."""
    name = name or scope.pick("i", "j", "ijl"[min(len(scope.loops), 2)], "ij"[len(scope.loops) % 2])
    outer, roll = scope.without_index(name), scope.rng.random()
    lo = constant(scope.pick(0, 0, 0, 0, 1, 2))
    if roll < 0.45:
        hi = constant(lo.least + scope.pick(2, 2, 3, 4, 4, 1, 0))
    elif roll < 0.7:
        hi = outer.indices["n"].plus(lo.least + scope.pick(0, 0, 1, -1))
    elif roll < 0.85:
        hi = outer.variable()
        hi = hi.plus(max(lo.least - hi.least, 0))
    elif roll < 0.93 and "gather" in scope.features:
        lo, hi = (Index(f"at[{outer.index(fixed(4))}]", 0, fixed(3)) for _ in "lh")
    else:
        lo = outer.variable()
        hi = lo.plus(2)
    mode = "par" if "par" in scope.features and scope.chance(0.4) else "seq"
    inner = scope.with_index(Index(name, lo.least, hi.most.plus(-1)), is_loop=True)
    return f"for {name} in {mode}({lo.text}, {hi.text}):", inner


def _counting(scope, name, lo, hi):
    inner = scope.with_index(Index(name, lo, fixed(hi - 1)), is_loop=True)
    return f"for {name} in seq({lo}, {hi}):", inner


def _write(scope, buffer=None, target=None):
    buffer = buffer or scope.buffer()
    target = target or scope.element(buffer)
    if scope.chance(0.4) and len(lines := scope.update(buffer, target)) == 1:
        return lines[0]
    is_sum = buffer.kind not in STORAGE and scope.chance(0.15)
    return f"{target} {'+=' if is_sum else '='} {scope.stored(buffer)}"


def _use(scope, buffer):
    """A write that reads the buffer."""
    outer = scope.without_buffer(buffer.name)
    target, kind, read = outer.buffer(), buffer.working_kind, scope.element(buffer)
    read = read if kind == buffer.kind else f"{kind}({read})"
    value = scope.pick(read, f"{read} {scope.pick('+', '*')} {scope.value(kind, 1)}")
    sign = "=" if target.kind in STORAGE else scope.pick("=", "+=")
    return f"{outer.element(target)} {sign} {value}"


@motif(12)
def write(scope, depth):
    return [_write(scope)]


@motif(16, needs="precisions")
def other_types(scope, depth):
    """Arithmetic on the arrays that are not f32, with literals at their limits."""
    buffers = {name: scope.buffers[name] for name in "ycd"}
    scope = replace(scope, buffers=buffers, features=scope.features | {"limits"})
    if scope.chance(0.25):
        return [f"if {scope.data_test()}:", "    " + _write(scope)]
    target = scope.pick(*buffers.values())
    return [f"{scope.element(target)} = {scope.value(scope.buffer().working_kind)}", _write(scope)]


@motif(2.5)
def repeated_writes(scope, depth):
    buffer = scope.buffer()
    target = scope.element(buffer)
    later = [scope.pick(target, target, None) for _ in range(scope.pick(1, 1, 2))]
    return [_write(scope, buffer, place) for place in (target, *later)]


@motif(4, depth=1)
def loop(scope, depth):
    head, inner = _header(scope)
    return [head, *_indented(_block(inner, depth - 1, scope.pick(1, 2, 2)))]


@motif(1.5, depth=2)
def nest(scope, depth):
    head, inner = _header(scope)
    return [head, *_indented(scope.pick(loop, loop, branch)(inner, 1))]


@motif(1.2, depth=1)
def like_scopes(scope, depth):
    head, inner = _header(scope) if scope.chance(0.75) else (f"if {scope.condition()}:", scope)
    return [line for _ in "12" for line in (head, *_indented(_block(inner, 0)))]


@motif(0.5, depth=1)
def meeting_loops(scope, depth):
    body = _block(_counting(scope, "i", 0, 4)[1], 0)
    other = body if scope.chance(0.8) else [*body, _write(scope.without_index("i"))]
    start = scope.pick(2, 2, 2, 1, 3)
    return [
        "for i in seq(0, 2):",
        *_indented(body),
        f"for i in seq({start}, 4):",
        *_indented(other),
    ]


def _along(scope, name, *more):
    """The scope in a loop over `m`, which has enough trips to fill some vectors."""
    plain = (name,) * 12
    rare = f"{name} + 1", f"m - {name}", f"{name} / 2", f"{name} / 4", "0", "k + 1"
    rare += (f"at[{name}]",) * 6 * ({"gather", "long"} <= scope.features)
    g, h, o, s = (scope.buffers[each] for each in "ghos")
    buffers = [
        s,
        o,
        g._replace(places=(*plain, *plain, *rare, f"2 * {name}")),
        h._replace(places=plain + rare[:2]),
        *more,
    ]
    features = scope.features & {"functions", "limits"}
    return Scope(scope.rng, scope.indices, {b.name: b for b in buffers}, features)


def _lane_statement(scope, name):
    """Mostly one that `vectorize` takes."""
    roll, written = scope.rng.random(), scope.pick(*list(scope.buffers.values())[2:])
    if roll < 0.3:
        total = scope.buffers[scope.pick("s", "o", "o")]
        outer = scope.without_buffer(total.name)
        return [
            line
            for _ in range(scope.pick(1, 1, 2, 2, 3))
            for line in outer.update(total, total.name)
        ]
    if roll < 0.45:
        test = scope.pick(
            scope.data_test(), scope.data_test(), "on", f"{name} < n", f"{name} < m - 3"
        )
        lines = [f"if {test}:", *_indented(_lane_statement(scope, name))]
        return lines + (
            ["else:", *_indented(_lane_statement(scope, name))] if scope.chance(0.3) else []
        )
    if roll < 0.55 and "t" not in scope.buffers:
        local = _temporary(scope)._replace(name="t")
        return [_declared(local), *_filled(scope, local), _write(scope.with_buffer(local), written)]
    only = written._replace(places=written.places[:1] if scope.chance(0.85) else written.places)
    return [_write(scope.with_buffer(only), only)]


def _long_loop(scope):
    inner = _along(scope, "i")
    body = [line for _ in range(scope.pick(1, 1, 2)) for line in _lane_statement(inner, "i")]
    mode = "par" if "par" in scope.features else "seq"
    lines = [f"for i in {mode}({scope.pick(0, 0, 0, 1)}, m):", *_indented(body)]
    return (
        [f"for j in seq(0, {scope.pick('n', 2)}):", *_indented(lines)]
        if scope.chance(0.2)
        else lines
    )


def _over_rows(scope, top, out):
    """A product of matrices, or two passes over each row."""
    if scope.chance(0.6):
        a, b = (
            f"{out}({e})" if kind != out else e
            for e, kind in (("x[i + l]", "f32"), ("top[l, j]", top))
        )
        heads = ["for i in seq(0, n):", "for j in seq(0, m):", "for l in seq(0, 3):"]
        lines = [f"out[i, j] += {a} * {b}"]
        for head in reversed(heads if scope.chance(0.7) else scope.rng.sample(heads, 3)):
            lines = [head, *_indented(lines)]
        return lines
    row, total = Buffer("out", out, places=("i, j",)), Buffer("t", out)
    inner = _along(scope, "j", row)
    passes = [inner.update(total, "t"), [_write(inner.with_buffer(total), row)]]
    body = [line for each in passes for line in ("for j in seq(0, m):", *_indented(each))]
    return ["for i in seq(0, n):", *_indented([_declared(total), "t = 0.0", *body])]


@motif(4, depth=1)
def reductions(scope, depth):
    """Several kinds of update, into one target."""
    head, inner = _header(scope)
    buffer = scope.buffer()
    target, inner = (
        scope.without_index(inner.loops[-1]).element(buffer),
        inner.without_buffer(buffer.name),
    )
    body = [line for _ in range(scope.pick(1, 1, 2, 3)) for line in inner.update(buffer, target)]
    return [head, *_indented(body)]


@motif(25, needs="far")
def guarded_index(scope, depth):
    """An index from data that may have any value of its type."""
    read = f"far[{scope.pick(0, 1)}]"
    index = scope.pick(
        read, f"{read} + 1", f"{read} - 2", f"2 * {read}", f"3 - {read}", f"{read} / 2"
    )
    test = scope.pick(f"0 <= {index} and {index} < n", f"0 <= {index} and {index} < 5")
    if scope.chance(0.3):
        return [f"y[{scope.pick(f'({index}) % 4', f'min(max({index}, 0), 3)')}] += 1.0"]
    return [f"if {test}:", f"    x[{index}] += {scope.value('f32', 1)}"]


@motif(0.6, depth=1)
def repeating_loop(scope, depth):
    return [_header(scope, "r")[0], *_indented(_block(scope, 0, scope.pick(1, 2)))]


@motif(2, depth=1)
def branch(scope, depth):
    test = scope.data_test() if scope.chance(0.2) else scope.condition()
    lines = [f"if {test}:", *_indented(_block(scope, depth - 1))]
    return lines + (["else:", *_indented(_block(scope, 0))] if scope.chance(0.4) else [])


@motif(1.3, depth=1)
def scaled_sum(scope, depth):
    buffer = scope.buffer(scope.buffer().working_kind)
    head, inner = _header(scope, "q")
    target, factor = scope.element(buffer), scope.operand(buffer.kind)
    body = [f"{target} += {factor} * {inner.value(buffer.kind, 1)}"]
    body = body if scope.chance(0.8) else [f"if {inner.condition()}:", *_indented(body)]
    extra = _block(inner, 0, 1) if scope.chance(0.3) else []
    return [f"{target} = {scope.pick(*['0.0'] * 6, '1.0')}", head, *_indented(body + extra)]


def _temporary(scope, *room):
    kind = scope.buffer().working_kind if scope.chance(0.8) else scope.pick(*FLOATS, *INTEGERS)
    return Buffer(scope.pick("t", "t", "u", "v"), kind, tuple(map(fixed, room)))


def _declared(buffer):
    extents = ", ".join(str(room.small) for room in buffer.room)
    return f"{buffer.name}: {buffer.kind}" + (f"[{extents}]" if extents else "")


def _filled(scope, buffer):
    """Lines that give every element a value."""
    scope, names = scope.without_buffer(buffer.name), "ij"[: len(buffer.room)]
    heads = []
    for name, room in zip(names, buffer.room):
        head, scope = _counting(scope, name, 0, room.small)
        heads.append(head)
    target = f"{buffer.name}[{', '.join(names)}]" if names else buffer.name
    lines = [f"{target} = {scope.stored(buffer)}"]
    for head in reversed(heads):
        lines = [head, *_indented(lines)]
    return lines


def _with_uses(scope, buffer, depth):
    """Code that uses the buffer. Whatever follows it must not, since the name may hide another."""
    inner = scope.with_buffer(buffer)
    lines = _block(inner, max(depth - 1, 0), 1) if scope.chance(0.6) else []
    if any(line.startswith((f"{buffer.name}:", f"{buffer.name} = ")) for line in lines):
        return lines
    if not (buffer.room and depth):
        return [*lines, _use(inner, buffer)]
    head, inner = _header(inner)
    return [*lines, head, "    " + _use(inner, buffer)]


@motif(4)
def scalar_temporary(scope, depth):
    buffer = _temporary(scope)
    return [_declared(buffer), *_filled(scope, buffer), *_with_uses(scope, buffer, depth)]


@motif(2.5, depth=1)
def array_temporary(scope, depth):
    buffer = _temporary(scope, *scope.pick((4,), (4,), (6,), (2,), (2, 4), (4, 2), (3, 3)))
    return [_declared(buffer), *_filled(scope, buffer), *_with_uses(scope, buffer, depth)]


@motif(1.5)
def unrolled_temporary(scope, depth):
    buffer = _temporary(scope, scope.pick(2, 4))
    outer, name = scope.without_buffer(buffer.name), buffer.name
    lines = [f"{name}[{k}] = {outer.stored(buffer)}" for k in (0, 1)]
    reads = f"{name}[0] {scope.pick('+', '-')} {name}[1]"
    return [_declared(buffer), *lines, f"{outer.element(outer.buffer())} = {reads}"]


@motif(0.8, depth=1)
def outer_temporary(scope, depth):
    """Declared outside a loop or an if. Its value may or may not cross trips."""
    buffer = _temporary(scope, *scope.pick((), (), (2,)))
    outer = scope.without_buffer(buffer.name)
    head, inner = _header(outer) if scope.chance(0.75) else (f"if {outer.condition()}:", outer)
    body = _filled(inner, buffer)
    if inner.loops and scope.chance(0.3):
        body = [f"if {inner.loops[-1]} < {scope.pick(1, 2, 9)}:", *_indented(body)]
    return [_declared(buffer), head, *_indented(body + _with_uses(inner, buffer, 0))]


@motif(0.5, depth=1)
def partly_set_temporary(scope, depth):
    """Set, and used, only under one test."""
    buffer = _temporary(scope)
    outer, inner = scope.without_buffer(buffer.name), scope.with_buffer(buffer)
    test = f"if {scope.pick('on', 'k > 0', 'n < 3')}:"
    use = [f"if {buffer.name} > 1:", "    " + _use(inner, buffer)]
    return [_declared(buffer), test, *_indented(_filled(outer, buffer)), test, *_indented(use)]


@motif(0.5, depth=1)
def sliding_window(scope, depth):
    outer, reach = scope.without_buffer("t"), scope.pick(1, 1, 2)
    head, inner = _counting(outer, "i", 0, 4)
    start = [f"t[{k}] = {outer.value('f32', 1)}" for k in range(reach)]
    step = [f"t[i + {reach}] = {inner.value('f32', 1)}", f"y[i] += t[i] * t[i + {reach}]"]
    return [f"t: f32[{scope.pick('6', 'n + 5')}]", *start, head, *_indented(step)]


@motif(1)
def two_temporaries(scope, depth):
    first = _temporary(scope)._replace(name="t")
    second, outer = first._replace(name="u"), scope.without_buffer("t").without_buffer("u")
    parts = [
        [_declared(first), *_filled(outer, first)],
        [_use(outer.with_buffer(first), first)],
        [_declared(second), *_filled(outer.with_buffer(first), second)],
        [_use(outer.with_buffer(second), second)],
    ]
    return [line for k in scope.pick((0, 1, 2, 3), (0, 1, 2, 3), (0, 2, 1, 3)) for line in parts[k]]


@motif(0.6)
def unused_temporary(scope, depth):
    return ["spare: f32[4]", *scope.pick([], [], ["part = spare[1:3]"], ["spare[0] = 1.0"])]


@motif(7, needs="windows")
def window(scope, depth):
    base = scope.array()
    parts, dims = [], []
    kept = scope.rng.randrange(len(base.room))
    before, after = scope.pick((0, 0), (0, 0), (0, 0), (0, 3), (1, 0))
    for dim, room in enumerate(base.room):
        if dim != kept and scope.chance(0.6):
            parts.append(scope.index(room, base.first))
            continue
        length = scope.rng.randint(1, min(4, room.small - base.first))
        start = Index(scope.index(room.plus(1 - length), base.first), 0, room)
        parts.append(f"{start.plus(-before).text}:{start.plus(length + after).text}")
        dims.append(fixed(length + before))
    view = Buffer(scope.pick("w", "w", "z"), base.kind, tuple(dims), before, is_dense=False)
    lines = [f"{view.name} = {base.name}[{', '.join(parts)}]"]
    return [*lines, *_with_uses(scope, view, depth + 1 if depth else 0)]


@motif(8, needs="calls")
def call(scope, depth):
    length, scalar = scope.pick(1, 2, 2, 3), scope.buffer("f32")
    first, second, element = scope.vector(length), scope.vector(length), scope.element(scalar)
    if first[0] == second[0] and scope.chance(0.8):
        second = f"{'y' if first[0] == 'x' else 'x'}[0:{length}]"
    if element[0] in (first[0], second[0]):
        element = "s"
    pair, buffers = scope.vector(2), scope.buffers.values()
    options = [
        f"copy({length}, {first}, {second})",
        f"axpy({length}, {element}, {first}, {second})",
        f"total({length}, {first}, {element})",
        f"first_half({scope.pick(scope.vector(4), 'y[4:8]')})",
        f"poke({scope.any_index().text}, {scope.vector(4)})",
        f"by_stride({pair})",
        f"add_pair(x[0:2], x[{scope.pick('2:4', 'n + 1:n + 3')}])",
    ]
    for b in (b for b in buffers if b.kind == "f32" and b.is_dense):
        options += [f"dense({b.name})"] * 3 * (b.room == (fixed(4),))
        options += [f"corner({b.name}[0:2, 0:2])"] * (len(b.room) == 2)
    if "config" in scope.features:
        options += [f"amplify({pair})", f"mute({pair})", f"set_count({scope.variable().text})"] * 2
        options += [f"axpy({length}, Cfg.gain, {first}, {second})"]
    return [scope.pick(*options)]


@motif(1.2, depth=1)
def like_a_callee(scope, depth):
    """What `replace` may take for a callee of the library, or nearly so."""
    head, inner = _header(scope)
    name = inner.loops[-1]
    plain = Scope(scope.rng, {name: inner.indices[name]}, scope.buffers, frozenset(), (name,))
    source = plain.element(scope.array("f32"))
    if inner.indices[name].least < 0 or not inner.indices[name].most.below(fixed(6)):
        return write(scope, depth)
    target = scope.pick(f"x[{name}]", f"y[{name}]", plain.element(scope.array("f32")))
    return [head, f"    {target} {scope.pick('=', '+=', '+= s *', '+= s +')} {source}"]


@motif(7, needs="config")
def config_write(scope, depth):
    count = scope.pick("0", "1", "2", "k", "n")
    flag, gain = scope.pick("True", "False", "on"), scope.pick("2.0", "s", "y[0]")
    options = [f"Cfg.n = {count}"] * 3 + [f"Cfg.on = {flag}", f"Cfg.gain = {gain}"]
    return [scope.pick(*options, "Cfg.step = stride(y, 0)")]


@motif(1.5, depth=1, needs="config")
def known_config(scope, depth):
    """Code whose bounds rest on what a config field holds."""
    inner = scope.with_index(Index("Cfg.n", 0, fixed(2)))
    lines = _block(inner, depth - 1, 2) + [f"y[Cfg.n + 1] += {scope.value('f32', 1)}"]
    if scope.chance(0.3):
        return ["if 0 <= Cfg.n and Cfg.n < 3:", *_indented(lines)]
    return [f"Cfg.n = {scope.pick(0, 1, 2)}", *lines]


@motif(6, needs="noops")
def noop(scope, depth):
    place = f"x[{scope.any_index().text} + 40]"
    hints = f"noop({place}, 1)", f"prefetch({place}, 2)", f"noop({scope.vector(2)})", "idle(k)"
    return [scope.pick(*hints, "pass", "pass", "fence(required=True)")]
