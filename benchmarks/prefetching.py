"""Kernels that take indices from data, on one thread and through the checked call.

It needs about 1.5 GB of memory. `--plot FILE` draws the gather's time against prefetch distance.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import timing

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import scipy.sparse
import torch

from examples import csr_matvec, embedding_bag, gather
from schedc import report
from schedc.platforms import native

TABLE_BYTES = 1 << 30
GATHERED_ROWS = 1 << 12  # so that the output stays in cache
WIDTHS = (16, 32, 64)
DISTANCES = (0, 1, 2, 4, 8, 16, 32, 64, 128, 256)
RNG = np.random.default_rng(0)
race = partial(timing.race, rounds=201, round_seconds=1e-4)  # about one call a round


class Batches:
    """Rows that no recent call has read: the same batch twice would come from the cache."""

    def __init__(self, rows, size):
        self.batches = RNG.integers(0, rows, ((1 << 23) // size, size), np.int32)
        self.served = 0

    def next(self):
        self.served += 1
        return self.batches[self.served % len(self.batches)]


def bags(values):
    table, kernel = values.reshape(-1, 64), embedding_bag.schedule(native()).compile()
    plain = embedding_bag.algorithm.compile()
    for count, length in (2048, 4), (256, 32), (32, 256):
        batches, out = Batches(len(table), count * length), np.empty((count, 64), np.float32)
        offsets = np.arange(0, count * length + 1, length, dtype=np.int32)
        weight, starts = torch.from_numpy(table), torch.from_numpy(offsets)

        def ours(call, idx=None, batches=batches, offsets=offsets, out=out):
            call(table=table, idx=batches.next() if idx is None else idx, offsets=offsets, out=out)
            return out

        def pytorch(idx=None, batches=batches, weight=weight, starts=starts):
            idx = torch.from_numpy(batches.next() if idx is None else idx)
            return torch.nn.functional.embedding_bag(
                idx, weight, starts, mode="sum", include_last_offset=True
            )

        idx = batches.next()
        np.testing.assert_allclose(ours(kernel, idx), pytorch(idx), rtol=1e-4)
        contestants = {
            "schedc": partial(ours, kernel),
            "unscheduled": partial(ours, plain),
            "PyTorch": pytorch,
        }
        title = f"embedding_bag, width 64, {count} bags of {length}"
        timing.report(title, race(contestants), peers=["PyTorch"])


def gathers(values):
    """Nanoseconds a row, by width and then by distance."""
    kernels = {distance: gather.schedule(native(), distance).compile() for distance in DISTANCES}
    times = {}
    for width in WIDTHS:
        table, out = values.reshape(-1, width), np.empty((GATHERED_ROWS, width), np.float32)
        batches = Batches(len(table), GATHERED_ROWS)

        def call(kernel, table=table, batches=batches, out=out):
            kernel(table=table, idx=batches.next(), out=out)

        raced = race({d: partial(call, k) for d, k in kernels.items()})
        times[width] = {d: t.best / GATHERED_ROWS * 1e9 for d, t in raced.items()}
        pair = {"no prefetch": raced[0], "distance 16": raced[16]}
        timing.report(f"gather and polynomial, width {width}", pair, peers=["no prefetch"])
    return times


def sparse_product():
    kernel, size = csr_matvec.schedule(native()).compile(), 10_000
    for per_row in 8, 64:
        a = scipy.sparse.random(size, size, per_row / size, "csr", np.float32, RNG)
        x, y = RNG.random(size, np.float32), np.empty(size, np.float32)
        inputs = {"data": a.data, "indices": a.indices, "indptr": a.indptr, "x": x, "y": y}
        print(f"csr_matvec, {size:,} rows of about {per_row}")
        print(report(kernel, inputs, {"SciPy": lambda x, a=a: a.dot(x)}, loops=False))


def plot(times, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for width, by_distance in times.items():
        axes.plot(list(by_distance.values()), marker="o", label=f"rows of {width} floats")
    axes.set_xticks(range(len(DISTANCES)), ["none", *DISTANCES[1:]])
    axes.set(xlabel="prefetch distance (rows)", ylabel="time a row (ns)", ylim=(0, None))
    axes.set_title("A degree-8 polynomial of random rows of a 1 GB table", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, metavar="FILE")
    options = parser.parse_args()
    timing.use_threads(1)
    print(timing.machine())
    values = RNG.random(TABLE_BYTES // 4, np.float32)
    bags(values)
    times = gathers(values)
    sparse_product()
    if options.plot:
        plot(times, options.plot)


if __name__ == "__main__":
    main()
