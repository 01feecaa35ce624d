"""Blocks of random statements, and the pieces that motifs are made of."""

from __future__ import annotations

from tests.fuzzing.oracle.numbers import FLOATS, INTEGERS, STORAGE
from tests.fuzzing.writing.scopes import Buffer, Index, constant, fixed

_MOTIFS = []


def indented(lines):
    return ["    " + line for line in lines]


def block(scope, depth, count=None):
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


def header(scope, name=None):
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


def counting(scope, name, lo, hi):
    inner = scope.with_index(Index(name, lo, fixed(hi - 1)), is_loop=True)
    return f"for {name} in seq({lo}, {hi}):", inner


def a_write(scope, buffer=None, target=None):
    buffer = buffer or scope.buffer()
    target = target or scope.element(buffer)
    if scope.chance(0.4) and len(lines := scope.update(buffer, target)) == 1:
        return lines[0]
    is_sum = buffer.kind not in STORAGE and scope.chance(0.15)
    return f"{target} {'+=' if is_sum else '='} {scope.stored(buffer)}"


def a_use(scope, buffer):
    """A write that reads the buffer."""
    outer = scope.without_buffer(buffer.name)
    target, kind, read = outer.buffer(), buffer.working_kind, scope.element(buffer)
    read = read if kind == buffer.kind else f"{kind}({read})"
    value = scope.pick(read, f"{read} {scope.pick('+', '*')} {scope.value(kind, 1)}")
    sign = "=" if target.kind in STORAGE else scope.pick("=", "+=")
    return f"{outer.element(target)} {sign} {value}"


def temporary(scope, *room):
    kind = scope.buffer().working_kind if scope.chance(0.8) else scope.pick(*FLOATS, *INTEGERS)
    return Buffer(scope.pick("t", "t", "u", "v"), kind, tuple(map(fixed, room)))


def declared(buffer):
    extents = ", ".join(str(room.small) for room in buffer.room)
    return f"{buffer.name}: {buffer.kind}" + (f"[{extents}]" if extents else "")


def filled(scope, buffer):
    """Lines that give every element a value."""
    scope, names = scope.without_buffer(buffer.name), "ij"[: len(buffer.room)]
    heads = []
    for name, room in zip(names, buffer.room):
        head, scope = counting(scope, name, 0, room.small)
        heads.append(head)
    target = f"{buffer.name}[{', '.join(names)}]" if names else buffer.name
    lines = [f"{target} = {scope.stored(buffer)}"]
    for head in reversed(heads):
        lines = [head, *indented(lines)]
    return lines


def with_uses(scope, buffer, depth):
    """Code that uses the buffer. Whatever follows it must not, since the name may hide another."""
    inner = scope.with_buffer(buffer)
    lines = block(inner, max(depth - 1, 0), 1) if scope.chance(0.6) else []
    if any(line.startswith((f"{buffer.name}:", f"{buffer.name} = ")) for line in lines):
        return lines
    if not (buffer.room and depth):
        return [*lines, a_use(inner, buffer)]
    head, inner = header(inner)
    return [*lines, head, "    " + a_use(inner, buffer)]
