"""Skipping a test whose compiler or emulator is missing. In CI, that is a failure."""

import os
from functools import cache

import numpy as np
import pytest

from schedc import ToolchainError, proc_from_source
from schedc.runtime.tools import find_program

EXHAUSTIVE = bool(os.environ.get("SCHEDC_EXHAUSTIVE"))
CLANG = find_program("clang-19") or find_program("clang")

# Only a skip, even in CI, which has the CUDA toolkit on some machines alone.
needs_nvcc = pytest.mark.skipif(not find_program("nvcc"), reason="install the CUDA toolkit")


@cache
def _obstacle(target, cc):
    try:
        probe = proc_from_source("def probe(y: f32):\n    y = 1.0")
        probe.compile(target=target, cc=cc)(np.zeros((), np.float32))
    except ToolchainError as error:  # which names the package
        return str(error)
    return None


def _give_up(reason):
    (pytest.fail if os.environ.get("SCHEDC_REQUIRE_TOOLCHAINS") else pytest.skip)(reason)


def need_target(target, cc=None):
    if obstacle := _obstacle(target, cc):
        _give_up(obstacle)


def need_programs(*programs):
    if missing := [name for name in programs if not find_program(name)]:
        _give_up(f"install {', '.join(missing)}")
