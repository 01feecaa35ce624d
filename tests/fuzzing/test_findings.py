"""What the fuzzer, and reading beside it, have found. Each of these once went wrong."""

import warnings

import numpy as np
import pytest

from schedc import *
from schedc.API_scheduling import *
from schedc.errors import SchedcWarning
from schedc.libs.memories import DRAM_STACK
from schedc.platforms import get
from schedc.platforms.portable import prefetch
from schedc.stdlib.auto import autoschedule
from schedc.stdlib.blocking import pack, register_block
from schedc.stdlib.scheduling import vectorize
from tests.fuzzing.library import NAMES
from tests.support.bodies import Cfg, accepted, body, check, procedure, refused
from tests.support.comparison import assert_same, define
from tests.support.sanitized import COMPILERS, run_sanitized
from tests.support.toolchains import need_target


def first_two(p):
    return p.body()[0].expand(0, 1)


@pytest.mark.parametrize("factor", [np.inf, np.nan, 3.0])
@pytest.mark.parametrize("trips", [0, 2])
def test_an_empty_sum_is_zero_whatever_its_factor(factor, trips):
    p = define("""
        def f(n: size, c: f32, x: f32[n], y: f32):
            y = 0.0
            for i in seq(0, n - 1):
                y += c * x[i]
    """)
    y = np.ones((), np.float32)
    q = lift_reduce_constant(p, first_two(p))
    q.interpret(trips + 1, np.array(factor, np.float32), np.ones(trips + 1, np.float32), y)
    np.testing.assert_equal(y, factor * trips if trips else 0.0)


@pytest.mark.parametrize("factor, bound", [("y[0]", "n"), ("2.0", "n - 1")])
def test_a_sum_that_cannot_become_nan_is_scaled_plainly(factor, bound):
    accepted(
        f"t = 0.0; for i in seq(0, {bound}); > t += {factor} * x[i]",
        lambda p: lift_reduce_constant(p, first_two(p)),
        f"t = 0.0; for i in seq(0, {bound}); > t += x[i]; t = {factor} * t",
    )


def test_a_maximum_may_be_taken_again():
    remove = lambda p: remove_loop(p, "i")  # noqa: E731
    accepted("for i in seq(0, n); > t = max(t, x[0])", remove, "t = max(t, x[0])")
    refused("for i in seq(0, n); > y[0] = t; > t = max(t, x[0])", remove, "changes nothing")
    refused("for i in seq(0, n); > t = max(t, x[0]); > x[0] = 1.0", remove, "changes nothing")


def test_staging_makes_no_race():
    text = "for i in par(0, 4); > x[i] = 1.0"
    refused(text, lambda p: stage_mem(p, "x[_] = _", "x[0:4]", "copy"), "in parallel")
    accepted(text, lambda p: stage_mem(p, "x[_] = _", "x[i]", "copy"))


def test_splitting_a_reduction_makes_no_race():
    text = "for i in par(0, 2); > for j in seq(0, 2); >> x[2 * i + j] += y[j]"
    refused(text, lambda p: split_reduction(p, "j", "x[_] += _", 2), "in parallel")


def test_a_reduction_whose_target_moves_with_a_config_is_not_split():
    text = "for i in seq(0, 4); > x[Cfg.n % 3] += y[i]; > Cfg.n = 1"
    refused(text, lambda p: split_reduction(p, "i", "x[_] += _", 2), "keeps its value")


def test_lanes_are_not_counted_by_a_config_that_they_write():
    text = "Cfg.n = 3; for i in seq(0, Cfg.n); > Cfg.n = 1; > x[i] = 1.0"
    refused(text, lambda p: lockstep(p, "i", 4), "keeps its value")


def test_later_code_keeps_its_proof_when_a_config_write_moves():
    text = "Cfg.n = 99; for i in seq(0, 2); > if i == 0; >> Cfg.n = 1; > else; >> Cfg.n = 1"
    p = procedure("Cfg.n = 99; Cfg.n = 1; x[Cfg.n] = 1.0")
    with pytest.raises(SchedulingError, match="stays within"):
        add_loop(p, "Cfg.n = _ #1", "r", 2, guard=True)
    check(q := procedure(f"{text}; x[Cfg.n % 2] = 1.0"), unroll_loop(q, "i"))


