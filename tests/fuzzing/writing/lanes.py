"""Loops with enough trips to fill vectors, mostly of the kinds that library schedules take."""

from __future__ import annotations

from tests.fuzzing.writing.blocks import (
    a_write,
    declared,
    filled,
    indented,
    temporary,
)
from tests.fuzzing.writing.python_forms import an_exit
from tests.fuzzing.writing.scopes import Buffer, Index, Scope, fixed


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
    features = scope.features & {"functions", "limits", "python", "expressions"}
    index = Index(name, 0, fixed(70))
    return Scope(
        scope.rng, scope.indices | {name: index}, {b.name: b for b in buffers}, features, (name,)
    )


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
        lines = [f"if {test}:", *indented(_lane_statement(scope, name))]
        return lines + (
            ["else:", *indented(_lane_statement(scope, name))] if scope.chance(0.3) else []
        )
    if roll < 0.55 and "t" not in scope.buffers:
        local = temporary(scope)._replace(name="t")
        return [declared(local), *filled(scope, local), a_write(scope.with_buffer(local), written)]
    if roll < 0.62 and "expressions" in scope.features:
        index = f"ui8({scope.element(scope.buffers['g'])}) & 3"
        shifted = f"h[{name} - 1] if {name} > 0 else h[{name}]"
        return [f"{written.name}[{written.places[0]}] = {scope.pick(f'h[{index}]', shifted)}"]
    only = written._replace(places=written.places[:1] if scope.chance(0.85) else written.places)
    return [a_write(scope.with_buffer(only), only)]


def _contest(scope):
    """An argmax or a search, or nearly one."""
    score = scope.pick("g[i]", "g[i]", "abs(g[i])", scope.value(scope.buffers["g"].working_kind, 1))
    records, kind = ("o", "o", "o", "h[0]", "g[0]"), scope.buffers["g"].kind
    record = scope.pick(*(name for name in records if scope.buffers[name[0]].kind == kind))
    test = f"{score} {scope.pick('>', '>', '<', '>=', '<=', '==')} {record}"
    test = scope.pick(*[test] * 5, f"not {test}", f"{test} {scope.pick('and', 'or')} h[i] > 0")
    lines = [f"{record} = {scope.pick(*[score] * 6, 'g[i + 1]')}"] * scope.chance(0.8)
    lines += [scope.pick("s = i", "s = i", "s = h[i]", "s += 1.0", "s = o", "h[1] = i")]
    scope.rng.shuffle(lines)
    lines += ["break"] * scope.chance(0.25)
    return [f"if {test}:", *indented(lines)]


def _scan(scope):
    """A value that each trip hands to the next, in a scalar or in memory."""
    if scope.chance(0.3):
        earlier = scope.pick("g[i + 1]", "g[i + 1]", "g[i]")
        return [f"g[i + 2] {scope.pick('=', '=', '+=')} {earlier} {scope.pick('+', '*')} g[0]"]
    outer = scope.without_buffer("o")
    update = scope.pick(*[outer.update(scope.buffers["o"], "o")] * 4, ["o = g[i]"])
    if scope.chance(0.2):
        update = [f"if {outer.data_test()}:", *indented(update)]
    before, after = scope.pick(([], ["h[i] = o"]), (["h[i] = o"], []), (["h[i] = o"], ["g[i] = o"]))
    return [*before, *update, *after]


def _leaving(scope):
    """An inner loop that each lane leaves in its own time."""
    step = scope.pick("v += 1.0", "v = 2.0 * v - 3.0", "h[i] = l", "s += v")
    parts = [[step], [f"if v {scope.pick('>', '<')} 2.0:", "    break"], ["v += l"]]
    scope.rng.shuffle(parts)
    loop = ["for l in range(4):", *indented([line for part in parts for line in part])]
    loop = [f"if {scope.data_test()}:", *indented(loop)] if scope.chance(0.25) else loop
    return ["v: f32 = g[i]", *loop, "g[i] = v"]


def long_loop(scope):
    inner = _along(scope, "i")
    body = [line for _ in range(scope.pick(1, 1, 2)) for line in _lane_statement(inner, "i")]
    if "par" not in scope.features and scope.chance(0.3):
        tied = scope.pick(_contest, _contest, _scan, _scan, _leaving)(inner)
        body = scope.pick(tied, tied, tied, body + tied, tied + body)
    trips = scope.pick("seq(0, m)", "seq(0, m)", "seq(1, m + 1)")
    if "par" in scope.features:
        trips = "par(0, m)"
    elif "python" in scope.features:
        trips = f"range({scope.pick('m', 'm', '1, m', 'm - 1, -1, -1', '0, m, 2')})"
        if scope.chance(0.35):
            leave = an_exit(inner, "break", "continue", "continue")
            body = scope.pick(leave + body, body + leave)
    lines = [f"for i in {trips}:", *indented(body)]
    return (
        [f"for j in seq(0, {scope.pick('n', 2)}):", *indented(lines)]
        if scope.chance(0.2)
        else lines
    )


def over_rows(scope, top, out):
    """A product of matrices, or two passes over each row."""
    if scope.chance(0.6):
        a, b = (
            f"{out}({e})" if kind != out else e
            for e, kind in (("x[i + l]", "f32"), ("top[l, j]", top))
        )
        heads = ["for i in seq(0, n):", "for j in seq(0, m):", "for l in seq(0, 3):"]
        lines = [f"out[i, j] += {a} * {b}"]
        for head in reversed(heads if scope.chance(0.7) else scope.rng.sample(heads, 3)):
            lines = [head, *indented(lines)]
        return lines
    row, total = Buffer("out", out, places=("i, j",)), Buffer("t", out)
    inner = _along(scope, "j", row)
    passes = [inner.update(total, "t"), [a_write(inner.with_buffer(total), row)]]
    body = [line for each in passes for line in ("for j in seq(0, m):", *indented(each))]
    return ["for i in seq(0, n):", *indented([declared(total), "t = 0.0", *body])]
