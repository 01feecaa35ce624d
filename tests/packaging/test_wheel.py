"""A wheel is built from a source archive, and used from elsewhere. Nothing is downloaded."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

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

if __name__ == "__main__":
    x = np.arange(11, dtype=np.float32)
    fast(x=x)
    fast.history().save("steps.html")
    print(schedc.__file__, x.sum())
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


def test_it_works_outside_the_checkout(wheel, tmp_path):
    site, work = tmp_path / "site packages", tmp_path / "my work"
    work.mkdir()
    (work / "kernels.py").write_text(USER_PROGRAM)
    offline = ["--no-index", "--no-deps", "--no-compile", "--disable-pip-version-check"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, wheel, cwd=work)
    out = run(sys.executable, "kernels.py", cwd=work, PYTHONPATH=str(site))
    assert out == f"{site / 'schedc' / '__init__.py'} 385.0\n"
    run(site / "bin" / "schedc", "kernels.py", "-o", "out", cwd=work, PYTHONPATH=str(site))
    assert "void squares(" in (work / "out" / "kernels.h").read_text()
