"""The forms that are taken from Python: exits, ranges, locals, swaps and computed indices."""

from __future__ import annotations

from dataclasses import replace

from tests.fuzzing.oracle.numbers import INTEGERS, STORAGE
from tests.fuzzing.writing.blocks import a_use, a_write, block, header, indented, motif
from tests.fuzzing.writing.scopes import Buffer, Index, N, fixed


def an_exit(scope, *words):
    """Under a test, perhaps beside other statements, or under two tests."""
    test = scope.data_test() if scope.chance(0.6) else scope.condition()
    lines = [*[a_write(scope)] * scope.chance(0.4), scope.pick(*words)]
    lines = [f"if {test}:", *indented(lines)]
    if scope.chance(0.2):
        lines += ["else:", *indented([scope.pick(a_write(scope), *words)])]
    return [f"if {scope.condition()}:", *indented(lines)] if scope.chance(0.15) else lines


def _loop_with_exits(scope, depth):
    head, inner = header(replace(scope, features=scope.features - {"par"}))
    words = ["break"] * 4 + ["continue"] * 3 + ["return"] * (not scope.loops)
    parts = [an_exit(inner, *words) for _ in range(scope.pick(1, 1, 1, 2))]
    parts += [[a_write(inner)] for _ in range(scope.pick(1, 1, 2))]
    if depth > 1 and scope.chance(0.35):
        parts.append(_loop_with_exits(inner, depth - 1))
    scope.rng.shuffle(parts)
    last = block(inner, 0, 1) if scope.chance(0.3) else []
    return [head, *indented([line for part in parts for line in part] + last)]


@motif(12, depth=1, needs="python")
def exits(scope, depth):
    return _loop_with_exits(scope, depth)


@motif(3, depth=1, needs="python")
def stepped_range(scope, depth):
    name = next(name for name in "ijlqr" if name not in scope.loops)
    bounds, least, most = scope.pick(
        ("n", 0, N.plus(-1)),
        ("2, n", 2, N.plus(1)),
        ("k, 2", -1, fixed(1)),
        ("n - 1, -1, -1", 0, N.plus(-1)),
        ("0, n + 1, 2", 0, N),
        ("k + 1, 5, 3", 0, fixed(4)),
        ("5, k, -2", 0, fixed(5)),
    )
    inner = scope.with_index(Index(name, least, most), is_loop=True)
    body = an_exit(inner, "break", "continue") if scope.chance(0.3) else []
    return [f"for {name} in range({bounds}):", *indented(body + block(inner, depth - 1))]


def _fresh(scope):
    """Python has one variable for a name in the whole function, so no two locals share one."""
    return f"p{scope.rng.randrange(1000)}"


@motif(5, needs="python")
def local(scope, depth):
    made = Buffer(_fresh(scope), scope.buffer().working_kind)
    first = [f"{made.name} = {scope.read(made.kind)}"]
    if scope.chance(0.3):
        first = [f"{made.name}: {made.kind} = {scope.value(made.kind)}"]
    elif scope.chance(0.4):
        other = f"{made.name} = {scope.read(made.kind)}"
        first = [f"if {scope.condition()}:", *indented(first), "else:", *indented([other])]
    return [*first, a_use(scope.with_buffer(made), made)]


@motif(4, depth=1, needs="python")
def carried_local(scope, depth):
    """It starts as a bare literal, and takes its type from what the loop gives it."""
    total, kind = _fresh(scope), scope.buffer().working_kind
    head, inner = header(replace(scope, features=scope.features - {"par"}))
    read, start = inner.read(kind), scope.pick("0", "1", "0.0", "-1", "0.5", "300")
    updates = [f"{total} += {read}"], [f"{total} = {read}"]
    updates += ([f"if {inner.data_test()}:", f"    {total} += 1"],)
    body = scope.pick(*updates, updates[0])
    if scope.chance(0.4):
        parts = [body, an_exit(inner, "break", "continue")]
        body = [line for part in scope.rng.sample(parts, 2) for line in part]
    return [
        f"{total} = {start}",
        head,
        *indented(body),
        f"{scope.element(scope.buffer())} = {total}",
    ]


