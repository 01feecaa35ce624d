"""The values that a refusal shows."""

from __future__ import annotations

import pytest

from schedc import SchedcError, config, proc_from_source
from schedc.stdlib.scheduling import reorder_stmts


@config
class Mode:
    on: bool


@pytest.mark.parametrize(
    ("test", "shown"),
    [
        ("flag", "flag = True"),
        ("flag == False", "flag = False"),
        ("n > 100", "flag = (True|False), n = "),
    ],
)
def test_a_bool_argument_is_true_or_false(test, shown):
    with pytest.raises(SchedcError, match=shown):
        proc_from_source(f"def f(flag: bool, n: size, x: f32[n]):\n if {test}:\n  x[n] = 0.0")


def test_a_bool_field_is_true_or_false():
    callee = proc_from_source("def g(x: f32):\n assert Mode.on\n x = 0.0", {"Mode": Mode})
    with pytest.raises(SchedcError, match="Mode.on = False"):
        proc_from_source("def f(x: f32):\n g(x)", {"g": callee})


def test_a_bool_is_true_or_false_in_the_story_of_a_conflict():
    p = proc_from_source("def f(flag: bool, x: f32):\n x = 0.0\n if flag:\n  x = 1.0")
    with pytest.raises(SchedcError, match="flag = True: a statement writes x"):
        reorder_stmts(p, p.body())
