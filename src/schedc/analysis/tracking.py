"""Following integer variables from statement to statement, to prove the indices made of them.

Only the proofs of bounds do this. To a rewrite, such an index is an unknown at each use, so no
rewrite can take two of them for one; in return, the bounds are proved again after each.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import compress
from typing import NamedTuple

from schedc.analysis import integers
from schedc.analysis.context import Context
from schedc.analysis.usage import is_computed_index, written_names
from schedc.analysis.views import Cell, View
from schedc.arith.terms import (
    Affine,
    Compound,
    Formula,
    Lookup,
    all_of,
    at_most,
    choice,
    equal,
    negate,
    within,
)
from schedc.errors import SchedcTypeError
from schedc.ir.binding import expr_symbols
from schedc.ir.build import add
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Alloc,
    Assign,
    Cast,
    Const,
    Expr,
    For,
    If,
    Op,
    Proc,
    Read,
    Reduce,
    Stmt,
    Window,
    WindowStmt,
)
from schedc.ir.precision import addend
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import exprs_in, parts_of, walk_stmts

_MAX_DEPTH = 40  # of a term that is kept. A hash's value is deeper, and says nothing.
_MOST_SEARCHES = 64  # for one loop's invariants in one proof. Each loop round it multiplies them
_MAX_EXTENT = 1 << 62


def tracking(context: Context) -> Context:
    """The context, made to follow from here on what the computed indices depend on."""
    proc = context.proc
    least, greatest = Scalar.INDEX.limits
    facts = [within(least, p.name, greatest + 1) for p in proc.params if p.type.is_index]
    facts += [at_most(context.term(e), _MAX_EXTENT) for p in proc.params for e in p.shape]
    return context.assuming(all_of(facts)).with_values(Values(*_followed(proc), {}, {}))


def influences_indices(context: Context, s: Stmt, earlier: Proc) -> bool:
    """Whether it declares or may write something that a computed index depends on, in the
    context's procedure or in an earlier version."""
    names = _followed(context.proc)[0] | _followed(earlier)[0]
    if isinstance(s, Alloc | WindowStmt):
        return isinstance(s, WindowStmt) or s.name in names
    roots = (context.root(name) if context.declares(name) else name for name in written_names(s))
    return not names.isdisjoint(roots)


def _followed(proc: Proc) -> tuple[frozenset[Sym], tuple[Sym, ...]]:
    """The buffers that indices depend on, and those that they index."""
    if "followed" not in proc.memo:
        names = _influences(proc)
        indexed = [
            e.name
            for e in exprs_in(proc.body)
            if isinstance(e, Read | Window) and expr_symbols(e) & names - {e.name}
        ]
        proc.memo["followed"] = names, tuple(dict.fromkeys(indexed))
    names, buffers = proc.memo["followed"]
    return names, buffers


def _influences(proc: Proc) -> frozenset[Sym]:
    """The buffers that reach a computed index, or are compared with one that does."""

    def read_in(*exprs: Expr) -> set[Sym]:
        return {e.name for e in parts_of(exprs) if type(e) is Read and e.type.is_integer}

    stmts = list(walk_stmts(proc.body))
    names = read_in(*filter(is_computed_index, exprs_in(proc.body)))
    links = [({s.target.name}, read_in(s.rhs)) for s in stmts if isinstance(s, Assign | Reduce)]
    links += [({s.name}, {s.rhs.name}) for s in stmts if isinstance(s, WindowStmt)]
    tests = [e for e in exprs_in(proc.body) if type(e) is Op and e.type.is_bool]
    links += [(read_in(e), read_in(e)) for e in tests if e.args[0].type.is_data]
    while more := {name for ends, sources in links if ends & names for name in sources} - names:
        names |= more
    return frozenset(names)


class _Contents(NamedTuple):
    """A buffer holds some function of the position, but for the element that was stored last."""

    function: object
    cell: Cell | None = None
    value: Affine | None = None