@pytest.mark.parametrize(
    "rewrite", [lambda p: reorder_stmts(p, first_two(p)), lambda p: delete_config(p, p.body()[0])]
)
def test_a_hint_goes_when_the_config_that_it_reads_would_change(rewrite):
    p = procedure("Cfg.n = 1; for i in seq(0, n); > noop(x[Cfg.n]); > y[i] = 1.0")
    with pytest.warns(SchedcWarning, match="config field"):
        assert "noop" not in body(check(p, rewrite(p)))


def test_a_hint_stays_when_the_config_that_it_reads_keeps_its_value():
    p = procedure("for i in seq(0, 4); > Cfg.n = 1; > noop(x[Cfg.n + i])")
    with warnings.catch_warnings(action="error"):
        assert body(unroll_loop(p, "i")).count("noop") == 4


def test_hints_between_a_no_op_and_a_statement_do_not_block_their_swap():
    accepted(
        "noop(1); noop(2); t = 1.0",
        lambda p: reorder_stmts(p, p.body()),
        "t = 1.0; noop(2); noop(1)",
    )


def test_a_hint_does_not_hide_a_maximum():
    accepted(
        "if x[0] > t; > noop(y[0]); > t = x[0]",
        lambda p: flatten_branch(p, "if _: _"),
        "noop(y[0]); t = max(t, x[0])",
    )


def test_hints_do_not_change_what_lockstep_makes():
    plain = "for i in seq(0, 4); > if i < 2; >> u: f32[2]; >> u[0] = x[i]; >> y[i] = u[0]"
    hinted = plain.replace("> if", "> noop(y[i]); > if") + "; >> noop(u, stride(u, 0))"
    results = [body(accepted(text, lambda p: lockstep(p, "i", 4))) for text in (plain, hinted)]
    assert results[1] == f"noop(y[0])\n{results[0]}\nnoop(u, stride(u, 0))"


def test_an_empty_allocation_from_dead_code_gets_an_element():
    accepted(
        "if n < 0; > u: f32[0]; > u[0] = t",
        lambda p: lift_alloc(p, "u"),
        "u: f32[max(1, 0)]; if n < 0; > u[0] = t",
    )


def test_a_fragment_takes_no_index_from_an_argument_that_is_written():
    p = procedure("for i in seq(0, 4); > x[i] = 1.0")
    q = define("def f(at: i32[1], x: f32[4]):\n    at[0] = 1\n    x[0] = 0.0")
    check(p, cut_loop(p, "i", "at[0]"))
    with pytest.raises(TypeError, match="cannot supply an index"):
        insert_noop(q, q.body().after(), "x[at[0]]")


@pytest.mark.parametrize("form", ["x: {}", "x: f32 @ {}", "x: f32[({}).y]", "x: f32[({})(1)]"])
def test_a_huge_literal_in_the_wrong_place_is_reported(form):
    with pytest.raises(SchedcError):
        define(f"def f({form.format('0x' + 'f' * 5000)}):\n    pass")


def test_an_overwritten_value_is_not_inlined_into_a_later_maximum():
    text = "t = 9.0; t = -5.0; t = max(t, x[0])"
    refused(text, lambda p: inline_assign(p, "t = _"), "still holds this value")


@pytest.mark.parametrize(
    "text, primitive, branch",
    [
        ("if k > 0; > if u > 0.0; >> t = 1.0", lift_scope, 2),
        ("v: f32; v = u; if k > 0; > if v > 0.0; >> t = 1.0", lift_scope, 2),
        ("if t > 0.0; > u = x[1]; > if u > 0.0; >> t = 1.0", flatten_branch, 1),
        ("if t > 0.0 and (x[0] > 1.0 or u > 0.0); > t = 1.0", flatten_branch, 1),
        ("if t > 0.0; > v: f32; > v = u; > if v > 0.0; >> t = 1.0", flatten_branch, 1),
    ],
)
def test_no_branch_comes_to_test_an_unset_value(text, primitive, branch):
    def rewrite(p):
        return primitive(p, f"if _: _ #{branch}")

    refused(f"u: f32; if k > 0; > u = x[0]; {text}", rewrite, "`u` has a value")
    accepted(f"u: f32; u = y[0]; if k > 0; > u = x[0]; {text}", rewrite)


