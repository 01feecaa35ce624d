"""`c_code_str()` finds the target of GPU and hardware loops, where the procedure shows it."""

import pytest

from schedc import HardwareLoopError, bind_loop, hardware_loop, platforms
from schedc.stdlib.scheduling import vectorize
from tests.support.gpu import AMDGCN, kernel
from tests.support.snippets import snippet

DOUBLE = kernel("n: size, x: f32[n]", "for i in seq(0, n):\n    x[i] = 2.0 * x[i]")


def test_gpu_loops_give_cuda():
    p = bind_loop(DOUBLE, "i", "block")
    assert p.c_code_str() == p.c_code_str("cuda")


def test_an_operation_on_64_lanes_gives_amdgcn():
    body = "s: f32\na: f32[64]\ns = 0.0\nfor t in threads(0, 64):\n    a[t] = x[t]\nadd(s, a)"
    p = kernel("x: f32[64]", body, add=AMDGCN.warp_reduction("add"))
    assert p.c_code_str() == p.c_code_str("amdgcn")


@pytest.mark.parametrize("name", ["helium", "hexagon", "ascend"])
def test_a_hardware_loop_is_for_the_target_of_its_instructions(name):
    # A copy, since on Hexagon float arithmetic is a call, which no hardware loop may hold.
    copy = snippet("n: size, x: f32[n], y: f32[n]", "for i in seq(0, n):\n    y[i] = x[i]")
    p, parts = vectorize(copy, "i", platforms.get(name), rc=True)
    p = hardware_loop(p, parts.loop)
    assert p.c_code_str() == p.c_code_str(name)


@pytest.mark.parametrize("name", ["c", "avx2"])
def test_it_is_never_quietly_a_plain_loop(name):
    p, parts = vectorize(DOUBLE, "i", platforms.get(name), rc=True)
    with pytest.raises(HardwareLoopError, match="no `hwloop` loops"):
        hardware_loop(p, parts.loop).c_code_str()
