"""Timing for every benchmark. Import it before NumPy, PyTorch or any other peer.

Contestants take turns in short rounds, so a change in the machine's speed or load falls on all of
them alike. Results are ratios within one run.
"""

import os
import platform
import random
import re
import statistics
import sys
import time
import timeit
from pathlib import Path
from typing import NamedTuple

# These would hold OpenBLAS to the kernels of an older processor, and flatter us.
_HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "HL_NUM_THREADS")

if "numpy" in sys.modules and any(name in os.environ for name in _HANDICAPS):
    raise ImportError("import timing before NumPy: OpenBLAS reads its settings when it loads")
for _name in _HANDICAPS:
    os.environ.pop(_name, None)


def use_threads(count):
    """Give schedc and every peer this many threads, whether it is loaded yet or not."""
    os.environ.update(dict.fromkeys(_THREAD_COUNTS, str(count)))
    if "numpy" in sys.modules:
        from threadpoolctl import threadpool_limits

        threadpool_limits(count)
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(count)


use_threads(1)


class Timing(NamedTuple):
    """Seconds for one call: in the best round, and in the median one."""

    best: float
    median: float


def race(contestants, rounds=31, round_seconds=0.005, names=None, rest=0, clock=time.perf_counter):
    """Time each of `{label: function}`, and give `{label: Timing}`.

    A contestant may be a statement, run with the variables in `names`. That leaves out the cost of
    a lambda, which matters below a microsecond. Each turn starts after `rest` seconds of sleep.
    """
    timers = {
        label: timeit.Timer(code, timer=clock, globals=names) for label, code in contestants.items()
    }
    calls = {label: _calls_per_round(timer, round_seconds) for label, timer in timers.items()}
    samples = {label: [] for label in timers}
    order, rng = list(timers), random.Random(0)
    for _ in range(rounds):
        for label in order:
            if rest:
                time.sleep(rest)
            samples[label].append(timers[label].timeit(calls[label]) / calls[label])
        rng.shuffle(order)  # nobody always inherits the same neighbour's cache
    return {label: Timing(min(s), statistics.median(s)) for label, s in samples.items()}


def _calls_per_round(timer, seconds):
    timer.timeit(1)  # compiles, and warms the caches
    calls = 1
    while (taken := timer.timeit(calls)) < seconds / 4:
        calls *= 4
    return max(1, round(calls * seconds / taken))


def duration(seconds):
    units = ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
    scale, unit = next((pair for pair in units if seconds >= pair[0]), units[-1])
    return f"{seconds / scale:.3g} {unit}"


def report(title, timings, peers):
    """Print each contestant's speed as a multiple of the fastest peer's, and give those ratios."""
    reference = min(timings[peer].best for peer in peers)
    speeds = {label: reference / timing.best for label, timing in timings.items()}
    width = max(map(len, timings))
    print(f"{title}\n  {'':{width}}  {'best':>9}  {'median':>9}  speed")
    for label, (best, median) in timings.items():
        print(
            f"  {label:{width}}  {duration(best):>9}  {duration(median):>9}  {speeds[label]:.2f}×"
        )
    return speeds


def machine():
    """The processor and the Python that the figures belong to."""
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{model[1] if model else platform.machine()}, Python {platform.python_version()}"
