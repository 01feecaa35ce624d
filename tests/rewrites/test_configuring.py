"""Configuration as state: `replace` sets it, `hoist_config` moves it, threads keep their own."""

from __future__ import annotations

import numpy as np
import pytest

from schedc import *
from schedc import Target, get_num_threads, set_num_threads
from schedc.errors import ConfigError, MemGenError, ToolchainError
from schedc.libs.memories import DRAM_STACK
from schedc.stdlib.scheduling import *

STATE = "static _Thread_local int64_t unit_pitch;"


class HELD(DRAM_STACK):
    is_per_thread, needed_features = True, ("held",)


@config(readwrite=False, per_thread=True, erases=[HELD])
class Unit:
    pitch: stride


@instr("unit_pitch = {pitch};", STATE)
def set_pitch(pitch: stride):
    Unit.pitch = pitch


GATHER = "for (int r = 0; r < 4; r++) (&{y_data})[r] = (&{x_data})[r * unit_pitch];"


@instr(GATHER, STATE)
def gather(y: [f32][4], x: [f32][4]):
    assert stride(y, 0) == 1
    assert Unit.pitch == stride(x, 0)
    for r in seq(0, 4):
        y[r] = x[r]


@instr("unit_pitch = {x:stride0};" + GATHER, STATE)
def set_and_gather(y: [f32][4], x: [f32][4]):
    assert stride(y, 0) == 1
    Unit.pitch = stride(x, 0)
    for r in seq(0, 4):
        y[r] = x[r]


@proc
def turn(n: size, a: f32[4, n], b: f32[4, 3], u: f32[n, 4], v: f32[3, 4]):
    for j in seq(0, n):
        for r in seq(0, 4):
            u[j, r] = a[r, j]
    for k in seq(0, 3):
        for r in seq(0, 4):
            v[k, r] = b[r, k]


def check_turn(p):
    a, b = (np.arange(4 * n, dtype=np.float32).reshape(4, n) for n in (5, 3))
    for run in p, p.interpret:
        u, v = np.zeros((5, 4), np.float32), np.zeros((3, 4), np.float32)
        run(a=a, b=b, u=u, v=v)
        assert (u == a.T).all() and (v == b.T).all()


def configured():
    p = replace(turn, "for r in _: _", gather, setters=[set_pitch])
    return replace(p, "for r in _: _", gather, setters=[set_pitch])


def test_a_unit_that_is_not_configured_is_refused():
    with pytest.raises(SchedulingError, match=r"(?s)Unit\.pitch.*setters="):
        replace(turn, "for r in _: _", gather)


def test_replace_configures_and_hoisting_leaves_the_loops():
    p = configured()
    check_turn(p)
    for call, loop in zip(p.find_all("set_pitch(_)"), "jk"):
        p = hoist_config(p, call, p.find_loop(loop).before())
    assert [call.parent() for call in p.find_all("set_pitch(_)")] == [p.find_loop("j").parent()] * 2
    check_turn(p)


def test_no_setter_is_added_where_the_value_holds():
    p = insert_config(turn, turn.body().before(), set_pitch, ["stride(a, 0)"])
    p = replace(p, "for r in _: _", gather, setters=[set_pitch])
    assert len(p.find_all("set_pitch(_)")) == 1
    check_turn(p)


@pytest.mark.parametrize("gap", ["first", "later", "elsewhere", None])
def test_hoisting_past_another_setting_is_refused(gap):
    p = configured()
    gaps = dict(first=p.body().before(), later=p.body().after())
    gaps["elsewhere"] = p.find_loop("j").body().before()
    with pytest.raises(SchedulingError):
        hoist_config(p, "set_pitch(_) #1", gaps.get(gap))


def test_a_setting_in_force_just_goes():
    p = configured()
    p = insert_config(p, p.find_loop("k").before(), set_pitch, [3])
    p = hoist_config(p, "set_pitch(_) #2")
    assert len(p.find_all("set_pitch(_)")) == 2
    check_turn(p)


def test_a_callee_may_configure_itself_unless_that_spoils_other_code():
    check_turn(replace(turn, "for r in _: _", set_and_gather))
    p = replace(turn, "for r in _: _ #1", gather, setters=[set_pitch])
    p = hoist_config(p, "set_pitch(_)", p.body().before())
    check_turn(p)
    for instr, setters in (set_and_gather, None), (gather, [set_pitch]):
        with pytest.raises(SchedulingError, match="no read sees"):
            replace(p, "for r in _: _", instr, setters=setters)
    with pytest.raises(SchedulingError):
        insert_config(p, p.find_loop("k").before(), set_pitch, [7])


