"""A new process's time to its first RMSNorm, with an empty cache and a full one, beside Numba's."""

import importlib.util
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import timing

KERNELS = {
    "schedc": """
from schedc import jit

@jit(outputs="y", batch="rows")
def rmsnorm(rows: natural, n: size, x: R[rows, n], w: R[n], y: R[rows, n]):
    for r in range(rows):
        s: f32 = 0.0
        for i in range(n):
            s += f32(x[r, i]) ** 2
        scale = rsqrt(s / f32(n) + 1e-5)
        for i in range(n):
            y[r, i] = f32(x[r, i]) * scale * f32(w[i])
""",
    "numba": """
from numba import njit

@njit(cache=True, fastmath=True)
def rmsnorm(x, w):
    y = np.empty_like(x)
    for r in range(len(x)):
        s = np.float32(0)
        for i in range(len(w)):
            s += x[r, i] ** 2
        scale = np.float32(1 / np.sqrt(s / len(w) + 1e-5))
        for i in range(len(w)):
            y[r, i] = x[r, i] * scale * w[i]
    return y
""",
    "numpy": """
def rmsnorm(x, w):
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * w
""",
}
PROGRAM = """\
from __future__ import annotations
import numpy as np
{}
assert np.allclose(rmsnorm(np.full((4, 576), 3, "f4"), np.ones(576, "f4")), 1)
"""


def start(script, is_first):
    cache = tempfile.mkdtemp(dir=script.parent) if is_first else script.with_suffix("")
    env = {**os.environ, "SCHEDC_CACHE_DIR": cache, "NUMBA_CACHE_DIR": cache}
    subprocess.run([sys.executable, script], env=env, check=True)


def main():
    print(timing.machine())
    with tempfile.TemporaryDirectory() as folder:
        starts = {}
        for library in filter(importlib.util.find_spec, KERNELS):
            script = Path(folder, f"with_{library}.py")
            script.write_text(PROGRAM.format(KERNELS[library]))
            if library != "numpy":
                starts[f"{library}, first"] = partial(start, script, True)
            starts[f"{library}, later"] = partial(start, script, False)
        timing.report("From the start of Python", timing.race(starts, 5), ["numpy, later"])


if __name__ == "__main__":
    main()
