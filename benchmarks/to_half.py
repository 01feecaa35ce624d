"""The to_half example against PyTorch's copy to half, on one thread."""

import sys
from pathlib import Path

import timing

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import torch

from examples import to_half
from schedc.platforms import native

SIZE = 65_536


def main():
    timing.use_threads(1)
    x = np.random.default_rng(0).standard_normal(SIZE).astype(np.float32)
    bits, y = x.view(np.uint32), np.empty(SIZE, np.float16)
    x_tensor, y_tensor = torch.from_numpy(x), torch.from_numpy(y)
    kernel = to_half.schedule(native())
    contestants = {
        "schedc": lambda: kernel(bits=bits, y=y),
        "PyTorch": lambda: y_tensor.copy_(x_tensor),
    }
    title = f"{SIZE:,} values to f16; {timing.machine()}"
    timing.report(title, timing.race(contestants), peers=["PyTorch"])


if __name__ == "__main__":
    main()
