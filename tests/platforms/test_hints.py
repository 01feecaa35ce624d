"""The portable hints and x86's prefetches."""

import re

import ml_dtypes
import numpy as np
import pytest

from schedc import SchedcError, instr_from_source
from schedc.platforms import portable, x86
from schedc.stdlib.prefetch import insert_prefetch
from schedc.stdlib.scheduling import divide_loop, insert_noop, replace
from tests.support.comparison import define
from tests.support.guard_pages import guarded

COPY = define("""
    def copy(n: size, x: f32[n], y: f32[n], h: bf16[n], b: i8[n]):
        for i in seq(0, n):
            y[i] = x[i]
""")
GAP = COPY.find("y[_] = _").before()


def run(kernel):
    x, y = guarded(np.float32([0.5, 2])), np.zeros(2, "f4")
    kernel(x=x, y=y, h=np.array([1.5, -3], ml_dtypes.bfloat16), b=np.int8([-7, 8]))
    assert y.tolist() == [0.5, 2]


def replaced(p, instruction, *operands, **options):
    return replace(insert_noop(p, GAP, *operands, **options), "noop(_)", instruction)


def test_every_hint_reaches_the_assembly_and_changes_nothing():
    p = replaced(replaced(COPY, portable.pause), portable.fence, required=True)
    p = insert_prefetch(p, GAP, "y[i + 9]", 3, portable.prefetch_write)
    p = insert_prefetch(p, GAP, "h[i - 100000]", 0, portable.prefetch)
    p = insert_prefetch(p, GAP, "x[i + 64]", 2, x86.prefetch)
    run(p.compile(target="c"))
    for instruction in x86.prefetcht0, x86.prefetcht1, x86.prefetcht2, x86.prefetchnta:
        q = insert_prefetch(COPY, GAP, "b[i + 64]", None, instruction)
        assert instruction.name() in q.compile(target="avx2").assembly()


@pytest.mark.parametrize("locality", [4, -1, "i"])
def test_a_bad_locality_is_refused(locality):
    with pytest.raises(SchedcError):
        insert_prefetch(COPY, GAP, "x[i]", locality, portable.prefetch)


def test_debug_print_shows_indices_and_values(capfd):
    text = '"); abort(); /* %s {n} \\ ??/ é'
    p = replaced(COPY, portable.debug_print(text), "i - 1", "x[i]", "h[i]", "b[i]")
    run(replaced(p, portable.debug_print, "n").compile(target="c"))
    assert capfd.readouterr().out == f"{text} -1 0.5 1.5 -7\n2\n{text} 0 2 -3 8\n2\n"


@pytest.mark.parametrize("operand", ["x[i + 1]", "2.0 * x[i + 1]", "x", "x[0:1]"])
def test_debug_print_reads_one_element_in_bounds(operand):
    with pytest.raises(SchedcError):
        replaced(COPY, portable.debug_print, operand)


def test_debug_print_shows_computed_values(capfd):
    p = replaced(COPY, portable.debug_print, "x[i] * 3.0", 1.5, "i < 1", "x[i] > 1.0")
    run(p.compile(target="c"))
    assert capfd.readouterr().out == "1.5 1.5 1 0\n6 1.5 0 1\n"


def test_a_required_noop_with_a_range_and_a_predicate(capfd):
    wait = instr_from_source(
        "def wait(lo: index, hi: index, last: bool):\n    noop(seq(lo, hi), last)",
        'printf("%d %d %d\\n", (int){lo}, (int){hi}, (int){last}), fflush(stdout);',
        "#include <stdio.h>",
    )
    p = insert_noop(COPY, GAP, "seq(i, n)", "i == n - 1", required=True)
    p = divide_loop(p, "i", 4, ["io", "ii"], tail="guard")
    with pytest.raises(SchedcError, match="has not been replaced"):
        p.c_code_str()
    run(replace(p, "noop(_)", wait).compile(target="c"))
    assert capfd.readouterr().out == "0 2 0\n1 2 1\n"


@pytest.mark.parametrize(
    ("instruction", "operands", "mnemonic"),
    [
        (portable.prefetch, ["x[i + 9]", 0], "prefetchnta"),
        (portable.prefetch, ["x[i + 9]", 2], "prefetcht1"),
        (portable.pause, [], r"pause|rep;? nop"),
        (portable.fence, [], "mfence|lock"),
    ],
)
def test_portable_instructions_on_x86(instruction, operands, mnemonic):
    code = replaced(COPY, instruction, *operands).compile(target="avx2").assembly()
    assert re.search(rf"^\s+({mnemonic})", code, re.MULTILINE)
