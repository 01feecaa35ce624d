"""The least and greatest value that an index takes over some loops."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from schedc import SchedulingError
from schedc.authoring.cursors import (
    BinaryOpCursor,
    BlockCursor,
    Cursor,
    ExprCursor,
    ExternFunctionCursor,
    ForCursor,
    LiteralCursor,
    ReadCursor,
    StmtCursor,
    UnaryMinusCursor,
    WindowStmtCursor,
)
from schedc.stdlib.traversal import Access, accesses, walk


class Atom(NamedTuple):
    """A variable, or a term that is not linear, with the declarations that its names mean."""

    text: str
    declarations: tuple[Cursor, ...] = ()


@dataclass(frozen=True)
class Linear:
    """A constant plus multiples of atoms. `str` gives an expression that primitives take."""

    constant: int = 0
    terms: Mapping[Atom, int] = field(default_factory=dict)

    def __add__(self, other: Linear | int) -> Linear:
        other = Linear(other) if isinstance(other, int) else other
        terms = {a: self.terms.get(a, 0) + k for a, k in other.terms.items()}
        kept = {a: k for a, k in {**self.terms, **terms}.items() if k}
        return Linear(self.constant + other.constant, kept)

    def __mul__(self, factor: int) -> Linear:
        terms = {a: k * factor for a, k in self.terms.items() if factor}
        return Linear(self.constant * factor, terms)

    def __sub__(self, other: Linear | int) -> Linear:
        return self + other * -1

    def __floordiv__(self, divisor: int) -> Linear:
        if any(k % divisor for k in self.terms.values()):
            return Linear(0, {Atom(f"(({self}) / {divisor})"): 1})
        return Linear(self.constant // divisor, {a: k // divisor for a, k in self.terms.items()})

    def __str__(self) -> str:
        signs = {1: "", -1: "-"}
        parts = [signs.get(k, f"{k} * ") + a.text for a, k in self.terms.items()]
        parts += [str(self.constant)] if self.constant or not parts else []
        return " + ".join(parts).replace("+ -", "- ")


class Bounds(NamedTuple):
    """Both are included. None stands for no bound that is known."""

    lo: Linear | None
    hi: Linear | None


class Extent(NamedTuple):
    """The half-open range of one dimension. `str` gives its part of a window."""

    lo: Linear
    hi: Linear
    is_point: bool

    @property
    def length(self) -> str:
        return str(self.hi - self.lo)

    def __str__(self) -> str:
        return str(self.lo) if self.is_point else f"{self.lo}:{self.hi}"


class Scope:
    """Some code, over whose loops an index ranges. Every other variable is fixed."""

    def __init__(self, code: StmtCursor | BlockCursor) -> None:
        self._block = code.as_block()
        self._sources: dict[Atom, ExprCursor] = {}

    def linear(self, e: ExprCursor) -> Linear:
        match e:
            case LiteralCursor():
                return Linear(int(e.value()))
            case UnaryMinusCursor():
                return self.linear(e.arg()) * -1
            case BinaryOpCursor():
                a, b = self.linear(e.lhs()), self.linear(e.rhs())
                if e.op() in ("+", "-"):
                    return a + b if e.op() == "+" else a - b
                if e.op() == "*" and not (a.terms and b.terms):
                    return a * b.constant if a.terms else b * a.constant
                if not a.terms and not b.terms:
                    quotient, remainder = divmod(a.constant, b.constant)
                    return Linear(quotient if e.op() == "/" else remainder)
        declarations = tuple(r.declaration() for r in walk(e) if isinstance(r, ReadCursor))
        atom = Atom(f"({e})" if isinstance(e, BinaryOpCursor) else str(e), declarations)
        self._sources[atom] = e
        return Linear(0, {atom: 1})

    def varies(self, atom: Atom) -> bool:
        loops = [d for d in atom.declarations if isinstance(d, ForCursor)]
        return any(stmt.is_ancestor_of(loop) for loop in loops for stmt in self._block)

    def bounds(self, value: Linear) -> Bounds:
        return Bounds(self._extreme(value, upper=False), self._extreme(value, upper=True))

    def _extreme(self, value: Linear, upper: bool) -> Linear | None:
        total = Linear(value.constant)
        for atom, k in value.terms.items():
            fixed = not self.varies(atom)
            end = Linear(0, {atom: 1}) if fixed else self._end(atom, upper == (k > 0))
            if end is None:
                return None
            total += end * k
        return total

    def _end(self, atom: Atom, upper: bool) -> Linear | None:
        def of(e: ExprCursor) -> Linear | None:
            return self._extreme(self.linear(e), upper)

        match e := self._sources[atom]:
            case ReadCursor() if isinstance(loop := e.declaration(), ForCursor):
                last = self.linear(loop.hi()) - 1 if upper else self.linear(loop.lo())
                return self._extreme(last, upper)
            case BinaryOpCursor() if e.op() == "%":
                return self.linear(e.rhs()) - 1 if upper else Linear()
            case BinaryOpCursor() if e.op() == "/":
                dividend = of(e.lhs())
                return dividend and dividend // self.linear(e.rhs()).constant
            case ExternFunctionCursor() if e.name() == ("min" if upper else "max"):
                known = [end for end in map(of, e.args()) if end]  # any one of them is a bound
                return min(known, key=lambda end: len(end.terms), default=None)
        return None

    def touched(self, access: Access, dim: int) -> list[Linear] | None:
        """The first and last index in one dimension. None if the access takes all of it."""
        idx = access.idx()
        if dim >= len(idx):
            return None
        index = idx[dim]
        if isinstance(index, tuple):
            return [self.linear(index[0]), self.linear(index[1]) - 1]
        return [self.linear(index)]

    def hull(self, uses: Iterable[Access], dim: int) -> Bounds:
        """Bounds on all that the accesses touch in one dimension."""
        found = [self.touched(access, dim) for access in uses]
        ends = [self.bounds(index) for indices in found for index in indices or ()]
        if None in found:
            return Bounds(None, None)

        def at_most(a: Linear, b: Linear) -> bool:
            gap = b - a
            return self._block.proves(f"0 <= {gap}") if gap.terms else gap.constant >= 0

        lo = _outermost([end.lo for end in ends], at_most)
        return Bounds(lo, _outermost([end.hi for end in ends], lambda a, b: at_most(b, a)))

    def footprint(self, uses: Sequence[Access]) -> list[Extent]:
        """The smallest box that holds the accesses, which are all to one buffer."""
        box = []
        for dim, extent in enumerate(extents_of(uses[0], self)):
            lo, hi = self.hull(uses, dim)
            indices = [self.touched(access, dim) or [] for access in uses]
            is_fixed = all(len(i) == 1 and not any(map(self.varies, i[0].terms)) for i in indices)
            is_point = is_fixed and lo is not None and lo == hi
            box.append(Extent(lo or Linear(), hi + 1 if hi else extent, is_point))
        return box

    def uses_of(self, name: str) -> list[Access]:
        """The accesses to the buffer that the name means just before the code."""
        declaration = self._block.lookup(name)
        found = [a for a in accesses(self._block) if a.name() == name]
        found = [a for a in found if a.declaration() == declaration]
        if not found:
            raise SchedulingError(
                f"{self._block!r} does not use any `{name}` declared before it",
                at=self._block[0].span(),
            )
        return found


def footprint(code: StmtCursor | BlockCursor, buffer: str) -> list[Extent]:
    """The smallest box of the buffer that the code touches."""
    scope = Scope(code)
    return scope.footprint(scope.uses_of(buffer))


def window_text(buffer: str, box: Sequence[Extent]) -> str:
    return f"{buffer}[{', '.join(map(str, box))}]" if box else buffer


def constant_bound(code: BlockCursor, length: str) -> int | None:
    """A number that the length provably never exceeds, if one is to be found."""
    if length.isdigit():
        return int(length)
    # A bound comes from a `min` or a `%`, so it is one of the literals in the text.
    literals = sorted({int(digits) for digits in re.findall(r"\b\d+\b", length)})
    return next((bound for bound in literals if code.proves(f"{length} <= {bound}")), None)


def extents_of(access: Access, scope: Scope) -> list[Linear]:
    """The shape of the argument, allocation or window that it names."""
    declaration: Any = access.declaration()
    if isinstance(declaration, WindowStmtCursor):
        window: Any = declaration.winexpr()
        slices = [d for d in window.idx() if isinstance(d, tuple)]
        return [scope.linear(hi) - scope.linear(lo) for lo, hi in slices]
    return list(map(scope.linear, declaration.shape())) if declaration.is_tensor() else []


def _outermost(
    ends: list[Linear | None], reaches: Callable[[Linear, Linear], bool]
) -> Linear | None:
    best = ends[0]
    for end in ends[1:]:
        if best is None or end is None:
            return None
        best = best if reaches(best, end) else end if reaches(end, best) else None
    return best
