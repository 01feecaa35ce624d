"""Pieces of code that some primitive accepts, or very nearly does."""

from __future__ import annotations

from dataclasses import replace

from tests.fuzzing.writing.blocks import (
    a_use,
    a_write,
    block,
    counting,
    declared,
    filled,
    header,
    indented,
    motif,
    temporary,
    with_uses,
)
from tests.fuzzing.writing.scopes import Buffer, Index, Scope, fixed


@motif(12)
def write(scope, depth):
    return [a_write(scope)]


@motif(16, needs="precisions")
def other_types(scope, depth):
    """Arithmetic on the arrays that are not f32, with literals at their limits."""
    buffers = {name: scope.buffers[name] for name in "ycd"}
    scope = replace(scope, buffers=buffers, features=scope.features | {"limits"})
    if scope.chance(0.25):
        return [f"if {scope.data_test()}:", "    " + a_write(scope)]
    target = scope.pick(*buffers.values())
    return [f"{scope.element(target)} = {scope.value(scope.buffer().working_kind)}", a_write(scope)]


@motif(2.5)
def repeated_writes(scope, depth):
    buffer = scope.buffer()
    target = scope.element(buffer)
    later = [scope.pick(target, target, None) for _ in range(scope.pick(1, 1, 2))]
    return [a_write(scope, buffer, place) for place in (target, *later)]


@motif(4, depth=1)
def loop(scope, depth):
    head, inner = header(scope)
    return [head, *indented(block(inner, depth - 1, scope.pick(1, 2, 2)))]


@motif(1.5, depth=2)
def nest(scope, depth):
    head, inner = header(scope)
    return [head, *indented(scope.pick(loop, loop, branch)(inner, 1))]


@motif(1.2, depth=1)
def like_scopes(scope, depth):
    head, inner = header(scope) if scope.chance(0.75) else (f"if {scope.condition()}:", scope)
    return [line for _ in "12" for line in (head, *indented(block(inner, 0)))]


@motif(0.5, depth=1)
def meeting_loops(scope, depth):
    body = block(counting(scope, "i", 0, 4)[1], 0)
    other = body if scope.chance(0.8) else [*body, a_write(scope.without_index("i"))]
    start = scope.pick(2, 2, 2, 1, 3)
    return [
        "for i in seq(0, 2):",
        *indented(body),
        f"for i in seq({start}, 4):",
        *indented(other),
    ]


@motif(4, depth=1)
def reductions(scope, depth):
    """Several kinds of update, into one target."""
    head, inner = header(scope)
    buffer = scope.buffer()
    target, inner = (
        scope.without_index(inner.loops[-1]).element(buffer),
        inner.without_buffer(buffer.name),
    )
    body = [line for _ in range(scope.pick(1, 1, 2, 3)) for line in inner.update(buffer, target)]
    return [head, *indented(body)]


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
    return [header(scope, "r")[0], *indented(block(scope, 0, scope.pick(1, 2)))]


@motif(2, depth=1)
def branch(scope, depth):
    test = scope.data_test() if scope.chance(0.2) else scope.condition()
    lines = [f"if {test}:", *indented(block(scope, depth - 1))]
    return lines + (["else:", *indented(block(scope, 0))] if scope.chance(0.4) else [])


@motif(1.3, depth=1)
def scaled_sum(scope, depth):
    buffer = scope.buffer(scope.buffer().working_kind)
    head, inner = header(scope, "q")
    target, factor = scope.element(buffer), scope.operand(buffer.kind)
    body = [f"{target} += {factor} * {inner.value(buffer.kind, 1)}"]
    body = body if scope.chance(0.8) else [f"if {inner.condition()}:", *indented(body)]
    extra = block(inner, 0, 1) if scope.chance(0.3) else []
    return [f"{target} = {scope.pick(*['0.0'] * 6, '1.0')}", head, *indented(body + extra)]


@motif(4)
def scalar_temporary(scope, depth):
    buffer = temporary(scope)
    return [declared(buffer), *filled(scope, buffer), *with_uses(scope, buffer, depth)]


