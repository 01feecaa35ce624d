"""Emitting hardware loops: what they compute, and the rules that they are held to."""

from __future__ import annotations

import re

import numpy as np
import pytest

from schedc import (
    Countdown,
    Dialect,
    HardwareLoopError,
    HardwareLoops,
    PostUpdate,
    SchedcError,
    SchedcWarning,
    Target,
    check_equivalent,
    config,
    instr,
    platforms,
    proc,
    proc_from_source,
)
from schedc.libs.externs import sin
from schedc.platforms.portable import pause, prefetch
from schedc.stdlib.scheduling import mark_hardware_loops
from tests.support.toolchains import need_target


def host_with(**rules):
    class Looping(Dialect):
        hardware_loops = HardwareLoops(**rules)

    return Target(name="looping", dialect=Looping(), flags=["-Wall", "-Werror"])


LENIENT = host_with(counter="int32_t", depth=3, branches=True, calls=True, plain_loops=True)


@config
class Shift:
    by: index


@proc
def halve(x: [f32][2]):
    for k in seq(0, 2):
        x[k] = x[k] * 0.5


ADDRESSES = """
def addresses(n: size, m: size, x: [f32][n, 4 * m + 4], y: [f32][n, 4 * m + 4], at: i32[m + 1]):
    assert n <= 1000 and m <= 1000
    assert all(0 <= at[k] <= m for k in seq(0, m + 1))
    for i in LOOP(1, n):  # down a column, from a start that is not 0
        y[i, 0] = x[i - 1, 1] - x[i, 1]
    for i in LOOP(0, n):  # nested, backwards, and at two rates
        for j in LOOP(0, m):
            y[n - 1 - i, 2 * j + 1] += x[i, 4 * m - j] * x[i, 2 * (j + 1)]
    for i in LOOP(0, min(n, m)):  # along a diagonal, with a plain loop and a triangle inside
        for j in seq(0, 2):
            y[i, i + j] += x[i, j + m]
        for j in LOOP(i, m):
            y[i, j] += x[i, i + j]
    for j in LOOP(0, 4 * m):  # addresses that are only partly affine, and one under a test
        y[0, j] += x[0, j / 4] + x[0, j % 3 + j]
        if j > 1:
            y[0, j - 2] += 1.0
    for b in LOOP(0, m):  # bounds and indices from data, where a loop may end before it starts
        prefetch(x[0, at[b + 9]], 3)
        prefetch(y[0, b + 100000], 3)
        for k in LOOP(at[b], at[b + 1]):
            y[0, b] += x[0, at[k] + k]
    row = y[n - 1, 2:]
    for j in LOOP(0, m):  # windows, named outside and inside and passed on
        pair = row[2 * j:2 * j + 2]
        pair[1] += x[0, j]
        halve(row[j:j + 2])
    Shift.by = 0
    for j in LOOP(0, m):  # an offset that the loop itself changes
        if 0 <= Shift.by and Shift.by <= 2:
            y[0, j + Shift.by] += 2.0
        Shift.by = 2
"""


def test_moving_pointers_reach_the_same_elements():
    names = {"prefetch": prefetch, "halve": halve, "Shift": Shift}
    plain, marked = (
        proc_from_source(ADDRESSES.replace("LOOP", loop), names) for loop in ("seq", "hwloop")
    )
    kernel, rng = marked.compile(LENIENT), np.random.default_rng(0)
    assert "y_at += y_stride0;" in kernel.c_source
    for n, m in [(1, 1), (2, 5), (7, 3), (6, 6)]:
        x = rng.integers(-4, 5, (4 * m + 4, n)).astype(np.float32).T[::-1]
        got, wanted = np.ones((2, n, 8 * m + 8), np.float32)[:, :, ::2]
        at = rng.integers(0, m + 1, m + 1, np.int32)
        kernel(x=x, y=got, at=at)
        plain.interpret(x=x, y=wanted, at=at)
        assert (got == wanted).all()


def test_instructions_advance_their_own_pointers_and_counts():
    @instr("{y_data} = TAKE(&{x_data}) * FIRST({n});", "#define TAKE(p) *(p)\n#define FIRST(n) 1")
    def take(y: [f32][1], x: [f32][1], n: size):
        y[0] = x[0]

    @proc
    def shuffle(n: size, x: f32[n, 5], y: f32[n, 3]):
        assert n <= 255
        for i in hwloop(0, n):
            take(y[i, 0:1], x[i, 3:4], 2 * n - 2 * i)
            take(y[i, 1:2], x[i, 0:1], 2 * n - 2 * i - 1)
            take(y[i, 2:3], x[i, 4:5], 2 * n - 2 * i + 1)  # does not run out

    forms = [
        PostUpdate(r"TAKE\(&\{(?P<operand>\w+)_data\}\)", "({register} += {step})[-({step})]"),
        Countdown(r"FIRST\(\{(?P<operand>\w+)\}\)", "({register} > 0)", 2),
    ]
    kernel = shuffle.compile(host_with(counter="uint8_t", forms=forms))
    x, y = np.arange(255 * 5, dtype=np.float32).reshape(-1, 5), np.zeros((255, 3), np.float32)
    kernel(x=x, y=y)
    assert (y == x[:, [3, 0, 4]]).all()
    assert re.findall(r"x_at \+= (-?\d+)", kernel.c_source) == ["-3", "4", "4"]
    assert len(re.findall(r"left\w* > 0", kernel.c_source)) == 2


@instr('__asm__ volatile("");')
def opaque():
    noop()


def looping(body, head="n: size, x: f32[n], y: f32[n], d: i64[n]", trips="n", given="n <= 999"):
    lines = [f"def f({head}):", f"assert {given}", f"for i in hwloop(0, {trips}):"]
    lines += [f"    {line}" for line in body.split("\n")]
    names = {"halve": halve, "sin": sin, "opaque": opaque, "pause": pause}
    return proc_from_source("\n    ".join(lines), names)


