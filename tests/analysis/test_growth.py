"""Work grows about as size does, or a stated limit refuses at once."""

from __future__ import annotations

import pickle
import subprocess
import sys
from functools import reduce

import numpy as np
import pytest

from schedc import LimitError, SchedcError, SchedcWarning, config, proc_from_source
from schedc.arith.facts import Facts
from schedc.stdlib.scheduling import (
    extract_subproc,
    remove_loop,
    reorder_stmts,
    reuse_buffer,
    sink_alloc,
)
from tests.support.comparison import assert_same
from tests.support.work import work


@config
class Mode:
    level: index


def define(params, lines, name="f", **names):
    return proc_from_source("\n ".join([f"def {name}({params}):", *lines]), {"Mode": Mode, **names})


def nested(depth, step, start="i"):
    return reduce(lambda inner, k: step.format(inner, k=k, odd=127 - 2 * k), range(depth), start)


def calls(depth, times=1, leaf=("x[0] += 1.0",)):
    p = define("x: f32[1]", leaf, "leaf")
    for level in range(depth):
        p = define("x: f32[1]", ["g(x)"] * times, f"f{level}", g=p)
    return p


STEPS = ["({} + 7) % {odd}", "max(min({} + 3, {odd}), {k})", "(3 * {} + 1) / 2 % {odd}"]


@pytest.mark.parametrize("step", STEPS)
def test_a_deep_index_is_checked_and_extracted(step):
    index, made = nested(30, step), []

    def schedule():
        p = define("x: f32[128]", ["for i in seq(0, 200):", f" x[{index}] += 1.0"])
        made.append(extract_subproc(p, p.body()[0].body(), "part", windows=True)[0])

    work(schedule)
    made[0].interpret(x := np.zeros(128, np.float32))
    meaning = compile(index.replace("/", "//"), "index", "eval")
    assert (x == np.bincount([eval(meaning, {"i": i}) for i in range(200)], minlength=128)).all()


def test_a_loop_up_to_the_least_of_many_sizes_stays_within_each():
    sizes = ", ".join(f"n{k}: size" for k in range(100))
    loop = [f"for i in seq(0, {nested(99, 'min({}, n{k})', 'n99')}):", " x[i] = 0.0"]
    work(lambda: define(f"{sizes}, x: f32[n40]", loop))
    with pytest.raises(SchedcError, match="stays within"):
        define(f"{sizes}, m: size, x: f32[m]", loop)


def sunk(statements):
    def rewrite(count):
        lines = [f"t: f32[n + {count}]", "for i in seq(0, n):", *statements(count)]
        p = define(f"n: size, x: f32[n + {count}]", lines)
        return lambda: sink_alloc(p, "t")

    return rewrite


@sunk
def shifted_elements(count):
    return [f" t[i + {k}] = x[{k}]" for k in range(count)] + [
        f" x[{k}] += t[i + {k}]" for k in range(count)
    ]


@sunk
def one_element_again(count):
    return [" t[0] = x[i]", " x[i] += t[0]"] * count


@sunk
def many_loops(count):
    return [" for j in seq(0, n):", "  t[j] = x[j]", " for j in seq(0, n):", "  x[j] += t[j]"] * (
        count // 4
    )


def scattered_windows(count):
    p = define("x: f32[2000]", [f"x[{4 * k}] = x[{4 * k + 2}]" for k in range(count)])
    return lambda: extract_subproc(p, p.body(), "part", windows=True)


def disjoint_arguments(count):
    params = ", ".join(f"a{k}: [f32][1]" for k in range(count))
    g = define(params, [f"a{k}[0] = 1.0" for k in range(count)], "g")
    windows = ", ".join(f"x[{k}:{k + 1}]" for k in range(count))
    return lambda: define(f"x: f32[{count}]", [f"g({windows})"], g=g)


def interleaved_buffers(count):
    lines = [f"a: f32[{2 * count}]", f"b: f32[{2 * count}]"]
    lines += [f"{'ab'[k % 2]}[{k}] = x[0]" for k in range(2 * count)]
    p = define("x: f32[1]", lines + [f"x[0] += a[{2 * k}] * b[{2 * k + 1}]" for k in range(count)])
    return lambda: reuse_buffer(p, "a", "b")


def a_field_set_again(count):
    body = [" Mode.level = 1", " if Mode.level > 0:", "  x[0] = 1.0"] * count
    p = define("x: f32[1]", ["for i in seq(0, 4):", *body])
    return lambda: remove_loop(p, "i")