def test_an_argument_that_gives_a_callee_indices_is_not_bound():
    pick = define("def pick(j: i32, x: [f32][4]):\n    if 0 <= j < 4:\n        x[j] = 1.0")
    bind = lambda p: bind_expr(p, "at[_]", "copy")  # noqa: E731
    refused("pick(at[0], x[0:4])", bind, "cannot supply an index", pick=pick)


def test_a_config_write_is_spelled_out_as_source_can_say_it():
    p = procedure("Cfg.gain = 0.1; t = Cfg.gain")
    q = check(p, spell_out_conversions(p, p.body()))
    assert define(str(q), Cfg=Cfg) == q


def test_fusing_stores_no_unset_value_on_the_way_to_the_right_one():
    text = "u: f32[2]; for i in seq(0, 2); > u[{}] = x[i]; for j in seq(0, 2); > t = u[1]"
    refused(text.format("i"), lambda p: fuse(p, "i", "j"), "can be fused")
    accepted(text.format("1"), lambda p: fuse(p, "i", "j"))


@pytest.mark.parametrize("hint", ["noop(x[c[0]])", "prefetch(x[c[0]], 1)"])
def test_a_hint_in_the_source_does_not_turn_a_test_of_data_into_one_of_indices(hint):
    source = f"def f(c: i32[1], x: f32[1]):\n    {hint}\n    if c[0] / 2 == 0:\n        x[0] = 1.0"
    x = np.zeros(1, np.float32)
    define(source, prefetch=prefetch).interpret(np.int32([-1]), x)
    assert x[0] == 1  # data truncates, where an index would floor


def test_an_index_that_only_the_callee_loads_is_a_mismatch():
    gather = define("""
        def gather(i: index, where: [i32][1], src: [f32][4], dst: f32):
            assert 0 <= where[0] + i < 4
            dst = src[(where[0] + i) / 2]
    """)
    with pytest.raises(SchedcError):
        replace(procedure("t = x[k % 2]"), "t = _", gather)


def test_a_flattened_test_has_a_part_that_is_on_data():
    flatten = lambda p: flatten_branch(p, "if _: _")  # noqa: E731
    accepted("if x[0] > 0.0 and k > 0; > t = 1.0", flatten)
    refused("if (k > 0) == False; > t = 1.0", flatten, "test on data")


def test_a_race_that_was_there_before_does_not_block_staging():
    accepted("for i in par(0, 4); > t += x[i]", lambda p: stage_mem(p, "t += _", "t", "copy"))


@pytest.mark.parametrize(
    "text",
    [
        "for i in seq(0, n); > for j in seq(0, i); >> y[j] = 1.0",  # needs facts about `i`
        "w = y[0:4]; y[0] = w[0] + 1.0",  # the two must not be passed side by side
    ],
)
def test_an_extracted_procedure_and_its_call_stand_by_themselves(text):
    p = procedure(text)
    q, part = extract_subproc(p, "y[_] = _", "part")
    assert define(str(part)) == part
    check(p, q, part=part)


def test_blocks_that_are_safe_for_different_reasons_are_not_outlined():
    loop = "> for i in seq(0, k); >> t += 1.0"
    p = procedure(f"if k > 0; {loop}; if k == 0; {loop}")
    with pytest.raises(SchedulingError, match="as loop `i` needs"):
        outline(p, "for i in _: _", "part")


def test_a_bound_sum_of_narrow_integers_may_still_meet_another():
    p = define("def f(c: ui8[2]):\n    for i in seq(0, 2):\n        c[i] = (2 + c[i]) * c[i] / 3")
    assert_same(p, bind_operands(p, "i", ["2 + _"], [DRAM]), rough=True)


def test_a_hint_with_a_bad_literal_is_refused_even_in_dead_code():
    with pytest.raises(TypeError, match="never does"):
        procedure("if n < 0; > prefetch(x[0], 4)", prefetch=prefetch)


def test_an_allocation_with_no_precision_is_not_spelled_out():
    spell = lambda p: spell_out_conversions(p, p.body()[0])  # noqa: E731
    refused("u: R; u = 1.0; t = u", spell, "not a precision yet")


