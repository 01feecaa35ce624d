"""Walking a callee and a block side by side: shapes must agree; the rest becomes obligations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, NoReturn, TypeGuard

from schedc.analysis.context import Context
from schedc.analysis.usage import index_reads, tests_data
from schedc.analysis.views import Cell, View
from schedc.arith.terms import ZERO, Affine, Formula, substitute_term
from schedc.errors import UnificationError
from schedc.ir.binding import expr_symbols
from schedc.ir.build import constant_value, negation
from schedc.ir.equivalence import fold_negated_literal, same_procs
from schedc.ir.hints import (
    is_hint_scope,
    is_idle,
    is_inert,
    is_noop,
    is_noop_instr,
    is_pass,
    is_required,
    noop_only_params,
    solid,
)
from schedc.ir.node import Sym, number_key
from schedc.ir.nodes import (
    Alloc,
    Assign,
    Bitcast,
    Call,
    Cast,
    Const,
    Expr,
    ExternCall,
    For,
    If,
    Interval,
    Noop,
    Op,
    Proc,
    Read,
    ReadConfig,
    Reduce,
    Stmt,
    Var,
    Window,
    WindowStmt,
    WriteConfig,
)
from schedc.ir.printing import expr_text, stmt_head
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import map_operands, operands, with_operands
from schedc.rewrites.expressions.exactness import computes_alike


class Pair(NamedTuple):
    """A piece of the callee, its counterpart in the block, and what holds there."""

    theirs: Expr | Stmt
    ours: Expr | Stmt
    context: Context


class SameValue(NamedTuple):
    theirs: Affine
    ours: Affine
    at: Pair


class SameTruth(NamedTuple):
    theirs: Formula
    ours: Formula
    at: Pair


class SameElement(NamedTuple):
    their_view: View
    their_cell: Cell
    our_view: View
    our_cell: Cell
    at: Pair
    probes: tuple[Sym, ...] = ()  # set when whole views are compared, at an arbitrary element


class Given(NamedTuple):
    """A parameter that stands, by itself, against this expression."""

    param: Sym
    value: Expr
    at: Pair


Obligation = SameValue | SameTruth | SameElement | Given


def _text(node: Expr | Stmt) -> str:
    return stmt_head(node) if isinstance(node, Stmt) else expr_text(node)


def mismatch(callee: Proc, at: Pair, why: str | Callable[[], str] = "") -> NoReturn:
    theirs = _text(at.theirs)
    error = UnificationError(
        f"the block does not fit `{callee.name}`: they first differ where it has "
        f"`{_text(at.ours)}` and `{callee.name}` has `{theirs}`",
        culprits=[(at.ours, f"`{callee.name}` has `{theirs}` here")],
    )
    raise error._ending_with(lambda: f" ({why() if callable(why) else why})" if why else "")


class SideBySide:
    def __init__(self, callee: Proc, start: Context) -> None:
        self.callee = callee
        self.start = start
        self.obligations: list[Obligation] = []
        self.locals: dict[View, View] = {}  # the callee's buffers, to the block's
        self.declared: set[Sym] = set()  # all that the block binds
        self.index_pairs: dict[Affine, Affine] = {}  # indices that both load
        self.spare_noops: list[tuple[Stmt, tuple[For, ...]]] = []  # with their loops
        self.takes_required = False
        self._params = {param.name: param for param in self.callee.params}
        self._loops: tuple[For, ...] = ()
        self._statement: Stmt | None = None

    def on_first_trip(self, term: Affine, context: Context) -> Affine:
        """The term when each of the block's loops is at its start."""
        for variable, lo, _ in reversed(context.loops[len(self.start.loops) :]):
            term = substitute_term(term, {variable: lo})
        return term

    def blocks(
        self,
        callee: Context,
        theirs: Sequence[Stmt],
        block: Context,
        ours: Sequence[Stmt],
        at: Pair,
    ) -> None:
        pending = list(theirs)[::-1]
        for s in ours:
            callee = callee.in_step_with(block)
            while pending and self._skips(pending[-1], s):
                callee = callee.after(pending.pop())
            if isinstance(s, Alloc | WindowStmt):
                self.declared.add(s.name)
            if pending and _pairs_as_noops(pending[-1], s):
                self.noops(callee, Pair(pending.pop(), s, block))
            elif is_noop(s) or (is_hint_scope(s) and not (pending and _is_idle_scope(pending[-1]))):
                self.spare_noops.append((s, self._loops))
            elif not isinstance(s, WindowStmt):
                if not pending:
                    mismatch(
                        self.callee, Pair(at.theirs, s, block), "the block has a statement more"
                    )
                callee, block = self.stmts(callee, pending.pop(), block, s)
                continue
            block = block.after(s)
        for left in reversed(pending):
            if not self._skips(left, None):
                mismatch(self.callee, Pair(left, at.ours, block), "the block lacks that statement")

    def _skips(self, theirs: Stmt, ours: Stmt | None) -> bool:
        """Windows are only names, and a hint beside real work need not have a counterpart."""
        if isinstance(theirs, WindowStmt):
            return True
        if is_hint_scope(theirs):
            return bool(solid(self.callee.body)) and not (ours and is_inert(ours))
        if not is_noop(theirs) or (ours is not None and _pairs_as_noops(theirs, ours)):
            return False
        if ours is not None and is_noop(ours):
            return False
        return not is_required(theirs) and not all(map(is_noop, self.callee.body))

    def stmts(
        self, callee: Context, theirs: Stmt, block: Context, ours: Stmt
    ) -> tuple[Context, Context]:
        at, self._statement = Pair(theirs, ours, block), ours
        match theirs, ours:
            case (Assign(), Assign()) | (Reduce(), Reduce()):
                assert isinstance(theirs, Assign | Reduce) and isinstance(ours, Assign | Reduce)
                self.exprs(callee, theirs.target, block, ours.target)
                self.exprs(callee, _stored_value(theirs, ours), block, _stored_value(ours, theirs))
            case WriteConfig(config, name, a), WriteConfig() as other if (config, name) == (
                other.config,
                other.field,
            ):
                self.exprs(callee, a, block, other.rhs)
            case If() as a, If() as b:
                self.exprs(callee, a.cond, block, b.cond)
                self.blocks(callee, a.body, block.inside(b), b.body, at)
                self.blocks(callee, a.orelse, block.inside(b, "orelse"), b.orelse, at)
            case For() as a, For() as b:
                self.loops(callee, a, block, b)
            case Alloc() as a, Alloc() as b if len(a.shape) == len(b.shape):
                if a.type.concrete is not b.type.concrete:
                    mismatch(self.callee, at, "their precisions differ")
                for x, y in zip(a.shape, b.shape):
                    self.exprs(callee, x, block, y)
                callee, block = callee.after(a), block.after(b)
                self.locals[callee.buffer(a.name)] = block.buffer(b.name)
                return callee, block
            case Call() as a, Call() as b if a.callee is b.callee or same_procs(a.callee, b.callee):
                for x, y in zip(a.args, b.args):
                    self.arguments(callee, x, block, y)
            case _:
                mismatch(self.callee, at)
        return callee, block.after(ours)

    def loops(self, callee: Context, theirs: For, block: Context, ours: For) -> None:
        at, shift = Pair(theirs, ours, block), ZERO
        if constant_value(theirs.lo) is None:
            self.exprs(callee, theirs.lo, block, ours.lo)
        else:
            shift = block.term(ours.lo) - callee.term(theirs.lo)
        self.pair_index_reads(callee, [theirs.hi], block, [ours.hi])
        self.obligations.append(SameValue(callee.term(theirs.hi), block.term(ours.hi) - shift, at))
        self.declared.add(ours.name)
        outer, self._loops = self._loops, (*self._loops, ours)
        inner = callee.on_trip(theirs, Affine.of(ours.name) - shift)
        self.blocks(inner, theirs.body, block.inside(ours), ours.body, at)
        self._loops = outer

    def noops(self, callee: Context, at: Pair) -> None:
        assert isinstance(at.theirs, Noop | Call) and isinstance(at.ours, Noop | Call)
        if is_required(at.ours) and not is_required(at.theirs):
            if not is_noop_instr(self.callee):
                mismatch(self.callee, at, "a required no-op would become a mere hint")
            self.takes_required = True
        self._statement = None
        for x, y in zip(at.theirs.args, at.ours.args):
            self.arguments(callee, x, at.context, y)

    def arguments(self, callee: Context, theirs: Expr, block: Context, ours: Expr) -> None:
        """Operands that name a place, or else are values."""
        at = Pair(theirs, ours, block)
        if not (names_place(theirs) and names_place(ours)):
            self.exprs(callee, theirs, block, ours)
            return
        self.pair_index_reads(callee, theirs.idx, block, ours.idx)
        a, b = callee.view(theirs), block.view(ours)
        if len(a.shape) == len(b.shape):
            self.obligations += [SameValue(x, y, at) for x, y in zip(a.shape, b.shape)]
            probes = tuple([Sym("probe") for _ in a.shape])
            cell = tuple(map(Affine.of, probes))
            self.obligations.append(SameElement(a, cell, b, cell, at, probes))
        elif not b.shape:  # a window of one element can stand for that element
            self.obligations += [SameValue(extent, Affine.of(1), at) for extent in a.shape]
            self.obligations.append(SameElement(a, (ZERO,) * len(a.shape), b, (), at))
        else:
            mismatch(self.callee, at, "they differ in the number of dimensions")

    def exprs(self, callee: Context, theirs: Expr, block: Context, ours: Expr) -> None:
        at = Pair(theirs, ours, block)
        a, b = fold_negated_literal(theirs), fold_negated_literal(ours)
        if (a.type.is_control, a.type is Scalar.BOOL) != (b.type.is_control, b.type is Scalar.BOOL):
            mismatch(self.callee, at)
        match a, b:
            case Op(x), Op(y) if x == y and (a.type.is_data or _splits(a, b)):
                pass
            case Interval(), Interval():
                pass
            case _ if a.type.is_control:
                return self.controls(callee, a, block, b)
            case Read() as x, Read() as y:
                return self.elements(callee, x, block, y)
            case Read(name, ()), ReadConfig() if name in self._params:
                return self.obligations.append(Given(name, b, at))
            case Read(name, ()), _ if self.takes_value(name, b):
                b = replace(b, type=a.type) if b.type is Scalar.LITERAL else b
                return self.obligations.append(Given(name, b, at))
            case Const() as x, Const() as y if self.same_literals(x, y, ours):
                pass
            case ReadConfig(), ReadConfig() if a == b:
                pass
            case ExternCall(f, these), ExternCall(g, those) if f is g and len(these) == len(those):
                pass
            case (Cast(), Cast()) | (Bitcast(), Bitcast()) if a.type.concrete is b.type.concrete:
                pass
            case _:
                mismatch(self.callee, at)
        for x_part, y_part in zip(operands(a), operands(b)):
            if isinstance(a, Op) and a.type is b.type is Scalar.I32:
                x_part, y_part = _unwidened(x_part, y_part), _unwidened(y_part, x_part)
            self.exprs(callee, x_part, block, y_part)

    def takes_value(self, name: Sym, value: Expr) -> bool:
        """Whether a no-op's parameter can stand for a literal, or for what its C may compute."""
        info = self.callee.instr
        return (
            info is not None
            and is_noop_instr(self.callee)
            and name in self._params
            and not self._params[name].shape
            and (isinstance(value, Const) or info.reads_operands)
            and not isinstance(value, Window)
        )

    def same_literals(self, a: Const, b: Const, written: Expr) -> bool:
        """`2` is `2.0` where putting it for what is `written` changes no bit."""
        if type(a.value) is type(b.value):
            return number_key(a.value) == number_key(b.value)
        if a.value != b.value or number_key(float(a.value)) != number_key(float(b.value)):
            return False
        if self._statement is None:
            return True
        before = self._statement
        self._statement = map_operands(before, lambda e: a if e.tag is written.tag else e)
        return computes_alike(before, self._statement)

    def controls(self, callee: Context, theirs: Expr, block: Context, ours: Expr) -> None:
        at = Pair(theirs, ours, block)
        if isinstance(theirs, Interval) or isinstance(ours, Interval):
            mismatch(self.callee, at)
        tested, is_true = _tested(theirs)
        if tested is not theirs and isinstance(tested, Var) and tested.name in self._params:
            value, is_same = _tested(ours)
            value = value if is_same == is_true else negation(value)
            self.obligations.append(Given(tested.name, value, at))
        if isinstance(theirs, Var) and theirs.name in self._params:
            self.obligations.append(Given(theirs.name, ours, at))
            if tests_data(ours) and is_noop_instr(self.callee):
                return  # it has no truth to compare, and is only passed on
        self.pair_index_reads(callee, [theirs], block, [ours])
        if theirs.type is Scalar.BOOL:
            self.obligations.append(SameTruth(callee.formula(theirs), block.formula(ours), at))
        else:
            self.obligations.append(SameValue(callee.term(theirs), block.term(ours), at))

    def elements(self, callee: Context, theirs: Read, block: Context, ours: Read) -> None:
        at = Pair(theirs, ours, block)
        scalar_param = theirs.name in self._params and not theirs.idx
        if scalar_param and ours.idx and theirs.name not in noop_only_params(self.callee):
            mismatch(self.callee, at, "a scalar parameter stands only for a scalar")
        these, those = list(theirs.idx), list(ours.idx)
        for x, y in zip(_computed_indices(these), _computed_indices(those)):
            # Proofs cannot tell that two of these are equal, but the same code gives one value.
            self.exprs(callee, x.arg, block, y.arg)
            value, name = block.term(y), Sym("computed")
            callee, block = callee.naming(name, value), block.naming(name, value)
            these, those = _with_variable(these, x, name), _with_variable(those, y, name)
        self.pair_index_reads(callee, these, block, those)
        a, b = callee.buffer(theirs.name), block.buffer(ours.name)
        self.obligations.append(SameElement(a, callee.cell(these), b, block.cell(those), at))

    def pair_index_reads(
        self, callee: Context, theirs: Sequence[Expr], block: Context, ours: Sequence[Expr]
    ) -> None:
        """Where the callee loads indices, guess which of the block's loads each one is."""
        if not (these := _outer_index_reads(theirs)):
            return
        those = _outer_index_reads(ours)
        if len(those) > len(these):  # the others can go into a window's offset
            those = [read for read in those if expr_symbols(read) & self.declared]
        for a, b in zip(these, those):
            self.elements(callee, a, block, b)
            self.index_pairs[callee.term(a)] = block.term(b)