@pytest.mark.parametrize(
    "prepare",
    [
        shifted_elements,
        one_element_again,
        many_loops,
        scattered_windows,
        disjoint_arguments,
        interleaved_buffers,
        a_field_set_again,
    ],
)
def test_four_times_the_block_is_far_from_sixteen_times_the_work(prepare):
    assert work(prepare(160)) < 7 * work(prepare(40))


def test_overlap_is_found_among_many_arguments():
    g = define(", ".join(f"a{k}: [f32][1]" for k in range(9)), ["a7[0] = a6[0] + a1[0]"], "g")
    windows = ", ".join(f"x[{k}:{k + 1}]" for k in (0, 1, 2, 3, 4, 5, 6, 6, 8))
    with pytest.raises(SchedcError, match="`a6` and `a7` of `g` do not overlap"):
        define("x: f32[9]", [f"g({windows})"], g=g)


def test_a_far_write_that_a_later_trip_reads_is_still_seen():
    fills = [" for j in seq(0, 3):", "  t[j] = x[j]"] * 12
    body = [*fills, " for j in seq(0, 4):", "  x[j] += t[j]", *fills, " t[3] = x[0]"]
    p = define(
        "x: f32[4]",
        ["t: f32[4]", "for i in seq(0, 2):", " if i > 0:", *(" " + s for s in body[:-1]), body[-1]],
    )
    with pytest.raises(SchedcError, match=r"writes t\[3\]"):
        sink_alloc(p, "t")


def panels(tiles):
    def product(panel):
        pack = [" for i in seq(0, n / 4):", "  for j in seq(0, 4):", f"   {panel}[i, j] = x[j]"]
        pack += [" for j in seq(0, n % 4):", f"  {panel}[n / 4, j] = x[j] + x[4]"]
        return [
            *pack,
            " for tile in seq(0, 2):",
            *["  for i in seq(0, n):", f"   x[i % 8] += {panel}[i / 4, i % 4]"] * tiles,
        ]

    lines = ["a: f32[n / 4 + 1, 4]", "b: f32[n / 4 + 1, 4]", "for k in seq(0, 2):"]
    return define("n: size, x: f32[8]", [*lines, *product("a"), *product("b")])


def test_sharing_a_panel_asks_no_more_of_many_tiles_than_of_one(monkeypatch):
    few, many, verdict, asked = panels(1), panels(20), Facts.verdict, []
    monkeypatch.setattr(Facts, "verdict", lambda *args: asked.append(1) or verdict(*args))
    shared = reuse_buffer(few, "a", "b")
    questions = len(asked)
    reuse_buffer(many, "a", "b")
    assert len(asked) == 2 * questions > 0
    assert_same(few, shared)


def test_a_panel_that_keeps_a_value_from_an_earlier_trip_is_not_shared():
    lines = ["a: f32[2]", "b: f32[2]", "a[1] = 1.0", "for k in seq(0, 2):", " a[0] = x[0]"]
    lines += [" for j in seq(0, 2):", "  x[j] += a[0]", "  x[j] += a[j]"]
    lines += [" b[0] = x[0]", " b[1] = x[1]", " x[0] = b[0] * b[1]"]
    with pytest.raises(SchedcError, match=r"writes b\[1\]"):
        reuse_buffer(define("x: f32[2]", lines), "a", "b")


def test_an_unset_value_is_followed_through_a_long_block():
    lines = ["t0: f32", "t1: f32", "t1 = t0"]
    for k in range(2, 250):
        lines += [f"t{k}: f32", f"t{k} = t{k - 1} + t{k - 2}"]
    lines = ["for i in seq(0, 2):", *(" " + line for line in lines), " x[i] = t249"]
    with pytest.warns(SchedcWarning, match="`t0` before"):
        work(lambda: define("x: f32[2]", lines))


def test_a_long_chain_of_calls_runs_here_and_in_another_process():
    p = calls(400)
    p.interpret(x := np.zeros(1, np.float32))
    assert x[0] == 1
    script = "import pickle, sys; assert 'leaf' in pickle.load(sys.stdin.buffer).c_code_str()"
    subprocess.run([sys.executable, "-c", script], input=pickle.dumps(p), check=True)


def test_a_chain_past_the_limit_is_refused():
    with pytest.raises(LimitError, match="1,000 deep"):
        calls(1001)


def test_a_tree_of_calls_is_emitted_and_a_rewrite_that_would_expand_it_is_refused():
    def build():
        p = calls(40, times=2, leaf=["Mode.level = 1", "x[0] += 1.0"])
        assert p.c_code_str().count("f0(") < 10
        with pytest.raises(LimitError, match="400,000 statements"):
            reorder_stmts(p, p.body())

    work(build)
