from __future__ import annotations

import numpy as np
import pytest

from schedc import ExoType, proc, proc_from_source
from schedc.errors import ParseError


def run(p, *values):
    x = np.array(values, np.float32)
    p.interpret(x)
    return list(x)


def test_python_loops_emit_statements_and_asserts():
    weights = [2, 0, -0.5]

    @proc
    def scale(x: f32[3]):
        with python:
            with schedc:
                assert stride(x, 0) == 1
            for k, weight in enumerate(weights):
                if weight:
                    with exo:
                        x[k] = x[{(k + 1) % 3}] * weight

    assert run(scale, 1, 3, 5) == [6, 3, -3]
    assert "assert stride" in str(scale)


def test_quoted_expressions_take_their_type_where_they_are_spliced():
    def horner(coefficients, at):
        return coefficients[0], at

    @proc
    def polynomial(x: f32[2]):
        with python:
            one = ~{3 - 2}
            total = one
            for c in (2, 3):
                total = ~{total * x[0] + c}
            terms = [~{x[k]} for k in range(2)]
            with exo:
                x[one] = total + {horner(terms, one)[0]}

    assert run(polynomial, 10, 0) == [10, 133]


def test_saved_statements_can_be_spliced_many_times():
    @proc
    def twice(x: f32[1]):
        with python:
            with exo as square:
                t: f32
                t = x[0]
                x[0] = t * t
            with exo:
                {square}  # noqa: B018
                for i in seq(0, 2):
                    {square}  # noqa: B018
                x[0] += t

    assert run(twice, 2) == [258]
    assert not twice.has_dup()


def test_slices_types_and_buffers_cross_from_python():
    kind, narrow, tail = "f32", ExoType.I8, slice(1, None)

    @proc
    def cross(x: {kind}[3]):
        w = x[tail]
        t: {narrow}
        for i in seq(0, 1):
            v = x[{slice(i, ~{i + 2})}]
            with python:
                for target in (w, v):
                    with exo:
                        target[1] += 1.5
                scalar = t
                with exo:
                    scalar = x[2]
        x[0] = t

    assert run(cross, 0, 0, 1) == [2, 1.5, 2.5]


def test_the_innermost_binding_wins():
    a = 100

    @proc
    def scopes(x: f32[3]):
        a: f32
        a = 1.0
        with python:

            def emit(k):
                nonlocal a
                a = 7
                with exo:
                    x[k] = a

            with exo:
                x[0] = a
                later: f32
            a = 5
            emit(1)
            with exo:
                later = 2.0
        x[2] = a + later

    assert run(scopes, 0, 0, 0) == [1, 7, 3]


def test_a_quote_keeps_its_own_variable_under_a_shadow():
    @proc
    def hygienic(x: f32[2]):
        for i in seq(0, 1):
            with python:
                outer = ~{x[i]}
                with exo:
                    for i in seq(1, 2):
                        x[i] = outer

    assert run(hygienic, 4, 0) == [4, 4]


@pytest.mark.parametrize(
    "python, message",
    [
        ("def f():\n   with exo: x[0] = 1\n   return 1\n  with exo: x[0] = {f()}", "cannot emit"),
        ("with exo as s: pass\n  with exo: x[0] = {s}", "cannot stand for an expression"),
        ("s = 1\n  with exo: {s}", "does not hold statements"),
        ("with exo: x[0] = {'one'}", "of type str"),
        ("1 / 0", "ZeroDivisionError"),
        ("yield", "cannot return or yield"),
        (
            "kept = []\n  with exo:\n   for i in seq(0, 2):\n    with python: kept.append(~{x[i]})"
            "\n   x[0] = {kept[0]}",
            "`i` is used outside",
        ),
    ],
)
def test_misuse(python, message):
    with pytest.raises(ParseError, match=message):
        proc_from_source(f"def p(x: f32[2]):\n with python:\n  {python}", {})
