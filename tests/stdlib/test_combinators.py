from __future__ import annotations

import pytest

from schedc import instr, instr_from_source, proc
from schedc.libs.memories import DRAM_STACK
from schedc.stdlib.scheduling import *
from tests.support.comparison import assert_same, define


@proc
def sample(on: bool, x: f32[4], y: f32[4], k: i32[4]):
    t: f32[4] @ DRAM_STACK
    for i in seq(0, 4):
        noop(x[i + 8])
        t[i] = x[i]
    for i in seq(0, 4):
        y[i] = t[i]
    for i in seq(0, 4):
        for j in seq(0, 2):
            if on:
                x[i] += y[j]
    for i in seq(0, 4):
        k[i] = 0
    x[0] = 1.0
    noop(x[0], 3)
    y[0] = 2.0


def instruction(header, statement):
    source = f"def {header}:\n for i in seq(0, 4):\n  {statement}"
    return instr_from_source(source, "", names={"DRAM_STACK": DRAM_STACK})


store = instruction("store(d: [f32][4], s: [f32][4] @ DRAM_STACK)", "d[i] = s[i]")
move = instruction("move(d: [f32][4], s: [f32][4])", "d[i] = s[i]")
zero_f32 = instruction("zero_f32(d: [f32][4])", "d[i] = 0")
zero_i32 = instruction("zero_i32(d: [i32][4])", "d[i] = 0")
pair = define("def pair(a: [f32][1], b: [f32][1]):\n    a[0] = 1.0\n    b[0] = 2.0")


@instr("")
def fetch(A: R, locality: size):
    noop(A, locality)


def callees(p):
    return [s.subproc().name() for s in p.body() if isinstance(s, CallCursor)]


@pytest.mark.filterwarnings("ignore::schedc.SchedcWarning")
@pytest.mark.parametrize(
    ("schedule", "names"),
    [
        (lambda p: replace_all(p, [store, move]), ["move", "store"]),
        (lambda p: replace_all(p, store, mem_aware=False), ["store", "store"]),
        (lambda p: replace_once(p, move), ["move"]),
        (lambda p: replace_all(p, [zero_f32, zero_i32]), ["zero_i32"]),
        (lambda p: replace_all(p, [pair]), ["pair"]),
        (lambda p: replace_all(p, [fetch]), ["fetch"]),
        (lambda p: replace_all(p, []), []),
    ],
)
def test_replacing(schedule, names):
    p = schedule(sample)
    assert callees(p) == names
    assert_same(sample, p)


def test_memory_aware_replace():
    p = call_site_mem_aware_replace(sample, sample.find_loop("i #1"), store)
    assert check_call_mem_types(p.find("store(_)"))
    with pytest.raises(MemoryError):
        call_site_mem_aware_replace(sample, sample.find_loop("i"), store)
    with pytest.raises(TypeError):
        replace_all(sample, ["store"])


def test_repeat():
    unrolled = repeat(unroll_loop)(sample, "i")
    assert "for i" not in str(unrolled)
    assert len(repeat(unroll_loop, 2)(sample, "i").find_loop("i", many=True)) == 2
    assert_same(sample, unrolled)
    with pytest.raises(SchedulingError):
        repeat(unroll_loop, 5)(sample, "i")


def test_sched_seq_and_loop_hack():
    halve = loop_hack(cut_loop, lambda p: p.find_loop("j", many=True))
    p = sched_seq(sample, [(rename, "other"), (halve, 1), simplify])
    assert (p.name(), len(p.find_loop("j", many=True))) == ("other", 2)
    assert_same(sample, p)


def test_lift_if():
    p = lift_if(sample, "if on: _", n_lifts=2)
    assert isinstance(p.body()[3], IfCursor)
    assert_same(sample, p)
    with pytest.raises(SchedulingError, match="after 2 of 3"):
        lift_if(sample, "if on: _", n_lifts=3)
