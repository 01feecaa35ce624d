"""What every benchmark sets up. Import it before NumPy, PyTorch or any other peer.

One call of a kernel is timed by `schedc.report`. What is not that, such as a statement or a stream
of fresh batches, takes its turns in the `race` beneath it.
"""

import os
import platform
import re
import sys
from pathlib import Path

from schedc.reporting.timing import duration as duration
from schedc.reporting.timing import race as race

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