def _computed_indices(indices: Sequence[Expr]) -> list[Cast]:
    """Those that are terms of the indices, and not inside a load."""
    parts = [e for e in indices if isinstance(e, Cast)]
    return parts + [c for e in indices if isinstance(e, Op) for c in _computed_indices(e.args)]


def _with_variable(indices: Sequence[Expr], part: Expr, name: Sym) -> list[Expr]:
    def rewritten(e: Expr) -> Expr:
        if isinstance(e, Op):
            return with_operands(e, list(map(rewritten, e.args)))
        return Var(name, Scalar.INDEX) if e is part else e

    return list(map(rewritten, indices))


def _outer_index_reads(exprs: Sequence[Expr]) -> list[Read]:
    reads = index_reads(exprs)
    inner = {id(part) for read in reads for part in index_reads(read.idx)}
    return [read for read in reads if id(read) not in inner]


def _pairs_as_noops(theirs: Stmt, ours: Stmt) -> bool:
    match theirs, ours:
        case Noop(these), Noop(those):
            return len(these) == len(those) and (is_pass(theirs) or not is_pass(ours))
        case Call(f), Call(g):
            return f is g and is_noop(ours)
    return False


def _is_idle_scope(s: Stmt) -> bool:
    """Whether it is a loop or an if of no-ops, with which the block's hints are to be paired."""
    return not is_noop(s) and is_idle([s])


