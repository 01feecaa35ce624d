"""Guessing a call's arguments from what must be equal. A wrong guess is caught in fitting.py."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple, NoReturn

from schedc.analysis.context import Context
from schedc.analysis.expressions import expression_of, without_fixed_quotients
from schedc.analysis.views import Cell, View
from schedc.arith.terms import (
    ZERO,
    Affine,
    IsZero,
    NonNegative,
    Quotient,
    equal,
    mentions,
    substitute_term,
)
from schedc.errors import UnificationError
from schedc.ir import build
from schedc.ir.binding import expr_symbols
from schedc.ir.node import Sym
from schedc.ir.nodes import Expr, Param, Read, Var, Window
from schedc.ir.scalars import Scalar
from schedc.rewrites.unification.obligations import (
    Given,
    Pair,
    SameElement,
    SameTruth,
    SameValue,
    SideBySide,
    mismatch,
)


class _Use(NamedTuple):
    """One element, as a parameter indexes it and as a buffer from outside the block does."""

    cell: Cell
    buffer: View
    buffer_cell: Cell
    probes: tuple[Sym, ...]
    at: Pair


class _Placement(NamedTuple):
    """Where a buffer parameter lies: its buffer, its start, and the dimensions it runs along."""

    buffer: View
    start: Cell
    dims: tuple[int, ...]
    at: Pair


def infer_arguments(walk: SideBySide, unknowns: Context) -> tuple[Expr, ...]:
    """`unknowns` is the context in which the callee was walked."""
    return _Inference(walk, unknowns).arguments()


class _Inference:
    def __init__(self, walk: SideBySide, unknowns: Context) -> None:
        self.walk, self.context = walk, walk.start
        params = walk.callee.params
        self.views = {p: unknowns.buffer(p.name) for p in params if p.type.is_data}
        self.variables = {
            p: _variable(unknowns.term(Var(p.name, p.type))) for p in params if p.type.is_index
        }
        self.open = list(self.variables.values())
        self.solved: dict[Sym, Affine] = {}
        self.equations: list[Affine] = []  # each is to be zero
        self.given: dict[Sym, Expr] = {}
        self.uses: dict[View, list[_Use]] = {view: [] for view in self.views.values()}

    def arguments(self) -> tuple[Expr, ...]:
        self.gather()
        self.solve()
        placements = {p: self.place(p) for p, view in self.views.items() if self.uses[view]}
        self.solve()
        self.solve_coupled()
        for param, (buffer, start, dims, _) in placements.items():
            for extent, dim in zip(self.views[param].shape, dims):
                self.equations.append(extent + start[dim] - buffer.shape[dim])
        self.solve()
        for param, variable in self.variables.items():
            if variable in self.open:
                self.assign(variable, Affine.of(int(param.type is Scalar.SIZE)))
        return tuple([self.argument(p, placements.get(p)) for p in self.walk.callee.params])

    # Gathering.

    def gather(self) -> None:
        for obligation in self.walk.obligations:
            match obligation:
                case Given(param, value) if not expr_symbols(value) & self.walk.declared:
                    self.given.setdefault(param, value)
                case SameValue(a, b, at) | SameTruth(NonNegative(a), NonNegative(b), at):
                    self.equate(a, b, at)
                case SameTruth(IsZero(a), IsZero(b), at):
                    self.equate(a, -b if self.varies(a - b) else b, at)
                case SameElement():
                    self.gather_element(obligation)

    def gather_element(self, element: SameElement) -> None:
        root, cell = element.their_view.locate(element.their_cell)
        if root in self.walk.locals:
            for a, b in zip(cell, element.our_view.locate(element.our_cell)[1]):
                self.equate(a, b, element.at)
            return
        for buffer, buffer_cell in element.our_view.levels(element.our_cell):
            if buffer.name not in self.walk.declared and self.context.buffer(buffer.name) is buffer:
                self.uses[root].append(_Use(cell, buffer, buffer_cell, element.probes, element.at))
                return
        mismatch(self.walk.callee, element.at, "a buffer of the block cannot be an argument")

    def varies(self, term: Affine, probes: tuple[Sym, ...] = ()) -> bool:
        return mentions(term, (*self.walk.declared, *probes))

    def difference(self, theirs: Affine, ours: Affine) -> Affine:
        for their_load, our_load in self.walk.index_pairs.items():
            (atom,) = their_load.terms
            theirs = theirs.plus(our_load - their_load, theirs.terms.get(atom, 0))
        return ours - substitute_term(theirs, self.solved)

    def equate(self, theirs: Affine, ours: Affine, at: Pair) -> None:
        self.equations.append(self.walk.on_first_trip(self.difference(theirs, ours), at.context))

    # Control parameters.

    def assign(self, variable: Sym, value: Affine) -> None:
        self.open.remove(variable)
        self.solved = {v: substitute_term(t, {variable: value}) for v, t in self.solved.items()}
        self.solved[variable] = value

    def unsolved(self) -> Iterator[tuple[Affine, list[Sym]]]:
        for equation in self.equations:
            equation = substitute_term(equation, self.solved)
            if unknowns := [v for v in self.open if mentions(equation, [v])]:
                yield equation, unknowns

    def isolate(self, equation: Affine, variable: Sym) -> bool:
        """Solve for a variable that stands outside every quotient."""
        coefficient = equation.terms.get(variable, 0)
        rest = equation.plus(Affine.of(variable), -coefficient)
        if not coefficient or mentions(rest, [variable]):
            return False
        self.assign(variable, (-rest if coefficient > 0 else rest) // abs(coefficient))
        return True

    def solve(self) -> None:
        """Take the equations that have one unknown left, until there are none."""
        while self.open and any(
            len(unknowns) == 1 and self.isolate(equation, unknowns[0])
            for equation, unknowns in self.unsolved()
        ):
            pass

    def solve_coupled(self) -> None:
        """Then those with several unknowns, or with one under a division."""
        while self.open and any(
            self.isolate(equation, variable) or self.undivide(equation, variable)
            for equation, unknowns in self.unsolved()
            for variable in sorted(unknowns, key=lambda v: abs(equation.terms.get(v, 0)) != 1)
        ):
            self.solve()

    def undivide(self, equation: Affine, variable: Sym) -> bool:
        """From `e / d == r`, guess that `e` is the numerator of `r`, or else `d * r`."""
        for atom, coefficient in equation.terms.items():
            if (
                isinstance(atom, Quotient)
                and variable in atom.numerator.terms
                and abs(coefficient) == 1
            ):
                value = Affine.of(atom).plus(equation, -coefficient)
                numerator = value * atom.divisor
                for other, weight in value.terms.items():
                    if isinstance(other, Quotient) and (other.divisor, weight) == (atom.divisor, 1):
                        numerator += other.numerator % atom.divisor
                return self.isolate(atom.numerator - numerator, variable)
        return False

    # Buffer parameters.

    def place(self, param: Param) -> _Placement:
        view = self.views[param]
        uses = self.uses[view]
        buffer, at = uses[0].buffer, uses[0].at
        for use in uses:
            if use.buffer.root is not buffer.root:
                mismatch(
                    self.walk.callee, use.at, f"`{param.name}` already stands for `{buffer.name}`"
                )
        if any(use.buffer is not buffer for use in uses):
            buffer = self.context.buffer(buffer.root)
            uses = [u._replace(buffer_cell=u.buffer.locate(u.buffer_cell)[1]) for u in uses]
        # Later dimensions come first, since those are the ones with a unit stride.
        choices = list(combinations(range(len(buffer.shape)), len(view.shape)))[::-1]
        if not choices:
            mismatch(self.walk.callee, at, f"`{buffer.name}` has too few dimensions")
        fitting = (d for prove in (False, True) for d in choices if self.fits(uses, d, prove))
        dims = choices[0] if len(choices) == 1 else next(fitting, choices[0])
        if not param.is_window and len(dims) == len(buffer.shape):
            self.equations += [a - b for a, b in zip(view.shape, buffer.shape)]
            self.equations += [offset for use in uses for offset in self.start(use, dims)]
            self.solve()
        start = self.start(uses[0], dims)
        for use in uses[1:] if self.open else ():
            self.equations += [a - b for a, b in zip(start, self.start(use, dims))]
        self.solve()
        for extent, dim in zip(view.shape, dims):
            self.choose_lane(substitute_term(start[dim], self.solved), extent, buffer.shape[dim])
        return _Placement(buffer, start, dims, at)

    def offsets(self, use: _Use, dims: tuple[int, ...]) -> list[Affine]:
        indices = dict(zip(dims, use.cell))
        return [self.difference(indices.get(d, ZERO), i) for d, i in enumerate(use.buffer_cell)]

    def start(self, use: _Use, dims: tuple[int, ...]) -> Cell:
        origin = dict.fromkeys(use.probes, ZERO)
        offsets = [substitute_term(offset, origin) for offset in self.offsets(use, dims)]
        return tuple([self.walk.on_first_trip(offset, use.at.context) for offset in offsets])

    def fits(self, uses: list[_Use], dims: tuple[int, ...], prove: bool) -> bool:
        """Whether one start serves every use on every trip."""
        start = self.start(uses[0], dims)
        for use in uses:
            for fixed, offset in zip(start, self.offsets(use, dims)):
                if mentions(offset - fixed, self.open) and not self.varies(offset, use.probes):
                    continue
                if offset != fixed and not (prove and use.at.context.proves(equal(offset, fixed))):
                    return False
        return True

    def choose_lane(self, start: Affine, extent: Affine, buffer_extent: Affine) -> None:
        """For `x[lane]`, either the window or `lane` could move: keep the window on a boundary."""
        extent = substitute_term(extent, self.solved)
        lanes = [v for v in self.open if v in start.terms and v not in extent.terms]
        if len(lanes) != 1:
            return
        position = substitute_term(start, {lanes[0]: ZERO})
        if extent == buffer_extent or not extent.value:
            self.isolate(start, lanes[0])
        else:
            boundary = (
                without_fixed_quotients(self.context, position // extent.value) * extent.value
            )
            self.isolate(start - boundary, lanes[0])

    # Spelling the arguments.

    def argument(self, param: Param, placement: _Placement | None) -> Expr:
        if placement is not None:
            return self.window(param, placement)
        if param.name in self.given:
            return self.given[param.name]
        if param.type is Scalar.BOOL:
            return build.as_expr(False)
        if param.type.is_data:
            self.give_up(param, "nothing in the block stands for it")
        return self.expression(param, self.solved[self.variables[param]])

    def window(self, param: Param, placement: _Placement) -> Expr:
        buffer, kind = placement.buffer, placement.buffer.storage.type
        start = [substitute_term(index, self.solved) for index in placement.start]
        extents = {
            dim: substitute_term(extent, self.solved)
            for dim, extent in zip(placement.dims, self.views[param].shape)
        }
        if not extents:
            return Read(buffer.name, tuple([self.expression(param, i) for i in start]), kind)
        if not param.is_window:
            if len(extents) != len(start) or not all(
                self.context.proves(equal(i, 0)) for i in start
            ):
                why = f"`{param.name}` is a dense array, not a window, so it takes a whole buffer"
                mismatch(self.walk.callee, placement.at, why)
            return Read(buffer.name, (), kind)
        entries: list[Expr] = []
        for dim, lo in enumerate(start):
            entry = self.expression(param, lo, explicit_constant=True)
            if dim in extents:
                entry = build.interval(entry, self.expression(param, lo + extents[dim], True))
            entries.append(entry)
        return Window(buffer.name, tuple(entries), kind)

    def expression(self, param: Param, term: Affine, explicit_constant: bool = False) -> Expr:
        term = without_fixed_quotients(self.context, term)
        e = expression_of(self.context, term, explicit_constant)
        if e is None:
            self.give_up(param, "its value cannot be written before the block")
        return e

    def give_up(self, param: Param, why: str) -> NoReturn:
        raise UnificationError(
            f"cannot find the argument for `{param.name}` of `{self.walk.callee.name}`: {why}"
        )


def _variable(term: Affine) -> Sym:
    (atom,) = term.terms
    assert isinstance(atom, Sym)
    return atom
