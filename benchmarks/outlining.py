"""A 32×32×32 matmul at 8 sites: inlined, outlined, and outlined with its qualifiers removed."""

import argparse
import ctypes
import re
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import timing

# isort: split
import numpy as np

from schedc import proc_from_source
from schedc.stdlib.scheduling import outline, simplify
from schedc.stdlib.stdlib import unroll_and_jam

SITES, N = 8, 32
NEST = f"""
    for i in seq(0, {N}):
        for k in seq(0, {N}):
            for j in seq(0, {N}):
                C[{{0}}, i, j] += A[{{0}}, i, k] * B[{{1}}, k, j]"""
SHAPE = f"f32[{SITES}, {N}, {N}]"

products = proc_from_source(
    f"def products(A: {SHAPE}, B: {SHAPE}, C: {SHAPE}):\n"
    "    assert aligned(A, 64) and aligned(B, 64) and aligned(C, 64)"
    + "".join(NEST.format(site, SITES - 1 - site) for site in range(SITES))
)


def versions(rolled):
    """The C of each contestant. Unless `rolled`, a pass over a row takes four steps of `k`."""
    inlined = products
    for loop in [] if rolled else products.find_loop("k", many=True):
        inlined = simplify(unroll_and_jam(inlined, loop, 4))
    outlined, _ = outline(inlined, "for i in _: _", "matmul")
    return {
        "inlined": inlined.c_code_str(),
        "outlined": outlined.c_code_str(),
        "no qualifiers": without_qualifiers(outlined.c_code_str()),
    }


def without_qualifiers(source):
    """The same C as a compiler that proves nothing would emit."""
    source = re.sub(r"__builtin_assume_aligned\((\w+), \d+\)", r"\1", source)
    return re.sub(r"\brestrict\b", "", source)


def build(source, cc, opt, stem):
    """The function, and the bytes of machine code in its file."""
    code, binary, library = (stem.with_suffix(suffix) for suffix in (".c", ".o", ".so"))
    code.write_text(source)
    subprocess.run([cc, opt, "-march=native", "-fPIC", "-c", code, "-o", binary], check=True)
    subprocess.run([cc, "-shared", binary, "-o", library], check=True)
    sections = subprocess.run(["size", "-A", binary], capture_output=True, text=True, check=True)
    size = sum(map(int, re.findall(r"^\.text\S*\s+(\d+)", sections.stdout, re.MULTILINE)))
    return ctypes.CDLL(str(library)).products, size


def aligned_matrices():
    values = np.random.default_rng(0).uniform(-1, 1, 3 * SITES * N * N + 16).astype(np.float32)
    start = -values.ctypes.data % 64 // 4
    return values[start : start + 3 * SITES * N * N].reshape(3, SITES, N, N)


def compare(sources, cc, opt, folder):
    a, b, c = matrices = aligned_matrices()
    pointers = [ctypes.c_void_p(matrix.ctypes.data) for matrix in matrices]
    contestants, sizes = {}, {}
    for number, (label, source) in enumerate(sources.items()):
        function, sizes[label] = build(source, cc, opt, Path(folder, f"products{number}"))
        contestants[label] = partial(function, None, *pointers)
        c[:] = 0
        contestants[label]()
        np.testing.assert_allclose(c, a @ b[::-1], atol=1e-4)
    times = timing.race(contestants, rounds=101, round_seconds=0.001)
    speeds = timing.report(f"{cc} {opt} -march=native", times, peers=["inlined"])
    print(
        f"  outlined: {sizes['outlined']} bytes of {sizes['inlined']} inlined "
        f"({sizes['outlined'] / sizes['inlined']:.0%}), "
        f"and {speeds['outlined'] / speeds['no qualifiers']:.1f}× as fast as without qualifiers"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compilers", nargs="*", default=["gcc"], metavar="CC")
    parser.add_argument("--rolled", action="store_true", help="leave the three loops as they are")
    options = parser.parse_args()
    sources = versions(options.rolled)
    print(timing.machine())
    for cc in options.compilers:
        for opt in "-O2", "-O3":
            with tempfile.TemporaryDirectory() as folder:
                compare(sources, cc, opt, folder)


if __name__ == "__main__":
    main()
