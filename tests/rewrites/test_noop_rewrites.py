from __future__ import annotations

import numpy as np
import pytest

from schedc import ParseFragmentError, SchedcError, SchedcWarning, SchedulingError, instr, proc
from schedc.ir.binding import clone
from schedc.rewrites.editing import edit
from schedc.stdlib.scheduling import *
from tests.support.comparison import assert_same, define


@proc
def copy(n: size, x: f32[n], y: f32[n]):
    for i in seq(0, n):
        y[i] = x[i]


@instr("__builtin_prefetch(&{A_data}, 0, {locality});")
def fetch(A: R @ DRAM, locality: size):
    assert locality < 4
    noop(A, locality)


GAP = copy.find("y = _").before()


def test_insert_noop_takes_strings_numbers_and_cursors():
    write = copy.find("y = _")
    operands = "x[i + 5]", 3, write.rhs(), write, copy.find_loop("i"), *copy.args()[:2], "seq(0, i)"
    p, (noop,) = insert_noop(copy, GAP, *operands, rc=True)
    assert str(noop.args()) == "x[i + 5], 3, x[i], y[i], i, n, x, seq(0, i)"
    assert not noop.required()
    assert_same(copy, p)


@pytest.mark.parametrize("operand", ["x[i]", copy.find("x[i]"), copy.find_loop("i")])
def test_an_operand_must_be_in_scope(operand):
    with pytest.raises(ParseFragmentError):
        insert_noop(copy, copy.body().after(), operand)


def test_insert_noop_call():
    p = insert_noop_call(copy, GAP, fetch, ["x[i + 99]", "0"])
    assert p.find("fetch(_)").is_noop()
    assert_same(copy, p)
    with pytest.raises(SchedulingError, match="locality < 4"):
        insert_noop_call(copy, GAP, fetch, ["x[i]", "4"])
    with pytest.raises(SchedulingError, match="does something"):
        insert_noop_call(copy, GAP, copy, ["n", "x", "y"])
    for args in ["x[i]"], ["i", "0"]:
        with pytest.raises(TypeError):
            insert_noop_call(copy, GAP, fetch, args)


def test_delete_pass_undoes_insert_pass():
    p = insert_pass(insert_pass(copy, GAP), copy.body().after())
    assert len(p.find_all("pass")) == 2
    assert delete_pass(p) == copy


def test_delete_pass_keeps_branches_and_hints():
    p = define("""
        def f(n: size, x: f32[n]):
            for i in seq(0, n):
                for j in seq(0, n):
                    pass
            if n > 2:
                pass
                pass
            noop(x[0])
    """)
    assert str(delete_pass(p)).split("\n")[1:] == [
        "    if n > 2:",
        "        pass",
        "    noop(x[0])",
    ]


DEAD = """
    def f(x: f32[2]):
        if 1 > 2:
            noop(x[0], required={})
        x[0] = 1.0
"""


def test_a_hint_that_goes_with_its_code_is_reported():
    with pytest.warns(
        SchedcWarning, match=r"eliminate_dead_code dropped the hint `noop\(x\[0\]\)`"
    ):
        eliminate_dead_code(define(DEAD.format(False)), "if _: _")
    with pytest.raises(SchedulingError, match="required no-op"):
        eliminate_dead_code(define(DEAD.format(True)), "if _: _")


def test_one_lost_copy_of_a_required_noop_is_noticed():
    p = define("""
        def f(x: f32[2]):
            for i in seq(0, 2):
                noop(i, required=True)
    """)
    p = unroll_loop(p, "i")
    copies = clone(p.body()._stmts)
    assert edit(p, p.body()._region, copies) == p
    with pytest.raises(SchedulingError, match="required no-op"):
        edit(p, p.body()._region, copies[:1])


def test_rename_and_make_instr():
    clear = define("def clear(v: f32[2]):\n    v[0] = 0.0\n    v[1] = 0.0")
    wipe = make_instr(rename(clear, "wipe"), "memset({v}, 0, 8);", "#include <string.h>")
    assert (wipe.name(), wipe.is_instr(), wipe.is_eq(clear)) == ("wipe", True, True)
    x = np.ones(2, np.float32)
    define("def f(x: f32[2]):\n    wipe(x)", wipe=wipe)(x)
    assert x.tolist() == [0, 0]
    with pytest.raises(TypeError):
        rename(clear, "a b")
    with pytest.raises(SchedcError):
        make_instr(clear, "memset({w});")
