"""Questions about procedures, and the ranges of indices."""

import pytest

from schedc.stdlib.inspection import *
from schedc.stdlib.range_analysis import bounds_inference, infer_range
from schedc.stdlib.scheduling import divide_loop, insert_pass
from tests.support.snippets import snippet

PROC = snippet(
    "n: size, x: f32[n + 8], y: f32[n + 8]",
    """\
for i in seq(0, n):
    var0: f32
    if i < 4:
        var0 = x[i]
        y[i] = x[i + 1] * -x[i + 3]
    else:
        y[i] += 1.0
y[0] = 2.0""",
)
LOOP, LAST = PROC.body()
ALLOC, IF = LOOP.body()
(COPY, WRITE), (REDUCE,) = IF.body(), IF.orelse()
READ = PROC.find("x[i + 1]")


def test_traversals():
    assert list(nlr_stmts(PROC)) == [LOOP, ALLOC, IF, COPY, WRITE, REDUCE, LAST]
    assert list(lrn_stmts(PROC, IF)) == [COPY, WRITE, REDUCE, IF]
    assert list(get_children(PROC, IF, lr=False)) == [REDUCE, WRITE, COPY, IF.cond()]
    orders = [[str(e) for e in walk(PROC, READ.idx()[0])] for walk in (nlr, lrn, nrl, rln)]
    assert orders == [
        ["i + 1", "i", "1"],
        ["i", "1", "i + 1"],
        ["i + 1", "1", "i"],
        ["1", "i", "i + 1"],
    ]


def test_relatives():
    assert get_enclosing_loop(PROC, READ) == get_top_level_stmt(PROC, READ) == LOOP
    assert get_enclosing_stmt(PROC, READ, 2) == get_enclosing_scope(PROC, READ, IfCursor) == IF
    assert get_my_stmt(PROC, READ) == get_my_stmt(PROC, WRITE) == WRITE
    assert get_enclosing_loop_by_name(PROC, LOOP, "i") == LOOP
    assert get_parent(PROC, LOOP) is PROC and list(get_parents(PROC, WRITE, IF)) == [IF]
    assert [get_index_in_body(PROC, COPY, top) for top in (True, False)] == [0, -2]
    assert [get_depth(PROC, c) for c in (LOOP, WRITE, READ)] == [2, 4, 6]
    assert get_lca(PROC, COPY, REDUCE) == IF and get_distance(PROC, WRITE, ALLOC) == 3
    assert get_bounding_block(PROC, [READ, COPY]) == IF.body()
    assert get_bounding_block(PROC, [READ, REDUCE]) == IF.as_block()
    assert match_parent(WRITE, LAST) == (LOOP, LAST)
    assert list(get_observed_stmts(WRITE)) == [COPY, IF, ALLOC, LOOP]


def test_cursors_are_forwarded():
    later = insert_pass(PROC, LOOP.before())
    assert get_enclosing_if(later, READ) == later.forward(IF)
    assert is_start_of_body(PROC, LOOP) and not is_start_of_body(later, LOOP)


def test_names():
    assert get_declaration(PROC, READ, "var0") == ALLOC
    assert get_declaration(PROC, LAST, "y") == PROC.args()[2]
    assert list(get_symbols(PROC, COPY)) == ["i", "x", "var0"]
    assert next(get_unique_names(PROC)) == "var1"
    assert expr_to_string(READ, {"i": "k - 1"}) == "(x[((k - 1)+(1))])"


def test_predicates():
    product = WRITE.rhs()
    assert is_copy(PROC, COPY) and not is_copy(PROC, WRITE)
    assert is_mul(PROC, product) and not is_add(PROC, product) and is_binop(PROC, product)
    assert is_unary_minus(PROC, product.rhs()) and is_read(PROC, READ, "x")
    assert is_literal(PROC, LAST.rhs(), 2) and not is_literal(PROC, LAST.rhs(), 0)
    assert is_write(PROC, REDUCE) and not is_assign(PROC, REDUCE)
    assert not is_loop(PROC, LOOP.prev()) and not is_loop(PROC, get_parent(PROC, LOOP))
    assert are_exprs_equal(PROC, WRITE.idx()[0], COPY.rhs().idx()[0])
    assert not are_exprs_equal(PROC, READ, COPY.rhs())


@pytest.mark.parametrize(
    "question, error",
    [
        (lambda: get_enclosing_loop(PROC, LOOP), SchedulingError),
        (lambda: get_inner_loop(PROC, LOOP), SchedulingError),
        (lambda: get_declaration(PROC, LAST, "var0"), SchedulingError),
        (lambda: get_lca(PROC, LOOP, LAST), CursorNavigationError),
        (lambda: get_enclosing_loop_by_name(PROC, READ, "j"), CursorNavigationError),
        (lambda: check_is_loop(PROC, IF), TypeError),
        (lambda: match_parent(LOOP, insert_pass(PROC, LOOP.before()).body()[0]), AssertionError),
        (lambda: bounds_inference(LOOP, "x", 0), SchedulingError),
        (lambda: bounds_inference(LOOP, "y", 1), ValueError),
    ],
)
def test_failed_searches(question, error):
    with pytest.raises(error) as caught:
        question()
    assert isinstance(caught.value, SchedcError)


def test_ranges():
    tiled = divide_loop(PROC, "i", 8, ["io", "ii"])
    reads = bounds_inference(tiled.find_loop("io"), "x", 0, ["R"])
    assert (str(reads), reads.get_size()) == ("(io * 8, 0, 10)", 11)
    assert reads.get_bounds() == ("io * 8 + 0", "io * 8 + 11")
    assert str(bounds_inference(LOOP, "y", 0)) == "(i, 0, 0)"


@pytest.mark.parametrize(
    "index", ["7 - j", "2 * j + k + 4", "(j + k) / 2", "j % 3 + 1", "4 + j - 2 * (j / 2)", "9 - k"]
)
def test_a_range_holds_every_value(index):
    nest = f"for i in seq(0, 1):\n for j in seq(1, 5):\n  for k in seq(0, j): x[{index}] = 0.0"
    p = snippet("x: f32[20]", nest)
    found = infer_range(p.find("x = _").idx()[0], p.find_loop("i"))
    values = [eval(index.replace("/", "//")) for j in range(1, 5) for k in range(j)]
    assert found.lo <= min(values) and max(values) <= found.hi
    assert index.count("j") > 1 or (found.lo, found.hi) == (min(values), max(values))
