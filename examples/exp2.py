"""A plain loop, scheduled into a prefetching vector kernel. Run it to see its C and its speed."""

from __future__ import annotations

from schedc import *
from schedc.platforms import native
from schedc.stdlib.gpu import map_elements
from schedc.stdlib.prefetch import prefetch_offset_from_access
from schedc.stdlib.scheduling import *


@proc
def power_of_two(n: size, x: f32[n], y: f32[n]):
    for i in seq(0, n):
        y[i] = exp2(x[i], approx=True)


algorithm = power_of_two


def schedule(platform):
    if platform.is_gpu:
        return map_elements(algorithm, "i", platform)
    p = prefetch_offset_from_access(algorithm, "x[_]", [256], 3, platform.prefetch)
    p = vectorize(p, "i", platform, interleave=1 if platform.hardware_loops else 2)
    return mark_hardware_loops(p, platform)


def main():
    import timeit

    import numpy as np

    platform = native()
    fast = schedule(platform)
    print(fast.c_code_str())

    x = np.random.default_rng(0).uniform(-20, 20, 65_536).astype(np.float32)
    y = np.empty_like(x)
    fast(x=x, y=y)
    error = np.max(abs(y - np.exp2(x.astype(np.float64))) / np.spacing(y))

    def microseconds(call):
        return min(timeit.repeat(call, number=100, repeat=15)) / 100 * 1e6

    ours, numpy = microseconds(lambda: fast(x=x, y=y)), microseconds(lambda: np.exp2(x, out=y))
    print(f"exp2 of {x.size:,} values on {platform.name}, within {error:.2f} ULP")
    print(f"  schedc {ours:7.1f} us\n  NumPy  {numpy:7.1f} us  ({numpy / ours:.1f}x as long)")


if __name__ == "__main__":
    main()
