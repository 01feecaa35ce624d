"""The operands of no-ops, which may point anywhere but may load an index only in bounds."""

from __future__ import annotations

from functools import partial, reduce

from schedc.backend import cexpr
from schedc.backend.buffers import View
from schedc.backend.expressions import Translator
from schedc.backend.frame import Frame
from schedc.ir.build import op
from schedc.ir.nodes import Alloc, Expr, Param, Read
from schedc.ir.traverse import walk_expr


def all_of(conditions: list[cexpr.Expr]) -> cexpr.Expr:
    return reduce(partial(cexpr.binary, "&&"), conditions)


class HintTranslator(Translator):
    """Collects in `guards` the tests under which the indices that it loads are in bounds.

    If the statement must run whatever happens, an index out of bounds reads as 0 instead.
    """

    def __init__(self, frame: Frame, may_skip: bool) -> None:
        super().__init__(frame)
        self.may_skip = may_skip
        self.guards: dict[cexpr.Expr, None] = {}

    def read(self, e: Read, element: View) -> cexpr.Expr:
        loaded = super().read(e, element)
        tests = [] if self._is_in_bounds(e) else _bounds_tests(element)
        if self.may_skip:
            self.guards.update(dict.fromkeys(tests))
        elif tests:
            return cexpr.conditional(all_of(tests), loaded, cexpr.ZERO)
        return loaded

    def is_nonnegative(self, e: Expr) -> bool:
        # An asserted range says nothing of elements outside those that it covers.
        return not _loads(e) and super().is_nonnegative(e)

    def _is_in_bounds(self, e: Read) -> bool:
        facts = self.frame.facts
        declaration = facts.declaration(e.name)
        # A named window may overhang its buffer, so its own extents prove nothing.
        return isinstance(declaration, Param | Alloc) and all(
            facts.proves(op("and", op("<=", 0, index), op("<", index, extent)))
            for index, extent in zip(e.idx, declaration.shape)
        )


def _loads(e: Expr) -> bool:
    return any(isinstance(part, Read) for part in walk_expr(e))


def _bounds_tests(element: View) -> list[cexpr.Expr]:
    """One unsigned comparison a dimension tests both ends, and cannot overflow."""
    return [
        cexpr.binary("<", cexpr.wrapping(index, "uint64_t"), cexpr.wrapping(extent, "uint64_t"))
        for index, extent in zip(element.start, element.storage.extents)
        if index != cexpr.ZERO
    ]
