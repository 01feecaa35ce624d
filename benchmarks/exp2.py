"""The exp2 example against NumPy and PyTorch, on one thread."""

import sys
from pathlib import Path

import timing

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import torch

from examples import exp2
from schedc.platforms import native

SIZE = 65_536


def main():
    timing.use_threads(1)
    x = np.random.default_rng(0).uniform(-20, 20, SIZE).astype(np.float32)
    y = np.empty_like(x)
    x_tensor, y_tensor = torch.from_numpy(x), torch.from_numpy(y)
    kernel = exp2.schedule(native())
    contestants = {
        "schedc": lambda: kernel(x=x, y=y),
        "NumPy": lambda: np.exp2(x, out=y),
        "PyTorch": lambda: torch.exp2(x_tensor, out=y_tensor),
    }
    title = f"exp2 of {SIZE:,} values; {timing.machine()}"
    timing.report(title, timing.race(contestants), peers=["NumPy", "PyTorch"])


if __name__ == "__main__":
    main()
