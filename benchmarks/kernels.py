"""The example kernels against their fastest peers, and against the machine's own limits."""

import argparse
import os
import re
import subprocess
import sys
from functools import cache, partial
from importlib import import_module, metadata
from pathlib import Path
from typing import NamedTuple

import timing

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import numpy as np
import workloads

from schedc import platforms, report

ROOT = Path(__file__).resolve().parents[1]
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()

# For each kernel: its usual shapes, which the chart shows, and odd ones.
SHAPES = {
    "exp2": ([(65_536,)], [(65_003,)]),
    "to_half": ([(65_536,)], [(65_003,)]),
    "softmax": ([(64, 1024)], [(61, 1003)]),
    "mx_dequant": ([(128, 256)], [(115, 288)]),
    "sgemm": (
        [(n, n, n) for n in (64, 256, 1024)],
        [(61, 67, 63), (255, 257, 253), (1000, 1023, 1001), (97, 1531, 389), (1531, 97, 389)],
    ),
    "attention": ([(4, 1024)], [(3, 1001)]),
    "blur": ([(2560, 1920)], [(2551, 1913)]),
}
THREADED = {"sgemm": [(1024, 1024, 1024), (1000, 1023, 1001)], "attention": [(4, 1024)]}


class Row(NamedTuple):
    kernel: str
    shape: tuple[int, ...]
    threads: int
    seconds: float
    peer: str
    speed: float  # as a multiple of that peer's
    share: float  # of the limit
    limit: str

    @property
    def size(self):
        return " × ".join(map(str, self.shape))

    def __str__(self):
        return (
            f"| {self.kernel:10} | {self.size:18} | {self.threads:7} "
            f"| {timing.duration(self.seconds):>7} | {self.peer:12} | {self.speed:5.2f}× "
            f"| {f'{self.share:.0%} of {self.limit}':32} |"
        )


HEADING = (
    "| Kernel     | Size               | Threads |    Time | Fastest peer |  Speed "
    "| Share of the limit               |\n"
    "|------------|--------------------|--------:|--------:|--------------|-------:"
    "|----------------------------------|"
)


@cache
def compiled(name, platform, is_threaded, cc):
    options = {"threads": True} if is_threaded else {}
    return import_module(f"examples.{name}").schedule(platform, **options).compile(cc=cc)


def measure(name, shape, threads, options):
    timing.use_threads(1)  # so that no thread is left spinning by the reference
    arguments, expected, peers, tolerance = getattr(workloads, name)(*shape)
    kernel, output = compiled(name, options.platform, threads > 1, options.cc), [*arguments][-1]
    timing.use_threads(threads)
    arguments[output][...] = 0
    kernel(**arguments)
    np.testing.assert_allclose(arguments[output], expected, **{"rtol": 0} | (tolerance or {}))
    arguments[output][...] = 0

    rounds = max(1, options.rounds // 4) if threads > 1 else options.rounds
    found = report(kernel, arguments, peers, rounds=rounds, loops=options.verbose, copy=False)
    if options.verbose:
        print(found)
    share, limit = max(
        (found.gb_per_s / found.copy_gb_per_s, f"{found.copy_gb_per_s:.0f} GB/s copy"),
        (found.gflops / found.peak_gflops, f"{found.peak_gflops:.0f} GFLOP/s FMA peak")
        if found.gflops
        else (0, ""),
    )
    library = min(found.rivals, key=found.rivals.get).partition(":")[0]
    return Row(name, shape, threads, found.seconds, library, found.speed, share, limit)


def source_to_c(platform):
    """Seconds for a new Python to import schedc, schedule sgemm and emit its C."""
    script = (
        "from examples import sgemm; from schedc.platforms import get;"
        f"sgemm.schedule(get({platform.name!r})).c_code_str()"
    )
    run = partial(subprocess.run, [sys.executable, "-c", script], cwd=ROOT, check=True)
    return timing.race({"sgemm": run}, rounds=3)["sgemm"].best


def setting(platform, cc):
    packages = ("numpy", "scipy", "torch", "ml_dtypes", "halide")
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in packages)
    return f"{timing.machine()}, `{platform.name}`, {cc or 'the default C compiler'}; {versions}."


def publish(rows, text):
    import chart

    page = ROOT / "docs" / "performance.md"
    table = re.compile(r"(?<=<!-- measured -->\n).*(?=<!-- /measured -->)", re.DOTALL)
    page.write_text(table.sub(lambda _: f"{text}\n", page.read_text()))
    usual = [row for row in rows if row.shape in SHAPES[row.kernel][0]]
    chart.draw(usual, ROOT / "docs" / "kernels.svg")


def runnable_platforms():
    """Those that this machine runs itself: a model's or an emulator's times would mean nothing."""
    best = platforms.native().name
    return list(dict.fromkeys([best, *(["avx2"] if best == "avx512" else []), "c"]))


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", help=f"of {', '.join(SHAPES)}")
    parser.add_argument(
        "--platform",
        choices=runnable_platforms(),
        default=platforms.native().name,
        help="for schedc's kernels; the peers and the limits use all that the machine has",
    )
    parser.add_argument("--cc", help="the C compiler for schedc's kernels")
    parser.add_argument("--rounds", type=int, default=40, help="turns for each contestant")
    parser.add_argument("--threads", type=int, default=CORES, help="for the threaded rows")
    parser.add_argument("--verbose", action="store_true", help="show each kernel's whole report")
    parser.add_argument("--write", action="store_true", help="refresh docs/: the table and chart")
    options = parser.parse_args()
    if unknown := [name for name in options.kernels if name not in SHAPES]:
        parser.error(f"there is no kernel {unknown[0]!r}; choose from {', '.join(SHAPES)}")
    if min(options.rounds, options.threads) < 1:
        parser.error("--rounds and --threads must be positive")
    if options.write and options.kernels:
        parser.error("--write needs every kernel")
    options.platform = platforms.get(options.platform)
    return options


def main():
    options = parse_options()
    names = options.kernels or list(SHAPES)
    cases = [(name, shape, 1) for name in names for shapes in SHAPES[name] for shape in shapes]
    if options.threads > 1:
        cases += [(n, shape, options.threads) for n in names for shape in THREADED.get(n, ())]
    print(HEADING)
    rows = []
    for case in cases:
        rows.append(measure(*case, options))
        print(rows[-1], flush=True)
    notes = ["", setting(options.platform, options.cc)]
    if "sgemm" in names:
        seconds = source_to_c(options.platform)
        notes += ["", f"The sgemm schedule goes from source to C in {seconds:.2f} s."]
    print(*notes, sep="\n")
    if options.write:
        publish(rows, "\n".join([HEADING, *map(str, rows), *notes]))


if __name__ == "__main__":
    main()