def test_a_masked_operand_may_start_outside_a_local_array():
    last = instr_from_source(
        "def last(n: size, dst: f32, src: [f32][8]):\n"
        "    for i in seq(0, 8):\n        if i < n:\n            dst += src[7 - i]",
        "for (int i = 0; i < 8 && i < {n}; i++) *{dst} += (&{src_data})[7 - i];",
    )
    p = define(
        """
        def f(y: f32):
            t: f32[2] @ DRAM_STACK
            t[0] = 1.0
            t[1] = 2.0
            last(2, y, t[-6:2])
        """,
        last=last,
        DRAM_STACK=DRAM_STACK,
    )
    y = np.zeros((), np.float32)
    run_sanitized([(p, [y])], flags=["-O0"])
    assert y == 3


@pytest.mark.parametrize("cc", COMPILERS)
def test_dead_code_that_is_out_of_bounds_draws_no_warning(cc):
    p = define("""
        def f(n: size, y: f32):
            u: f32[2]
            u[1] = 5.0
            if n + n < n:
                u[2] = 1.0
            y = u[1]
    """)
    y = np.zeros((), np.float32)
    run_sanitized([(p, [1, y])], cc, flags=["-O0"])
    assert y == 5


def test_a_remainder_of_a_load_makes_its_comparison_control():
    p = define("""
        def f(at: i32[2], y: f32):
            if at[0] % 4 > at[1]:
                y = 1.0
    """)
    for run in p.interpret, p.compile():
        for at, taken in ([-1, 2], 1), ([5, 2], 0):
            run(np.int32(at), y := np.zeros((), np.float32))
            assert y == taken


def test_vectorize_ends_when_a_loop_variable_hides_a_size():
    p = define("""
        def f(n: size, x: f32[n], y: f32[n]):
            for i in seq(0, n - 1):
                if i == 0:
                    x[i] = y[i]
    """)
    loop = p.find_loop("i")
    p = add_loop(p, loop, "n", 1)
    assert_same(p, vectorize(p, loop, get("avx2")))


def test_a_fact_that_loads_by_a_config_field_does_not_block_extraction():
    p = define(
        """
        def f(n: size, at: i32[4], x: f32[4], y: f32):
            assert all(0 <= at[e] and at[e] < 4 for e in seq(0, 4))
            Cfg.n = 0
            for r in seq(0, n - 1):
                Cfg.n = 1
            for i in seq(at[Cfg.n], 4):
                if i < 9:
                    noop(at[at[2] - 7])
                    y += x[i]
        """,
        Cfg=Cfg,
    )
    q, _ = extract_subproc(p, p.find_loop("i").body(), "step", windows=True)
    for version in p, q:
        y = np.zeros((), np.float32)
        version.interpret(2, np.int32([0, 2, 3, 1]), np.float32([1, 2, 3, 4]), y)
        assert y == 7


def test_packing_one_element_is_refused():
    refused(
        "for i in seq(0, 4); > y[i] += x[0]",
        lambda p: pack(p, p.body()[0], "x", "copy"),
        "one element",
    )


def test_a_buffer_that_a_config_writer_takes_leaves_a_par_loop():
    mark = define("def mark(t: f32):\n    Cfg.n = 1", Cfg=Cfg)
    p = define(
        """
        def f(x: f32[4]):
            for j in seq(0, 2):
                for i in par(0, 4):
                    t: f32
                    t = x[i]
                    mark(t)
                    x[i] = t + 1.0
        """,
        mark=mark,
    )
    assert_same(p, autolift_alloc(p, "t", 2, keep_dims=True))


def test_a_loop_with_an_exit_may_take_an_index_from_data():
    p = define("""
        def f(at: ui8[3], x: f32[256], y: f32):
            for i in range(3):
                if x[at[i]] < 0.0:
                    break
                y += x[at[i]]
    """)
    x, y = np.float32([1, 2, -1, *range(253)]), np.zeros((), np.float32)
    p(np.uint8([1, 2, 0]), x, y)
    assert y == 2


def test_on_hexagon_no_load_shares_a_packet_with_a_store_that_it_may_follow():
    need_target("hexagon")
    kernel = define("""
        def f(at: ui8[2], d: f64[256], x: f64[2]):
            d[at[0]] = x[0] * x[1]
            x[0] = d[at[1]] + 1.0
    """).compile("hexagon")
    x = np.float64([2, 3])
    kernel(np.uint8([1, 1]), np.zeros(256), x)
    assert x[0] == 7 and "mem_noshuf" not in kernel.assembly()


