import numpy as np
import pytest

from schedc import SchedulingError
from schedc.API_scheduling import stage_mem
from tests.support.buffers import accepted, lines, program, refused

LOOP = "for i in _: _"
INDEXED = "k: ui8[4], x: f32[256], y: f32[4]"


def staging(window, block=LOOP, **options):
    return lambda p: stage_mem(p, block, window, "t", **options)


def test_shape_and_forwarding():
    p = program("for i in seq(1, 3):\n m[2, i] += x[i]")
    q = accepted(p, staging("m[2, 1:3]"))
    assert lines(q) == [
        "t: f32[3 - 1]",
        "for i0 in seq(0, 3 - 1):",
        "t[i0] = m[2, i0 + 1]",
        "for i in seq(1, 3):",
        "t[i - 1] += x[i]",
        "for i0 in seq(0, 3 - 1):",
        "m[2, i0 + 1] = t[i0]",
    ]
    assert q.forward(p.find_loop("i")) == q.body()[2]
    assert q.forward(p.find("x[_]")).name() == "x"


@pytest.mark.parametrize(
    ("body", "window", "loads", "stores"),
    [
        ("y[i] = x[i]", "x[0:4]", True, False),
        ("y[i] = x[i]", "y[0:4]", False, True),
        ("y[3 - i] = x[i]", "y[0:4]", False, True),
        ("y[2 * i] = x[i]", "y[0:8]", True, True),
        ("y[2 * i] = x[i]\n y[2 * i + 1] = 0.0", "y", False, True),
        ("if i < n: y[i] = x[i]", "y[0:4]", True, True),
        ("if x[i] > 0.0: y[i] = x[i]", "y[0:4]", True, True),
        ("y[i + 4] = x[i]", "y[4:12]", False, True),
        ("copy(4, m[i, 0:4], x[0:4])", "m[0:4, 0:4]", False, True),
        ("copy(4, m[0:4, i], x[0:4])", "x[0:4]", True, False),
        ("copy(8, y, x)", "y[-1:9]", False, True),
        ("dense(8, y)", "y[0:8]", False, True),
        ("bump(y[3])", "y[3]", True, True),
        ("y[i] = y[i + 4]", "y[4:8]", True, False),
        ("y[i] = 0.0\n y[i] += x[i]", "y[0:4]", True, True),  # needless, but Exo has the load
        ("y[0] = x[i]\n x[i] = y[0]", "y[0]", True, True),
    ],
)
def test_loads_and_stores_only_what_is_needed(body, window, loads, stores):
    p = program(f"for i in seq(0, 4):\n {body}")
    q = accepted(p, staging(window))
    loop = q.forward(p.find_loop("i"))
    assert (loop.prev() != q.body()[0], bool(loop.next())) == (loads, stores)


def test_an_element_that_the_block_starts_by_assigning_is_not_loaded():
    p = program("y[0] = 0.0\nfor i in seq(0, 4):\n y[0] += x[i]")
    q = accepted(p, staging("y[0]", "y[0] = _ ; _"))
    assert lines(q) == ["t: f32", "t = 0.0", "for i in seq(0, 4):", "t += x[i]", "y[0] = t"]


def test_guards_hold_only_the_tests_that_are_needed():
    p = program("for j in seq(0, 4):\n for i in seq(0, 4):\n  m[j, i] += 1.0")
    q = accepted(p, staging("m[j - 1:j + 1, 0:5]"))
    assert lines(q).count("if 0 <= i0 + (j - 1) and i1 + 0 < 4:") == 2


def test_a_window_that_may_be_empty():
    p = program("for i in seq(n / 4 * 4, n):\n v[i] += 1.0", "n: size, v: f32[n]")
    q = accepted(p, staging("v[n / 4 * 4:n]"))
    assert lines(q)[0] == "t: f32[max(1, n - n / 4 * 4)]"


@pytest.mark.parametrize(
    ("body", "window"),
    [
        ("w = m[1, 0:4]\nfor i in seq(0, 4):\n w[i] = x[i]\n m[1, i] += 1.0", "m[1, 0:4]"),
        ("w = m[1, 0:4]\nfor i in seq(0, 4):\n w[i] = x[i]\n m[1, i] += 1.0", "w[0:4]"),
        ("w = m[1:3, 0:4]\nv = w[1, 1:4]\nfor i in seq(0, 3):\n v[i] += w[1, i]", "m[2, 0:4]"),
        ("w = y[6:12]\nfor i in seq(0, 2):\n w[i] += 1.0", "w[0:6]"),
        ("w = y[0:2]\nfor i in seq(0, 2):\n w[i] += y[i + 2]", "w[0:4]"),
        ("for i in seq(0, 2):\n w = y[0:8]\n w[i] += w[i + 4]", "y[0:2]"),
        ("for i in seq(0, 2):\n w = m[0:4, 0:4]\n w[1, i] += 1.0", "m[1, 0:2]"),
        ("w = x[0:8]\nfor i in seq(0, 4):\n y[i] = x[i] + w[2 * i]", "x[0:4]"),
    ],
)
def test_accesses_through_other_windows(body, window):
    accepted(program(body), staging(window))