@motif(2, needs="python")
def named_index(scope, depth):
    name, value = _fresh(scope), replace(scope, features=frozenset()).any_index()
    inner = scope.with_index(value._replace(text=name), is_loop=True)
    return [f"{name} = {value.text}", a_write(inner)]


@motif(3, needs="python")
def swap(scope, depth):
    buffers = [scope.buffer() for _ in range(scope.pick(2, 2, 3))]
    places = [scope.element(buffer) for buffer in buffers]
    values = [*places[1:], scope.pick(places[0], scope.stored(buffers[-1]))]
    return [f"{', '.join(places)} = {', '.join(values)}"]


@motif(3, needs="python")
def augmented(scope, depth):
    buffer = scope.buffer()
    if buffer.kind in STORAGE:
        return [a_write(scope)]
    signs = ["-", "*", "/"] + ["&", "|", "^", "<<", ">>"] * (buffer.kind in INTEGERS)
    signs += ["//", "%"] * ("expressions" in scope.features)
    return [f"{scope.element(buffer)} {scope.pick(*signs)}= {scope.operand(buffer.kind)}"]


_IN_BOUNDS = ["{} & 3", "({} & 3) + 2", "{} % 6", "min(max({}, 0), 5)", "({} >> 3) & 1", "{} % n"]
_IN_BOUNDS += ["ui8({}) >> 6", "ui8({}) // 43", "({} & 1) + k + 1", "ui64({}) >> 62"]
_NEARLY = ["({} & 3) + 3", "min(abs({}), 5)", "min({}, 5)", "ui8({}) // 42", "i8({}) // 64 + 1"]
_GUARDS = ("0 <= {0} < 6", "{0}"), ("-1 <= {0} < 5", "{0} + 1"), ("0 <= {0} + 1 < 6", "{0} + 1")


@motif(8, needs="expressions")
def computed_index(scope, depth):
    """Most are in bounds at every value. The others are only nearly so, and must be refused."""
    kind = kind if (kind := scope.buffer().kind) in INTEGERS else scope.pick(*INTEGERS)
    tame = replace(scope, features=scope.features - {"limits", "functions", "expressions"})
    name, lines = _fresh(scope), []
    value = scope.pick(f"{kind}({tame.value(kind, 1)})", scope.read(kind))
    if scope.chance(0.5):
        lines, value = [f"{name} = {value}"], name
    if lines and scope.chance(0.4):
        test, index = (form.format(name) for form in scope.pick(*_GUARDS))
        return [*lines, f"if {test}:", f"    y[{index}] += s"]
    place = f"y[{scope.pick(*_IN_BOUNDS * 3, *_NEARLY).format(value)}]"
    uses = f"{place} += 1.0", f"{place} = s", f"s += {place}", f"x[n] = {place}"
    return [*lines, scope.pick(*uses)]


@motif(3, depth=1, needs="expressions")
def counter(scope, depth):
    """An index that the loop itself moves: a compaction, or the place of a maximum."""
    name, extent = _fresh(scope), scope.pick("6", "n", "n + 2")
    inner = scope.with_index(Index("e", 0, fixed(5)), is_loop=True)
    if scope.chance(0.5):
        body = [f"if {inner.data_test()}:", f"    y[{name}] = x[e]", f"    {name} += 1"]
    else:
        body = [f"if y[e] > y[{name}]:", f"    {name} = e"]
    body += an_exit(inner, "break") if scope.chance(0.3) else []
    return [f"{name} = 0", f"for e in range({extent}):", *indented(body), f"s += {name}"]


@motif(2, needs="expressions")
def guarded_choice(scope, depth):
    """Only the side that is chosen is in bounds."""
    index = scope.any_index().plus(scope.pick(3, 4, -2)).text
    choice = f"y[{index}] if 0 <= {index} < 6 else {scope.operand('f32')}"
    return [scope.pick(f"s += {choice}", f"x[n] = {choice}")]
