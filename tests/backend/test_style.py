"""The C reads as a person's would, and what makes it so changes no result."""

from __future__ import annotations

import numpy as np
import pytest

from schedc import instr_from_source
from schedc.libs.memories import DRAM_STATIC
from tests.support.comparison import define


def twice(template):
    return instr_from_source("def twice(out: f32, x: f32):\n    out = 2.0 * x", template)


@pytest.mark.parametrize(
    "template, memory, expected",
    [
        ("*{out} = 2.0f * *{x};", "DRAM", "float t = 2.0f * s;"),
        ("*{out} = *{x}, *{out} += *{x};", "DRAM", "t = s, t += s;"),
        ("*{out} = 0.0f; *{out} = 2**{x};", "DRAM", "float t = {0};"),
        ("*{out} = 0.0f * *{out} + 2.0f * *{x};", "DRAM", "float t = {0};"),
        ("*{out} = 2.0f * *{x};", "DRAM_STATIC", "static"),
    ],
)
def test_a_variable_is_declared_with_its_first_value_where_that_is_the_same(
    template, memory, expected
):
    p = define(
        f"""
        def f(n: size, x: f32[n, 3]):
            for i in seq(0, n):
                s: f32
                s = x[i, 0]
                t: f32 @ {memory}
                twice(t, s)
                x[i, n % 2 + 1] = t
        """,
        twice=twice(template),
        DRAM_STATIC=DRAM_STATIC,
    )
    c, x = p.c_code_str(), np.arange(6, dtype="f4").reshape(2, 3)
    assert expected in c and "float s = x[i * 3];" in c and "x[i * 3 + (n & 1) + 1] = t;" in c
    p.compile()(2, x)
    assert x[:, 1].tolist() == [0, 6]
