"""A quick seeded run of the schedule fuzzer, and evidence that its oracles can fail."""

import ast
from contextlib import suppress
from pathlib import Path

import pytest

from schedc import platforms
from schedc.handles import contract
from schedc.ir.binding import substitute
from schedc.ir.build import pass_stmt
from schedc.ir.nodes import Noop
from schedc.rewrites.control import fusion, ranges
from tests.fuzzing import batches, campaign
from tests.fuzzing.batches import Build
from tests.fuzzing.campaign import Campaign, Case, Finding
from tests.fuzzing.library_moves import OPERATIONS
from tests.fuzzing.moves import GENERATORS, Move
from tests.fuzzing.properties import Violation
from tests.fuzzing.shrinking import shrunk
from tests.support.sanitized import COMPILERS
from tests.support.toolchains import EXHAUSTIVE, need_target

HEAD = "def f(n: size, k: index, on: bool, x: f32[n + 5], y: [f32][6], a: f32[4, 4]):\n"


def case(*lines, **fields):
    return Case(HEAD + "".join(f"    {line}\n" for line in lines), seed=0, **fields)


def test_every_primitive_has_a_generator():
    assert set(GENERATORS) == set(OPERATIONS)


def test_the_oracle_shares_no_code_with_the_compiler():
    for path in Path(__file__).with_name("oracle").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                text = ast.unparse(node).replace("tests.fuzzing.oracle", "")
                assert "schedc" not in text and "tests" not in text


_SEEDS = {"c": 10, "avx2": 10, "neon": 4, "rvv": 4, "cuda": 4}
_SEEDS = dict.fromkeys(platforms.names(), 12) if EXHAUSTIVE else _SEEDS


@pytest.mark.parametrize("turn, platform", list(enumerate(_SEEDS)))
def test_random_schedules_break_no_property(turn, platform, monkeypatch):
    monkeypatch.setattr(campaign, "SLOW", 60.0)  # only a hang: speed varies with the machine
    run, builds = Campaign(platform), batches.builds(platform)
    for seed in range(100 * turn, 100 * turn + _SEEDS[platform]):
        run.run(seed)
    if not platforms.get(platform).is_gpu:
        need_target(platform)
        run.check_c([builds[turn % len(builds)]])
        assert run.counts["compiled"]
    assert not run.findings, "\n\n".join(map(str, run.findings))
    assert run.accepted.total() > 10


def test_a_missing_check_is_caught_and_shrunk_to_a_script_that_repeats_it(monkeypatch):
    monkeypatch.setattr(fusion, "require_distributable", lambda *args, **options: None)
    first = "for i in seq(0, 4):", "    y[i] = x[i] * 2.0 + a[i, i]", "    a[0, 1] += 1.0"
    second = "for i in seq(0, 4):", "    if n > 0:", "        x[i + 1] = 9.0"
    large = case("a[2, 2] = 5.0", *first, *second, move=Move("fuse", "p.body()[1], p.body()[2]"))
    with pytest.raises(Violation, match="the results differ") as caught:
        large.check()
    small = shrunk(Finding(large, str(caught.value))).case
    assert len(small.source.splitlines()) == 5 and "a[" not in small.source
    with pytest.raises(Violation, match="the results differ"):
        exec(small.script(), {})


def test_an_interpreter_that_truncates_a_literal_is_caught(monkeypatch):
    define = campaign.define
    monkeypatch.setattr(campaign, "define", lambda source: define(source.replace("2.5", "2.0")))
    with pytest.raises(Violation, match="the interpreter differs from the oracle"):
        case("y[0] = 2.5 * x[0] + x[1] * 2.5").check()


def test_a_step_that_never_ends_is_caught(monkeypatch):
    def endless(p):
        while True:
            with suppress(Exception):
                str(p)

    monkeypatch.setattr(campaign, "SLOW", 0.3)
    monkeypatch.setitem(OPERATIONS, "simplify", endless)
    with pytest.raises(Violation, match="it takes too long"):
        case("pass", move=Move("simplify", "")).check()


def test_a_hint_that_is_left_behind_is_caught(monkeypatch):
    def skipping_noops(stmts, values):
        return tuple(s if isinstance(s, Noop) else substitute([s], values)[0] for s in stmts)

    monkeypatch.setattr(ranges, "substitute", skipping_noops)
    shift = case("for i in seq(0, 2):", "    y[i] = 1.0", move=Move("shift_loop", "p.body()[0], 5"))
    with pytest.raises(Violation, match="a hint has moved"):
        for step_seed in range(20):
            shift._replace(step_seed=step_seed).check()


@pytest.mark.parametrize(
    "body, right, wrong, is_sanitized, report",
    [
        ("y[1] = 7.0", "y[y_stride0]", "y[1 + 0 * y_stride0]", False, "element 1 of y"),
        ("Cfg.gain = 7.0", "7.0f", "8.0f", False, "element 0 of Cfg.gain"),
        ("x[n + 4] = 7.0", "n + 4]", "n + 5]", False, "wrote outside"),
        ("x[0] = exp2(x[1] / 3.0)", "0.6931472f", "0.6932f", False, "element 0 of x"),
        ("x[0] = 0.0 * x[n + 4]", "n + 4]", "n + 5]", True, "use-after-poison"),
        ("x[n] = 7.0", "x[n]", "x[(n + INT64_MAX) / INT64_MAX]", True, "signed integer overflow"),
    ],
)
def test_wrong_c_is_caught(body, right, wrong, is_sanitized, report, monkeypatch):
    def altered(*args, emit=batches.compile_procs_to_strings, **options):
        source, header = emit(*args, **options)
        return source.replace(right, wrong), header

    monkeypatch.setattr(batches, "compile_procs_to_strings", altered)
    with pytest.raises(Violation, match=report):
        case(body, build=Build("c", COMPILERS[len(body) % len(COMPILERS)], is_sanitized)).check()


@pytest.mark.parametrize(
    "move, name, broken",
    [
        (Move("partial_eval", "{'k': 1}"), "substitute", lambda body, values: (pass_stmt(),)),
        (Move("transpose", "p.args()[5]"), "map_exprs", lambda body, swap: body),
    ],
)
def test_a_wrong_change_of_contract_is_caught(move, name, broken, monkeypatch):
    monkeypatch.setattr(contract, name, broken)
    with pytest.raises(Violation, match="the results differ"):
        case("a[0, 1] = 99.0", move=move).check()
