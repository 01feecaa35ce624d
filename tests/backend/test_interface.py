"""Emitted files as a C or C++ programmer uses them."""

from __future__ import annotations

import platform
import re
import subprocess
from dataclasses import replace as with_fields
from pathlib import Path

import pytest

import schedc.libs
from schedc import *
from schedc.backend.emit import emit_listing
from schedc.libs.externs import relu
from schedc.libs.memories import MDRAM
from tests.support.sanitized import COMPILERS, SANITIZERS, STRICT, run
from tests.support.snippets import snippet


@config
class Gain:
    factor: f32


@proc
def rectify(n: size, src: [f32][n], dst: [f32][n]):
    for i in seq(0, n):
        dst[i] = relu(src[i / 3 * 3 + i % 3])


def test_two_libraries_link_into_a_cpp_program(tmp_path):
    @proc
    def amplify(n: size, x: [f32][n], y: f32[n]):
        rectify(n, x, y)
        for i in seq(0, n):
            y[i] = y[i] * Gain.factor

    @proc
    def select(this: size, template: [f32][this], größe: f32[this], h: bf16[1]):
        rectify(this, template, größe)

    compile_procs([amplify], tmp_path, "first.c", "my-first.h")
    select.compile_c(tmp_path, "2nd")
    (tmp_path / "main.cpp").write_text("""
        #include <cstdio>
        #include <sys/select.h>
        #include "my-first.h"
        #include "2nd.h"
        // Exo's spelling of the signature.
        void (*exo)(my_first_Context *, int_fast32_t, struct exo_win_1f32c, float *) = amplify;
        int main() {
            float x[] = {1, 9, -2, 9, 3}, y[3], z[3];
            my_first_Context context;
            context.Gain.factor = 10;
            exo(&context, 3, exo_win_1f32c{x, {2}}, y);
            schedc_bf16 h = 0;
            select_(NULL, 3, exo_win_1f32c{x, {1}}, z, &h);
            std::printf("%g %g %g %g %g %g", y[0], y[1], y[2], z[0], z[1], z[2]);
        }""")
    run("gcc", "-std=c11", "-pedantic", *STRICT, "-c", "first.c", "2nd.c", cwd=tmp_path)
    run("g++", *STRICT, "main.cpp", "first.o", "2nd.o", "-o", "main", cwd=tmp_path)
    assert run("./main", cwd=tmp_path) == "10 0 30 1 9 0"
    assert select.c_name() == "select_"


@proc
def gather(n: size, idx: i32[n], x: f32[8], w: [f32][n], y: f32[n]):
    assert n % 3 == 0
    assert aligned(x, 32) and stride(w, 0) == 1
    assert all(0 <= idx[k] < 8 for k in seq(0, n))
    for k in seq(0, n):
        y[k] = x[idx[k]] + w[k]


def test_the_header_states_shapes_and_asserts():
    _, header = compile_procs_to_strings([gather], "x.h")
    for fact in (
        "idx: i32[n]",
        "w: [f32][n]",
        "assert n % 3 == 0",
        "idx[k] < 8 for k in",
        "overlap",
    ):
        assert re.search(f"^//.*{re.escape(fact)}", header, re.MULTILINE)
    assert "restrict" not in header


def test_checks_at_entry(tmp_path):
    calls = {
        "gather(0, 3, good, x, unit, y)": "",
        "gather(0, 0, good, x, unit, y)": "n >= 1",
        "gather(0, 2, good, x, unit, y)": "n % 3 == 0",
        "gather(0, 3, good, x + 1, unit, y)": "aligned(x, 32)",
        "gather(0, 3, good, x, (struct exo_win_1f32c){x, {2}}, y)": "stride(w, 0) == 1",
        "gather(0, 3, bad, x, unit, y)": "idx[k] < 8",
        "gather(0, 3, good, x, unit, x + 7)": "x and y do not overlap",
        "gather(0, 3, good, x, unit, 0)": "y is not NULL",
    }
    cases = "".join(f"if (argv[1][0] == '{k}') {call};\n" for k, call in enumerate(calls))
    gather.compile_c(tmp_path, "lib")
    (tmp_path / "main.c").write_text(f"""#include "lib.h"
        int main(int argc, char **argv) {{
            _Alignas(32) float x[16] = {{0}}, y[3];
            int32_t good[] = {{0, 7, 1}}, bad[] = {{0, 1, 8}};
            struct exo_win_1f32c unit = {{x, {{1}}}};
            {cases} }}""")
    run("gcc", "-O2", "-DSCHEDC_CHECKS", "lib.c", "main.c", "-o", "main", cwd=tmp_path)
    for k, complaint in enumerate(calls.values()):
        done = subprocess.run([tmp_path / "main", str(k)], capture_output=True, text=True)
        assert bool(done.returncode) == bool(complaint) and complaint in done.stderr


