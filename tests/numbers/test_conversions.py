"""The whole matrix of conversions, bitcasts and literals.

Each compiler gets every pair, a quarter at each -O level, and the interpreter a sample of the
16-bit values. With SCHEDC_EXHAUSTIVE=1, everything gets everything.
"""

import math
import os

import numpy as np
import pytest

from schedc import proc_from_source
from tests.support import numbers
from tests.support.numbers import DTYPES, assert_same, check_conversions, samples

EXHAUSTIVE = bool(os.environ.get("SCHEDC_EXHAUSTIVE"))
QUARTERS = [numbers.EVERY_PAIR[k::4] for k in range(4)]


@pytest.mark.parametrize("source", [kind for kind in DTYPES if kind not in ("i64", "ui64", "f64")])
@numbers.quietly
def test_the_reference_is_what_numpy_and_ml_dtypes_give_where_they_round_once(source):
    x = samples(source)
    x = x[x.astype(np.float32).astype(float) == x.astype(float)]
    for kind in DTYPES.keys() - numbers.INTEGERS:
        assert_same(numbers.converted(x, kind), x.astype(np.float32).astype(DTYPES[kind]), kind, x)


def test_the_interpreter_converts_every_pair():
    check_conversions("interpreter", step=1 if EXHAUSTIVE else 13)


@pytest.mark.parametrize("level", range(4))
@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("target", ["c", "avx2"])
def test_c_converts_every_pair(target, cc, level):
    own_quarter = (level + 2 * (cc == "clang")) % 4
    for pairs in QUARTERS if EXHAUSTIVE else [QUARTERS[own_quarter]]:
        check_conversions(target, vector=target != "c", pairs=pairs, cc=cc, opt=f"-O{level}")


def test_avx512_converts_every_pair():
    through_f32 = tuple(pair for pair in numbers.EVERY_PAIR if "f32" in pair)
    for pairs in QUARTERS if EXHAUSTIVE else [through_f32]:
        check_conversions("avx512", vector=True, pairs=pairs, opt="-O0")


@pytest.mark.parametrize("target", ["interpreter", "native"])
@numbers.quietly
def test_bitcasts_keep_the_bits(target):
    pairs = [(s, d) for s, d in numbers.EVERY_PAIR if DTYPES[s].itemsize == DTYPES[d].itemsize]
    parameters = ["n: size", *(f"x_{s}: {s}[n]" for s in DTYPES)]
    parameters += [f"{s}_as_{d}: {d}[n]" for s, d in pairs]
    loops = [("n", f"{s}_as_{d}[i] = bitcast({d}, x_{s}[i])") for s, d in pairs]
    inputs = {f"x_{s}": numbers.random_values(s, 2000) for s in DTYPES}
    results = {f"{s}_as_{d}": np.zeros(2000, DTYPES[d]) for s, d in pairs}
    p = numbers.loops_procedure("pun", parameters, loops)
    numbers.runner(p, target, opt="-O1")(**inputs, **results)
    for s, d in pairs:
        x = inputs[f"x_{s}"]
        kept = x == x  # a NaN's payload is not promised
        assert_same(results[f"{s}_as_{d}"][kept], x[kept].view(DTYPES[d]), f"{s} as {d}", x[kept])


FLOAT_LITERALS = (
    0.1,
    -0.0,
    1e-45,
    7.038531e-26,
    1 + 2**-11 + 2**-30,
    65520.0,
    -3e9,
    1e39,
    math.inf,
)
INTEGER_LITERALS = (0, -1, 300, -(2**31), -(2**63), 2**63 - 1, 2**60 + 2**36 + 1)


@pytest.mark.parametrize("target", ["interpreter", "c"])
def test_a_literal_is_rounded_once_to_its_type(target):
    literals = FLOAT_LITERALS + INTEGER_LITERALS
    parameters = ", ".join(f"y_{kind}: {kind}[{len(literals)}]" for kind in DTYPES)
    body = [f"    y_{kind}[{k}] = {value!r}" for kind in DTYPES for k, value in enumerate(literals)]
    p = proc_from_source("\n".join([f"def literals({parameters}):", *body]))
    results = {f"y_{kind}": np.zeros(len(literals), dtype) for kind, dtype in DTYPES.items()}
    numbers.runner(p, target)(**results)
    for kind in DTYPES:
        parts = [numbers.converted(np.array(x), kind) for x in (FLOAT_LITERALS, INTEGER_LITERALS)]
        assert_same(results[f"y_{kind}"], np.concatenate(parts), kind, literals)
