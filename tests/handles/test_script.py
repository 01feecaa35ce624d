"""A history's script makes the same procedure again."""

from __future__ import annotations

import pytest

from schedc import DRAM, Index, UnsupportedError, instr, proc
from schedc.authoring.history import note, one_step
from schedc.libs.memories import DRAM_STACK
from schedc.platforms import get
from schedc.stdlib.blocking import block_loops
from schedc.stdlib.scheduling import *
from schedc.stdlib.stdlib import attempt


@proc
def scale(m: size, n: size, x: f32[m, n], y: f32[m, n]):
    for i in seq(0, m):
        for j in seq(0, n):
            y[i, j] = 2.0 * x[i, j] + 1.0


def script_of(p):
    text, names = p.history().script(), {}
    exec(text, names)
    assert names["schedule"](p.history().origin) == p
    return text


def test_it_reads_as_it_was_written():
    p = reorder_loops(scale, "i j")
    p = note(reorder_loops(p, scale.find_loop("j")), "Back again.\nimport os")
    p = vectorize(p, "j", get("avx2"), interleave=2).partial_eval(m=3)
    assert script_of(p).endswith("""
PLATFORM = get("avx2")


def schedule(p):
    p = reorder_loops(p, "i j")
    p = reorder_loops(p, p.find_loop("j"))
    # Back again. import os
    p = vectorize(p, "j", PLATFORM, interleave=2)
    p = p.partial_eval(m=3)
    return p
""")
    assert "return p" in script_of(scale)


def test_every_kind_of_argument():
    write = scale.find("y[_] = _")
    p = bind_expr(scale, [write.rhs().lhs()], "t")
    p = set_memory(set_precision(p, "t", p.args()[2].type()), p.find("t: _"), DRAM_STACK)
    p = insert_pass(p, write.after())
    p = specialize(p, p.forward(write).expand(0, 1), Index(scale.find_loop("i")) < 2)
    p, _ = block_loops(p, "i", {p.find_loop("j"): 4})
    p = attempt(reorder_loops)(p.add_assertion("m > 1"), "jo i")
    script_of(p.transpose(p.args()[2]))


def test_a_hidden_variable_is_not_captured():
    p = divide_loop(scale, "j", 4, ["i", "jj"], tail="cut")
    rows = p.find_loop("i")
    p = specialize(p, p.find("y[_] = _"), rows + 1 < p.find_loop("i #1"))
    assert "FormattedExprStr" in script_of(p)


def test_a_scheduled_callee_and_a_local_instruction():
    @instr("{y_data} = 2 * {x_data} + 1;")
    def step(x: [f32][1] @ DRAM, y: [f32][1]):
        y[0] = 2.0 * x[0] + 1.0

    p, row = extract_subproc(scale, scale.find_loop("j"), "row")
    fast = replace(divide_loop(row, "j", 2, ["jo", "ji"]), "y[_] = _", step)
    assert "instr_from_source" in script_of(call_eqv(p, "row", fast))


def test_a_call_that_cannot_be_written_gives_way_to_its_steps():
    @one_step
    def turned(p, how):
        return how(p, "i j")

    p = turned(scale, lambda *args: reorder_loops(*args))
    assert p.history()[0].name == "turned" and "reorder_loops" in script_of(p)

    class Local(DRAM):
        pass

    with pytest.raises(UnsupportedError, match="top of a module"):
        set_memory(scale, "x", Local).history().script()
