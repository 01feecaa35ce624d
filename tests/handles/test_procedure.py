from __future__ import annotations

import pickle
import subprocess
import sys

import numpy as np
import pytest

from schedc import (
    DRAM,
    SchedcError,
    SchedcWarning,
    SchedulingError,
    check_equivalent,
    config,
    instr_from_source,
    proc,
)
from schedc.libs.externs import relu
from schedc.stdlib.scheduling import *
from tests.support.comparison import define


@proc
def row_sums(m: size, n: size, twice: bool, x: f32[m, n], y: f32[m]):
    for i in seq(0, m):
        for j in seq(0, n):
            y[i] += x[i, j]
            if twice:
                y[i] += x[i, j]


X = np.arange(12, dtype=np.float32).reshape(3, 4)


def result(run, *args):
    y = np.zeros(3, np.float32)
    run(*args, y)
    return y.tolist()


def test_running():
    for run in row_sums.interpret, row_sums, row_sums.compile("c"):
        assert result(run, 3, 4, False, X) == X.sum(1).tolist()


def test_check_equivalent():
    check_equivalent(row_sums, bind_expr(row_sums, "x[_]", "v"), trials=3)
    with pytest.raises(TypeError):
        check_equivalent(row_sums, "row_sums")


def test_c_text(tmp_path):
    row_sums.compile_c(tmp_path, "sums")
    assert "row_sums(" in row_sums.c_code_str()
    subprocess.run(["cc", "-c", "sums.c"], cwd=tmp_path, check=True)


def test_partial_eval():
    assert result(row_sums.partial_eval(3, 4, True).interpret, X) == (2 * X.sum(1)).tolist()
    assert result(row_sums.partial_eval(n=np.int64(4)).interpret, 3, False, X) == X.sum(1).tolist()


def test_partial_eval_fills_an_instructions_template():
    source = "def put(k: index, v: f32[4]):\n assert 0 <= k < 4\n v[k] = 1.0"
    put = instr_from_source(source, "{{ {v}[{k}] = 1; }}").partial_eval(2)
    x = np.zeros(4, np.float32)
    define("def f(x: f32[4]):\n    put(x)", put=put)(x)
    assert x.tolist() == [0, 0, 1, 0]


@pytest.mark.parametrize(
    ("args", "kwargs", "error"),
    [
        ((3,), {"n": 4}, ValueError),
        ((1,) * 6, {}, TypeError),
        ((0,), {}, ValueError),
        ((2.5,), {}, SchedulingError),
        ((), {"x": 1}, SchedulingError),
        ((), {"k": 1}, ValueError),
    ],
)
def test_partial_eval_refuses(args, kwargs, error):
    with pytest.raises(error):
        row_sums.partial_eval(*args, **kwargs)


def test_add_assertion():
    p = row_sums.add_assertion("n % 2 == 1")
    assert p.asserts() == ["n % 2 == 1"]
    with pytest.raises(SchedcError):
        result(p.interpret, 3, 4, False, X)
    with pytest.raises(TypeError, match="never"):
        p.add_assertion("n == 2")


first = define("def first(v: [f32][4], out: f32):\n    out += v[1]")
dense = define("def dense(v: [f32][4]):\n    assert stride(v, 0) == 1\n    v[0] = 1.0")
whole = define("def whole(v: [f32][3, 4]):\n    v[0, 1] = 1.0")
hint = instr_from_source("def hint(v: [f32][4]):\n assert stride(v, 0) == 1\n noop(v)", "")


def matrix_user(*lines, kind="f32"):
    text = "\n    ".join([f"def f(x: {kind}[3, 4], y: f32[3]):", *lines])
    p = define(text, first=first, dense=dense, whole=whole, hint=hint)
    return p, p.args()[0]


def test_transpose_through_windows_calls_and_hints():
    p, x = matrix_user(
        "assert stride(x, 1) == 1",
        "part = x[1:3, 1:4]",
        "row = part[1, 0:3]",
        "y[0] = part[0, 2] + row[1]",
        "first(x[2, 0:4], y[1])",
        "noop(x[0, 9])",
    )
    q = p.transpose(x)
    assert result(q.interpret, X.T.copy()) == result(p.interpret, X) == [17, 9, 0]
    assert str(q.find("noop(_)").args()) == "x[9, 0]"


def test_transpose_of_a_window_keeps_its_strides():
    p, x = matrix_user("assert stride(x, 1) == 1", "dense(x[1, 0:4])", kind="[f32]")
    data = np.zeros((3, 4), np.float32)
    result(p.transpose(x).interpret, data.T)
    assert data[1, 0] == data.sum() == 1


@pytest.mark.parametrize(
    "lines",
    [["whole(x)"], ["dense(x[1, 0:4])"], ["if stride(x, 0) == 4:", "  y[0] = 1.0"]],
)
def test_transpose_refuses(lines):
    p, x = matrix_user(*lines)
    with pytest.raises(SchedulingError):
        p.transpose(x)


def test_transpose_drops_a_hint_that_no_longer_fits():
    p, x = matrix_user("hint(x[0, 0:4])", "y[0] = x[0, 1]")
    with pytest.warns(SchedcWarning, match="transpose dropped"):
        assert len(p.transpose(x).body()) == 1


def test_lineages():
    a, b, c = (define("def f(x: f32):\n    x = 1.0") for _ in range(3))
    assert a == b and hash(a) == hash(b) and not a.is_eq(b)
    assert rename(a, "g").is_eq(rename(a, "h")) and rename(a, "g") != a
    assert not a.add_assertion("True").is_eq(a)
    assert a.unsafe_assert_eq(b) is a and rename(b, "g").unsafe_assert_eq(c).is_eq(a)
    assert c.is_eq(a) and a.is_eq(c)


def test_a_library_instruction_is_built_on_first_use():
    broken = instr_from_source("def broken(x: f32[1]):\n x[1] = 0.0", "")
    assert (broken.name(), broken.is_instr()) == ("broken", True)
    with pytest.raises(TypeError):
        broken.args()


def local_procedure():
    class Scratch(DRAM):
        pass

    @config
    class Gain:
        value: f32

    @proc
    def scaled(x: f32[2]):
        t: f32 @ Scratch
        Gain.value = 3.0
        t = relu(x[0])
        x[1] = t * Gain.value

    return scaled


def test_pickling_keeps_identities_and_leaves_history_behind():
    p = local_procedure()
    small = len(pickle.dumps(p))
    for _ in range(2000):
        p = rename(p, "scaled")
    assert len(pickle.dumps(p)) < small + 200
    copy, cursor = pickle.loads(pickle.dumps((p, p.find("t = _"))))
    assert copy == p and cursor == copy.body()[2]


def test_a_pickle_runs_in_another_process():
    pytest.importorskip("cloudpickle")
    script = (
        "import pickle, sys, numpy; p = pickle.load(sys.stdin.buffer); "
        "x = numpy.full(2, 2, 'f4'); p.interpret(x); print(x[1], p.body()[0].mem().name())"
    )
    data = pickle.dumps(local_procedure())
    done = subprocess.run([sys.executable, "-c", script], input=data, capture_output=True)
    assert done.stdout.split() == [b"6.0", b"Scratch"], done.stderr
