"""A quick seeded run of the schedule fuzzer, and evidence that its oracles can fail."""

import pytest

from schedc.backend.library import Library
from schedc.handles import contract
from schedc.ir.binding import substitute
from schedc.ir.build import pass_stmt
from schedc.ir.nodes import Noop
from schedc.rewrites.control import fusion, ranges
from tests.fuzzing import campaign
from tests.fuzzing.campaign import Campaign, Shares, define, replay
from tests.fuzzing.compiled import Sample
from tests.fuzzing.library_moves import OPERATIONS
from tests.fuzzing.moves import GENERATORS, Move
from tests.fuzzing.oracles import Violation, outcomes
from tests.fuzzing.running import random_inputs
from tests.support.sanitized import COMPILERS

SEEDS = range(70)
HEAD = "def f(n: size, k: index, on: bool, x: f32[n + 5], y: [f32][6]):\n"


def test_every_primitive_has_a_generator():
    assert set(GENERATORS) == set(OPERATIONS)


def test_random_schedules_break_no_property():
    run = Campaign(Shares(hints=0.5, printing=0.5, c=0.25))
    for seed in SEEDS:
        run.run(seed)
    run.check_c()
    assert not run.failures, "\n\n".join(map(str, run.failures))
    assert len(run.accepted) > 0.85 * len(OPERATIONS)
    assert run.hinted > 250 and run.compiled > 100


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


def c_faults(body, change, cc, monkeypatch):
    """What the C oracle says of a procedure, in a batch of two, once its C has been changed."""
    source = Library.source
    monkeypatch.setattr(Library, "source", lambda *args: change(source(*args)))
    sample = Sample()
    for p in define(HEAD + "    pass"), define(HEAD + f"    {body}"):
        inputs = random_inputs(p._ir, 0)
        sample.add(0, p, inputs, outcomes(p, inputs))
    return [message for _, message, _ in sample.check(cc)]


@pytest.mark.parametrize(
    "body, right, wrong, report",
    [
        ("x[1] = 7.0", "7.0f", "8.0f", "differs from the C"),
        ("y[1] = 7.0", "y[y_stride0]", "y[1 + 0 * y_stride0]", "differs from the C"),
        ("Cfg.gain = 7.0", "7.0f", "8.0f", "differs from the C"),
        ("x[n + 4] = 7.0", "n + 4]", "n + 5]", "heap-buffer-overflow"),
        ("x[n] = 7.0", "x[n]", "x[(n + INT64_MAX) / INT64_MAX]", "signed integer overflow"),
        ("x[0] = exp2(x[1]) - x[2]", "0.6931472f", "0.6932f", "outside its bound"),
    ],
)
@pytest.mark.parametrize("cc", COMPILERS)
def test_wrong_c_is_caught(body, right, wrong, report, cc, monkeypatch):
    (fault,) = c_faults(body, lambda text: text.replace(right, wrong), cc, monkeypatch)
    assert report in fault


@pytest.mark.parametrize(
    "move, name, broken",
    [
        (Move("partial_eval", "{'k': 1}"), "substitute", lambda body, values: (pass_stmt(),)),
        (Move("transpose", "p.args()[5]"), "map_exprs", lambda body, swap: body),
    ],
)
def test_a_wrong_change_of_contract_is_caught(move, name, broken, monkeypatch):
    monkeypatch.setattr(contract, name, broken)
    p = define(HEAD.replace("):", ", a: f32[4, 4]):") + "    a[0, 1] = 99.0")
    with pytest.raises(Violation, match="the results differ"):
        replay(p, *move, 0, 0)
