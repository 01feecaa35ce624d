"""Every instruction, conversion, operator and math function on Helium, Hexagon and Ascend.

Optimising the whole of each takes minutes, so that waits for SCHEDC_EXHAUSTIVE. Otherwise the whole
is built at -O0, and the parts that a compiler has been seen to get wrong at -O3.
"""

import re

import numpy as np
import pytest

from schedc import platforms, proc_from_source
from schedc.libs.externs import select
from schedc.stdlib.scheduling import vectorize
from tests.support import numbers
from tests.support.instructions import check_instructions, check_platform
from tests.support.toolchains import EXHAUSTIVE, need_target

OPT = "-O3" if EXHAUSTIVE else "-O0"


@pytest.fixture(params=["helium", "hexagon", "ascend"])
def target(request):
    need_target(request.param)
    return request.param


on_cpus = pytest.mark.parametrize("target", ["helium", "hexagon"], indirect=True)


@on_cpus
def test_every_instruction(target):
    check_platform(target, flushes=target == "helium", opt=OPT)


def test_heliums_comparisons_survive_the_optimiser():
    need_target("helium")
    helium = platforms.get("helium")
    choices = re.compile(r"helium_(if_\D*|min|max|fmaxf|relu|select)_f32x4")
    chosen = [each for each in helium.instructions if choices.fullmatch(each.name())]
    check_instructions(chosen, helium, flushes=True)


def test_conversions(target):
    numbers.check_conversions(target, step=1 if EXHAUSTIVE else 61, opt=OPT)


@on_cpus
def test_vector_conversions(target):
    kinds = [kind for kind in numbers.DTYPES if not kind.endswith("64")]
    pairs = [(a, b) for a in kinds for b in kinds if EXHAUSTIVE or "f32" in (a, b)]
    numbers.check_conversions(target, vector=True, pairs=tuple(pairs), step=7, opt=OPT)


def test_operators(target):
    numbers.check_operators(target, opt=OPT)


def test_hexagons_choices_between_floats_survive_the_optimiser():
    need_target("hexagon")
    source = """
def choose(n: size, x: T[2, n], y: T[4, n]):
    for i in seq(0, n):
        y[0, i] = max(x[0, i], x[1, i])
        y[1, i] = min(x[0, i], x[1, i])
        y[2, i] = select(x[0, i], x[1, i], x[1, i], x[0, i])
        y[3, i] = x[0, i]
        if x[1, i] < x[0, i]:
            y[3, i] = x[1, i]
"""
    for kind in ("f32", "f64"):
        a, b = x = numbers.operands(kind)[:2]
        y = np.zeros((4, len(a)), x.dtype)
        proc_from_source(source.replace("T", kind), {"select": select}).compile("hexagon")(x=x, y=y)
        for row, takes_b in zip(y, [b > a, b < a] * 2):
            numbers.assert_same(row, np.where(takes_b, b, a), kind, a, b)


def test_math(target):
    step = 1 if EXHAUSTIVE else 37
    numbers.check_math(target, step=step)
    numbers.check_math(target, "f64", step=step, opt=OPT)
    flushes, opt = target != "hexagon", "-O3" if target == "helium" else OPT
    without = ("sin", "cos", "pow") if target == "ascend" else ()  # they need an exact product
    numbers.check_math(target, vector=True, step=step, flushes=flushes, without=without, opt=opt)


@on_cpus
@numbers.quietly
def test_scaling_rounds_subnormal_results(target):
    source = """
def scale(n: size, x: f32[n], s: e8m0[256], y: f32[256, n]):
    for k in seq(0, 256):
        for i in seq(0, n):
            y[k, i] = x[i] * f32(s[k])
"""
    p = vectorize(proc_from_source(source), "i", platforms.get(target))
    x, s = numbers.samples("f32")[::11], numbers.every_value("e8m0")
    x = x[~numbers.is_subnormal(x)] if target == "helium" else x.copy()
    y = np.zeros((256, len(x)), np.float32)
    p.compile(target)(x=x, s=s, y=y)
    numbers.assert_same(y.ravel(), np.outer(s.astype(np.float32), x).ravel(), "scale")


def test_helium_flushes_subnormals_in_vectors_alone():
    need_target("helium")
    source = "def halve(y: f32[64]):\n    for i in seq(0, 64):\n        y[i] = y[i] * 0.5"
    plain, helium = proc_from_source(source), platforms.get("helium")
    for p, wanted in ((plain, 2.0**-127), (vectorize(plain, "i", helium), 0)):
        y = np.full(64, 2.0**-126, np.float32)
        p.compile(helium)(y)
        assert (y == wanted).all()