class _Bound(NamedTuple):
    """That a scalar is at least, or at most, `start + slope * trips`, after so many trips."""

    name: Sym
    is_upper: bool
    start: Affine
    slope: int = 0


class Values(NamedTuple):
    """What the followed buffers hold at one point. One that is not listed is as on entry."""

    followed: frozenset[Sym]
    indexed: tuple[Sym, ...]  # the buffers that they index
    contents: Mapping[Sym, _Contents]
    invariants: dict[tuple[Context, For], list[_Bound]]  # found so far, by the context before

    def concerns(self, comparison: Op) -> bool:
        reads = {e.name for e in parts_of(comparison.args) if type(e) is Read}
        return not reads or not reads.isdisjoint(self.followed)

    def element(self, root: View, cell: Cell) -> Affine:
        function, stored, value = self.contents.get(root.root) or _Contents(root.root)
        other = Affine.of(Lookup(function, cell, *root.storage.type.limits))
        if stored is None or value is None:
            return other
        return choice(all_of(map(equal, stored, cell)), value, other)

    def after(self, context: Context, s: Stmt) -> Values:
        roots = _written_roots(context, s)
        if self.followed.isdisjoint(roots):
            return self.forgetting(context, s)
        match s:
            case Assign() | Reduce() if s.target.type.is_integer:
                root, cell = context.buffer(s.target.name).locate(context.cell(s.target.idx))
                return self._with(root.root, _stored_value(context, s), cell)
            case If():
                return self._after_branches(context, s)
            case For():
                lo, hi = context.cell((s.lo, s.hi))
                trips = integers.at_least(hi, lo) - lo
                return self._within(context, s, self._invariants(context, s), trips)
        return self.forgetting(context, s)

    def on_trip(self, before: Context, s: For, inside: Context) -> Values:
        loop = inside.loops[-1]
        trips = Affine.of(loop.variable) - loop.lo
        return self._within(before, s, self._invariants(before, s), trips)

    def forgetting(self, context: Context, s: Stmt) -> Values:
        """With nothing known of what the statement declares or may write."""
        roots = [s.name] if type(s) is Alloc else _written_roots(context, s)
        unknown = {root: _Contents(integers.Computed(object())) for root in roots}
        return self._replace(contents={**self.contents, **unknown}) if unknown else self

    def _with(self, root: Sym, value: Affine, cell: Cell = ()) -> Values:
        function = integers.Computed(object())
        is_deep = any(isinstance(a, Compound) and a.depth > _MAX_DEPTH for a in value.terms)
        contents = _Contents(function) if is_deep else _Contents(function, cell, value)
        return self._replace(contents={**self.contents, root: contents})

    def _scalars(self, context: Context, s: Stmt) -> list[View]:
        """The followed integer scalars that are declared before the statement and written in it."""
        views = [context.buffer(root) for root in _written_roots(context, s)]
        scalars = [view for view in views if view.storage.type.is_integer and not view.shape]
        return [view for view in scalars if view.root in self.followed]

    def _after_branches(self, context: Context, s: If) -> Values:
        condition = context.formula(s.cond)
        then = _values(context.inside(s, "body").after_all(s.body))
        otherwise = _values(context.inside(s, "orelse").after_all(s.orelse))
        result = self.forgetting(context, s)
        for view in self._scalars(context, s):
            value = choice(condition, then.element(view, ()), otherwise.element(view, ()))
            result = result._with(view.root, value)
        return result

    # Loops. Many bounds are guessed, and those that one trip may break are dropped until none is.

    def _within(self, context: Context, s: For, bounds: list[_Bound], trips: Affine) -> Values:
        """Any values that the loop may have left, if it keeps within these bounds."""
        result = self.forgetting(context, s)
        for view in self._scalars(context, s):
            value = result.element(view, ())
            for name, is_upper, start, slope in _tightest(bounds):
                if name is view.root:
                    limited = integers.up_to if is_upper else integers.at_least
                    value = limited(value, start + trips * slope)
            result = result._with(view.root, value)
        return result

    def _invariants(self, context: Context, s: For) -> list[_Bound]:
        if (context, s) in self.invariants:
            return self.invariants[context, s]
        if sum(loop is s for _, loop in self.invariants) >= _MOST_SEARCHES:
            return []
        bounds = [b for view in self._scalars(context, s) for b in self._guesses(context, s, view)]
        bounds = _holding(context, bounds, Affine.of(0))
        while bounds:
            inside = context.on_any_trip(s)
            trips = Affine.of(inside.loops[-1].variable) - inside.loops[-1].lo
            end = inside.with_values(self._within(context, s, bounds, trips)).after_all(s.body)
            if (kept := _holding(end, bounds, trips + 1)) == bounds:
                break
            bounds = kept
        self.invariants[context, s] = bounds
        return bounds

    def _guesses(self, context: Context, s: For, scalar: View) -> Iterator[_Bound]:
        name, first = scalar.root, self.element(scalar, ())
        extents = [e for b in self.indexed if context.declares(b) for e in context.buffer(b).shape]
        steps = {1} | {
            abs(e.value)
            for t in walk_stmts(s.body)
            if isinstance(t, Assign | Reduce) and t.target.name is name
            for e in parts_of([t.rhs])
            if type(e) is Const and type(e.value) is int and e.type.is_data
        }
        guesses = [_Bound(name, False, start) for start in (Affine.of(-1), Affine.of(0), first)]
        guesses += [_Bound(name, True, end) for e in extents for end in (e, e - 1)]
        guesses += [_Bound(name, True, first), _Bound(name, True, context.term(s.hi) - 1)]
        for step in sorted(steps):
            guesses += _Bound(name, True, first, step), _Bound(name, False, first, -step)
        yield from dict.fromkeys(guesses)


