"""The build cache: what its key holds, and what it survives."""

import ctypes
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from schedc import SchedcWarning
from schedc.cache import cached
from schedc.runtime import building
from schedc.runtime.tools import HOST_COMPILERS, Compiler, find_compiler


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SCHEDC_CACHE_DIR", str(tmp_path / "a cache"))
    return tmp_path / "a cache"


def never():
    raise AssertionError("it was built again")


def test_a_change_in_anything_that_a_build_reads_builds_again(tmp_path, monkeypatch):
    real = find_compiler(HOST_COMPILERS, "this test").command
    wrapper, header, log = tmp_path / "cc", tmp_path / "include" / "base.h", tmp_path / "log"
    header.parent.mkdir()
    header.write_text("#define BASE 100\n")
    wrapper.write_text(f'#!/bin/sh\necho >> "{log}"\nexec "{real}" "$@"\n')
    wrapper.chmod(0o755)

    def answer(term=1, flag=10):
        source = {"a.c": f'#include "base.h"\nint f(void) {{ return BASE + FLAG + {term}; }}'}
        flags = ["-shared", "-fPIC", f"-DFLAG={flag}", f"-I{header.parent}"]
        path = building.build(Compiler(str(wrapper), "gcc"), flags, source, ".so", "f")
        return ctypes.CDLL(str(path)).f(), len(log.read_text())

    assert [answer(), answer(), answer(term=2), answer(flag=20)] == [
        (111, 1),
        (111, 1),
        (112, 2),
        (121, 3),
    ]
    header.write_text("#define BASE 2000\n")
    assert answer() == (2011, 4)
    wrapper.write_text(wrapper.read_text() + "# upgraded\n")
    assert answer() == (2011, 5)
    monkeypatch.setattr(building, "cpu_identity", lambda: "another processor")
    assert answer() == (2011, 6)


@pytest.mark.parametrize("damage", [b"", b"conten", b"CONTENT"])
def test_a_damaged_entry_is_built_again(damage):
    cached(["key"], ".so", lambda: b"content").write_bytes(damage)
    assert cached(["key"], ".so", lambda: b"content").read_bytes() == b"content"
    assert cached(["key"], ".so", never).read_bytes() == b"content"


def test_concurrent_writers_each_get_a_whole_file():
    together = threading.Barrier(8)

    def write(number):
        content = bytes([number % 2]) * 500_000  # two builds of one key need not be identical
        return cached(["key"], ".so", lambda: (together.wait(), content)[1]).read_bytes()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(write, range(8))) == [bytes([n % 2]) * 500_000 for n in range(8)]


def test_a_writer_that_is_killed_leaves_nothing_that_is_believed(folder):
    program = (
        "import os, signal; from schedc.cache import cached;"
        "os.chmod = lambda *_: os.kill(os.getpid(), signal.SIGKILL);"
        "cached(['key'], '.so', lambda: b'half')"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    assert list(folder.glob("*/*"))
    assert cached(["key"], ".so", lambda: b"whole").read_bytes() == b"whole"


def test_an_unwritable_folder_warns_once_and_still_caches(folder):
    folder.write_text("a file stands where the folder should be")
    with pytest.warns(SchedcWarning, match="SCHEDC_CACHE_DIR") as warnings:
        for key in "ab":
            cached([key], ".so", lambda: b"content")
    assert len(warnings) == 1
    assert cached(["a"], ".so", never).read_bytes() == b"content"
