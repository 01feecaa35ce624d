"""The operands of no-ops, which may point anywhere but may load an index only in bounds."""

from __future__ import annotations

from schedc.backend import cexpr, cstmt
from schedc.backend.buffers import View
from schedc.backend.expressions import Translator, index_constant
from schedc.backend.frame import Frame
from schedc.ir.build import op
from schedc.ir.nodes import Alloc, Expr, Op, Param, Read, Var
from schedc.ir.traverse import walk_expr

_RING = ("+", "-", "*", "neg")


class HintTranslator(Translator):
    """Collects in `guards` the tests under which the indices that it loads are in bounds.

    If the statement must run whatever happens, an index out of bounds reads as 0 instead.
    """

    def __init__(self, frame: Frame, may_skip: bool) -> None:
        super().__init__(frame)
        self.may_skip = may_skip
        self.guards: dict[cexpr.Expr, None] = {}
        self.temporaries: list[cstmt.Stmt] = []

    def read(self, e: Read, element: View) -> cexpr.Expr:
        tests = [] if self._is_in_bounds(e) else _bounds_tests(element)
        if tests:
            element = element._replace(start=tuple(map(_wrapped, element.start)))
        loaded = super().read(e, element)
        if self.may_skip:
            self.guards.update(dict.fromkeys(tests))
        elif tests:
            # In a constant, since a load that it indexes spells it twice.
            chosen = cexpr.conditional(cexpr.all_of(tests), loaded, cexpr.ZERO)
            return index_constant(self.frame, f"{e.name}_loaded", chosen, self.temporaries)
        return loaded

    def control_operator(self, e: Op, args: list[cexpr.Expr]) -> cexpr.Expr:
        """Sums and products are made to wrap by whatever uses them."""
        if e.op == "neg":
            return cexpr.subtract(cexpr.ZERO, *args)
        return super().control_operator(e, args if e.op in _RING else list(map(_wrapped, args)))

    def is_nonnegative(self, e: Expr) -> bool:
        # A sum may have wrapped, and a loaded index may lie outside what its assert covers.
        return isinstance(e, Var) and super().is_nonnegative(e)

    def _is_in_bounds(self, e: Read) -> bool:
        facts = self.frame.facts
        declaration = facts.declaration(e.name)
        # A named window may overhang its buffer, so its own extents prove nothing.
        if not isinstance(declaration, Param | Alloc) or not all(map(_is_exact, e.idx)):
            return False
        return all(
            facts.proves(op("and", op("<=", 0, index), op("<", index, extent)))
            for index, extent in zip(e.idx, declaration.shape)
        )


def _is_exact(e: Expr) -> bool:
    """Whether C's value is the true one whenever that fits, even if a step on the way wraps."""
    return all(part.op in _RING for part in walk_expr(e) if isinstance(part, Op))


def _wrapped(e: cexpr.Expr) -> cexpr.Expr:
    if isinstance(e, cexpr.Binary) and e.op in _RING:
        return cexpr.cast("int64_t", cexpr.wrapping(e, "uint64_t"))
    return e


def _bounds_tests(element: View) -> list[cexpr.Expr]:
    """One unsigned comparison a dimension tests both ends, and cannot overflow."""
    return [
        cexpr.Binary("<", cexpr.wrapping(index, "uint64_t"), cexpr.wrapping(extent, "uint64_t"))
        for index, extent in zip(element.start, element.storage.extents)
        if index != cexpr.ZERO or extent == cexpr.ZERO or not isinstance(extent, cexpr.Integer)
    ]
