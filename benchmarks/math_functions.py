"""Each math function, vectorized with no options, against the faster of NumPy and PyTorch."""

import timing  # isort: split

import argparse
from functools import partial

import numpy as np
import torch

from schedc import platforms, proc_from_source
from schedc.stdlib.scheduling import vectorize

DTYPES = {"f32": np.float32, "f64": np.float64}
RANGES = {  # of each operand
    **dict.fromkeys(("exp2", "exp", "expm1", "tanh"), [(-10, 10)]),
    **dict.fromkeys(("log2", "log", "log1p", "rsqrt"), [(0.01, 100)]),
    "pow": [(0.01, 100), (-4, 4)],
    **dict.fromkeys(("sin", "cos"), [(-100, 100)]),
    "erf": [(-4, 4)],
    **dict.fromkeys(("floor", "ceil", "trunc", "round"), [(-100, 100)]),
    **dict.fromkeys(("maximum", "minimum"), [(-1, 1), (-1, 1)]),
}
NUMPY_NAMES = {"pow": "power", "round": "rint"}


def kernel(function, kind, platform):
    names = "ab"[: len(RANGES[function])]
    source = f"""
def apply(n: size, {", ".join(f"{name}: {kind}[n]" for name in names)}, y: {kind}[n]):
    for i in seq(0, n):
        y[i] = {function}({", ".join(f"{name}[i]" for name in names)})
"""
    return vectorize(proc_from_source(source), "i", platform).compile(platform)


def contestants(function, kind, platform, count):
    """All read and write the same arrays, which PyTorch allocates, and so aligns."""
    rng = np.random.default_rng(0)
    values = [rng.uniform(*limits, count).astype(DTYPES[kind]) for limits in RANGES[function]]
    tensors = [torch.tensor(each) for each in values]
    result = torch.empty_like(tensors[0])
    arrays, y = [tensor.numpy() for tensor in tensors], result.numpy()
    found = {
        "schedc": partial(kernel(function, kind, platform), count, *arrays, y),
        "torch": partial(getattr(torch, function), *tensors, out=result),
    }
    if ufunc := getattr(np, NUMPY_NAMES.get(function, function), None):
        found["numpy"] = partial(ufunc, *arrays, out=y)
    found["schedc"]()
    wanted = getattr(torch, function)(*tensors).numpy()
    np.testing.assert_allclose(y, wanted, rtol=8 * np.finfo(y.dtype).eps)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("functions", nargs="*", metavar="FUNCTION", help="default: all")
    parser.add_argument("--platform", default="native")
    parser.add_argument("--count", type=int, default=16_384, help="elements in each array")
    parser.add_argument("--rounds", type=int, default=31)
    options = parser.parse_args()
    if unknown := set(options.functions) - set(RANGES):
        parser.error(f"there is no {unknown.pop()}; choose from {' '.join(RANGES)}")
    platform = platforms.get(options.platform)
    print(f"{timing.machine()}, `{platform.name}`, {options.count} elements\n")
    print("| Function | f32, ns each | Faster peer | Speed | f64, ns each | Faster peer | Speed |")
    print("|---" * 7 + "|")
    for function in options.functions or RANGES:
        cells = [f"`{function}`"]
        for kind in DTYPES:
            entrants = contestants(function, kind, platform, options.count)
            times = timing.race(entrants, options.rounds, round_seconds=0.002)
            ours = times.pop("schedc").best
            peer = min(times, key=times.get)
            cells += [f"{ours / options.count * 1e9:.2f}", peer, f"{times[peer].best / ours:.2f}×"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
