"""A quick seeded run of the schedule fuzzer, and evidence that its oracles can fail."""

import pytest

from schedc.ir.binding import substitute
from schedc.ir.nodes import Noop
from schedc.rewrites.control import fusion, ranges
from tests.fuzzing import campaign
from tests.fuzzing.campaign import Campaign, Shares, define, replay
from tests.fuzzing.moves import GENERATORS, PRIMITIVES, Move
from tests.fuzzing.oracles import Violation

SEEDS = range(70)
HEAD = "def f(n: size, k: index, on: bool, x: f32[n + 5], y: [f32][6]):\n"


def test_every_primitive_has_a_generator():
    assert set(GENERATORS) == set(PRIMITIVES)


def test_random_schedules_break_no_property():
    run = Campaign(Shares(hints=0.5, printing=0.5, c=0.04))
    for seed in SEEDS:
        run.run(seed)
    run.check_c()
    assert not run.failures, "\n\n".join(map(str, run.failures))
    assert len(run.accepted) > 0.85 * len(PRIMITIVES)
    assert run.hinted > 250 and run.sample.steps > 10


def test_a_missing_check_is_caught_and_its_script_reproduces_it(monkeypatch):
    monkeypatch.setattr(fusion, "require_distributable", lambda *args, **options: None)
    loops = "".join(
        f"    for i in seq(0, 4):\n        {line}\n" for line in ("y[i] = x[i]", "x[i + 1] = 9.0")
    )
    script = campaign.script(define(HEAD + loops), Move("fuse", "p.body()[0], p.body()[1]"), 0, 0)
    with pytest.raises(Violation, match="the results differ"):
        exec(script, {})


def test_a_hint_that_is_left_behind_is_caught(monkeypatch):
    def skipping_noops(stmts, values):
        return tuple(s if isinstance(s, Noop) else substitute([s], values)[0] for s in stmts)

    monkeypatch.setattr(ranges, "substitute", skipping_noops)
    p = define(HEAD + "    for i in seq(0, 2):\n        y[i] = 1.0\n")
    with pytest.raises(Violation, match="a hint has moved"):
        for step_seed in range(20):
            replay(p, "shift_loop", "p.body()[0], 5", 0, step_seed)


def test_c_that_differs_from_the_interpreter_is_caught():
    run = Campaign(Shares(c=1.0))
    run.run(0)
    case = run.sample.pending[0]
    wrong = define(str(case.procedure) + "\n    s = 1234.0")
    run.sample.pending = [case._replace(procedure=wrong)]
    run.check_c()
    assert "differs from the interpreter" in run.failures[0].message
