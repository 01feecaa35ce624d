"""The host model and the allocators, driven by C of the test's own."""

from __future__ import annotations

import numpy as np
import pytest

from schedc import instr_from_source, proc_from_source
from schedc.errors import ToolchainError

LD, ST, EX = "gemmini_config_ld(16);", "gemmini_config_st(16);", "gemmini_config_ex(WS, 0, 0);"
SUMS = "(1u << 31)"
BREACHES = {
    "gemmini_mvin(x, 0);": "channel 0, which is not configured",
    LD + "gemmini_extended_mvin3(x, 0, 1, 1);": "channel 2, which is not configured",
    "gemmini_mvout(x, 0);": "stores are not configured",
    f"gemmini_preload(0, {SUMS});": "execute pipeline is not configured",
    "gemmini_extended3_config_ld(16, 1, 0, 3);": "no load channel 3",
    "gemmini_config_st(-16);": "pitch of -16",
    "gemmini_extended_config_st(16, 2, 1);": "activation 2",
    "gemmini_config_ex(OS, 0, 0);": "only weight-stationary",
    "gemmini_extended_config_ex(WS, 0, 0, 1, 1, 1);": "cannot transpose both",
    "ACC_SCALE(1, NAN);": "not finite",
    f"gemmini_extended_config_ld(0, 2); gemmini_mvin(x, {SUMS});": "cannot scale",
    LD + "gemmini_extended_mvin(x, 0, 1, 17);": "17 rows",
    LD + "gemmini_extended_mvin(x, 0, 65, 1);": "65 columns",
    LD + f"gemmini_extended_mvin(x, {SUMS}, 17, 1);": "17 columns",
    ST + "gemmini_extended_mvout(x, 0, 0, 1);": "0 columns",
    EX + f"gemmini_extended_preload(0, {SUMS}, 16, 17, 16, 16);": "B has 17 rows",
    LD + "gemmini_extended_mvin(x, 16368, 32, 1);": "row 16384, past the scratchpad's",
    ST + f"gemmini_mvout(x, {SUMS} + 1009);": "row 1024, past the accumulator's",
    EX + "gemmini_compute_preloaded(0, 0);": "must follow a preload",
    EX + f"gemmini_preload(0, {SUMS}); gemmini_preload(0, {SUMS});": "followed by a compute",
    EX + f"gemmini_preload({SUMS}, {SUMS});": "B must be in the scratchpad",
    EX + "gemmini_preload(0, 16);": "into the accumulator",
    EX + f"gemmini_preload(0, {SUMS}); gemmini_compute_preloaded(GARBAGE_ADDR, 0);": "undefined",
    LD + "gemmini_mvin(x, 0); x[9]++; gemmini_fence();": "still being loaded",
    ST + "gemmini_mvout(x, 0); x[9]++; gemmini_fence();": "still being stored",
    LD + ST + "gemmini_mvout(x, 0); gemmini_mvin(x, 0); gemmini_fence();": "still storing",
    ST + "gemmini_mvout(x, 0);": "returned with copies in flight",
    "gemm_acc_malloc(64); gemm_acc_malloc(64 * 1024);": "accumulator is full",
}
ALLOCATING = """
uint32_t *out = (uint32_t *)x;
*out++ = gemm_malloc(17), *out++ = gemm_malloc(16), *out++ = gemm_malloc(0);
gemm_free(0), *out++ = gemm_malloc(48), *out++ = gemm_malloc(16), *out++ = gemm_malloc(16);
gemm_init_mem(), *out++ = gemm_malloc(256 << 10);
*out++ = gemm_acc_malloc(1024), *out++ = gemm_acc_malloc(64 * 1008);
gemm_acc_free(1u << 31), *out++ = gemm_acc_malloc(1024);
gemm_acc_init_mem(), *out++ = gemm_acc_malloc(64 << 10);
"""
# x times itself with one operand transposed, and then again with the same weights and a bias.
MULTIPLYING = f"""
{LD} gemmini_config_st(16); gemmini_extended_config_ex(WS, 0, 0, 1, %d, %d); gemmini_mvin(x, 0);
gemmini_preload(0, {SUMS}); gemmini_compute_preloaded(0, GARBAGE_ADDR);
gemmini_preload(GARBAGE_ADDR, 3u << 30); gemmini_compute_accumulated(0, 0);
gemmini_mvout(x, {SUMS}); gemmini_fence(); gemmini_flush(0);
"""
CASES = [*BREACHES, ALLOCATING, MULTIPLYING % (1, 0), MULTIPLYING % (0, 1)]
INCLUDES = '#include <include/gemmini.h>\n#include "gemm_malloc.h"\n#include "gemm_acc_malloc.h"'


@pytest.fixture(scope="module")
def run():
    arms = "".join(f"if ({{case}} == {k}) {{{{ {c} }}}}\n" for k, c in enumerate(CASES))
    source = "def raw(case: index, data: i8[16, 16]):\n    data[0, 0] += 0"
    raw = instr_from_source(source, "int8_t *x = {data};\n" + arms, INCLUDES)
    p = proc_from_source("def cases(k: index, v: i8[16, 16]):\n    raw(k, v)", {"raw": raw})
    kernel = p.compile("gemmini", opt="-O0")

    def run(c, x):
        kernel(CASES.index(c), x)
        return x

    return run


@pytest.mark.parametrize("c", BREACHES, ids=BREACHES.values())
def test_a_breach_stops_the_model(run, c):
    with pytest.raises(ToolchainError, match=BREACHES[c]):
        run(c, np.zeros((16, 16), np.int8))


def test_the_allocators_give_the_first_rows_that_fit(run):
    rows = run(ALLOCATING, np.zeros((16, 16), np.int8)).view(np.uint32).ravel()
    assert rows[:7].tolist() == [0, 2, 2**32 - 1, 3, 0, 1, 0]
    assert (rows[7:11] - 2**31).tolist() == [0, 16, 0, 0]


def test_what_only_a_user_s_own_instructions_reach(run):
    x = np.random.default_rng(0).integers(-1, 2, (16, 16), np.int8)
    assert np.array_equal(run(MULTIPLYING % (1, 0), x.copy()), 2 * x.T @ x + x)
    assert np.array_equal(run(MULTIPLYING % (0, 1), x.copy()), 2 * x @ x.T + x)
