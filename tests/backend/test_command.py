"""The `schedc` command, and the CMake package that runs it."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import schedc
from schedc.command.outputs import depfile
from schedc.main import exocc, get_procs_from_module, load_user_code
from tests.support.sanitized import run

APP = Path(__file__).parents[2] / "examples" / "app"
CMAKE_DIR = Path(schedc.__file__).parent / "cmake"

KERNELS = """\
from schedc import *
from {settings} import FACTOR

@proc
def scale(n: size, x: f32[n]):
    for i in seq(0, n):
        x[i] = x[i] * FACTOR

@proc
def _hidden(x: f32):
    x = 0.0

@instr("nothing();")
def nothing():
    pass
"""


@pytest.fixture
def source(tmp_path, monkeypatch):
    folder = tmp_path / "my kernels"
    folder.mkdir()
    (folder / "gain.py").write_text("FACTOR = 3.0\n")
    (folder / "select.py").write_text(KERNELS.format(settings="gain"))
    monkeypatch.chdir(tmp_path)
    yield folder / "select.py"
    sys.modules.pop("gain", None)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def failure(capsys, *args):
    with pytest.raises(SystemExit) as exit:
        exocc(*args)
    assert exit.value.code
    message = capsys.readouterr().err
    assert "Traceback" not in message
    return message


def test_every_run_writes_the_same_bytes(source):
    runs = []
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        subprocess.run([sys.executable, "-m", "schedc", source], env=environment, check=True)
        runs.append(contents("select"))
    assert runs[0] == runs[1]
    assert sorted(runs[0]) == ["select.c", "select.d", "select.h"]
    rule = runs[0]["select.d"].decode()
    assert rule.startswith("select/select.c select/select.h : ")
    assert "my\\ kernels/gain.py" in rule and "my\\ kernels/select.py" in rule


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize("name", ["a:b #$", "100%", "a*", "a?", "[a]b", "(a) & 'é'", "a|b"])
def test_make_reads_any_path_that_the_depfile_holds(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in name, "ab":  # a wildcard would match the second
        Path(folder).mkdir()
        Path(folder, "k.py").touch()
    source, output = tmp_path / name / "k.py", Path(name.replace("|", "") + "_out", "k.c")
    output.parent.mkdir()
    output.touch()
    Path("Makefile").write_text(depfile([output], [str(source)]) + "\t@echo stale\n")
    later = (output.stat().st_mtime + 100,) * 2
    for touched, status in ("ab/k.py", 0), (source, 1):
        os.utime(touched, later)
        assert subprocess.run(["make", "-q", output]).returncode == status


@pytest.mark.parametrize("out", ["a;b", "a=b", "a|b", "a\\b", "a\nb", "a\tb", "~a"])
def test_a_path_that_make_cannot_read_is_refused(source, capsys, out):
    assert "--no-depfile" in failure(capsys, source, "-o", out) and not Path(out).exists()
    exocc(source, "-o", out, "--no-depfile")
    assert sorted(contents(out)) == ["select.c", "select.h"]


@pytest.mark.parametrize("options", [[], ["--target", "c"], ["--target", "avx2,c"]])
def test_a_source_that_exports_nothing_is_reported(source, options):
    source.write_text(source.read_text() + "__all__ = []")
    with pytest.warns(schedc.SchedcWarning, match="select.py exports no procedure"):
        exocc(source, *options)


def test_what_a_module_exports(source, monkeypatch):
    monkeypatch.syspath_prepend(source.parent)
    module = load_user_code(source)
    assert [p.name() for p in get_procs_from_module(module)] == ["scale"]
    module.__all__ = []
    assert get_procs_from_module(module) == []


@pytest.mark.parametrize(
    ("addition", "words"),
    [
        ("@proc\ndef bad(x: f32[2]):\n    x[2] = 0.0", "x[2] = 0.0"),
        ("@proc\ndef bad(x: f32[2]):\n    noop(required=True)", "noop(required=True)"),
        ("1 / 0", "ZeroDivisionError"),
        ("def (", "SyntaxError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("__all__ = ['absent']", "does not define"),
    ],
)
def test_an_error_leaves_the_old_files_whole(source, capsys, addition, words):
    exocc(source, "-o", "out", "-s", "lib")
    before = contents("out")
    source.write_text(source.read_text() + addition)
    assert words in failure(capsys, source, "-o", "out", "-s", "lib")
    assert contents("out") == before


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["absent.py", "-o", "out", "-s", "lib", "-p", "my kernels"], "cannot read"),
        (["other.py"], "need both"),
        (["--target", "z80"], "z80"),
        (["--target", "avx2,native"], "cannot choose `native`"),
        (["-p", "absent"], "no folder"),
        (["-o", "my kernels/gain.py"], "cannot write"),
    ],
)
def test_bad_arguments(source, capsys, args, words):
    assert words in failure(capsys, source, *args)


def test_dispatched_versions_must_ask_the_same_of_callers(source, capsys):
    source.write_text(
        source.read_text() + "def schedule(platform):\n"
        "    return scale if platform.name == 'c' else scale.add_assertion('n % 8 == 0')"
    )
    assert "n % 8 == 0" in failure(capsys, source, "--target", "avx2,c")


def test_version_and_cmake_dir(capsys):
    exocc("--cmake-dir")
    assert Path(capsys.readouterr().out.strip(), "schedcConfig.cmake").is_file()
    with pytest.raises(SystemExit):
        exocc("--version")
    assert schedc.__version__ in capsys.readouterr().out


needs_cmake = pytest.mark.skipif(
    not shutil.which("cmake") or platform.machine() != "x86_64", reason="needs cmake on x86-64"
)


def configure(project, build, package):
    command = f"-DSCHEDC_EXECUTABLE={Path(sys.executable).with_name('schedc')}"
    run("cmake", "-S", project, "-B", build, f"-D{package}_DIR={CMAKE_DIR}", command, cwd=project)


@needs_cmake
def test_the_example_application_picks_the_best_code(tmp_path):
    configure(APP, tmp_path, "schedc")
    run("cmake", "--build", ".", cwd=tmp_path)
    from schedc.platforms import native

    assert f"ran the {native().name} kernels" in run("./app", cwd=tmp_path)
    if shutil.which("qemu-x86_64"):
        for cpu, name in ("Nehalem", "c"), ("max", "avx2"):
            assert f"ran the {name} kernels" in run("qemu-x86_64", "-cpu", cpu, "app", cwd=tmp_path)


@needs_cmake
def test_exos_cmake_names_and_rebuilding_when_an_import_changes(source, tmp_path):
    project, build = source.parent, tmp_path / "build"
    vectorized = "from schedc.platforms import get\nfrom schedc.stdlib.scheduling import *\n"
    source.write_text(
        source.read_text() + vectorized + "scale = vectorize(scale, 'i', get('avx2'))"
    )
    (project / "main.c").write_text(
        '#include <stdio.h>\n#include "lib.h"\n'
        'int main(void) { float x[8] = {1}; scale(NULL, 8, x); printf("%g", x[0]); }'
    )
    (project / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.20)
        project(demo C)
        find_package(Exo REQUIRED)
        add_exo_library(NAME lib SOURCES select.py PYTHONPATH .)
        add_executable(main main.c)
        target_link_libraries(main demo::lib)""")
    configure(project, build, "Exo")
    emulator = [] if "avx2" in schedc.cpu_features() else ["qemu-x86_64", "-cpu", "max"]
    for factor in ("3", "12.5"):
        (project / "gain.py").write_text(f"FACTOR = {float(factor)}\n")
        run("cmake", "--build", ".", cwd=build)
        assert run(*emulator, "./main", cwd=build) == factor
    assert (build / "lib.exo" / "lib.h").is_file()