def test_mdram_uses_the_shipped_allocator(tmp_path):
    @proc
    def pooled(n: size, y: f32):
        for i in seq(0, 100):  # more in all than the pool holds at once
            a: f32[n] @ MDRAM
            b: f32[n + i] @ MDRAM
            a[n - 1] = 1.0
            b[0] = 2.0
            y += a[n - 1] + b[0]

    pooled.compile_c(tmp_path, "lib")
    (tmp_path / "main.c").write_text("""#include "lib.h"
        #include "custom_malloc.h"
        int main(void) { float y = 0; init_mem(); pooled(0, 1 << 20, &y); return y != 300; }""")
    libs = Path(schedc.libs.__file__).parent
    sources = ["lib.c", "main.c", libs / "custom_malloc.c"]
    run("gcc", *STRICT, *SANITIZERS, f"-I{libs}", *sources, "-o", "main", cwd=tmp_path)
    run("./main", cwd=tmp_path)


def assembly(text, cc, *flags):
    command = [cc, *STRICT, *flags, "-S", "-x", "c", "-", "-o", "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="reads x86 assembly")


@on_x86
@pytest.mark.parametrize("cc", COMPILERS)
def test_no_contraction_under_a_users_flags_and_intrinsics_still_inline(cc):
    from schedc.libs.memories import AVX2
    from schedc.platforms.x86 import mm256_add_ps, mm256_loadu_ps, mm256_mul_ps, mm256_storeu_ps

    @proc
    def twice_rounded(x: f32[8], s: f32[3]):
        s[0] += relu(s[1]) * s[2]
        v: f32[8] @ AVX2
        square: f32[8] @ AVX2
        total: f32[8] @ AVX2
        mm256_loadu_ps(v, x)
        mm256_mul_ps(square, v, v)
        mm256_add_ps(total, square, v)
        mm256_storeu_ps(x, total)

    code = assembly(twice_rounded.c_code_str(), cc, "-O2", "-mavx2", "-mfma")
    assert "vmulps" in code and "vmulss" in code
    assert "vfmadd" not in code and "call" not in code


@on_x86
@pytest.mark.parametrize("cc", COMPILERS)
def test_an_outlined_function_keeps_its_aliasing_and_alignment_facts(cc):
    @proc
    def add(src: [f32][8], dst: [f32][8]):
        assert stride(src, 0) == 1 and stride(dst, 0) == 1
        assert aligned(src, 32) and aligned(dst, 32)
        for i in seq(0, 8):
            dst[i] += src[i]

    outlined = with_fields(add._ir, out_of_line=True)
    code = assembly(emit_listing(outlined), cc, "-O2", "-mavx2")
    # One aligned vector, with no test for overlap and no scalar copy of the loop.
    assert "vmovaps" in code and "vaddss" not in code and "cmp" not in code
    assert re.search(r"(call|jmp)\w*\s+add_body", code)


def test_no_restrict_where_a_no_op_reads_an_operand():
    show = instr_from_source(
        "def show(a: f32):\n    noop(a)", 'printf("%f", {a_data});', reads_operands=True
    )
    assert "restrict" in snippet("x: f32[2], y: f32[2]", "y[0] = x[0]").c_code_str()
    shown = snippet("x: f32[2], y: f32[2]", "y[0] = 1.0\nshow(x[0])", show=show)
    assert "restrict" not in shown.c_code_str()


def test_division_is_plain_where_the_sign_is_known():
    body = "for i in seq(0, n):\n    y[{}] = 1.0"
    known = snippet("n: size, k: index, y: f32[n + 3]", body.format("i / 3"))
    unknown = snippet("n: size, k: index, y: f32[n + 3]", body.format("(i + k) % 3"))
    assert "y[i / 3]" in known.c_code_str()
    assert "schedc_floor_mod(i + k, 3)" in unknown.c_code_str()


def test_a_hints_load_is_unguarded_where_it_is_proved():
    from schedc.platforms.portable import prefetch

    def code(hi):
        body = f"for k in seq(0, {hi}):\n    prefetch(x[idx[k + 2]], 0)"
        return snippet("idx: i32[8], x: f32[4]", body, prefetch=prefetch).c_code_str()

    assert "if (" not in code(6)
    assert "if (" in code(7)


@on_x86
@pytest.mark.parametrize("cc", COMPILERS)
def test_an_array_of_registers_stays_off_the_stack(cc):
    from schedc.platforms.x86 import AVX2, avx2_reduce_add_wide_ps, mm256_loadu_ps, mm256_storeu_ps

    @proc
    def column_sums(n: size, x: f32[n, 96], y: f32[96]):
        sums: f32[12, 8] @ AVX2
        for j in seq(0, 12):
            mm256_loadu_ps(sums[j, :], y[8 * j : 8 * j + 8])
        for i in seq(0, n):
            for j in seq(0, 12):
                v: f32[8] @ AVX2
                mm256_loadu_ps(v, x[i, 8 * j : 8 * j + 8])
                avx2_reduce_add_wide_ps(sums[j, :], v)
        for j in seq(0, 12):
            mm256_storeu_ps(y[8 * j : 8 * j + 8], sums[j, :])

    code = assembly(column_sums.c_code_str(), cc, "-O2", "-mavx2")
    assert code.count("vaddps") >= 12 and "(%rsp)" not in code
