"""Tune two examples, then race each winner against the example's own schedule."""

import sys
import time
from functools import partial
from pathlib import Path

import timing

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np

from examples import gather, sgemm
from schedc import tune
from schedc.platforms import native

SGEMM_SPACE = {"rows": [4, 6], "depth": [264, 520], "width": [256, 512, 1024]}
GATHER_SPACE = {"distance": [0, 2, 4, 8, 16, 32, 64, 128]}


def matrices(size=960):
    return [dict(zip("ABC", np.random.default_rng(0).random((3, size, size), np.float32)))]


def batches(rows=1 << 22, width=32, size=1 << 14, count=64):
    """A 512 MB table, and so many batches that none finds its rows in the cache."""
    table, out = np.full((rows, width), 0.5, np.float32), np.empty((size, width), np.float32)
    indices = np.random.default_rng(0).integers(0, rows, (count, size), np.int32)
    return [{"table": table, "idx": idx, "out": out} for idx in indices]


def run(p, calls):
    for call in calls:
        p(**call)


def compare(example, space, make_inputs):
    schedule = partial(example.schedule, native())
    start = time.perf_counter()
    result = tune(example.algorithm, schedule, space, make_inputs)
    print(f"{result}\n{len(result.candidates)} candidates in {time.perf_counter() - start:.0f} s")
    calls = make_inputs()
    procs = {"example": schedule(), "tuned": result.best}
    timings = timing.race({label: partial(run, p, calls) for label, p in procs.items()})
    timing.report(f"{example.algorithm.name()} with {result.parameters}", timings, ["example"])


if __name__ == "__main__":
    print(timing.machine())
    compare(sgemm, SGEMM_SPACE, matrices)
    compare(gather, GATHER_SPACE, batches)