def _tested(e: Expr) -> tuple[Expr, bool]:
    """A condition as another, and the truth that it asks of that one."""
    match e:
        case Op("==", (inner, Const(bool(truth))) | (Const(bool(truth)), inner)):
            return inner, truth
    return e, True


def names_place(e: Expr) -> TypeGuard[Read | Window]:
    return isinstance(e, Read | Window) and e.type.is_data


def _splits(a: Op, b: Op) -> bool:
    """Whether two like conditions are compared part by part, and not by their truth."""
    if a.args[0].type.is_bool and a.op == "==":
        return b.args[0].type.is_bool and tests_data(b)
    return a.op in ("and", "or") or a.args[0].type.is_data or b.args[0].type.is_data


def _unwidened(e: Expr, other: Expr) -> Expr:
    """Without a cast that the other side leaves to the operator, which works in i32."""
    is_narrow = isinstance(other, Read) and other.type.is_integer and other.type.bits < 32
    if is_narrow and isinstance(e, Cast) and (e.type, e.arg.type) == (Scalar.I32, other.type):
        return e.arg
    return e


def _stored_value(s: Assign | Reduce, other: Assign | Reduce) -> Expr:
    """The right side without a cast that both stores would make anyway."""
    kinds = {s.target.type.concrete, other.target.type.concrete}
    if not (isinstance(s.rhs, Cast) and kinds == {s.rhs.type.concrete}):
        return s.rhs
    is_implied = isinstance(s, Assign) or computes_alike(s, replace(s, rhs=s.rhs.arg))
    return s.rhs.arg if is_implied else s.rhs
