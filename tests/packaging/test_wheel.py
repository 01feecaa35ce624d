"""A wheel is built from a source archive, and used from elsewhere. Nothing is downloaded."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.toolchains import need_programs

ROOT = Path(__file__).parents[2]
LITTER = shutil.ignore_patterns("__pycache__", "*.egg-info", ".*")

USER_PROGRAM = """\
from __future__ import annotations
import numpy as np
import schedc
from schedc import *
from schedc.platforms import native
from schedc.stdlib.scheduling import *

@proc
def squares(n: size, x: f32[n]):
    for i in seq(0, n):
        x[i] = x[i] * x[i]

fast = rename(vectorize(squares, "i", native()), "fast")

@jit(outputs="y", batch="n")
def doubled(n: natural, x: R[n], y: R[n]):
    for i in range(n):
        y[i] = 2.0 * x[i]

if __name__ == "__main__":
    x = np.arange(11, dtype=np.float32)
    fast(x=x)
    fast.history().save("steps.html")
    print(schedc.__file__, doubled(x).sum(), schedc.report(doubled, {"x": x}, rounds=1).threads)
"""


def run(*command, cwd, **variables):
    env = {**os.environ, **variables}
    ran = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    pytest.importorskip("build")
    copy = tmp_path_factory.mktemp("checkout")
    shutil.copytree(ROOT / "src", copy / "src", ignore=LITTER)
    for name in "README.md", "pyproject.toml", "setup.cfg":
        shutil.copy(ROOT / name, copy)
    run(sys.executable, "-m", "build", "--no-isolation", cwd=copy)
    (built,) = copy.glob("dist/*.whl")
    return built


def test_it_holds_every_file_of_the_package(wheel):
    source = wheel.parents[1] / "src"
    files = {str(f.relative_to(source)) for f in source.glob("schedc/**/*") if f.is_file()}
    wanted = {name for name in files if "__pycache__" not in name}
    assert "schedc/py.typed" in wanted
    assert wanted - set(zipfile.ZipFile(wheel).namelist()) == set()


def git_url(checkout, repository):
    need_programs("git")
    shutil.copytree(checkout, repository, ignore=shutil.ignore_patterns("dist", "*.egg-info"))
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Add all"]:
        run("git", *author, *command, cwd=repository)
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_it_works_outside_the_checkout(wheel, tmp_path, origin):
    package = wheel if origin == "wheel" else git_url(wheel.parents[1], tmp_path / "repository")
    site, work = tmp_path / "site packages", tmp_path / "my work"
    work.mkdir()
    (work / "kernels.py").write_text(USER_PROGRAM)
    offline = ["--no-index", "--no-deps", "--no-compile", "--disable-pip-version-check"]
    offline += ["--no-build-isolation", "--no-cache-dir"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, package, cwd=work)
    out = run(sys.executable, "kernels.py", cwd=work, PYTHONPATH=str(site))
    assert out == f"{site / 'schedc' / '__init__.py'} 770.0 1\n"
    run(site / "bin" / "schedc", "kernels.py", "-o", "out", cwd=work, PYTHONPATH=str(site))
    assert "void squares(" in (work / "out" / "kernels.h").read_text()
