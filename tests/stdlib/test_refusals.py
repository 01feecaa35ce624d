"""A library function's refusal speaks of the user's code, whichever of its steps failed."""

import re

import pytest

from schedc import SchedulingError, platforms
from schedc.stdlib.blocking import block_loops, register_block
from schedc.stdlib.gpu import map_elements
from schedc.stdlib.scheduling import divide_loop, reorder_loops
from schedc.stdlib.stdlib import make_pass, tile_loops, unroll_and_jam
from tests.support.comparison import define

WAVE = define("""
    def wave(n: size, u: f32[n + 1, n + 1]):
        for row in seq(0, n):
            for col in seq(0, n):
                u[row + 1, col] = u[row, col + 1]
""")


def refusal(schedule):
    with pytest.raises(SchedulingError) as caught:
        schedule()
    return str(caught.value)


@pytest.mark.parametrize(
    "schedule",
    [
        lambda: block_loops(WAVE, "row", {"col": 8, "row": 4}),
        lambda: tile_loops(WAVE, [("row", 4), ("col", 4)]),
        lambda: unroll_and_jam(WAVE, "row", 2),
    ],
)
def test_the_example_is_in_trips_of_the_users_loops(schedule):
    text = refusal(schedule)
    assert not re.search(r"\b(row|col)\w", text) and "u[row + 1, col] = u[row, col + 1]" in text
    story = (
        r"row = (\d+), col = (\d+) writes u\[(\d+), (\d+)\], then row = (\d+), col = (\d+) reads"
    )
    row, col, i, j, later_row, later_col = map(int, re.search(story, text).groups())
    assert (row + 1, col) == (i, j) == (later_row, later_col + 1)


def test_two_parts_of_one_loop_are_called_that():
    p = define("def scan(n: size, x: f32[n + 1]):\n    for at in seq(0, n): x[at + 1] = x[at]")
    text = refusal(lambda: map_elements(p, "at", platforms.get("cuda")))
    assert "the parts of loop `at`" in text and "at_" not in text


def test_a_quoted_statement_is_the_one_that_was_written():
    p = define("""
        def lower(n: size, a: f32[n, n], c: f32[n, n]):
            for row in seq(0, n):
                for col in seq(0, row + 1):
                    for k in seq(0, n):
                        c[row, col] += a[row, k] * a[k, col]
    """)
    text = refusal(lambda: register_block(p, "row", platforms.get("avx2"), 4, 2))
    assert text.count("for col in seq(0, row + 1)") == 2 and not re.search(r"\brow[io]", text)


def test_names_from_a_step_that_the_user_wrote_are_kept():
    def swap(p, _):
        q = divide_loop(p, "row", 2, ["pair", "which"], tail="cut")
        return reorder_loops(q, "which col")

    assert "loops `which` and `col`" in refusal(lambda: make_pass(swap)(WAVE))
