"""`vectorize` on small loops, against the same loops built by gcc and by clang at -O3.

The compilers are told the same processor, and may reorder sums and fuse products as `vectorize`
does. The arrays fit the second-level cache. It exits with 1 if any loop is under 0.95x.
"""

import argparse
import statistics
import sys
from functools import partial
from platform import machine

import timing

# isort: split
import ml_dtypes
import numpy as np
import small_loops

from schedc import Procedure, Target, platforms
from schedc.stdlib.vectorize import vectorize

LOOPS = {name: p for name, p in vars(small_loops).items() if isinstance(p, Procedure)}
COMPILERS = ("gcc", "clang")
LEVEL = 0.95
FUSING = ["-ffp-contract=fast", "-fno-trapping-math", "-fno-math-errno"]
REORDERING = ["-fassociative-math", "-fno-signed-zeros"]


def rival_target(p, platform):
    """Only a loop with a total may be reordered, since that would also undo a `round`."""
    has_total = any(arg.name() == "s" for arg in p.args())
    is_wide = platform.vector_width("f32") == 16
    flags = ["-march=native", "-mprefer-vector-width=512" if is_wide else "-mno-avx512f"]
    flags = flags if machine() == "x86_64" else ["-mcpu=native"]
    return Target(name="free", flags=flags, exact_math_flags=FUSING + REORDERING * has_total)


def arguments(p, n):
    """Integers of every value, and floats from -1 to 1. Each array starts on a cache line."""
    rng, values = np.random.default_rng(0), {"n": n}
    for arg in list(p.args())[1:]:
        kind = arg.type().spelling()
        name = kind.replace("ui", "u")[0] + str(arg.type().bits() // 8)
        dtype = np.dtype(ml_dtypes.bfloat16 if kind == "bf16" else name)
        shape = [eval(str(extent), {"n": n}) for extent in arg.shape()] if arg.is_tensor() else []
        size = int(np.prod(shape)) * dtype.itemsize
        room = np.empty(size + 64, np.uint8)
        array = room[-room.ctypes.data % 64 :][:size].view(dtype).reshape(shape)
        if arg.type().is_integer():
            array[...] = np.frombuffer(rng.bytes(size), dtype).reshape(shape)
        else:
            array[...] = rng.uniform(-1, 1, shape)
        values[arg.name()] = array
    return values


def require_agreement(p, kernels, n):
    wanted, *others = [arguments(p, n) for _ in kernels]
    for kernel, values in zip(kernels, [wanted, *others]):
        kernel(**values)
    for values in others:
        for name, array in list(values.items())[1:]:
            if array.dtype.kind in "iu":
                np.testing.assert_array_equal(array, wanted[name], name)
            else:
                np.testing.assert_allclose(
                    *(a.astype(float) for a in (array, wanted[name])), 1e-3, 1e-3
                )


def measure(p, options):
    """Seconds a call, and the speed as a multiple of each compiler's."""
    platform = platforms.get(options.platform)
    kernels = {cc: p.compile(rival_target(p, platform), cc=cc) for cc in COMPILERS}
    kernels["ours"] = vectorize(p, "i", platform).compile(platform)
    require_agreement(p, list(kernels.values()), options.n + 37)
    values = arguments(p, options.n)
    calls = {label: partial(kernel, *values.values()) for label, kernel in kernels.items()}
    times = timing.race(calls, options.rounds, round_seconds=0.001)
    return times["ours"].best, [times[cc].best / times["ours"].best for cc in COMPILERS]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loops", nargs="*", help=f"by default all: {', '.join(LOOPS)}")
    parser.add_argument("--platform", default="native")
    parser.add_argument("-n", type=int, default=16384, help="the trips of each loop")
    parser.add_argument("--rounds", type=int, default=25)
    options = parser.parse_args()
    print(f"{timing.machine()}\n\n| Loop | A call | {' | '.join(COMPILERS)} |\n|---|--:|--:|--:|")
    least = []
    for name in options.loops or LOOPS:
        seconds, speeds = measure(LOOPS[name], options)
        cells = " | ".join(f"{speed:.2f}×" for speed in speeds)
        print(f"| {name} | {timing.duration(seconds)} | {cells} |", flush=True)
        least.append(min(speeds))
    mean = statistics.geometric_mean(least)
    print(
        f"\nAgainst the faster compiler: {mean:.2f}× by geometric mean, {min(least):.2f}× at worst."
    )
    return int(min(least) < LEVEL)


if __name__ == "__main__":
    sys.exit(main())
