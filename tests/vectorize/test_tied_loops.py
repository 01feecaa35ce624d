"""Argmaxes, searches, scans and masked exits, vectorized and run against the plain loop."""

from functools import cache

import numpy as np
import pytest

from schedc import SchedcWarning, SchedulingError, platforms, proc_from_source
from schedc.libs.externs import select
from schedc.stdlib.scheduling import (
    carry_in_scalar,
    isolate_update,
    pick_winner,
    rename,
    screen_trips,
    stop_when_idle,
    vectorize,
)
from tests.support import comparison
from tests.support.guard_pages import guarded
from tests.support.numbers import assert_same
from tests.support.snippets import snippet
from tests.support.toolchains import EXHAUSTIVE, need_target
from tests.vectorize.tied_loops import EXITS, SCANS, SEARCHES, TIED, WINNERS

pytestmark = pytest.mark.filterwarnings("ignore:a scan of just")

ONE_OF_EACH = "last_greatest", "top_five", "offsets", "running_minimum", "delays", "escape_time"
RUNS = {"avx2": tuple(TIED)} | {
    name: tuple(TIED) if EXHAUSTIVE else ONE_OF_EACH for name in ("avx512", "neon", "rvv")
}


@cache
def plain(name):
    signature, body = TIED[name]
    return rename(snippet(f"n: size, {signature}", body, select=select), name)


@cache
def vectorized(name, platform):
    return vectorize(plain(name), "i", platforms.get(platform), fma=False)


@cache
def built(platform):
    """All the loops in one build. Each call runs the one that `which` picks."""
    kernels = {name: vectorized(name, platform) for name in RUNS[platform]}
    parameters, calls = [], []
    for number, (name, p) in enumerate(kernels.items()):
        names = ", ".join(f"{name}_{a.name()}" for a in list(p.args())[1:])
        parameters += [f"{name}_{a}" for a in list(p.args())[1:]]
        calls.append(f"\n if which == {number}: {name}(n, {names})")
    source = f"def every_loop(which: index, n: size, {', '.join(parameters)}):{''.join(calls)}"
    return proc_from_source(source, kernels).compile(target=platform, opt="-O1")


@cache
def small_numbers(name, n):
    return next(comparison.inputs(plain(name), seed=n, n=n))[1:]


