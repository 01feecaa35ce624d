"""The stages that respell integer arithmetic: first as whole expressions, then in narrow lanes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count, islice

from schedc import Data, Procedure, SchedcError
from schedc.authoring.cursors import (
    AllocCursor,
    CastCursor,
    ConditionalCursor,
    Cursor,
    ExprCursor,
    ForCursor,
    IfCursor,
    ReadCursor,
    ReduceCursor,
    StmtCursor,
)
from schedc.authoring.primitives import (
    delete_buffer,
    fold_branch,
    inline_assign,
    merge_writes,
    rewrite_expr,
    unroll_loop,
)
from schedc.libs.externs import select
from schedc.platforms.kit import Place
from schedc.platforms.kit.operations import INTEGERS, NARROW_INTEGERS
from schedc.stdlib.lanes import spell_out_conversions
from schedc.stdlib.steps import divided
from schedc.stdlib.traversal import (
    Write,
    accesses,
    exprs_in,
    following,
    inner_stmts,
    loops_around,
    loops_in,
    reads_in,
    solid,
    users,
    uses_in,
    uses_variable,
    walk,
    walk_stmts,
    writes_in,
)
from schedc.stdlib.vectorizer.narrowing import Narrower, is_root
from schedc.stdlib.vectorizer.selection import Selector
from schedc.stdlib.vectorizer.terms import Lanes, Term, compared_data
from schedc.stdlib.vectorizer.values import Values, is_arithmetic, is_plain_test

MOST_INLINED = 400  # parts of expressions that the copies of one local's value may come to
SMALL_TABLE = 64  # entries. A longer one of wide entries is better left to a gather


def join_statements(proc: Procedure, loop: ForCursor) -> Procedure:
    """Put integer locals and branches into the expressions that use them, so that idioms show."""
    reader = Lanes(proc.forward(loop))
    terms = map(reader.access, uses_in(reader.loop))
    if not any(term.type in NARROW_INTEGERS or term.op == "look_up" for term in terms):
        return proc
    before = None
    while before is not proc:
        before = proc
        for s in reversed(solid(walk_stmts(proc.forward(loop).body()))):
            with suppress(SchedcError):
                proc = _joined(proc, proc.forward(s), Lanes(proc.forward(loop)))
    for s in writes_in(proc.forward(loop).body()):
        if any(exprs_in(s.rhs(), ConditionalCursor)):
            proc = _with_selects(proc, loop, s)
    return proc


def _joined(proc: Procedure, s: StmtCursor, reader: Lanes) -> Procedure:
    if isinstance(s, IfCursor) and reader.parts_lanes(s):
        tests_integers = any(e.type().is_integer() for e in compared_data(s.cond()))
        if tests_integers and all(_may_be_chosen(each, reader) for each in solid(inner_stmts(s))):
            return fold_branch(proc, s)
    elif isinstance(s, AllocCursor) and s.type().is_integer():
        if not users(s):
            return delete_buffer(proc, s)
    elif isinstance(s, Write) and _is_temporary(s, reader) and s.parent() == s.buffer().parent():
        uses = [use for t in following(s) for use in accesses(t) if use.buffer() == s.buffer()]
        is_small = len(uses) * len(list(walk(s.rhs()))) <= MOST_INLINED
        if is_small and all(_loop_of(use) == _loop_of(s) for use in uses):
            proc = spell_out_conversions(proc, s) if isinstance(s, ReduceCursor) else proc
            return inline_assign(proc, s)
    return proc


def _is_temporary(s: Write, reader: Lanes) -> bool:
    """An integer scalar that each trip of the nearest loop has afresh."""
    is_scalar = s.type().is_integer() and not len(s.idx()) and reader.is_local(s)
    return is_scalar and _loop_of(s.buffer()) == _loop_of(s)


def _may_be_chosen(s: StmtCursor, reader: Lanes) -> bool:
    """What trips pass on to each other is left as it is written, unless it is a sum."""
    if not isinstance(s, Write):
        return False
    if reader.is_local(s):
        return _is_temporary(s, reader)
    return isinstance(s, ReduceCursor) or not reader.access(s).is_uniform


def _loop_of(cursor: Cursor) -> ForCursor:
    return loops_around(cursor)[-1]


def _with_selects(proc: Procedure, loop: ForCursor, s: Write) -> Procedure:
    """`select` computes both its sides, and has no type of its own to widen them to."""

    def chooses(term: Term) -> bool:
        return term.op == "if" and term.type in INTEGERS and is_plain_test(term.args[1])

    def choices(term: Term) -> Iterator[Term]:
        yield from [term] if chooses(term) else (t for arg in term.args for t in choices(arg))

    for guesses in True, False:
        with suppress(SchedcError):
            new = spell_out_conversions(proc, s)
            while found := next(choices(_statement(new, loop, s, Lanes(loop))[1]), None):
                new = _rewritten(new, found, Values(guesses).of(found).term(found.type))
            return new if new.forward(s).reduction() == proc.forward(s).reduction() else proc
    return proc


def _statement(proc: Procedure, loop: ForCursor, s: Write, like: Lanes) -> tuple[Term, Term]:
    reader = type(like)(proc.forward(loop), like.count, like.registers)
    return reader.statement(proc.forward(s))


def pair_products(proc: Procedure, loop: ForCursor, selector: Selector) -> Procedure:
    """An inner loop that sums products of narrow integers, as a filter does, takes two a trip."""
    if selector.row("i32", "mul_pairs") is None:
        return proc
    reader = Lanes(proc.forward(loop))
    for inner in loops_in(reader.loop.body()):
        s, *others = inner.body()
        if others or not isinstance(s, ReduceCursor) or s.type().spelling() != "i32":
            continue
        spelled = spell_out_conversions(proc, s)
        product = Values(guesses=False).of(_statement(spelled, loop, s, reader)[1].args[1])
        is_narrow = product.op == "*" and all(factor.fits("i16") for factor in product.args)
        if is_narrow and not any(uses_variable(index, inner) for index in s.idx()):
            with suppress(SchedcError):
                proc = _two_a_trip(proc, proc.forward(inner))
    return proc


def _two_a_trip(proc: Procedure, loop: ForCursor) -> Procedure:
    proc, pairs, _ = divided(proc, loop, 2, [f"{loop.name()}o", loop.name()])
    proc = unroll_loop(proc, pairs.body()[0])
    return merge_writes(proc, proc.forward(loop).body())


def mask_indices(proc: Procedure, loop: ForCursor) -> Procedure:
    """An index that is read straight from an array gets a mask, and so becomes a look-up's."""
    reader = Lanes(proc.forward(loop))
    for s in writes_in(reader.loop.body()):
        for use in reads_in(s.rhs()):
            term, index = reader.access(use), list(use.idx())[-1:]
            if (
                term.op == "read"
                and term.place in (Place.GATHER, None)
                and index == reader.moving(use)
            ):
                with suppress(SchedcError):
                    proc = _masked(proc, s, use, *index)
    return proc