def test_a_window_made_in_the_block_moves_unless_it_outlasts_it():
    body = "w = y[0:4]\nv = w[1:3]\nv[0] = 1.0\nx[0] = 2.0\n"

    def stage(p):
        return stage_mem(p, p.find("w = _").expand(0, len(p.body()))[: span(p)], "y[0:4]", "t")

    def span(p):
        return p.find("x[_] = _")._path[0][1] - p.find("w = _")._path[0][1]

    assert "w = t[0 - 0:4 - 0]" in lines(accepted(program(body), stage))
    assert "w = y[0:4]" in lines(accepted(program(body + "v[1] = 7.0"), stage))


def test_hints_keep_naming_the_original():
    p = program("w = y[2:6]\nnoop(y[40], w[9])\nw[0] = 1.0\nnoop(w[1], required=True)")
    q = stage_mem(p, p.body()[:3], "y[2:6]", "t")
    assert [line for line in lines(q) if "noop" in line] == [
        "noop(y[40], y[9 + 2])",
        "noop(y[1 + 2], required=True)",
    ]


@pytest.mark.parametrize(
    ("kind", "update", "start"),
    [
        ("f32", "s[0] += v[i]", "t = 0.0"),
        ("i8", "s[0] += v[i]", "t = 0.0"),
        ("f32", "s[0] = max(s[0], v[i])", "t = -inf"),
        ("f16", "s[0] = min(v[i], s[0])", "t = inf"),
        ("i16", "s[0] = max(s[0], v[i])", "t = -32768"),
    ],
)
def test_accum(kind, update, start):
    p = program(f"for i in seq(0, n):\n {update}", f"n: size, v: {kind}[n], s: {kind}[1]")
    assert lines(accepted(p, staging("s[0]", accum=True), rough=kind != "f32"))[1] == start


def test_a_plain_copy_keeps_the_sign_of_zero():
    p = program("for i in seq(0, 2):\n y[2 * i] += 1.0")
    accepted(p, staging("y[0:4]"), y=np.full(8, -0.0, np.float32))


@pytest.mark.parametrize(
    ("body", "window", "message"),
    [
        ("y[i] = x[i]", "y[0:2]", r"wholly outside.*\n.*i = [23] writes y\[[23]\]"),
        ("y[i] = x[i]", "x[0:2]", "wholly outside"),
        ("w = y[0:8]\n y[0] += w[i]", "y[0:2]", "wholly outside"),
        ("y[i] = x[i]", "y[4:8]", "touches no element"),
        ("y[i] = x[i]", "y[n:4]", "ends before it starts"),
        ("dense(8, y)", "y[0:9]", "takes a dense array"),
        ("copy(1, m[1:2, i], x[0:1])", "m[1, 0:4]", "the staged window drops"),
        ("by_stride(m[0:2, 1])", "m[0:2, 1]", "the stride of `m`"),
        ("told(stride(m, 0), m[0:2, 1])", "m[0:2, 1]", "meets `assert"),
        ("Cfg.k = 1\n y[0] += 1.0", "y[Cfg.k:Cfg.k + 1]", "which the block writes"),
    ],
)
def test_refusals(body, window, message):
    p = program(f"Cfg.k = 0\nfor i in seq(0, 4):\n {body}")
    refused(p, staging(window), message)


@pytest.mark.parametrize(
    "body", ["y[0] += y[1]", "y[0] = 1.0", "y[0] += 1.0\n y[1] = max(y[1], x[i])"]
)
def test_accum_needs_one_kind_of_reduction(body):
    refused(program(f"for i in seq(0, 4):\n {body}"), staging("y[0:2]", accum=True), "only reduce")


def test_indices_from_data():
    p = program("for i in seq(0, 4):\n y[i] = x[k[i]]", INDEXED)
    accepted(p, staging("x[k[i]]", "y[_] = _"), rough=True)
    refused(p, staging("k[0:4]"), "cannot supply indices")
    with pytest.raises(SchedulingError, match="stays within `k`"):
        stage_mem(p, LOOP, "x[k[9] - 255:k[9] + 256]", "t")
