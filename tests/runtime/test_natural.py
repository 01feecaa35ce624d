"""`natural`: a size that may be 0, from the proofs to the call."""

from __future__ import annotations

import numpy as np
import pytest

from schedc import (
    NotEquivalentError,
    SchedcError,
    check_equivalent,
    platforms,
    proc,
    proc_from_source,
)
from schedc.stdlib.blocking import block_loops, register_block
from schedc.stdlib.scheduling import *
from tests.runtime.test_calls import Exporter
from tests.support.sanitized import run
from tests.support.toolchains import need_target


@proc
def total(m: natural, n: natural, x: [f32][m, n], y: f32[m], s: f32):
    assert stride(x, 1) == 1
    t: f32[n]
    s = 7.0
    for i in par(0, m):
        y[i] = 1.0
    for i in seq(0, m):
        for j in seq(0, n):
            t[j] = 2.0 * x[i, j]
        for j in seq(0, n):
            y[i] += t[j]


def check_total(call, m, n, wrap=lambda array: array):
    x, y, s = np.ones((m, n), np.float32), np.zeros(m, np.float32), np.zeros((), np.float32)
    call(x=wrap(x), y=wrap(y), s=s)
    assert y.tolist() == [1 + 2 * n] * m and s == 7


def reparsed(p):
    return proc_from_source(str(p))


@pytest.mark.parametrize("m, n", [(0, 0), (0, 3), (3, 0), (2, 9)])
def test_empty_arrays_run_and_give_their_sizes(m, n):
    for call in total, total.interpret, reparsed(total), reparsed(total.partial_eval(m, n)):
        check_total(call, m, n)
    check_total(total, m, n, Exporter)
    check_total(total, m, n, pytest.importorskip("torch").from_numpy)


def test_tensors_with_no_memory():
    torch, s = pytest.importorskip("torch"), np.zeros((), np.float32)
    for wrap in (lambda tensor: tensor), Exporter:
        total(x=wrap(torch.empty(0, 4)), y=wrap(torch.empty(0)), s=s)
    assert s == 7
    with pytest.raises(ValueError, match="natural must be at least 0"):
        total(-1, 4, torch.empty(0, 4), torch.empty(0), s)


@pytest.mark.parametrize(
    "source",
    [
        "def f(n: natural, x: f32[n]): x[0] = 1.0",
        "def f(n: natural, x: f32[n - 1]): pass",
        "def f(n: size, k: natural, x: f32[n - 1]): pass",
        "def f(n: natural, x: f32[n]): sized(n, x)",
        "def f(n: index, x: f32[4]): counted(n)",
        "def f(n: natural):\n  for i in seq(1, n): pass",
    ],
)
def test_it_is_never_assumed_positive(source):
    names = {
        "sized": proc_from_source("def sized(n: size, x: f32[n]): x[0] = 1.0"),
        "counted": proc_from_source("def counted(n: natural): pass"),
    }
    with pytest.raises(SchedcError, match="could not prove"):
        proc_from_source(source, names)
    head, body = source.split("):", 1)
    proc_from_source(f"{head}):\n  assert n >= 2\n  {body.strip()}", names)


def test_a_loop_over_one_may_not_run():
    p = proc_from_source("def f(n: natural, s: f32):\n  for i in seq(0, n): s = 1.0")
    remove_loop(p, "i").interpret(0, s := np.zeros((), np.float32))
    assert s == 0
    with pytest.raises(NotEquivalentError) as caught:
        check_equivalent(p, proc_from_source("def f(n: natural, s: f32): s = 1.0"), trials=1)
    assert caught.value.inputs["n"] == 0


def test_locals_stay_valid_where_a_size_takes_its_place():
    @proc
    def all_but_one(k: size, x: f32[3, k], y: f32[3], s: f32):
        total(3, k - 1, x[:, 1:k], y, s)

    y = np.zeros(3, np.float32)
    call = reparsed(inline(all_but_one, "total(_)"))
    for k in 1, 4:
        call(x=np.ones((3, k), np.float32), y=y, s=np.zeros((), np.float32))
        assert (y == 2 * k - 1).all()


def test_schedules_keep_the_empty_case():
    cpu = platforms.native()
    staged = stage_mem(total, "for j in _: _", "x[i, 0:n]", "row")
    outlined, _ = extract_subproc(total, "for j in _: _", "part")
    for p in staged, outlined, vectorize(vectorize(total, "j #1", cpu), "j", cpu):
        check_equivalent(total, p, trials=12)

    @proc
    def product(M: natural, N: natural, K: natural, A: f32[M, K], B: f32[K, N], C: f32[M, N]):
        for i in seq(0, M):
            for j in seq(0, N):
                for k in seq(0, K):
                    C[i, j] += A[i, k] * B[k, j]

    p, _ = block_loops(product, "i", {"k": 16})
    p, _ = register_block(p, "i", cpu, rows=2, vectors=1)
    check_equivalent(product, p, trials=6)


@pytest.mark.parametrize("name", ["helium", "ascend"])
def test_hardware_loops_of_no_trips(name):
    need_target(name)
    p = proc_from_source("def f(n: natural, y: f32[n]):\n  for i in seq(0, n): y[i] = y[i] + 1.0")
    platform = platforms.get(name)
    call = mark_hardware_loops(vectorize(p, "i", platform), platform).compile(name)
    for n in 0, 5:
        call(y=(y := np.zeros(n, np.float32)))
        assert y.tolist() == [1] * n


def test_index_arrays_may_be_empty():
    @proc
    def gather(n: natural, at: i32[n], x: f32[8], y: f32[n]):
        assert all(0 <= at[k] < 8 for k in seq(0, n))
        for k in seq(0, n):
            y[k] = x[at[k]]

    check_equivalent(gather, divide_loop(gather, "k", 4, ["a", "b"], tail="cut"), trials=8)


def test_the_checks_in_c_let_an_empty_array_be_null(tmp_path):
    total.compile_c(tmp_path, "lib")
    (tmp_path / "main.c").write_text(
        '#include "lib.h"\nint main(int count, char **words) {\n  float s = 0;\n'
        "  total(0, 1 - count, 0, (struct exo_win_2f32c){0, {0, 1}}, &s, &s);\n"
        "  return s != 7;\n}\n"
    )
    run("gcc", "-DSCHEDC_CHECKS", "lib.c", "main.c", "-o", "main", cwd=tmp_path)
    run("./main", cwd=tmp_path)
    with pytest.raises(AssertionError, match="requires m >= 0"):
        run("./main", "and one more", cwd=tmp_path)
