"""The cost of a checked call of a tiny kernel, against `np.add(a, b, out=c)`."""

from __future__ import annotations

import timing  # isort: split

import importlib.util

import numpy as np

from schedc import proc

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
    timings = timing.race({call: call for call in (PEER, *calls)}, names=names)
    speeds = timing.report("NumPy arrays of 8 values", timings, [PEER])

    if importlib.util.find_spec("torch"):
        import torch

        names.update(zip("abc", torch.ones(3, 8)), torch=torch)
        calls = ["torch.add(a, b, out=c)", "k(8, a, b, c)"]
        timings = timing.race({call: call for call in calls}, names=names)
        timing.report("PyTorch tensors of 8 values", timings, calls[:1])

    cost = 1 / min(speed for call, speed in speeds.items() if call != PEER)
    print(
        f"The dearest call on NumPy arrays costs {cost:.2f}× np.add; the goal is at most {MOST}×."
    )
    return cost > MOST


if __name__ == "__main__":
    raise SystemExit(main())
