from __future__ import annotations

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import schedc
from schedc import *
from schedc.stdlib.scheduling import *
from schedc.tuning.inputs import pack_inputs, unpack_inputs
from schedc.tuning.space import points_of


@proc
def double(x: f32[64], y: f32[64]):
    for i in seq(0, 64):
        y[i] = 2.0 * x[i]


def inputs():
    return {"x": np.arange(64, dtype=np.float32), "y": np.zeros(64, np.float32)}


def tiled(tile):
    return divide_loop(double, "i", tile, ["io", "ii"], perfect=True)


def in_c(text):
    """The algorithm as one instruction, with this C in place of its body."""
    headers = "#include <stdlib.h>\n#include <unistd.h>"
    return replace(double, "for i in _: _", make_instr(rename(double, "op"), text, headers))


RIGHT = "for (int k = 0; k < 64; k++) ({y})[k] = 2 * ({x})[k];"
KINDS = {
    "slow": lambda: in_c(RIGHT + " usleep(2000);"),
    "quick": lambda: tiled(8),
    "wrong": lambda: in_c(RIGHT.replace("64", "63")),
    "crashed": lambda: in_c("abort(); " + RIGHT),
    "failed": lambda: in_c("this is not C; " + RIGHT),
    "raises": lambda: 1 / 0,
    "refused": lambda: tiled(7),
}


def tune(schedule, space, **options):
    return schedc.tune(double, schedule, space, inputs(), **{"trials": 3, **options})


def assert_doubles(p):
    call = inputs()
    p.interpret(**call)
    assert call["y"].tolist() == list(range(0, 128, 2))


def test_only_a_correct_candidate_wins_and_each_other_has_its_reason(capsys):
    result = tune(lambda kind: KINDS[kind](), {"kind": list(KINDS)})
    assert [(c.parameters["kind"], c.status) for c in result.candidates] == [
        ("quick", "finalist"),
        ("slow", "finalist"),
        ("wrong", "wrong"),
        ("crashed", "crashed"),
        ("failed", "failed"),
        ("raises", "failed"),
        ("refused", "refused"),
    ]
    assert result.parameters == {"kind": "quick"}
    assert [step.name for step in result.best.history()] == ["divide_loop"]
    assert_doubles(result.best)
    assert "y[63]" in str(result) and "Abort" in str(result) and "ZeroDivision" in str(result)
    assert "<td>&#x27;quick&#x27;</td>" in result._repr_html_()
    assert "[7/7] kind='refused': refused: divide_loop" in capsys.readouterr().err


def test_a_hang_ends_at_the_timeout():
    hanging = in_c("sleep(1000); " + RIGHT)
    seen = []
    with pytest.raises(SchedulingError, match="no candidate ran"):
        tune(
            lambda early: time.sleep(1000) if early else hanging,
            {"early": [True, False]},
            timeout=1.5,
            progress=lambda done, total, candidate: seen.append((done, total, candidate.status)),
        )
    assert seen == [(1, 2, "timeout"), (2, 2, "timeout")]


@pytest.fixture(params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "threads":
        with ThreadPoolExecutor(2) as pool:
            yield pool
    elif request.param == "processes":
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            yield pool
    else:
        distributed = pytest.importorskip("distributed")
        local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False}
        with (
            distributed.LocalCluster(
                n_workers=1,
                threads_per_worker=2,
                host=local.pop("host"),
                scheduler_kwargs=local,
                worker_dashboard_address="127.0.0.1:0",
            ) as cluster,
            distributed.Client(cluster) as client,
        ):
            yield client.get_executor()


def test_any_executor_serves_and_outlives_a_crash(executor):
    space = [{"kind": "crashed"}, {"kind": "quick"}]
    result = tune(lambda kind: KINDS[kind](), space, executor=executor, progress=False)
    assert [c.status for c in result.candidates] == ["timed", "crashed"]
    assert_doubles(result.best)


def test_a_budget_samples_a_vast_grid_repeatably():
    grid = {name: range(1000) for name in "abcdefgh"}
    points = points_of(grid, 5, seed=1)
    assert len({tuple(point.values()) for point in points}) == 5
    assert points == points_of(grid, 5, seed=1) != points_of(grid, 5, seed=2)
    assert [tuple(p.values()) for p in points_of({"a": [1, 2], "b": [3, 4]}, 9, 0)] == [
        (1, 3),
        (1, 4),
        (2, 3),
        (2, 4),
    ]


def test_inputs_keep_their_strides_alignment_and_sharing():
    view = np.arange(200, dtype=np.float32).reshape(10, 20)[::-2, 3::3]
    first, second = unpack_inputs(pack_inputs([{"x": view, "s": np.ones(())}, {"x": view}]))
    assert first["x"] is second["x"] and first["s"].shape == ()
    assert first["x"].tolist() == view.tolist() and first["x"].strides == view.strides
    assert first["x"].ctypes.data % 4096 == view.ctypes.data % 4096
    (made,) = unpack_inputs(pack_inputs(lambda: {"x": np.ones(2)}))
    assert made["x"].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"algorithm": tiled}, "must be a Procedure"),
        ({"schedule": double}, "function of the parameters"),
        ({"schedule": lambda tile: None}, "must return a Procedure"),
        ({"space": {"tile": 8}}, "must be a list"),
        ({"space": {"tile": []}}, "must not be empty"),
        ({"space": [8]}, "must be a dict"),
        ({"space": {"tyle": [8]}}, "its parameters are tile"),
        ({"inputs": [np.ones(64)]}, "arguments by name"),
        ({"executor": 4}, "get_executor"),
        ({"budget": 0}, "positive integer"),
        ({"timeout": float("nan")}, "timeout"),
        ({"target": "vax"}, "vax"),
    ],
)
def test_bad_arguments_are_named(change, words):
    good = {"algorithm": double, "schedule": tiled, "space": {"tile": [8]}, "inputs": inputs()}
    with pytest.raises(SchedcError, match=words):
        schedc.tune(**{**good, **change})