def cases(name):
    """Small numbers, which tie often; the same with NaNs, zeros of both signs and limits strewn
    among them; a long run of records; and nothing but the worst values."""
    rng = np.random.default_rng(0)
    lengths = (3, 45, 205, 2100) if name in WINNERS else (3, 45, 205)
    for n, kind in [*((n, "strewn") for n in lengths), (205, ""), (205, "sorted"), (45, "worst")]:
        args = [a.copy() for a in small_numbers(name, n)]
        for a in (a for a in args if a.shape[-1:] == (n,)):
            if a.dtype.kind == "f":
                edges = [np.nan, -np.inf, -0.0, 0.0, 9.0, -9.0]
            else:
                edges = np.array([np.iinfo(a.dtype).min, np.iinfo(a.dtype).max, 7], a.dtype)
            if kind == "strewn":
                a[..., rng.integers(n // 3, n, 6)] = rng.choice(edges, 6)
            elif kind == "worst":
                a[...] = rng.choice(edges[:2], a.shape)
            elif kind == "sorted":
                a.sort()
        yield n, args


@pytest.mark.parametrize("platform, name", [(p, name) for p in RUNS for name in RUNS[p]])
def test_it_leaves_what_the_plain_loop_does(platform, name):
    need_target(platform)
    for n, args in cases(name):
        wanted, got = comparison.run(plain(name), [n, *args])[1:], [guarded(a) for a in args]
        every = (got if each == name else small_numbers(each, n) for each in RUNS[platform])
        built(platform)(RUNS[platform].index(name), n, *(a for each in every for a in each))
        for ours, theirs in zip(got, wanted):
            if name.startswith("running") and ours.dtype.kind == "f":
                ours, theirs = ours + 0.0, theirs + 0.0  # which of two zeros is kept may change
            assert_same(ours.ravel(), theirs.ravel(), f"{name} at n = {n}")


@pytest.mark.parametrize(
    "loops, word", [(WINNERS, "winner"), (SEARCHES, "hits"), (SCANS, "_scan_"), (EXITS, "busy")]
)
def test_each_kind_is_known_for_what_it_is(loops, word):
    assert [name for name in loops if word not in str(vectorized(name, "avx2"))] in (
        [],
        ["bit_totals"],
    )


def test_the_vector_loop_stops_when_every_lane_has_left():
    body = "for i in range(n):\n for k in range(1 << 50):\n  if x[i] > 99: break\n  x[i] += 1"
    x = np.arange(19, dtype=np.int32)
    vectorize(snippet("n: size, x: i32[n]", body), "i", platforms.get("c")).interpret(19, x)
    assert (x == 100).all()


def test_a_scan_that_may_not_pay_draws_a_warning():
    with pytest.warns(SchedcWarning, match="a scan of just 4 integers"):
        vectorize(plain("offsets_in_place"), "i", platforms.get("avx2"))


def loop(body, before=""):
    signature = "x: f32[9], y: f32[9], b: f32, s: f32, k: i8[9], m: i8"
    return snippet(signature, f"{before}\nfor i in range(8):\n " + body.replace("\n", "\n "))


def winner(p):
    return pick_winner(p, "i")


def screen(p):
    return screen_trips(p, "i", "s = _")


def stop(p):
    return stop_when_idle(p, "i", "if _: _")


def carry(p):
    return carry_in_scalar(p, "x[_] = _")


def isolate(p):
    return isolate_update(p, "s = _")


@pytest.mark.parametrize(
    "rewrite, body",
    [
        (winner, "if i < 7 and x[i + 2] <= b: b = x[i + 2]; s = y[i + 2]"),
        (winner, "t = x[i]\nif t > 0.0: t = 2.0\nelse: s = t"),
        (screen, "y[i] = x[i]\nif x[i] > b: s = i; b = y[0]"),
        (screen, "if x[i] > 3.0: s = i; break\nx[i] = 9.0"),
        (screen, "b += x[i]\nif b < 9.0: y[i] = b\nelse: s = i; b = 0.0"),
        (stop, "for j in range(9):\n if x[j] > y[0]: x[j] -= 3.0; y[0] -= 1.0"),
        (carry, "y[i] = x[i]\nx[i + 1] = x[i] * y[i]\ns += x[i]"),
        (isolate, "y[i] = s\ns = s - x[i] + 1.0\nx[i] = s"),
    ],
)
def test_a_primitive_keeps_the_results(rewrite, body):
    comparison.assert_same(p := loop(body), rewrite(p), trials=20)


UNSET = "u: f32[9]\nu[0] = 9.0"


@pytest.mark.parametrize(
    "rewrite, body, words",
    [
        (winner, "if x[i] > b: b = x[i]; s += 1.0", "would not overwrite"),
        (winner, "if x[i] > b: b = x[i]; y[i] = 1.0", "would not overwrite"),
        (winner, "if x[i] > b: b = x[i]\nelse: s = i", "one branch"),
        (winner, "if x[i] > b: s = b; b = x[i]", "only one trip"),
        (winner, "if x[i] > b: b = y[i]", "only one trip"),
        (winner, "if x[i] - b > b: b = x[i] - b", "only one trip"),
        (winner, "if x[i] > x[8]: x[8] = x[i]; x[3] = 0.0", "only one trip"),
        (winner, "if x[i] > y[0]: y[0] = x[i]; y[0] = 0.0", "only one trip"),
        (winner, "t = x[i]\nif t > b: t = 0.0; b = t", "only one trip"),
        (winner, "if k[i] + k[i] > m: m = k[i] + k[i]", "only one trip"),
        (winner, "if x[i] > x[m & 7]: m = i + 1", "only one trip"),
        (winner, "if x[i] > b and u[i] > 0.0: b = x[i]", "`u` has a value"),
        (screen, "x[i] = y[i]\nif x[i] > b: s = i", "made before"),
        (screen, "if x[i] > b: s = i\nx[i + 1] = y[i]", "made before"),
        (screen, "if u[i] > 0.0: s = i; break", "`u` has a value"),
        (screen, "if i > 6: s = i; break\nif x[i + 2] > b: s = 0.0", "within|bounds"),
        (screen, "if x[i] > b: s = i\nif y[i] > b: break", "keeps its value"),
        (screen, "for j in range(2):\n if x[j] > b: s = i", "in no other loop"),
        (stop, "if x[i] > b: b += 1.0", "depends on the trip"),
        (stop, "if s > b: b += 1.0\nelse: s += 1.0", "no `else`"),
        (stop, "s += 1.0\nif s > b: b += 1.0", "all the work"),
        (carry, "x[i + 1] = x[i] + 1.0\nx[i + 1] += 1.0", "nothing else"),
        (carry, "x[0] += 1.0\nx[i + 1] = x[i] + 1.0", "nothing else"),
        (carry, "x[i] = y[i]", "within|bounds"),
        (isolate, "y[i] = s\ns = s + y[i]", "can be computed before"),
        (isolate, "s = s + x[i]\ns += 1.0", "writes `s` too"),
        (isolate, "s = 0.5 * s + x[i]", "does not combine"),
        (isolate, "s = max(x[i], s)", "NaN"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*before anything sets it")
def test_a_primitive_refuses_a_near_miss(rewrite, body, words):
    with pytest.raises(SchedulingError, match=words):
        rewrite(loop(body, UNSET))


def test_a_count_that_could_wrap_is_refused():
    p = snippet("x: f32[256], s: f32", "for i in range(256):\n if x[i] > s: s = x[i]")
    with pytest.raises(SchedulingError, match="ui8 can count"):
        screen_trips(p, "i", "s = _", "ui8")