def _masked(proc: Procedure, s: Write, use: ReadCursor, index: ExprCursor) -> Procedure:
    length = list(use.buffer().shape())[-1].constant()
    limits = [limit for limit in (s.limits(index)[1], length and length - 1) if limit]
    if not limits or not any(len(e.idx()) for e in exprs_in(index, ReadCursor)):
        return proc
    mask = (1 << min(limits).bit_length()) - 1
    has_gather = isinstance(index, ReadCursor) and use.type().bits() >= 32
    if has_gather and (mask >= SMALL_TABLE or use.type().bits() > 32):
        return proc
    masked = Data(index) & mask
    if length and mask >= length:
        masked = Data.apply("min", masked, length - 1)
    return rewrite_expr(proc, index, masked)


def narrow(proc: Procedure, reader: Lanes, selector: Selector) -> Procedure:
    """The loop's conversions must be spelled out. What cannot be proved stays as it is."""
    for s in writes_in(reader.loop.body()):
        for position in count():
            found = _roots(*_statement(proc, reader.loop, s, reader))
            if (root := next(islice(found, position, None), None)) is None:
                break
            old, improved = root
            for guesses in True, False:
                with suppress(SchedcError):
                    proc = _rewritten(proc, old, improved(Narrower(selector, guesses)))
                    break
    return proc


def _roots(target: Term, value: Term) -> Iterator[tuple[Term, Callable[[Narrower], Term]]]:
    """Each whole tree of arithmetic, inner first, and how to find its best form."""

    def under(term: Term) -> Iterator[tuple[Term, Callable[[Narrower], Term]]]:
        for arg in term.args:
            is_inner = is_arithmetic(arg) and (is_arithmetic(term) or term.op == "look_up")
            yield from under(arg) if is_inner else _roots(arg, arg)

    yield from under(value)
    if value.op == "look_up":
        yield value.args[0], lambda narrower: narrower.index(value)
    elif is_root(value):
        yield value, lambda narrower: narrower.root(value, target)


def _rewritten(proc: Procedure, old: Term, new: Term) -> Procedure:
    if old.key == new.key:
        return proc
    assert old.cursor
    is_index = (
        isinstance(outer := old.cursor.parent(), CastCursor) and not outer.type().is_numeric()
    )
    return rewrite_expr(proc, old.cursor, _data(new, is_cut=not is_index))


def _data(term: Term, is_cut: bool = True) -> Data:
    """With `is_cut`, an operator on narrow integers is cast back to their type."""
    if term.op == "literal":
        return Data.apply(term.type, term.constant)
    if not is_arithmetic(term):
        return Data(term.cursor)
    args = map(_data, term.args)
    if term.op in ("cast", "select"):
        return Data.apply(term.type if term.op == "cast" else select, *args)
    result = Data.apply(term.op, *args)
    return Data.apply(term.type, result) if is_cut and term.type in NARROW_INTEGERS else result
