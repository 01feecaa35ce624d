"""`autoschedule` on the corpus, against a library, the C compiler, Numba and Halide."""

import argparse
import statistics
import time
from functools import partial

import timing

# isort: split
import cv2
import numpy as np
from corpus import CASES, rivals
from corpus.case import taking

from schedc import platforms
from schedc.stdlib.auto import autoschedule

RIVALS = ("library", "C compiler", "Numba", "Halide")


def contestants(case, values, options):
    """Each is a function of no arguments. A label is a rival, or `rival: form`."""
    found = {
        "library": partial(case.library, **taking(case.library, values)),
        "C compiler": rivals.c_compiler(case, values),
    }
    if "Numba" in options.rivals:
        found["Numba"] = rivals.numba(case, values)
    for name in rivals.HALIDE_SCHEDULERS if case.halide and "Halide" in options.rivals else ():
        found[f"Halide: {name}"] = rivals.halide(case, values, name, options.threads)
    return found


def require_agreement(case, values, functions):
    """From the same start, each must leave in the last argument what the library gives."""
    arrays = {name: array for name, array in values.items() if isinstance(array, np.ndarray)}
    start = {name: array.copy() for name, array in arrays.items()}
    output, expected = values[case.algorithm.args()[-1].name()], None
    for label, function in functions.items():
        result = function()
        if expected is None:
            expected = np.array(np.asarray(result), float).reshape(output.shape)
        else:
            slack = 1e-3 * abs(expected).max() * (output.dtype.kind == "f")
            np.testing.assert_allclose(output, expected, rtol=0, atol=slack, err_msg=label)
        for name, array in arrays.items():
            np.copyto(array, start[name])


def measure(case, options):
    """Seconds to schedule, seconds a call, and the speed as a multiple of each rival's."""
    values, platform = case.arguments(), platforms.get(options.platform)
    start = time.perf_counter()
    p = autoschedule(
        case.algorithm, platform, values, threads=options.threads, budget=options.budget
    )
    seconds = time.perf_counter() - start
    if options.script:
        print(p.history().script())
    functions = contestants(case, values, options) | {"ours": partial(p.compile(), **values)}
    require_agreement(case, values, functions)
    times = timing.race(functions, options.rounds, round_seconds=0.002)
    ours, speeds = times.pop("ours").best, {}
    for label, each in sorted(times.items(), key=lambda pair: -pair[1].best):
        speeds[label.partition(":")[0]] = each.best / ours
    return seconds, ours, speeds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help=f"by default all: {', '.join(CASES)}")
    parser.add_argument("--platform", default="native")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--budget", type=float, default=0)
    parser.add_argument("--rounds", type=int, default=25)
    parser.add_argument("--rivals", nargs="*", choices=RIVALS[2:], default=RIVALS[2:])
    parser.add_argument("--script", action="store_true", help="print each schedule")
    options = parser.parse_args()
    timing.use_threads(options.threads)
    cv2.setNumThreads(options.threads)
    print(f"{timing.machine()}\n")
    print(f"| Kernel | To schedule | A call | {' | '.join(RIVALS)} |\n|---|{'--:|' * 6}")
    least = []
    for name in options.kernels or CASES:
        seconds, ours, speeds = measure(CASES[name], options)
        cells = [f"{speeds[rival]:.2f}×" if rival in speeds else "" for rival in RIVALS]
        print(
            f"| {name} | {seconds:.1f} s | {timing.duration(ours)} | {' | '.join(cells)} |",
            flush=True,
        )
        least.append(min(speeds.values()))
    level = sum(speed >= 0.95 for speed in least)
    print(
        f"\nAgainst each kernel's fastest rival: {statistics.geometric_mean(least):.2f}× by ",
        end="",
    )
    print(f"geometric mean, and {level} of {len(least)} at 0.95× or better.")


if __name__ == "__main__":
    main()
