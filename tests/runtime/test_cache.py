"""The build cache: what its key holds, and what it survives."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from schedc import SchedcWarning
from schedc.cache import cached
from schedc.runtime import building
from schedc.runtime.tools import HOST_COMPILERS, Compiler, find_compiler, find_program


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


def value_of_f(source, *flags, cc="gcc"):
    if not find_program(cc):
        pytest.skip(f"needs {cc}")
    compiler = find_compiler([Compiler(cc, cc)], "this test")
    files = {"a.c": source, "b.c": "typedef int nothing;"}
    path = building.build(compiler, ["-shared", "-fPIC", *flags], files, ".so", "f")
    return ctypes.CDLL(str(path)).f()


def rewrite(path, text):
    """An edit that keeps the file's date."""
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_headers_count_however_they_are_reached(cc, tmp_path, monkeypatch):
    first, second, odd = tmp_path / "first", tmp_path / "second", tmp_path / "a b#$:c"
    for folder in second / "sub", odd:
        folder.mkdir(parents=True)
    (odd / "forced.h").write_text('#include "ones.inc"\n')
    (odd / "ones.inc").write_text("#define ONES 1\n")
    (second / "sub" / "tens.h").write_text("#define TENS 10\n")
    monkeypatch.setenv("C_INCLUDE_PATH", f"{first}:{second}")

    def answer():
        source = "#include <sub/tens.h>\nint f(void) { return TENS + ONES; }"
        return value_of_f(source, "-include", str(odd / "forced.h"), cc=cc)

    assert answer() == 11
    rewrite(odd / "ones.inc", "#define ONES 2\n")
    assert answer() == 12
    rewrite(second / "sub" / "tens.h", "#define TENS 20\n")
    assert answer() == 22
    (first / "sub").mkdir(parents=True)
    (first / "sub" / "tens.h").write_text("#define TENS 30\n")
    assert answer() == 32
    monkeypatch.setattr(building, "_compile", lambda *_, **__: never())
    assert answer() == 32


def test_a_library_that_was_found_by_name_counts(tmp_path):
    def answer(folder, value):
        folder.mkdir(exist_ok=True)
        (folder / "g.c").write_text(f"int g(void) {{ return {value}; }}")
        subprocess.run("cc -fPIC -c g.c; ar rc libmine.a g.o", shell=True, cwd=folder, check=True)
        flags = f"-L{tmp_path / 'first'}", f"-Wl,-L,{tmp_path / 'second'}", "-lmine"
        return value_of_f("int g(void); int f(void) { return g(); }", *flags)

    places = ["second", "second", "first"]
    assert [answer(tmp_path / name, k) for k, name in enumerate(places)] == [0, 1, 2]


def test_a_file_that_changes_under_a_build_is_not_trusted(tmp_path):
    def build():
        time.sleep(0.02)  # a file's clock may be a tick behind
        (tmp_path / "header").write_text("new")
        return b"from the old text"

    read = [str(tmp_path / "header")]
    cached(["key"], ".so", build, read)
    assert cached(["key"], ".so", lambda: b"fresh", read).read_bytes() == b"fresh"
    assert cached(["key"], ".so", never).read_bytes() == b"fresh"


def test_the_gpu_counts_where_a_flag_leaves_it_to_the_compiler(tmp_path, monkeypatch):
    nvcc = tmp_path / "nvcc"
    nvcc.write_text("#!/bin/sh\nprintf $GPU > output.s\n")
    nvcc.chmod(0o755)
    monkeypatch.setattr(building, "gpu_identity", lambda: os.environ["GPU"])

    def built_for(gpu, *flags):
        monkeypatch.setenv("GPU", gpu)
        return building.build(Compiler(str(nvcc), "cuda"), flags, {}, ".s", "f").read_text()

    for flags in ["-arch=native"], ["--gpu-architecture", "native"]:
        assert [built_for("80", *flags), built_for("90", *flags)] == ["80", "90"]
    assert [built_for("80", "-arch=sm_75"), built_for("90", "-arch=sm_75")] == ["80", "80"]
