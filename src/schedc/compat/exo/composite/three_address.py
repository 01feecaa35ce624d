"""Three-address form: one operation a statement, with every operand in one memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from schedc import DRAM, ExoType, Memory, Procedure
from schedc.authoring import primitives
from schedc.authoring.cursors import (
    AllocCursor,
    AssignCursor,
    CastCursor,
    Cursor,
    ExprCursor,
    ReadCursor,
    ReduceCursor,
    UnaryMinusCursor,
)
from schedc.compat.exo.composite.staging import Precision, dealias, is_in_memory, unfolded
from schedc.compat.exo.higher_order import attempt
from schedc.compat.exo.inspecting.names import get_unique_names
from schedc.compat.exo.inspecting.predicates import is_add, is_literal, is_mul, is_select
from schedc.errors import entry_point
from schedc.stdlib.arguments import WHOLE, block_in, cursor_in, expect_operation, library_op
from schedc.stdlib.steps import bound
from schedc.stdlib.traversal import children, walk_stmts

__all__ = ["abs_rule", "fma_rule", "stage_compute"]

Operands = Sequence[ExprCursor | Sequence[ExprCursor]]
"""What to stage. The expressions of an inner list are one value, and share a buffer."""

Rule = Callable[[Procedure, ExprCursor], Operands | None]


@entry_point
def fma_rule(proc: Procedure, expr: ExprCursor) -> Operands | None:
    """Keeps a product with the sum that it feeds."""
    e = cursor_in(proc, expr)
    if is_add(proc, e) and is_mul(proc, e.lhs()):
        return [e.lhs().lhs(), e.lhs().rhs(), e.rhs()]
    if is_add(proc, e) and is_mul(proc, e.rhs()):
        return [e.lhs(), e.rhs().lhs(), e.rhs().rhs()]
    return None


@entry_point
def abs_rule(proc: Procedure, expr: ExprCursor) -> Operands | None:
    """Keeps `select(0.0, x, x, -x)` whole."""
    e = cursor_in(proc, expr)
    if not is_select(proc, e):
        return None
    zero, tested, positive, negative = e.args()
    if not is_literal(proc, zero, 0) or not isinstance(negative, UnaryMinusCursor):
        return None
    same = tested.is_same_as(positive) and tested.is_same_as(negative.arg())
    return [[tested, positive, negative.arg()]] if same else None


def _operands(operation: ExprCursor) -> Operands:
    found = [] if isinstance(operation, ReadCursor) else children(operation)
    return [e for e in found if isinstance(e, ExprCursor) and e.type().is_numeric()]


class _Stager:
    def __init__(
        self, proc: Procedure, precision: Precision, memory: type[Memory], rules: Sequence[Rule]
    ) -> None:
        self.proc, self.precision, self.memory, self.rules = proc, precision, memory, rules
        self.names = get_unique_names(proc)
        self.writes: list[Cursor] = []

    def place(self, alloc: AllocCursor, keep_precision: bool = False) -> None:
        # `R` is f32 in the end, so the default must not narrow a value of another type.
        unchosen = self.precision in ("R", ExoType.R) and alloc.type() is not ExoType.F32
        if not (keep_precision or unchosen):
            self.proc = primitives.set_precision(self.proc, alloc, self.precision)
        self.proc = primitives.set_memory(self.proc, alloc, self.memory)

    def stage_write(self, original: AssignCursor | ReduceCursor) -> None:
        write = self.proc.forward(original)
        if isinstance(write, ReduceCursor):  # so that rules see the sum
            self.proc, write = unfolded(self.proc, write)
        if is_in_memory(write, self.memory):
            self.stage_operands(write.rhs())
            self.proc, folded = attempt(primitives.fold_into_reduce)(self.proc, write, rs=True)
            write = self.proc.forward(write.as_block())[-1] if folded else write
        else:
            self.stage([write.rhs()])
        self.writes.append(write)

    def stage_operands(self, operation: ExprCursor) -> None:
        ruled = (rule(self.proc, operation) for rule in self.rules)
        for operand in next((r for r in ruled if r is not None), _operands(operation)):
            self.stage([operand] if isinstance(operand, ExprCursor) else operand)

    def stage(self, equals: Sequence[ExprCursor]) -> None:
        first = self.proc.forward(equals[0])
        if isinstance(first, ReadCursor) and is_in_memory(first, self.memory):
            return
        self.proc, binding = bound(self.proc, equals, next(self.names))
        self.place(binding.prev(), keep_precision=isinstance(first.parent(), CastCursor))
        self.stage_operands(self.proc.forward(binding).rhs())
        self.writes.append(binding)


@library_op
def stage_compute(
    proc: Procedure,
    block: Cursor | str = WHOLE,
    precision: Precision = "R",
    memory: type[Memory] = DRAM,
    children_ops: Sequence[Rule] = (),
) -> Procedure:
    """Pass every operand and result through a new scalar in `memory`, unless it is there already.

    The block's own allocations move to `memory` too. The first rule `(proc, expr)` that does not
    give None says which of an expression's parts to stage, in the place of its operands.
    """
    for rule in children_ops:
        expect_operation(rule)
    stmts = list(walk_stmts(block_in(proc, block)))
    stager = _Stager(proc, precision, memory, children_ops)
    for stmt in stmts:
        if isinstance(stmt, AllocCursor):
            stager.place(stmt, keep_precision=stmt.type() is not ExoType.R)
        elif isinstance(stmt, AssignCursor | ReduceCursor):
            stager.stage_write(stmt)
    proc = stager.proc
    for write in stager.writes:
        proc = dealias(proc, write)
    return proc
