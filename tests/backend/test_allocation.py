"""No buffer overflows its size or the stack, and a call that finds no memory can be made again."""

import subprocess
import threading

import numpy as np
import pytest

from schedc import SchedcError, instr_from_source
from schedc.libs.memories import AVX2, DRAM, DRAM_STACK, MDRAM
from schedc.stdlib.scheduling import rename
from tests.support.sanitized import COMPILERS, SANITIZERS, STRICT, run
from tests.support.snippets import snippet


class Malloced(DRAM):
    """A user's own, which multiplies its extents with no thought of overflow."""

    @classmethod
    def alloc(cls, new_name, prim_type, shape, srcinfo):
        size = " * ".join([f"sizeof({prim_type})", *shape])
        return f"{prim_type} *{new_name} = malloc({size});\nif (!{new_name}) abort();"


def counting(extents, memory=DRAM):
    """Adds `n` to `x[0]`, by way of a buffer with these extents."""
    rest = ", 0" * extents.count(",")
    return snippet(
        "n: size, x: [f32][1]",
        f"t: f32[{extents}] @ Memory\nfor i in seq(0, n):\n t[i{rest}] = 1.0\n"
        f"for i in seq(0, n):\n x[0] += t[i{rest}]",
        Memory=memory,
    )


def assert_fails_then_works(p, huge, expected=5):
    x = np.zeros(4, np.float32)[: 1 if p.args()[1].shape()[0].value() == 1 else 4]
    with pytest.raises(MemoryError) as caught:
        p(huge, x)
    assert isinstance(caught.value, SchedcError)
    x[:] = 0
    p(5, x)
    assert (x == expected).all()


@pytest.mark.parametrize(
    "extents, memory, huge",
    [
        ("n", DRAM, 2**55),
        ("n", DRAM, 2**62),
        ("n", MDRAM, 2**62 + 1),
        ("n, n, n", Malloced, 2**21),
        ("n, 1024", DRAM, 2**52),
        ("4 * n", DRAM, 2**62 + 1),
        ("n + n + 3", DRAM, 2**63 - 1),
        ("(n + 7) / 8 * 8", DRAM, 2**63 - 2),
    ],
)
def test_a_buffer_with_no_room(extents, memory, huge):
    assert_fails_then_works(counting(extents, memory), huge)


COUNT = rename(counting("n"), "count")
IN_CALLEE_AND_THREADS = snippet(
    "n: size, x: f32[4]",
    """outer: f32[1000]
outer[0] = 0.0
for j in par(0, 4):
    inner: f32[300 + j]
    inner[0] = outer[0]
    for k in par(0, 1):
        count(n, x[j : j + 1])
    x[j] += inner[0]
x[0] += outer[0]""",
    count=COUNT,
)


def test_a_failure_in_a_callee_under_par_loops():
    assert_fails_then_works(IN_CALLEE_AND_THREADS, 2**55)


def test_a_failure_ends_a_par_loop_of_endless_trips():
    p = snippet(
        "n: size, x: f32[1]",
        "for j in par(0, n):\n y: f32[1]\n y[0] = 0.0\n count(n, y)\n if j == 3:\n  x[0] = y[0]",
        count=COUNT,
    )
    assert_fails_then_works(p, 2**62)


@pytest.mark.parametrize("cc", COMPILERS)
def test_c_aborts_unless_told_otherwise_and_leaks_nothing(cc, tmp_path):
    IN_CALLEE_AND_THREADS.compile_c(tmp_path, "lib")
    (tmp_path / "main.c").write_text("""int failures;
        #include "lib.c"
        int main(void) {
            float x[4] = {0};
            snippet(0, INT64_MAX, x);
            snippet(0, 5, x);
            return failures != 1 || x[3] != 5;
        }""")
    hook = "-DSCHEDC_OUT_OF_MEMORY(name)=failures++"
    run(cc, *STRICT, *SANITIZERS, hook, "main.c", "-o", "told", cwd=tmp_path)
    run("./told", cwd=tmp_path)
    run(cc, *STRICT, "-O2", "-fopenmp", "main.c", "-o", "plain", cwd=tmp_path)
    assert subprocess.run(["./plain"], cwd=tmp_path).returncode == -6


def test_no_return_leaves_an_instructions_own_openmp_region(tmp_path):
    pragma = instr_from_source("def threaded():\n    pass", "#pragma omp parallel for")
    p = snippet(
        "n: size, x: f32[4]",
        "threaded()\nfor j in seq(0, 4):\n t: f32[n]\n t[0] = 1.0\n x[j] = t[0]",
        threaded=pragma,
    )
    p.compile_c(tmp_path, "lib")
    run("gcc", *STRICT, "-fopenmp", "-c", "lib.c", cwd=tmp_path)


def summing(count, size, callee=None):
    """Fills `count` buffers on the stack, calls on, and then sums them."""
    lines = [f"t{k}: f64[{size}] @ DRAM_STACK" for k in range(count)]
    lines += [f"for i in seq(0, {size}):\n t{k}[i] = x[1]" for k in range(count)]
    lines += ["callee(x)"] * bool(callee)
    lines += [f"for i in seq(0, {size}):\n x[0] += t{k}[i]" for k in range(count)]
    return snippet("x: f64[2]", "\n".join(lines), DRAM_STACK=DRAM_STACK, callee=callee)


@pytest.mark.parametrize("count, size, depth", [(1, 2**21, 1), (12, 2**14, 1), (1, 2**14, 12)])
def test_large_stack_buffers_run_on_a_small_stack(count, size, depth):
    p = None
    for level in range(depth):
        p = rename(summing(count, size, p), f"level{level}")
    kernel, x = p.compile(opt="-O0"), np.float64([0, 1])
    before = threading.stack_size(512 << 10)
    try:
        (thread := threading.Thread(target=kernel, args=[x])).start()
    finally:
        threading.stack_size(before)
    thread.join()
    assert x[0] == count * size * depth


def test_registers_that_outgrow_the_stack():
    from schedc.platforms.x86 import mm256_loadu_ps, mm256_storeu_ps

    def copying(rows):
        return snippet(
            "n: size, x: f32[8]",
            f"t: f32[{rows}, 8] @ AVX2\nload(t[{rows} - 1, :], x)\nstore(x, t[{rows} - 1, :])",
            AVX2=AVX2,
            load=mm256_loadu_ps,
            store=mm256_storeu_ps,
        ).compile("avx2")

    with pytest.raises(SchedcError, match="too large for the stack"):
        copying(2**20)
    kernel, x = copying("n"), np.arange(8, dtype=np.float32)
    with pytest.raises(MemoryError):
        kernel(2**20, x)
    kernel(1000, x)
    assert x.tolist() == list(range(8))
