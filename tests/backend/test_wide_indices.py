"""Indices and extents from data are safe at every value of `i64` and `ui64`."""

from textwrap import indent

import numpy as np
import pytest

from schedc import LimitError, SchedcError, SchedcTypeError, Target
from schedc.stdlib.scheduling import divide_loop
from tests.support.snippets import snippet

VALUES = {
    "i64": [-(2**63), 1 - 2**63, -3, -1, 0, 2, 5, 2**62, 2**63 - 2, 2**63 - 1],
    "ui64": [0, 1, 2, 5, 2**62, 2**63 - 1, 2**63, 2**63 + 2, 2**64 - 2, 2**64 - 1],
    "ui32": [0, 1, 2, 5, 7, 2**30, 2**31, 2**31 + 2, 2**32 - 2, 2**32 - 1],
}
SANITIZED = Target(name="sanitized", flags=["-fsanitize=undefined"])
BODIES = [
    "if 0 <= at[i] and at[i] + 1 < n:\n y[0, i] = x[at[i] + 1]",
    "if 0 <= at[i] - 2 < n:\n y[1, i] = x[at[i] - 2]",
    "if 0 <= 4 * at[i] + 1 < n:\n y[2, i] = x[4 * at[i] + 1]",
    "if at[i] < n:\n y[3, i] = 1.0",
    "y[4, i] = x[(at[i] * 2654435761 + 1) % 7]",
    "y[5, i] = x[min(max(at[i] + 3, 0), n - 1)]",
    "if 0 <= at[i] and 0 <= at[9 - i] and at[i] + at[9 - i] < n:\n y[6, i] = 1.0",
]


@pytest.mark.parametrize("kind", VALUES)
def test_c_computes_what_python_does(kind, capfd):
    loop = "for i in range(10):\n" + indent("\n".join(BODIES), " ")
    p = snippet(f"n: size, at: {kind}[10], x: f32[n], y: f32[7, 10]", f"assert n >= 7\n{loop}")
    x, wanted = np.arange(1, 11, dtype=np.float32), np.zeros((7, 10), np.float32)
    exec(loop, {"n": 10, "at": VALUES[kind], "x": x, "y": wanted})
    for run in p.interpret, p.compile(SANITIZED, cc="gcc"):
        y = np.zeros_like(wanted)
        run(10, np.array(VALUES[kind], kind.replace("i", "int")), x, y)
        assert y.tolist() == wanted.tolist()
    assert "runtime error" not in capfd.readouterr().err


def test_a_divided_loop_is_empty_at_the_least_count(capfd):
    p = snippet("count: i64[1], y: f32[1]", "for i in seq(2, count[0]):\n y[0] += 1.0")
    kernel = divide_loop(p, "i", 4, ["io", "ii"], tail="guard").compile(SANITIZED, cc="gcc")
    for count in -(2**63), 1, 9:
        y = np.zeros(1, np.float32)
        kernel(np.int64([count]), y)
        assert y[0] == max(count - 2, 0)
    assert "runtime error" not in capfd.readouterr().err


@pytest.mark.parametrize(
    "body", ["if at[0] - at[1] < n:\n y[0] = 1.0", "if at[0] > 0:\n t: f32[2 * at[0]]\n t[0] = 1.0"]
)
def test_what_cannot_be_kept_from_overflow_is_refused(body):
    with pytest.raises(LimitError, match="bound the data first"):
        snippet("n: size, at: i64[2], y: f32[1]", body).c_code_str()


def test_an_assert_sees_a_large_ui64_as_it_is():
    p = snippet(
        "n: size, at: ui64[2], y: f32[n]",
        "assert all(at[k] < n for k in seq(0, 2))\nfor k in seq(0, 2):\n y[at[k]] = 1.0",
    )
    large = snippet("at: ui64[1], y: f32[1]", "assert at[0] + 1 > 5\ny[0] = 1.0")
    for compiled in False, True:
        with pytest.raises(SchedcError, match="assert"):
            (p if compiled else p.interpret)(at=np.uint64([0, 2**64 - 1]), y=np.zeros(3, "f4"))
        y = np.zeros(1, np.float32)
        (large if compiled else large.interpret)(np.uint64([2**63]), y)
        assert y[0] == 1


def test_what_an_extent_reads_is_proved_in_bounds():
    with pytest.raises(SchedcTypeError, match="stays within `ends`"):
        snippet("k: index, ends: ui8[4], v: f32[ends[k] + 1]", "assert k < 4\nv[0] = 1.0")
