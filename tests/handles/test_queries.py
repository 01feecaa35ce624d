"""`footprint` and `dependences`, against a trace of every access that Python makes."""

import itertools
import random

import pytest

from schedc import SchedcError, Window
from schedc.authoring.queries import dependences, footprint
from tests.support.comparison import define

SIGNS = {"<": {1}, "=": {0}, ">": {-1}, "<=": {0, 1}, ">=": {0, -1}, "*": {-1, 0, 1}}


def random_nest(rng):
    """Two statements in two loops, and the index of each write and read."""

    def index():
        linear = f"{rng.randint(-1, 2)} * i + {rng.randint(-1, 2)} * j + {rng.randint(12, 15)}"
        return rng.choice([linear, linear, f"({linear}) / 2", f"min({linear}, 17)"])

    indices = [(index(), index()) for _ in range(2)]
    lo = rng.choice(["0", "i"])
    lines = "".join(f"\n            x[{write}] = x[{read}] + 1.0" for write, read in indices)
    source = f"def f(x: f32[40]):\n    for i in seq(0, 4):\n        for j in seq({lo}, 5):{lines}"
    trace = [
        (s, (i, j), writes, eval(text.replace("/", "//"), {"i": i, "j": j}))
        for i in range(4)
        for j in range(i if lo == "i" else 0, 5)
        for s, (write, read) in enumerate(indices)
        for writes, text in ((False, read), (True, write))
    ]
    return define(source), trace


@pytest.mark.parametrize("seed", range(8))
def test_dependences_are_exactly_those_of_a_trace(seed):
    p, trace = random_nest(random.Random(seed))
    kinds = {(True, False): "flow", (False, True): "anti", (True, True): "output"}
    seen = {}
    for (s, trip, a, cell), (t, later, b, other) in itertools.combinations(trace, 2):
        gap = (later[0] - trip[0], later[1] - trip[1])
        if cell == other and (a or b) and (s != t or any(gap)):
            carrier = "i" if gap[0] else "j" if gap[1] else None
            seen.setdefault((s, t, kinds[a, b], carrier), []).append(gap)
    body, found = list(p.find_loop("j").body()), dependences(p.body())
    assert len(found) == len(seen)
    for d in found:
        key = body.index(d.source), body.index(d.sink), d.kind, d.carrier and d.carrier.name()
        for gaps, direction, distance in zip(zip(*seen[key]), d.directions, d.distances):
            signs = {(gap > 0) - (gap < 0) for gap in gaps}
            assert signs == SIGNS[direction] or (direction, signs) == ("*", {-1, 1})
            assert distance == (gaps[0] if len(set(gaps)) == 1 else None)


@pytest.mark.parametrize("seed", range(20))
def test_a_footprint_holds_a_trace_and_no_more(seed):
    p, trace = random_nest(random.Random(seed))
    ((lo, hi),) = footprint(p.body(), "x").ranges()
    cells = [cell for *_, cell in trace]
    assert (lo.constant(), hi.constant()) == (min(cells), max(cells) + 1)
    for i in range(4):
        ((lo, hi),) = footprint(p.find_loop("j"), "x").substitute({p.find_loop("i"): i}).ranges()
        assert all(lo <= cell and cell < hi for _, trip, _, cell in trace if trip[0] == i)


CALLS = define(
    """
    def calls(n: size, a: f32[n + 1, 8], y: f32[n]):
        for i in seq(0, n):
            total: f32
            total = 0.0
            row = a[i + 1, :]
            for k in seq(0, 8):
                total += a[i, k]
                noop(a[i + 9, k])
            clear(row[2:6])
            y[i] = total
    """,
    clear=define("def clear(v: [f32][4]):\n    for e in seq(0, 4):\n        v[e] = 0.0"),
)


def test_dependences_see_locals_windows_calls_and_reductions():
    outer, inner = CALLS.find_loop("i"), CALLS.find_loop("k")
    assert list(map(str, dependences(outer, carried_by=outer))) == [
        "flow through a from `clear(row[2:6])` to `total += a[i, k]` (i: 1)"
    ]
    (d,) = dependences(outer, carried_by=inner)
    assert (d.kind, d.buffer, d.directions, d.carrier) == ("reduction", "total", ("=", "<"), inner)
    within = {(d.source.heading(), d.sink.heading()) for d in dependences(outer) if not d.carrier}
    assert ("total += a[i, k]", "y[i] = total") in within and len(within) == 3


def test_a_footprint_is_by_name_and_ignores_hints():
    outer, inner = CALLS.find_loop("i"), CALLS.find_loop("k")
    assert str(footprint(inner, "a")) == "a[i, 0:8]"
    assert str(footprint(outer, CALLS.args()[1])) == "a[0:n + 1, 0:8]"
    assert footprint(outer, inner.find("a[i, k]")) == Window(
        CALLS.args()[1], [(0, outer.hi()), (0, 8)]
    )
    assert str(footprint(inner.next(), "row")) == "row[2:6]"
    assert str(footprint(inner, "total")) == "total"


@pytest.mark.parametrize(
    "misuse, message",
    [
        (lambda: footprint(CALLS.find_loop("k"), "y"), "does not use any `y`"),
        (lambda: footprint(CALLS.body(), "total"), "does not use any `total`"),
        (lambda: footprint(CALLS.body(), CALLS.find("total: _")), "does not use any `total`"),
        (lambda: footprint(CALLS.body(), "n"), "names a buffer"),
        (lambda: footprint(CALLS.body(), list(CALLS.args())[1:]), "not all of one buffer"),
        (lambda: footprint(CALLS, "a"), "expected a cursor"),
        (lambda: dependences(CALLS), "expected a cursor"),
        (lambda: dependences(CALLS.find_loop("k"), CALLS.find_loop("i")), "is not a loop of"),
    ],
)
def test_misuse_is_explained(misuse, message):
    with pytest.raises(SchedcError, match=message):
        misuse()
