"""The cost of calling a tiny kernel, against NumPy, Numba and PyTorch."""

from __future__ import annotations

import timing  # isort: split

import importlib.util

import numpy as np

from schedc import jit, proc

PEER = "np.add(a, b, out=c)"
MOST = 4  # times the peer's cost


@proc
def p(n: size, a: f32[n], b: f32[n], c: f32[n]):
    for i in seq(0, n):
        c[i] = a[i] + b[i]


@proc
def gather(n: size, m: size, scale: f32, a: [f32][m], idx: i32[n], c: f32[n]):
    assert all(0 <= idx[i] < m for i in seq(0, n))
    for i in seq(0, n):
        c[i] = scale * a[idx[i]]


@jit(outputs="c", batch="n")
def add(n: natural, a: R[n], b: R[n], c: R[n]):
    for i in range(n):
        c[i] = a[i] + b[i]


@jit(outputs="y", batch="rows")
def bias_relu(rows: natural, n: size, x: R[rows, n], bias: R[n], y: R[rows, n]):
    for r in range(rows):
        for i in range(n):
            y[r, i] = max(x[r, i] + bias[i], 0.0)


def numba_add(a, b):
    c = np.empty_like(a)
    for i in range(len(a)):
        c[i] = a[i] + b[i]
    return c


def show(title, calls, names):
    """The first call is the peer."""
    return timing.report(
        title, timing.race(dict(zip(calls, calls)), 201, 3e-4, names=names), calls[:1]
    )


def main():
    print(timing.machine())
    a, b, c = np.ones((3, 8), np.float32)
    names = {**globals(), "a": a, "b": b, "c": c, "k": p.compile()}
    names["idx"] = np.arange(8, dtype=np.int32)
    calls = [
        "k(8, a, b, c)",
        "k(a=a, b=b, c=c)",
        "p(8, a, b, c)",
        "p(a=a, b=b, c=c)",
        "gather(scale=0.5, a=a, idx=idx, c=c)",
    ]
    speeds = show("NumPy arrays of 8 values", [PEER, *calls], names)

    calls = ["a + b", "add(a, b)"]
    if importlib.util.find_spec("numba"):
        import numba

        names["numba_add"] = numba.njit(numba_add)
        calls.insert(0, "numba_add(a, b)")
    show("The same, into a new array", calls, names)

    if importlib.util.find_spec("torch"):
        import torch

        from schedc.torch import custom_op

        names.update(zip("abc", torch.ones(3, 8)), torch=torch)
        show("PyTorch tensors of 8 values", ["torch.add(a, b, out=c)", "k(8, a, b, c)"], names)
        names.update(x=torch.randn(1, 576), bias=torch.randn(576))
        names["operator"] = custom_op("benchmarks::bias_relu", bias_relu)
        calls = ["torch.relu(x + bias)", "bias_relu(x, bias)", "operator(x, bias)"]
        show("One row of 576 floats", [*calls, "torch.ops.benchmarks.bias_relu(x, bias)"], names)

    cost = 1 / min(speed for call, speed in speeds.items() if call != PEER)
    print(
        f"The dearest call on NumPy arrays costs {cost:.2f}× np.add; the goal is at most {MOST}×."
    )
    return cost > MOST


if __name__ == "__main__":
    raise SystemExit(main())