def nest(depth, loop="hwloop"):
    loops = [f"{'    ' * k}for j{k} in {loop}(0, n):" for k in range(depth - 1)]
    return "\n".join([*loops, f"{'    ' * (depth - 1)}y[i] += x[i]"])


@pytest.mark.parametrize(
    ("target", "body", "rule"),
    [
        ("helium", nest(2), "depth of 2, and the most is 1"),
        ("hexagon", nest(3), "depth of 3, and the most is 2"),
        ("hexagon", nest(3, "seq"), "depth of 3, and the most is 2"),
        ("ascend", nest(5), "depth of 5, and the most is 4"),
        ("helium", nest(2, "seq"), "plain nested loop"),
        ("helium", "if i > 1:\n    y[i] = 0.0", "branch"),
        ("ascend", "if x[i] > 1.0:\n    y[i] = 0.0", "branch"),
        ("ascend", "y[i] = max(x[i], 0.0)", "`max on f32`"),
        ("helium", "t: f32[2]\nt[0] = x[i]\nt[1] = x[i]\nhalve(t)", "hold a call"),
        ("helium", "y[i] = sin(x[i])", "calls `sinf`"),
        ("hexagon", "t: f32[n]\nt[i] = x[i]\ny[i] = t[i]", "calls `aligned_alloc`"),
        ("helium", "opaque()", "`__asm__`"),
        ("helium", "d[i] = d[i] / 7", "`/ on i64`"),
        ("helium", "d[i] = x[i]", "`f32 to i64`"),
        ("hexagon", "y[i] = x[i / 3]", "`/ on index`"),
        ("hexagon", "y[i] = sqrt(x[i])", "`sqrt on f32`"),
        ("c", "y[i] = x[i]", "no `hwloop` loops"),
    ],
)
def test_a_broken_rule_is_named(target, body, rule):
    with pytest.raises(HardwareLoopError, match=re.escape(rule)):
        looping(body).c_code_str(target)


@pytest.mark.parametrize(
    ("target", "head", "given", "fits"),
    [
        ("ascend", "n: size, y: f32[n]", "n <= 65535", True),
        ("ascend", "n: size, y: f32[n]", "n <= 65536", False),
        ("helium", "n: size, y: f32[n]", "True", True),  # no longer array fits in memory
        ("helium", "n: size, y: [f32][n]", "True", True),
        ("helium", "n: size, y: f32[1], x: [f32][n]", "True", False),  # its stride may be 0
        ("hexagon", "n: size, y: f32[1]", "True", False),
        ("hexagon", "n: size, y: f32[1]", "n < 2147483648", True),
    ],
)
def test_the_trips_must_fit_the_counter(target, head, given, fits):
    p = looping("y[0] += 1.0", head, given=given)
    if not fits:
        with pytest.raises(HardwareLoopError, match="-bit counter(.|\n)*assert n <= "):
            p.c_code_str(target)
        return
    need_target(target)
    y = np.zeros(65535 if "[n]" in head else 1, np.float32)
    p.compile(target)(n=65535, y=y)
    assert y[0] == 65535


@pytest.mark.parametrize(
    ("target", "body", "wanted"),
    [
        ("helium", "y[i] = x[i]", [r"\ble\s"]),
        ("helium", "pause()\ny[i] = exp2(x[i]) + x[i / 2]", [r"\ble\s"]),
        ("hexagon", nest(2), [":endloop0", ":endloop1"]),
        ("hexagon", "if x[i] > 1.0:\n    y[i] = x[i] / y[i]", [":endloop0"]),
    ],
)
def test_a_loop_that_keeps_the_rules_is_a_hardware_loop(target, body, wanted):
    need_target(target)
    p = looping(body)
    assert all(re.search(pattern, p.compile(target).assembly()) for pattern in wanted)
    x, d = np.arange(9, dtype=np.float32), np.zeros(9, np.int64)
    got, right = np.full((2, 9), 2, np.float32)
    p.compile(target)(x=x, y=got, d=d)
    p.interpret(x=x, y=right, d=d)
    assert (got == right).all()


def test_a_loop_that_the_c_compiler_declines_draws_a_warning():
    need_target("helium")
    with pytest.warns(SchedcWarning, match="made 0 hardware loops of the 1 marked"):
        looping("y[i] = x[i]").compile("helium", opt="-O0")


def test_marking_takes_the_loops_that_the_rules_allow():
    @proc
    def total(n: size, x: f32[n, n, n], y: f32[n]):
        for i in seq(0, n):
            for j in seq(0, n):
                for k in seq(0, n):
                    y[i] += x[i, j, k]

    def marked(name):
        p = mark_hardware_loops(total, platforms.get(name))
        return "".join(loop for loop in "ijk" if p.find_loop(loop).mode() == "hwloop")

    assert [marked(name) for name in ("c", "ascend", "helium", "hexagon")] == ["", "", "k", "jk"]
    need_target("hexagon")
    hexagon = platforms.get("hexagon")
    check_equivalent(total, mark_hardware_loops(total, hexagon), hexagon, trials=4)


@pytest.mark.parametrize(
    "declare",
    [
        lambda: HardwareLoops(counter="short"),
        lambda: HardwareLoops(counter="int16_t", depth=0),
        lambda: HardwareLoops(counter="int16_t", barred_words="asm"),
        lambda: HardwareLoops(counter="int16_t", forms=["x"]),
        lambda: PostUpdate("(", ""),
        lambda: PostUpdate(r"\w+", ""),
    ],
)
def test_rules_are_checked_when_declared(declare):
    with pytest.raises(SchedcError):
        declare()
