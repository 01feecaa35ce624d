"""A user's names capture nothing in the C of instructions, memories, externs or the system."""

import numpy as np
import pytest

from schedc import DRAM, Extern, compile_procs, instr_from_source, proc_from_source
from schedc.stdlib.scheduling import rename
from tests.support.sanitized import COMPILERS, run
from tests.support.snippets import snippet
from tests.support.toolchains import needs_nvcc

TENFOLD = {
    "a constant": ("static const float gain = 10;", "({} * gain)"),
    "an enumerator": ("enum { unit = 1, gain = 10 };", "({} * gain)"),
    "a macro": ("#define gain 10", "({} * gain)"),
    "a macro's body": ("static float gain = 10;\n#define TEN(v) \\\n ((v) * gain)", "TEN({})"),
    "a macro's local": ("#define TEN(v) ({ float gain = 10; gain * (v); })", "TEN({})"),
    "a local": ("", "({{ float gain = 10; gain * {}; }})"),
    "a type": ("typedef float gain;", "((gain)10 * {})"),
    "a function": ("static float gain (float v) { return 10 * v; }", "gain ({})"),
    "a pointer": (
        "static float f(float v) { return 10 * v; }\nstatic float (*gain)(float) = f;",
        "gain({})",
    ),
}


class Spelled(Extern):
    def __init__(self, c_global, form):
        super().__init__("tenfold")
        self.texts = {"global": c_global}
        self.form = form

    def typecheck(self, args):
        return args[0].type

    def globl(self, prim_type):
        return self.texts["global"]

    def compile(self, args, prim_type):
        return self.form.format(*args)


def through_extern_and_instruction(c_global, form):
    """A procedure named `gain` gives a variable of that name to the C, in both ways."""
    template = f"*{{y}} = {form.replace('{}', '*{x}')};"
    tenfold = instr_from_source(
        "def tenfold(x: f32, y: f32):\n    y = 10.0 * x", template, c_global
    )
    for call, names in (
        ("y[0] = tenfold(gain)", {"tenfold": Spelled(c_global, form)}),
        ("tenfold(gain, y[0])", {"tenfold": tenfold}),
    ):
        p = snippet("x: f32[1], y: f32[1]", f"gain: f32\ngain = x[0]\n{call}", **names)
        p, y = rename(p, "gain"), np.zeros(1, np.float32)
        p(np.float32([3]), y)
        assert f"void {p.c_name()}(" in p.c_code_str()
        yield y[0]


@pytest.mark.parametrize("kind", TENFOLD)
def test_foreign_c_keeps_its_own_name(kind):
    assert list(through_extern_and_instruction(*TENFOLD[kind])) == [30, 30]


def test_so_does_a_header_included_by_its_full_path(tmp_path):
    (tmp_path / "inner.h").write_text(TENFOLD["a macro's body"][0])
    (tmp_path / "outer.h").write_text('#include "inner.h"')
    include = f'#include "{tmp_path}/outer.h"'
    assert list(through_extern_and_instruction(include, "TEN({})")) == [30, 30]


class Pooled(DRAM):
    @classmethod
    def global_(cls):
        return "static float pool[8];"

    @classmethod
    def alloc(cls, new_name, prim_type, shape, srcinfo):
        return f"float *{new_name} = pool;"

    @classmethod
    def free(cls, new_name, prim_type, shape, srcinfo):
        return ""


def padded(name, count):
    return f"const int pad = 4; float *{name}_raw = malloc(4 * ({count} + pad));"


class Padded(DRAM):
    """Declares a fixed name in a helper, and one that it makes from the buffer's."""

    @classmethod
    def alloc(cls, new_name, prim_type, shape, srcinfo):
        return f"{padded(new_name, shape[0])}\nfloat *{new_name} = {new_name}_raw + pad;"

    @classmethod
    def free(cls, new_name, prim_type, shape, srcinfo):
        return f"free({new_name}_raw);"


@pytest.mark.parametrize(
    "memory, size, buffer, source, total",
    [
        (Pooled, "n", "t", "pool", "s"),
        (Pooled, "n", "pool", "x", "s"),
        (Padded, "pad", "t", "x", "s"),
        (Padded, "n", "t", "t_raw", "s"),
        (Padded, "n", "t", "x", "t_raw"),
    ],
)
def test_a_memory_keeps_its_own_names(memory, size, buffer, source, total):
    p = snippet(
        f"{size}: size, {source}: f32[{size}], y: f32[1]",
        f"""for once in seq(0, 1):
    {buffer}: f32[{size}] @ Memory
    {total}: f32
    {total} = 0.0
    for i in seq(0, {size}):
        {buffer}[{size} - 1 - i] = 2.0 * {source}[i]
    for i in seq(0, {size}):
        {total} += {buffer}[i] * {source}[i]
    y[0] = {total}""",
        Memory=memory,
    )
    x, y = np.arange(1, 7, dtype=np.float32), np.zeros(1, np.float32)
    p(6, x, y)
    assert y[0] == 2 * x @ x[::-1] and x.tolist() == [1, 2, 3, 4, 5, 6]


def filling(name, loop="par"):
    return proc_from_source(f"def {name}(x: f32[32]):\n for i in {loop}(0, 32):\n  x[i] += 1.0")


@pytest.mark.parametrize("cc", COMPILERS)
def test_exports_replace_nothing_that_libc_or_openmp_calls(cc, tmp_path):
    names = "pthread_attr_init sysconf syscall times GOMP_parallel omp_get_num_threads getpid"
    procs = [filling(name) for name in names.split()]
    compile_procs(procs, tmp_path, "lib.c", "lib.h")
    calls = "".join(f"{p.c_name()}(0, x); " for p in procs)
    includes = "".join(f"#include <{name}.h>\n" for name in ("omp", "pthread", "unistd"))
    (tmp_path / "main.c").write_text(
        f'{includes}#include "lib.h"\n'
        f"int main(void) {{ float x[32] = {{0}}; {calls} return x[0] + x[31] != 14; }}"
    )
    run(cc, "-O1", "-fopenmp", "main.c", "lib.c", "-o", "main", cwd=tmp_path)
    run("./main", cwd=tmp_path)


def test_other_names_are_kept():
    for name in "norm", "step", "omp_saxpy", "acc_sum", "dim3":
        assert filling(name).c_name() == name


@needs_nvcc
def test_cuda_keeps_the_names_that_its_headers_declare(tmp_path):
    names = "normcdf max dim3 threadIdx cudaMalloc cudaSuccess cudaSaxpy"
    procs = [filling(name, "threads") for name in names.split()]
    procs.append(
        snippet(
            "cudaStreamDefault: size, threadIdx: f32[32], float4: f32[32]",
            "for expf in threads(0, 32):\n float4[expf] = exp(threadIdx[expf])",
        )
    )
    compile_procs(procs, tmp_path, "lib.cu", "lib.h", target="cuda")
    run("nvcc", "-arch=sm_90", "-c", "lib.cu", cwd=tmp_path)
    exported = run("nm", "--defined-only", "lib.o", cwd=tmp_path).split()
    assert all(p.c_name() in exported for p in procs) and "cudaSaxpy" in exported


@pytest.mark.parametrize("name", ["times", "truncate", "error", "sleep"])
def test_a_name_that_libc_only_links_is_kept_where_nothing_needs_it(name):
    p, x = filling(name, "seq"), np.zeros(32, np.float32)
    p(x)
    assert p.c_name() == name and x.sum() == 32
