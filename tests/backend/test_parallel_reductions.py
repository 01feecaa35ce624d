"""A `par` loop may reduce into scalars and arrays, with one result for each number of threads."""

import os
import subprocess

import numpy as np
import pytest

from schedc import SchedcError, SchedcTypeError, check_equivalent, outline, platforms
from schedc.libs.externs import fmaxf
from schedc.stdlib.scheduling import divide_loop, parallelize_loop, rename, vectorize
from tests.support.sanitized import COMPILERS, STRICT, run, run_sanitized
from tests.support.snippets import snippet
from tests.support.toolchains import need_target

N = 1001
RNG = np.random.default_rng(0)
WHOLE = RNG.integers(-50, 50, N)

FOLDS = {
    "s += x[i]": np.add,
    "s -= x[i]": np.subtract,
    "s = max(s, x[i])": np.maximum,
    "s = min(x[i], s)": np.minimum,
    "s *= x[i]": np.multiply,
    "s &= x[i]": np.bitwise_and,
    "s |= x[i]": np.bitwise_or,
    "s ^= x[i]": np.bitwise_xor,
}
TYPES = {"i8": "i1", "ui16": "u2", "i32": "i4", "ui64": "u8", "f16": "f2", "f32": "f4", "f64": "f8"}


@pytest.mark.parametrize("kind", TYPES)
def test_every_combiner_in_one_loop(kind):
    is_float = kind[0] == "f"
    folds = list(FOLDS.items())[: 5 if is_float else None]
    lines = [
        f" {s.replace('s', f's[{k}]').replace('[i]', f'[{k}, i]')}"
        for k, (s, _) in enumerate(folds)
    ]
    p = snippet(
        f"n: size, x: {kind}[8, n], s: {kind}[8]", "\n".join(["for i in par(0, n):", *lines])
    )
    x = np.tile(WHOLE, (8, 1))
    x[4], x[5], x[6] = np.where(WHOLE < 0, -1, 1) if is_float else WHOLE | 1, WHOLE | 6, WHOLE & 12
    x, s = x.astype(TYPES[kind]), np.full(8, 3, TYPES[kind])
    expected = [fold.reduce(row, initial=3, dtype=x.dtype) for row, (_, fold) in zip(x, folds)]
    p(x=x, s=s)
    assert s[: len(folds)].tolist() == expected


ADD = rename(snippet("a: f32, b: f32", "a += b"), "add")
ADD_PAIR = rename(
    snippet("a: [f32][2], b: f32", "assert stride(a, 0) == 1\na[0] += b\na[1] += 2.0 * b"), "pair"
)
BODIES = {
    "a histogram": "for i in par(0, n):\n y[0, bin[i]] += 1.0",
    "a row of any length": "for i in par(0, n):\n for j in seq(0, m):\n  y[1, j] += x[i]",
    "a column": "for i in par(0, n):\n for r in seq(0, 3):\n  y[r, 2] += x[i]",
    "pairs of trips": "for i in par(0, m):\n y[2, i / 2] += x[i % 7]",
    "a stretch that an outer loop moves": "for b in seq(0, m / 4):\n for i in par(0, n):\n"
    "  y[0, 4 * b + i % 4] += x[i]",
    "a stretch that passes the end": "for i in par(0, n):\n if i % 8 < 2:\n"
    "  y[2, m - 2 + i % 8] += x[i]",
    "a local": "t = 0.0\nfor i in par(0, n):\n t += x[i]\ny[0, 0] = t",
    "beside plain writes and reads": "for i in par(1, m):\n y[0, i] = x[0]\n y[0, 0] += y[1, 1]",
    "beside a sum of its own": "for i in par(0, m):\n y[0, i] = 1.0\n y[0, i] += 1.0\n"
    " y[1, 0] += y[0, i]",
    "nested": "for r in par(0, 3):\n for i in par(0, n):\n  y[r, 0] += x[i]\n  y[0, 1] += x[i]",
    "through windows": "row = y[1, 2:]\nfor i in par(0, n):\n two = row[i % 3 : i % 3 + 2]\n"
    " two[1] = max(two[1], x[i])",
    "through calls": "for i in par(0, n):\n add(y[0, 0], x[i])\n pair(y[2, 3:5], x[i])",
    "an extern": "for i in par(0, n):\n y[0, 0] = fmaxf(y[0, 0], x[i])",
    "fused": "for i in par(0, n):\n y[0, 0] = fma(x[i], x[i], y[0, 0])",
    "with a buffer in each trip": "for i in par(0, n):\n t: f32[m]\n t[0] = x[i]\n y[0, 0] += t[0]",
    "no trips": "for i in par(bin[0], bin[0] - 3):\n y[0, 0] += 1.0",
    "one trip": "for i in par(n - 1, n):\n for j in par(0, 2):\n  y[0, 0] += x[i]",
}


def reducing(body):
    return snippet(
        "n: size, m: size, x: f32[n], bin: i32[n], y: f32[3, m]",
        "assert m >= 8 and n >= 8\nassert all(0 <= bin[k] < m for k in seq(0, n))\n" + body,
        add=ADD,
        pair=ADD_PAIR,
        fmaxf=fmaxf,
    )


def arguments():
    """Whole numbers, whose sums are exact in any order."""
    y = np.arange(-20, 10, dtype=np.float32).reshape(3, 10)
    return [N, 10, WHOLE.astype(np.float32), (WHOLE % 10).astype(np.int32), y]