@motif(2.5, depth=1)
def array_temporary(scope, depth):
    buffer = temporary(scope, *scope.pick((4,), (4,), (6,), (2,), (2, 4), (4, 2), (3, 3)))
    return [declared(buffer), *filled(scope, buffer), *with_uses(scope, buffer, depth)]


@motif(1.5)
def unrolled_temporary(scope, depth):
    buffer = temporary(scope, scope.pick(2, 4))
    outer, name = scope.without_buffer(buffer.name), buffer.name
    lines = [f"{name}[{k}] = {outer.stored(buffer)}" for k in (0, 1)]
    reads = f"{name}[0] {scope.pick('+', '-')} {name}[1]"
    return [declared(buffer), *lines, f"{outer.element(outer.buffer())} = {reads}"]


@motif(0.8, depth=1)
def outer_temporary(scope, depth):
    """Declared outside a loop or an if. Its value may or may not cross trips."""
    buffer = temporary(scope, *scope.pick((), (), (2,)))
    outer = scope.without_buffer(buffer.name)
    head, inner = header(outer) if scope.chance(0.75) else (f"if {outer.condition()}:", outer)
    body = filled(inner, buffer)
    if inner.loops and scope.chance(0.3):
        body = [f"if {inner.loops[-1]} < {scope.pick(1, 2, 9)}:", *indented(body)]
    return [declared(buffer), head, *indented(body + with_uses(inner, buffer, 0))]


@motif(0.5, depth=1)
def partly_set_temporary(scope, depth):
    """Set, and used, only under one test."""
    buffer = temporary(scope)
    outer, inner = scope.without_buffer(buffer.name), scope.with_buffer(buffer)
    test = f"if {scope.pick('on', 'k > 0', 'n < 3')}:"
    use = [f"if {buffer.name} > 1:", "    " + a_use(inner, buffer)]
    return [declared(buffer), test, *indented(filled(outer, buffer)), test, *indented(use)]


@motif(0.5, depth=1)
def sliding_window(scope, depth):
    outer, reach = scope.without_buffer("t"), scope.pick(1, 1, 2)
    head, inner = counting(outer, "i", 0, 4)
    start = [f"t[{k}] = {outer.value('f32', 1)}" for k in range(reach)]
    step = [f"t[i + {reach}] = {inner.value('f32', 1)}", f"y[i] += t[i] * t[i + {reach}]"]
    return [f"t: f32[{scope.pick('6', 'n + 5')}]", *start, head, *indented(step)]


@motif(1)
def two_temporaries(scope, depth):
    first = temporary(scope)._replace(name="t")
    second, outer = first._replace(name="u"), scope.without_buffer("t").without_buffer("u")
    parts = [
        [declared(first), *filled(outer, first)],
        [a_use(outer.with_buffer(first), first)],
        [declared(second), *filled(outer.with_buffer(first), second)],
        [a_use(outer.with_buffer(second), second)],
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
    name = next(name for name in ("w", "z", "w2", "w3", "w4") if name not in scope.buffers)
    view = Buffer(name, base.kind, tuple(dims), before, is_dense=False)
    lines = [f"{view.name} = {base.name}[{', '.join(parts)}]"]
    return [*lines, *with_uses(scope, view, depth + 1 if depth else 0)]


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
    head, inner = header(scope)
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
    lines = block(inner, depth - 1, 2) + [f"y[Cfg.n + 1] += {scope.value('f32', 1)}"]
    if scope.chance(0.3):
        return ["if 0 <= Cfg.n and Cfg.n < 3:", *indented(lines)]
    return [f"Cfg.n = {scope.pick(0, 1, 2)}", *lines]


@motif(6, needs="noops")
def noop(scope, depth):
    place = f"x[{scope.any_index().text} + 40]"
    hints = f"noop({place}, 1)", f"prefetch({place}, 2)", f"noop({scope.vector(2)})", "idle(k)"
    return [scope.pick(*hints, "pass", "pass", "fence(required=True)")]
