"""Long lines break between whole operands, and stay Python."""

import ast

import pytest

from schedc.ir.layout import WIDTH, wrap

INDENT = " " * 16


@pytest.mark.parametrize(
    ("text", "first_line"),
    [
        (
            "kernel(N % 32, K, A[2 * io:2 + 2 * io, 0:K], B[0:K, 32 * (N / 32):N], C[0:2, 0:N])",
            "kernel(N % 32, K, A[2 * io:2 + 2 * io, 0:K],",
        ),
        (
            "ratio[0, x] = (2.0 * gray[1 + yi, 1 + x] - 0.5 * blur[0, 1 + x]) / gray[1 + yi, x]",
            "ratio[0, x] = (2.0 * gray[1 + yi, 1 + x] -",
        ),
        (
            "copy(x[columns / 32 * 32 + 8 * part + 1:columns / 32 * 32 + 8 * part + 9])",
            "copy(x[columns / 32 * 32 + 8 * part + 1:",
        ),
    ],
)
def test_a_line_breaks_in_the_outermost_brackets(text, first_line):
    wrapped = wrap(INDENT, text)
    assert wrapped.splitlines()[0] == INDENT + first_line
    assert max(map(len, wrapped.splitlines())) <= WIDTH
    assert ast.unparse(ast.parse(wrapped.strip())) == text