@pytest.mark.parametrize("cc", COMPILERS)
def test_forms_of_total_on_threads_under_the_sanitizers(cc, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # OpenMP keeps its threads' memory
    calls = {name: (reducing(body), arguments()) for name, body in BODIES.items()}
    run_sanitized(list(calls.values()), cc, flags=["-O0", "-fopenmp"])
    for name, (p, (*_, y)) in calls.items():
        p.interpret(*(expected := arguments()))
        assert y.tolist() == expected[-1].tolist(), name


def test_elements_that_no_trip_touches_keep_their_bits():
    p = reducing("for i in par(0, n):\n y[0, 2 * (i % 2)] += 0.0")
    *inputs, y = arguments()
    y[0, :3] = -0.0
    p(*inputs, y)
    assert np.signbit(y[0, :3]).tolist() == [False, True, False]


def test_the_result_depends_only_on_the_number_of_threads(tmp_path):
    p = snippet("n: size, x: f32[n], s: f32", "for i in seq(0, n):\n s += x[i]")
    parallelize_loop(p, "i").compile_c(tmp_path, "lib")
    (tmp_path / "main.c").write_text(r"""#include <stdio.h>
        #include "lib.h"
        int main(void) {
            float x[1001];
            for (int i = 0; i < 1001; i++) x[i] = 1.0f / (i + 1);
            for (int again = 0; again < 20; again++) {
                float s = 5;
                snippet(0, 1001, x, &s);
                printf("%a\n", s);
            }
        }""")
    run("gcc", *STRICT, "-O2", "-fopenmp", "main.c", "lib.c", "-o", "main", cwd=tmp_path)
    x = 1 / np.arange(1, N + 1, dtype=np.float32)
    for threads in 1, 2, 7:
        parts = np.split(x, [N * k // threads for k in range(1, threads)])
        expected = np.cumsum([np.float32(5), *(part.cumsum()[-1] for part in parts)])[-1]
        env = {**os.environ, "OMP_NUM_THREADS": str(threads), "OMP_DYNAMIC": "true"}
        printed = subprocess.check_output([tmp_path / "main"], env=env, text=True)
        assert set(map(float.fromhex, printed.split())) == {expected}


@pytest.mark.parametrize("statement", ["s += x[i] * x[i]", "s = max(s, x[i])"])
def test_a_vectorized_and_outlined_reduction_on_threads(statement):
    p = snippet("n: size, x: f32[n], s: f32", f"for i in seq(0, n):\n {statement}")
    fast = divide_loop(p, "i", 64, ["block", "i"], tail="cut")
    fast = vectorize(parallelize_loop(fast, "block"), "i", platforms.get("avx2"))
    fast, _ = outline(fast, fast.find_loop("block").body(), "one_block")
    assert "omp parallel" in fast.c_code_str()
    check_equivalent(p, fast, target="avx2")


@pytest.mark.parametrize("kind, update", [("bf16", "+="), ("f32", "*=")])
def test_check_equivalent_allows_for_the_regrouping_and_no_more(kind, update):
    def total(loop):
        return snippet(f"n: size, x: {kind}[n], s: {kind}", f"for i in {loop}:\n s {update} x[i]")

    check_equivalent(total("seq(0, n)"), total("par(0, n)"))
    with pytest.raises(AssertionError):
        check_equivalent(total("seq(0, n)"), total("par(1, n)"))


@pytest.mark.parametrize("platform", ["c", "avx2", "neon", "sve"])
def test_vectorizing_a_par_loop_that_reduces(platform):
    need_target(platform)
    p = snippet(
        "n: size, x: f32[n], k: i32[n], s: f32, top: i32",
        "for i in par(0, n):\n s += x[i] * x[i]\n top = max(top, k[i])",
    )
    fast = vectorize(p, "i", platforms.get(platform))
    assert "omp parallel" in fast.c_code_str()
    s, top = np.full((), 7, np.float32), np.full((), -99, np.int32)
    fast.compile(platform)(N, np.float32(WHOLE), np.int32(WHOLE - 60), s, top)
    assert (s, top) == (7 + WHOLE @ WHOLE, WHOLE.max() - 60)


@pytest.mark.parametrize(
    "body",
    [
        "y[0, 0] += x[i]\n y[0, 0] = max(y[0, 0], 0.0)",
        "y[0, 0] += x[i]\n x[i] = y[0, 0]",
        "y[0, 0] += y[0, 0]",
        "y[0, 0] = x[i] - y[0, 0]",
        "y[0, bin[i]] += 1.0\n y[0, 3] *= 2.0",
        "y[0, min(i, 5)] += 1.0\n if i == 2:\n  x[0] = y[0, 2]",
    ],
)
def test_what_is_no_reduction_is_still_a_race(body):
    with pytest.raises(SchedcTypeError, match="can run in parallel") as caught:
        reducing(f"for i in par(0, n):\n {body}").c_code_str()
    assert "threads =" not in str(caught.value)


@pytest.mark.parametrize("loop", ["par", "blocks", "threads"])
def test_a_gpu_refuses_a_shared_total(loop):
    p = snippet("x: f32[32], s: f32[1]", f"for i in {loop}(0, 32):\n s[0] += x[i]")
    with pytest.raises(SchedcError, match=r"`par`|split_reduction|two threads"):
        p.c_code_str("cuda")
