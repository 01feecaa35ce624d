"""A hint's address is defined however far out it points, and it loads only within bounds."""

import re
from functools import reduce

import numpy as np
import pytest

from schedc import Dialect, HardwareLoops, SchedcError, Target, instr_from_source, outline
from schedc.platforms.portable import debug_print, prefetch
from schedc.stdlib.scheduling import *
from tests.support.sanitized import COMPILERS, run_sanitized
from tests.support.snippets import snippet

HUGE = 2**62
PLACES = [
    "x[d]",
    "x[-d - 1 - k]",
    "x[-(d + k)]",
    f"x[{HUGE} * k + {HUGE}]",
    f"x[({HUGE} * k) / 3]",
    "x[(d + k) % 7]",
    "x[(d + k) / 4]",
    "x[max(d + k, 2 * d)]",
    "x[idx[k + 3]]",
    "x[idx[k - 3]]",
    f"x[idx[{HUGE} * k]]",
    "x[idx[(d + k) % 5]]",
    "x[idx[min(d + k, 5)]]",
    "x[idx[idx[k + 1]] * 3]",
    "x[idx[idx[k] + 1] / 3]",
    "w[k + d]",
    "x[overhanging[k + 4]]",
]


@pytest.mark.parametrize("cc", COMPILERS)
def test_distant_places_are_clean_under_the_sanitizers(cc):
    hints = "".join(f" prefetch({place}, 3)\n" for place in PLACES)
    p = snippet(
        "d: index, idx: i64[6], x: f32[6]",
        "assert d >= 0\nw = x[2:4]\noverhanging = idx[1:99]\n"
        f"for k in seq(0, 6):\n{hints} x[k] += 1.0",
        prefetch=prefetch,
    )
    x, idx = np.zeros(6, np.float32), np.int64([2**63 - 1, -(2**63), 5, -1, 6, 0])
    run_sanitized([(p, [2**63 - 1, idx, x])], cc, flags=["-O0"])
    assert x.tolist() == [1] * 6


@pytest.mark.parametrize("cc", COMPILERS)
def test_a_window_passed_only_for_a_hint_may_start_anywhere(cc):
    p = snippet(
        "x: f32[2, 4]",
        f"t: f32[2, 4]\nfor j in seq(0, 4):\n prefetch(t[{HUGE}, j], 3)\n prefetch(x[-9, j], 3)\n"
        " t[0, j] = 2.0\n x[0, j] = t[0, j]",
        prefetch=prefetch,
    )
    p, _ = extract_subproc(p, "for j in _: _", "part", windows=True)
    x = np.zeros((2, 4), np.float32)
    run_sanitized([(p, [x])], cc, flags=["-O0"])
    assert x.tolist() == [[2] * 4, [0] * 4]


def loading_callees():
    signature = "idx: [i32][8], x: f32[4]"
    hinted = snippet(signature, "prefetch(x[idx[7]], 3)\nx[0] = 1.0", prefetch=prefetch)
    printing = replace(snippet(signature, "noop(idx[7])\nx[0] = 1.0"), "noop(_)", debug_print)
    passing_on = snippet(signature, "w = idx[0:8]\ninner(w, x)", inner=rename(hinted, "inner"))
    return [rename(p, "callee") for p in (hinted, printing, passing_on)]


@pytest.mark.parametrize("callee", loading_callees(), ids=["hint", "print", "nested"])
def test_what_a_callees_noop_loads_may_not_overhang(callee):
    with pytest.raises(SchedcError, match="stays within `j`"):
        snippet("j: i32[7], x: f32[4]", "callee(j[0:8], x)", callee=callee)
    fitting = snippet("j: i32[9], x: f32[4]", "callee(j[1:9], x)", callee=callee)
    x = np.zeros(4, np.float32)
    fitting.interpret(np.zeros(9, np.int32), x)
    assert x[0] == 1