def test_a_setter_may_not_change_what_the_block_reads():
    @config
    class Gain:
        on: bool
        factor: f32

    @proc
    def switch_on():
        Gain.on = True
        Gain.factor = 1.0

    @proc
    def amplify(y: f32):
        assert Gain.on
        y = y * Gain.factor

    @proc
    def user(y: f32):
        y = y * Gain.factor

    with pytest.raises(SchedulingError, match=r"reads Gain\.factor"):
        replace(user, user.body(), amplify, setters=[switch_on])
    with pytest.raises(SchedulingError, match="nothing else"):
        insert_config(user, user.body().before(), user, ["y"])


def test_only_what_just_configures_is_set_or_hoisted():
    @config
    class Mode:
        level: index

    @proc
    def set_small(level: index):
        assert level < 4
        Mode.level = level

    @proc
    def set_and_clear(y: f32):
        Mode.level = 1
        y = 0.0

    @proc
    def user(k: index, y: f32):
        if k < 4:
            set_small(k)
        set_and_clear(y)
        pass

    first = user.body().before()
    for rewrite, reason in [
        (lambda: insert_config(user, first, set_small, ["k"]), "could not prove"),
        (lambda: hoist_config(user, "set_small(_)", first), "could not prove"),
        (lambda: hoist_config(user, "set_and_clear(_)", first), "not only config fields"),
        (lambda: hoist_config(user, "pass", first), "not a write of config"),
        (lambda: replace(turn, "for r in _: _", gather, setters=[turn]), "nothing else"),
    ]:
        with pytest.raises(SchedulingError, match=reason):
            rewrite()


def test_each_thread_configures_itself():
    p = parallelize_loop(configured(), "j")
    check_turn(p)
    with pytest.raises(SchedulingError, match="each thread"):
        hoist_config(p, "set_pitch(_)", p.body().before())
    q = configured()
    q = parallelize_loop(hoist_config(q, "set_pitch(_)", q.body().before()), "j")
    with pytest.raises(ConfigError, match="configures its own thread"):
        q.c_code_str()


def test_trips_must_leave_a_thread_s_state_alike():
    @proc
    def uneven(n: size):
        for i in par(0, n):
            if i < 3:
                set_pitch(1)

    with pytest.raises(ConfigError, match="different"):
        uneven.c_code_str()
    with pytest.raises(SchedcError, match="readwrite=False"):
        config(per_thread=True)


def test_what_a_unit_s_memory_forbids():
    @proc
    def erases(y: f32[1]):
        t: f32[1] @ HELD
        set_pitch(1)
        t[0] = 1.0
        set_pitch(2)
        y[0] = t[0]

    @proc
    def shares(y: f32[4]):
        t: f32[1] @ HELD
        t[0] = 1.0
        for i in par(0, 4):
            y[i] = t[0]

    with pytest.raises(MemGenError, match="erases HELD"):
        erases.c_code_str()
    with pytest.raises(MemGenError, match="cannot share `t`"):
        shares.c_code_str()
    fine, y = delete_config(erases, "set_pitch(_) #1"), np.zeros(1, np.float32)
    with pytest.raises(ToolchainError, match="`HELD` needs held"):
        fine.compile()
    fine.compile(Target(name="holder", features=["held"]))(y)
    assert y == 1


def test_the_thread_that_goes_on_has_run_a_trip_of_a_short_reduction():
    @proc
    def total(n: size, w: f32[n], s: f32[1], x: f32[4, 7], y: f32[4]):
        set_pitch(1)
        for i in par(0, n):
            set_pitch(7)
            s[0] += w[i]
        gather(y, x[:, 0])

    x, y = np.arange(28, dtype=np.float32).reshape(4, 7), np.zeros(4, np.float32)
    kernel, before = total.compile(opt="-O0"), get_num_threads()
    set_num_threads(2)
    try:
        kernel(1, y[:1].copy(), y[:1].copy(), x, y)
    finally:
        set_num_threads(before)
    assert (y == x[:, 0]).all()


def test_replace_configures_a_trip_whatever_held_before_the_threads():
    p = insert_config(turn, turn.body().before(), set_pitch, ["stride(a, 0)"])
    p = replace(parallelize_loop(p, "j"), "for r in _: _", gather, setters=[set_pitch])
    assert len(p.find_all("set_pitch(_)")) == 2
    check_turn(p)


def test_an_outlined_block_asserts_the_configuration_that_it_finds():
    p = configured()
    p = hoist_config(p, "set_pitch(_) #1", p.find_loop("k").before())
    q, sub = outline(p, "for k in _: _", "part")
    assert "Unit.pitch == 3" in sub.asserts()
    check_turn(q)


def test_a_plain_write_erases_too():
    @config(erases=[DRAM_STACK])
    class Bank:
        number: index

    @proc
    def switches(y: f32):
        t: f32[1] @ DRAM_STACK
        t[0] = 1.0
        Bank.number = 1
        y = t[0]

    with pytest.raises(MemGenError, match="erases DRAM_STACK"):
        switches.c_code_str()
