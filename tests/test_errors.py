"""What an error shows: the user's line, the code underlined, and a counterexample that is true."""

from __future__ import annotations

import pickle
import re

import pytest

from schedc import *
from schedc.stdlib.scheduling import *


@proc
def running(n: size, x: f32[n + 1], y: f32[n]):
    for i in seq(0, n):
        y[i] = x[i]
        x[i + 1] = 2.0 * y[i]


def refusal(action):
    with pytest.raises(SchedcError) as caught:
        action()
    return str(caught.value)


def test_an_unsafe_rewrite_names_both_accesses_and_a_counterexample():
    message = refusal(lambda: fission(running, running.find("y[_] = _").after()))
    assert "could not prove" in message
    assert f"{__file__}:" in message and "fission(running" in message
    assert re.search(r"\^{4} reads x", message) and re.search(r"\^{8} writes x", message)
    story = re.search(r"n = (\d+): i = (\d+) writes x\[(\d+)\], then i = (\d+) reads it", message)
    n, writer, cell, reader = map(int, story.groups())
    assert writer + 1 == cell == reader < n


def test_an_error_from_within_a_context_manager_still_shows_the_users_line():
    p = proc_from_source("def f(k: i32[1], x: f32[1]):\n    k[0] = 1\n    x[0] = 0.0")
    message = refusal(lambda: specialize(p, "x[_] = _", "k[0] % 2 == 0"))
    assert f"{__file__}:" in message and "contextlib" not in message


def test_a_pattern_with_no_match_lists_the_nearest():
    assert "y[i] = x[i]" in refusal(lambda: running.find("y[_] += _"))


def test_an_error_keeps_its_class_and_text_through_pickling():
    with pytest.raises(TypeError) as caught:
        divide_loop(running, "i", "four", ["io", "ii"])
    copy = pickle.loads(pickle.dumps(caught.value))
    assert type(copy) is type(caught.value) and str(copy) == str(caught.value)