def test_no_restrict_where_a_hint_may_load_what_another_argument_writes():
    p = snippet(
        "idx: i32[4], out: i32[4], x: f32[4]",
        "prefetch(x[idx[1]], 3)\nout[1] = 2",
        prefetch=prefetch,
    )
    assert "int32_t *idx, int32_t *out, const float *restrict x) {" in p.c_code_str()


def test_an_immediate_must_be_a_constant():
    p = snippet(
        "x: f32[2]", "for k in seq(0, 2):\n prefetch(x[k], k)\n x[k] = 1.0", prefetch=prefetch
    )
    with pytest.raises(SchedcError, match="needs a constant for `locality_hint`"):
        p.c_code_str()
    x = np.zeros(2, np.float32)
    unroll_loop(p, "k").compile(opt="-O0")(x)
    assert x.tolist() == [1, 1]
    with pytest.raises(SchedcError, match="names no argument"):
        instr_from_source("def f(n: size):\n    noop(n)", "f({n:03d});").args()


class Looping(Dialect):
    hardware_loops = HardwareLoops(counter="int64_t", depth=2, branches=True, calls=True)


SHOW = 'printf("%d ", (int){row}), fflush(stdout);'
announce = instr_from_source("def announce(row: index):\n    noop(row)", SHOW)
clear_and_announce = instr_from_source(
    "def clear_and_announce(y: f32, row: index):\n    y = 0.0\n    noop(row)", "*{y} = 0;" + SHOW
)


@pytest.mark.parametrize(
    "statements, shown",
    [
        ("announce(idx[k + 2])", "3 4"),
        ("announce(idx[k - 1])", "1 2 3"),
        ("announce(idx[idx[k]])", "2 3 4"),
        ("rest = idx[k:4]\n announce(rest[2])", "3 4"),
        ("for j in hwloop(0, 2):\n  announce(idx[k + 2 * j])", "1 3 2 4 3 4"),
        ("clear_and_announce(out[k], idx[k + 2])", "3 4 0 0"),
    ],
)
def test_a_hardware_loop_tests_a_hints_index_against_its_own_buffer(statements, shown, capfd):
    p = snippet(
        "table: f32[9], idx: i32[4], out: f32[4]",
        "assert all(0 <= idx[k] < 9 for k in seq(0, 4))\n"
        f"for k in hwloop(0, 4):\n {statements}\n out[k] = table[idx[k]]",
        announce=announce,
        clear_and_announce=clear_and_announce,
    )
    idx, out = np.int32([777, 1, 2, 3, 4, 777, 777])[1:5], np.zeros(4, np.float32)
    p.compile(Target(name="looping", dialect=Looping()))(np.arange(9, dtype="f4"), idx, out)
    assert capfd.readouterr().out.split() == shown.split()
    assert out.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("cc", COMPILERS)
def test_a_function_that_only_prefetches_is_still_called(cc):
    ahead = snippet(
        "x: [f32][64]", "for j in seq(0, 4):\n prefetch(x[16 * j], 3)", prefetch=prefetch
    )
    p = snippet(
        "n: size, x: f32[n, 64]",
        "for i in seq(0, n):\n ahead(x[i, :])\n x[i, 0] += 1.0",
        ahead=rename(ahead, "ahead"),
    )
    assert re.search(r"\s(prefetch\w*|prfm)\s", p.compile(cc=cc).assembly())
    apart = outline(p, "ahead(_)", "apart")[0].compile(cc=cc).assembly()
    assert re.search(r"\s(prefetch\w*|prfm)\s", apart) and re.search(r"(call\w*|bl)\s+apart", apart)


@pytest.mark.parametrize("step", ["idx[{} + 1]", "min({} + 2, n)", "({} + 7) % 101"])
def test_the_c_of_a_nested_index_grows_in_proportion(step):
    def size(depth):
        index = reduce(lambda inner, _: step.format(inner), range(depth), "k")
        body = f"for k in seq(0, n):\n show(x[k], {index})"
        return len(
            snippet("n: size, idx: i32[n], x: f32[n]", body, show=clear_and_announce).c_code_str()
        )

    assert size(24) - size(16) < 1.5 * (size(16) - size(8))
