"""Turning a branch on data into straight-line code."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from schedc.analysis.context import Context
from schedc.analysis.flow import require_set
from schedc.analysis.usage import indexing_data, tests_data, written_names
from schedc.errors import SchedulingError
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import IfCursor
from schedc.ir import build
from schedc.ir.build import fresh, literal, op
from schedc.ir.equivalence import same_exprs
from schedc.ir.hints import is_noop, is_pass, is_required, solid
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Assign, Cast, Const, Expr, For, If, Op, Read, Reduce, Stmt
from schedc.ir.precision import addend, fitted_test
from schedc.ir.printing import expr_text
from schedc.ir.reductions import as_extremum, as_reduction
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import Block, map_expr, map_stmts, walk_expr, walk_exprs, walk_stmts
from schedc.rewrites.buffers.checks import require_no_new_race
from schedc.rewrites.editing import edit
from schedc.rewrites.vectors.temporaries import Temporaries

Choose = Callable[[Read, Read], Read]
"""Emits code that picks the first scalar if a condition holds, and otherwise the second."""


def predicate_branch(
    proc: Procedure,
    if_cursor: IfCursor,
    holders: dict[Scalar, Scalar] | None,
    match_widths: bool,
    reductions: Sequence[str],
) -> Procedure:
    branch = if_cursor._node
    require_test_on_data(branch.cond)
    require_plain_writes((*branch.body, *branch.orelse))
    require_set(proc._ir, if_cursor._path, _newly_tested(branch), lambda read: True)
    require_holders(holders or {})
    flattener = _Flattener(Temporaries(proc._ir), branch, holders or {}, match_widths, reductions)
    result = edit(proc, if_cursor._region, flattener.run(), reprove=True)
    context = Context.at(proc._ir, if_cursor._path)
    for name in written_names(branch):
        require_no_new_race(proc._ir, result._ir, if_cursor._path, context.root(name))
    return result


def require_holders(holders: dict[Scalar, Scalar]) -> None:
    for kind, holder in holders.items():
        if holder.is_integer != kind.is_integer or not holder.holds(kind):
            raise SchedulingError(f"{holder} cannot stand for every {kind}")


def fold_extremum(proc: Procedure, if_cursor: IfCursor) -> Procedure:
    branch, choice = if_cursor._node, None
    sides = [s for s in (*branch.body, *branch.orelse) if not is_pass(s)]
    match solid(branch.body), solid(branch.orelse):
        case (Assign(target, value) as write,), ():
            choice = op("if", value, branch.cond, target)
        case (), (Assign(target, value) as write,):
            choice = op("if", target, branch.cond, value)
    if not (choice and (extremum := as_extremum(choice))):
        raise SchedulingError("this does not just keep the larger or the smaller", at=branch)
    require_plain_writes(tuple(sides))
    stmts = [replace(write, rhs=extremum) if s is write else s for s in sides]
    return edit(proc, if_cursor._region, stmts, reprove=True)


def require_test_on_data(cond: Expr) -> None:
    if not tests_data(cond):
        raise SchedulingError(
            f"`{expr_text(cond)}` is not a test on data, so it may keep an access in bounds",
            at=cond,
            hint="cut_loop or lift_scope can remove a test on indices",
        )


def require_plain_writes(stmts: Block) -> None:
    for s in walk_stmts(stmts):
        if is_required(s) or not (is_noop(s) or isinstance(s, Assign | Reduce | Alloc | For | If)):
            raise SchedulingError(
                "this statement cannot run when its branch is not taken",
                at=s,
                hint="inline calls and windows first",
            )


def _newly_tested(branch: If) -> set[Sym]:
    """The outer buffers whose values reach a test or an index that now runs on both sides."""

    def read_in(*exprs: Expr) -> set[Sym]:
        return {part.name for e in exprs for part in walk_expr(e) if isinstance(part, Read)}

    inside = list(walk_stmts((*branch.body, *branch.orelse)))
    joins = [e for e in walk_expr(branch.cond) if isinstance(e, Op) and e.op in ("and", "or")]
    tests = [e.args[1] for e in walk_exprs([branch]) if isinstance(e, Op) and e.op == "if"]
    tests += [s.cond for s in inside if isinstance(s, If)]
    names = read_in(*(e.args[1] for e in joins), *tests)
    names |= indexing_data(e for s in inside if not is_noop(s) for e in s.operands)
    writes = [s for s in inside if isinstance(s, Assign | Reduce)]
    while more := read_in(*(s.rhs for s in writes if s.target.name in names)) - names:
        names |= more
    return names - {s.name for s in inside if isinstance(s, Alloc)}


class _Flattener:
    def __init__(
        self,
        temporaries: Temporaries,
        branch: If,
        holders: dict[Scalar, Scalar],
        matches: bool,
        reductions: Sequence[str],
    ) -> None:
        self.temporaries, self.branch = temporaries, branch
        self.holders, self.matches_widths, self.reductions = holders, matches, reductions
        self.out: list[Stmt] = []
        inside = list(walk_stmts((*branch.body, *branch.orelse)))
        self.private: set[Sym] = {s.name for s in inside if isinstance(s, Alloc)}
        self.choose = self.chooser(branch.cond)

    def run(self) -> list[Stmt]:
        """Only one side has any effect, so the two may be interleaved to pair up their writes."""
        others = list(self.branch.orelse)
        for s in self.branch.body:
            twin = next((k for k, other in enumerate(others) if self.write_one_place(s, other)), -1)
            if isinstance(s, Assign) and twin >= 0:
                first = self.held(s.rhs, s)
                self.predicate(others[:twin], taken=False)
                other, others = others[twin], others[twin + 1 :]
                assert isinstance(other, Assign)
                self.out.append(replace(s, rhs=self.choose(first, self.held(other.rhs, other))))
            else:
                self.predicate([s], taken=True)
        self.predicate(others, taken=False)
        return self.out

    def holder(self, kind: Scalar) -> Scalar:
        return self.holders.get(kind, kind)

    def write_one_place(self, a: Stmt, b: Stmt) -> bool:
        both_assign = isinstance(a, Assign) and isinstance(b, Assign)
        return both_assign and same_exprs(a.target, b.target)  # type: ignore[union-attr]

    def predicate(self, stmts: list[Stmt], taken: bool) -> None:
        def predicated(s: Stmt) -> list[Stmt]:
            if not isinstance(s, Assign | Reduce) or s.target.name in self.private:
                return [] if is_pass(s) else [s]
            self.out = []
            reduction, target = as_reduction(s), s.target
            if reduction and isinstance(s, Assign):
                is_wanted = reduction.combiner.name in self.reductions and reduction.keeps_bits
                reduction = reduction if is_wanted else None
            new = addend(s) if isinstance(s, Reduce) else reduction.value if reduction else s.rhs
            unchanged = reduction.combiner.identity(target.type) if reduction else fresh(target)
            sides = self.held(new, s), self.held(unchanged, s)
            value = self.choose(*(sides if taken else sides[::-1]))
            if not reduction or isinstance(s, Reduce):
                return [*self.out, replace(s, rhs=value)]
            write = reduction.combine(target, build.converted(value, target.type))
            return [*self.out, replace(write, span=s.span, tag=s.tag)]

        before = self.out
        self.out = [*before, *map_stmts(stmts, predicated)]

    def held(self, value: Expr, write: Assign | Reduce) -> Read:
        """A scalar that holds the value as the write would store it."""
        kind = write.target.type
        stored = value if self.holder(kind) is kind else build.converted(value, kind)
        return self.temporaries.bind("side", stored, self.holder(kind), self.out, write.span)

    def chooser(self, cond: Expr) -> Choose:
        """The operands of each comparison are evaluated once, before either side writes."""
        if isinstance(cond, Const):
            holds = cond.value
            return lambda a, b: a if holds else b
        if not (isinstance(cond, Op) and tests_data(cond)):
            return partial(self.choice, cond)
        left, right = cond.args
        if cond.op in ("and", "or"):
            if isinstance(left, Const) and left.value == (cond.op == "or"):
                return self.chooser(left)
            first, second = self.chooser(left), self.chooser(right)
            if cond.op == "and":
                return lambda a, b: first(second(a, b), b)
            return lambda a, b: first(a, second(a, b))
        if isinstance(right, Const) and right.type is Scalar.BOOL:
            inner = self.chooser(left)
            return inner if right.value else lambda a, b: inner(b, a)
        if left.type.is_bool:  # two outcomes are compared
            first, second = self.chooser(left), self.chooser(right)
            return lambda a, b: first(second(a, b), second(b, a))
        if left.type.is_index:  # one computed from data, which either side may change
            cond = op(cond.op, *(Cast(e, Scalar.I64) for e in cond.args), span=cond.span)
        cond, kind = fitted_test(cond)
        left, right = cond.args
        if cond.op in (">", ">="):
            left, right = right, left
        tested = [
            self.temporaries.bind(
                "tested",
                e if self.holder(kind) is kind else Cast(e, kind),
                self.holder(kind),
                self.out,
                e.span,
            )
            for e in (left, right)
        ]
        return partial(self.choice, op(cond.op.replace(">", "<"), *tested, span=cond.span))

    def resized(self, test: Expr, bits: int) -> Op:
        """The same test at another width. Converting its outcome spares converting the values."""
        own, other = Scalar[f"I{test.operands[0].type.bits}"], Scalar[f"I{bits}"]

        def held(value: Expr, kind: Scalar) -> Read:
            return self.temporaries.bind("outcome", value, kind, self.out, self.branch.span)

        outcome = self.choice(test, held(literal(1), own), held(literal(0), own))
        return op("<", held(literal(0), other), held(outcome, other), span=test.span)

    def choice(self, test: Expr, a: Read, b: Read) -> Read:
        is_comparison = isinstance(test, Op) and tests_data(test)
        if self.matches_widths and is_comparison and test.operands[0].type.bits != a.type.bits:
            test = self.resized(test, a.type.bits)
        name = self.temporaries.declare("chosen", a.type, self.out)
        then, other = (Assign(Read(name, (), a.type), fresh(side)) for side in (a, b))
        test = map_expr(test, fresh)
        self.out.append(If(test, (then,), (other,), span=self.branch.span))
        return Read(name, (), a.type)
