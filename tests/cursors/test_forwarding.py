from __future__ import annotations

import pytest

from schedc import proc
from schedc.cursors import locating
from schedc.cursors.history import Version
from schedc.stdlib.scheduling import *
from tests.support.comparison import assert_same


@proc
def sample(n: size, x: f32[n], y: f32[n], s: f32):
    for i in seq(0, n):
        t: f32
        t = x[i] * s
        y[i] = t + x[i]
        x[i] = 0.0
    for k in seq(0, 2):
        s += 1.0


LOOP, SHORT = sample.body()
ALLOC, PRODUCT, SUM, CLEAR = LOOP.body()


def heads(block):
    return [s.heading() for s in block]


def test_a_statement_is_followed_wherever_it_moves():
    p = divide_loop(insert_pass(sample, LOOP.before()), LOOP, 4, ["o", "j"])
    assert p.forward(CLEAR) == p.find("x = 0.0")
    assert p.forward(CLEAR.after()) == p.find("x = 0.0").after()
    assert p.forward(sample.args()[1]) == p.args()[1]
    assert CLEAR.prev().proc() is sample


def test_a_block_grows_with_insertions_inside_it_only():
    block = PRODUCT.expand(0, 1)
    p = sample
    for gap in PRODUCT.before(), PRODUCT.after(), SUM.after():
        p = insert_pass(p, gap)
    assert heads(p.forward(block)) == ["t = x[i] * s", "pass", "y[i] = t + x[i]"]


def test_a_block_covers_what_replaced_its_statements():
    p = split_write(sample, SUM)
    assert heads(p.forward(SUM.as_block())) == ["y[i] = t", "y[i] += x[i]"]
    p = merge_writes(insert_pass(p, ALLOC.before()), SUM.as_block())
    assert heads(p.forward(SUM.as_block())) == ["y[i] = t + x[i]"]
    assert heads(unroll_loop(p, SHORT).forward(SHORT.as_block())) == ["s += 1.0"] * 2


def test_a_parted_block_keeps_what_stayed():
    assert len(lift_alloc(sample, ALLOC).forward(LOOP.body())) == 3
    assert len(fission(sample, CLEAR.before()).forward(LOOP.body())) == 3
    wrapped = add_loop(sample, CLEAR, "r", 2).forward(SUM.expand(0, 1))
    assert heads(wrapped) == ["y[i] = t + x[i]", "for r in seq(0, 2)"]


@pytest.mark.parametrize("cursor", [PRODUCT, PRODUCT.as_block(), PRODUCT.after(), PRODUCT.rhs()])
def test_a_stale_cursor_names_the_step_that_removed_its_target(cursor):
    p = inline_assign(insert_pass(sample, LOOP.before()), PRODUCT)
    for _ in range(9):
        p = insert_pass(p, LOOP.before())
    with pytest.raises(
        InvalidCursorError, match=r"removed by inline_assign\(.*test_forwarding.py:"
    ):
        p.forward(cursor)


def test_an_expression_follows_its_node_and_then_its_replacement():
    load = PRODUCT.rhs().lhs()
    p = commute_expr(sample, PRODUCT.rhs())
    assert p.forward(load) == p.forward(PRODUCT).rhs().rhs()
    p = commute_expr(bind_expr(p, load, "v"), PRODUCT.rhs())
    assert p.forward(load) == p.forward(PRODUCT).rhs().lhs()
    assert p.forward(load).name() == "v"
    with pytest.raises(InvalidCursorError, match="bind_expr"):
        p.forward(load.idx()[0])


def test_copies_of_one_expression_are_told_apart():
    p = divide_loop(sample, LOOP, 4, ["o", "j"])
    write = p.forward(SUM)
    source = write.rhs().rhs().idx()[0]
    q = rewrite_expr(p, source, "j + 4 * o")
    assert str(q.forward(source)) == "j + 4 * o"
    assert str(q.forward(write.idx()[0])) == "4 * o + j"


def test_no_cursor_crosses_to_a_sibling_an_ancestor_or_a_new_lineage():
    a, b = rename(sample, "a"), rename(sample, "b")
    for target, cursor in (a, b.body()), (sample, a.body()), (a.partial_eval(4), a.body()):
        with pytest.raises(NotImplementedError):
            target.forward(cursor)


def test_ancestry_takes_logarithmic_time():
    versions = [Version(sample._ir)]
    for _ in range(5000):
        versions.append(Version(sample._ir, versions[-1]))
    for depth in 0, 1, 1234, 4999, 5000:
        asked = []
        found = versions[-1].earliest(lambda v: asked.append(v) or v.depth >= depth)  # noqa: B023
        assert found is versions[depth]
        assert len(asked) < 80
    assert not versions[10].descends_from(versions[11])


def test_a_long_schedule_does_no_more_work_a_step_as_it_goes(monkeypatch):
    searches = []

    def counted(*args):
        searches[-1] += 1
        return locating.locate(*args)

    monkeypatch.setattr("schedc.cursors.forwarding.locate", counted)
    p, block, bound = sample, SUM.as_block(), LOOP.hi()
    for _ in range(400):
        searches.append(0)
        p = split_write(p, p.forward(block)[0])
        p = rewrite_expr(merge_writes(p, block), bound, "n")
    assert max(searches[-100:]) <= max(searches[:20])
    assert p == sample
    assert_same(sample, p)
    assert str(p._version.ancestry()[1].step) == "split_write(stmt=`y[i] = t + x[i]`)"
