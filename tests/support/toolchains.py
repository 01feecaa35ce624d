"""Skipping a test whose compiler or emulator is missing. In CI, that is a failure."""

import os
from functools import cache

import numpy as np
import pytest

from schedc import ToolchainError, proc_from_source

EXHAUSTIVE = bool(os.environ.get("SCHEDC_EXHAUSTIVE"))


@cache
def _obstacle(target, cc):
    try:
        probe = proc_from_source("def probe(y: f32):\n    y = 1.0")
        probe.compile(target=target, cc=cc)(np.zeros((), np.float32))
    except ToolchainError as error:  # which names the package
        return str(error)
    return None


def need_target(target, cc=None):
    if obstacle := _obstacle(target, cc):
        (pytest.fail if os.environ.get("SCHEDC_REQUIRE_TOOLCHAINS") else pytest.skip)(obstacle)
