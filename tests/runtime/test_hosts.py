"""Hosts unlike this one, played by stand-ins, and forked children."""

from __future__ import annotations

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from schedc import ToolchainError, proc
from schedc.runtime import cpu
from schedc.runtime.targets import AVX2_FEATURES


@proc
def fill(n: size, x: f32[n]):
    for i in par(0, n):
        x[i] = 1.0


APPLE_CLANG = """#!/bin/sh
case "$*" in *"-Xpreprocessor -fopenmp"*) ;; *-fopenmp*)
    echo "clang: error: unsupported option '-fopenmp'"; exit 1
esac
case "$*" in *-lomp*) [ -e "$0.libomp" ] || { echo "ld: library 'omp' not found"; exit 1; }; esac
exec gcc $(echo "$*" | sed 's/-Xpreprocessor//; s/-lomp//')
"""


def test_apples_clang_gets_openmp_in_its_own_words(tmp_path):
    (cc := tmp_path / "apple-cc").write_text(APPLE_CLANG)
    cc.chmod(0o755)
    with pytest.raises(ToolchainError, match="brew install libomp"):
        fill.compile(cc=cc)
    (tmp_path / "apple-cc.libomp").touch()
    fill.compile(cc=cc)(x=(x := np.zeros(9, np.float32)))
    assert x.all() and "GOMP_parallel" in fill.compile(cc=cc).assembly()


def test_an_intel_mac_has_avx2(monkeypatch):
    names = "sse sse2 sse3 supplementalsse3 sse4_1 sse4_2 avx1_0 avx2_0 fma f16c"
    listing = "".join(f"hw.optional.{name}: 1\n" for name in names.split())
    listing += "hw.optional.avx512f: 0\n"
    monkeypatch.setattr(cpu, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: SimpleNamespace(stdout=listing))
    found = cpu.cpu_features.__wrapped__.__wrapped__()
    assert found >= set(AVX2_FEATURES) and "avx512f" not in found


FORKS = """
from __future__ import annotations
import os, signal, threading, time
import numpy as np
from schedc import *
from schedc import InProcess, Target
from schedc.libs.memories import DRAM_STATIC
from schedc.runtime import targets
from schedc.stdlib.scheduling import rename

@proc
def fill(n: size, x: f32[n]):
    for i in par(0, n):
        x[i] = 1.0

@proc
def count(n: size, x: f32[2]):
    t: f32[1] @ DRAM_STATIC
    t[0] = 0.0
    x[1] = 1.0
    for i in seq(0, n):
        t[0] += x[1]
    x[0] = t[0]

class Stuck(InProcess):
    def load(self, program):
        building.set()
        time.sleep(60)

def work(p):
    x, y = np.zeros(999, np.float32), np.zeros(2, np.float32)
    p(x=x), count.compile(opt="-O0")(3, y)
    return x.all() and y[0] == 3

def works_in_child(p, generations):
    if (child := os.fork()) == 0:
        signal.alarm(30)
        os._exit(not (work(p) and (generations == 1 or works_in_child(p, generations - 1))))
    return os.waitpid(child, 0)[1] == 0

assert work(fill)
busy, building = np.zeros(2, np.float32), threading.Event()
threading.Thread(target=count.compile(opt="-O0"), args=[1 << 60, busy], daemon=True).start()
native = targets._host_targets()["native"]
targets._host_targets()["native"] = Target(name="native", runner=Stuck())
threading.Thread(target=rename(fill, "stuck"), args=[2, busy], daemon=True).start()
building.wait()
targets._host_targets()["native"] = native
while not busy[1]:
    time.sleep(0.01)
assert works_in_child(rename(fill, "fresh"), 2)
fill(x=busy)
"""


def test_kernels_work_in_a_child_forked_amid_calls_and_builds(tmp_path):
    (tmp_path / "forks.py").write_text(FORKS)
    environment = os.environ | {"OMP_NUM_THREADS": "3"}
    subprocess.run([sys.executable, tmp_path / "forks.py"], env=environment, check=True, timeout=90)