def _tightest(bounds: list[_Bound]) -> Iterator[_Bound]:
    """Of those that differ by a constant, one is enough. Each more doubles a proof's cases."""
    groups: dict[object, list[_Bound]] = {}
    for bound in bounds:
        groups.setdefault(bound._replace(start=bound.start.linear), []).append(bound)
    for group in groups.values():
        yield (min if group[0].is_upper else max)(group, key=lambda bound: bound.start.constant)


def _holding(context: Context, bounds: list[_Bound], trips: Affine) -> list[_Bound]:
    """Most guesses are wrong, and one example refutes many of them at once."""

    def claim(bound: _Bound) -> Formula:
        value = _values(context).element(context.buffer(bound.name), ())
        limit = bound.start + trips * bound.slope
        return at_most(value, limit) if bound.is_upper else at_most(limit, value)

    claims = {bound: each for bound in bounds if (each := claim(bound)) is not False}
    while (every := all_of(claims.values())) is not True:
        if not context.facts.allows(negate(every)):
            break
        truths = [choice(each, 1, 0) for each in claims.values()]
        if (shown := context.facts.example(negate(every), truths)) is None:
            return [bound for bound, each in claims.items() if context.proves(each)]
        claims = dict(compress(claims.items(), shown))
    return list(claims)


def _values(context: Context) -> Values:
    assert isinstance(context.values, Values)
    return context.values


def _written_roots(context: Context, s: Stmt) -> list[Sym]:
    """The arguments and allocations from before the statement that it may write."""
    names = [name for name in written_names(s) if context.declares(name)]
    return list(dict.fromkeys(map(context.root, names)))


def _stored_value(context: Context, s: Assign | Reduce) -> Affine:
    kind = s.target.type
    if isinstance(s, Assign):
        return integers.value_as(context, s.rhs, kind)
    try:
        added = Cast(addend(s), kind)
    except SchedcTypeError:
        return integers.unknown(context, kind)
    return integers.value_as(context, add(s.target, added), kind)