def test_a_hint_in_a_branch_does_not_block_folding_it():
    p = define("""
        def f(x: i32[4], y: i32[4]):
            for i in seq(0, 4):
                if x[i] > 1:
                    noop(x[i + 9])
                    y[i] = 7
    """)
    q = fold_branch(p, "if _: _")
    assert "noop(x[i + 9])" in str(q)
    assert_same(p, q)


@pytest.mark.filterwarnings("ignore::schedc.SchedcWarning")
@pytest.mark.parametrize(
    "lines",
    [
        ["for i in seq(0, 8):", " u[i] = ui32(inf) - ui32(x[i])"],
        ["for i in seq(0, 8):", " for ii in seq(0, 4):", "  x[i] += 1.0", "  if x[i] > 2.0: break"],
        ["t: f32", "noop(x[0])", "for i in seq(0, 8):", " t = x[i] + 1.0", " x[i] = t * t"],
    ],
)
def test_loops_that_upset_vectorize(lines):
    p = define("def f(x: f32[8], u: ui32[8]):\n " + "\n ".join(lines))
    check_equivalent(p, vectorize(p, "i", get("c")))


def test_binding_one_side_of_a_conditional_leaves_its_test_alone():
    text = "def f(x: f32[2], u: ui32[2]):\n u[0] = max(u[1], int(x[0])) if x[1] > 0.0 else u[1]"
    p = bind_expr(define(text), "max(_, _)", "side")
    check_equivalent(p, lift_conditional(p, "u[_] = _"))


def test_a_vector_loop_that_can_never_run_leaves_no_code():
    p = define("""
        def f(n: size, c: i64[6], s: f64):
            assert n <= 4
            for i in seq(0, (n - 1) / 3):
                s += c[3 * i + 1]
                s += c[3 * i + 2]
    """)
    check_equivalent(p, vectorize(p, "i", get("avx2"), interleave=4), target="avx2")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "signature, lines",
    [
        ("m: natural, h: ui16[m]", ["for i in seq(0, m):", " h[m - 1] = h[1] if i > 0 else h[i]"]),
        ("n: size, x: f32[n + 5]", ["for i in seq(0, n):", " add_pair(x[0:2], x[2:4])"]),
    ],
)
def test_loops_that_upset_autoschedule(signature, lines):
    p = define(f"def f({signature}):\n " + "\n ".join(lines), add_pair=NAMES["add_pair"])
    q = autoschedule(p, get("c"), threads=2)
    assert "not be emitted" not in q.history().script()
    check_equivalent(p, q)


def test_a_comparison_of_computed_indices_is_flattened():
    p = define("""
        def f(u: ui8[1], y: f32[4]):
            k: i32
            k = u[0] & 3
            for i in seq(0, k):
                y[i] = 1.0
    """)
    cut = divide_loop(p, "i", 2, ["io", "ii"], tail="cut_and_guard")
    assert_same(p, flatten_branch(cut, "if _: _"))


@pytest.mark.parametrize(
    "value", ["f32(i)", "f32(i // 2)", "f32(i + 16777216 - 16777215)", "f32(ui8(i - 9))"]
)
def test_a_counter_that_has_become_a_number_parses_back_equal(value):
    p = define(f"def f(y: f32[3]):\n for i in seq(1, 3): y[i] = {value}")
    q = unroll_loop(p, "i")
    parsed = proc_from_source(str(q))
    assert parsed == q
    assert_same(p, q)
    assert_same(p, parsed)


def test_a_hint_between_two_halves_of_an_argmax_does_not_stop_vectorize():
    p = define("""
        def f(n: size, x: f32[n], best: f32, at: i64):
            for i in seq(0, n):
                if x[i] > best: at = i
                noop(x[i])
                if x[i] > best: best = x[i]
    """)
    with warnings.catch_warnings(action="ignore", category=SchedcWarning):
        assert_same(p, vectorize(p, "i", get("c")), n=19)


def test_a_tile_of_one_element_is_refused():
    p = define("""
        def f(n: size, k: index, a: [f32][n, 4], s: f32):
            for i in seq(0, 0):
                for j in seq(0, 2):
                    for r in seq(2, 6):
                        a[k, 1] += s
    """)
    with pytest.raises(SchedulingError, match="the same element of `a`"):
        register_block(p, p.body()[0], get("hexagon"), 1, 1, prefetch=False)
