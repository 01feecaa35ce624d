"""Reading `j = idx[k]` as a name for that element, where `j` is an index.

Proofs know an element of a read-only argument exactly, and a variable only within one proof of
bounds. So a schedule can do far more with `x[idx[k]]` than with `x[j]`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from schedc.ir.binding import expr_symbols
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Assign, Call, Cast, Const, Expr, Op, Read, Reduce, Stmt
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import (
    Block,
    blocks,
    exprs_in,
    map_exprs,
    map_stmts,
    parts_of,
    walk_stmts,
    with_operands,
)
from schedc.syntax.affine import control_in


def with_named_elements(body: Block, is_fixed: Callable[[Read], bool]) -> Block:
    """`is_fixed` says whether a read is of an integer argument that nothing writes."""
    stmts = list(walk_stmts(body))
    writes = Counter(s.target.name for s in stmts if isinstance(s, Assign | Reduce))
    writes.update(e.name for s in stmts if isinstance(s, Call) for e in s.args if type(e) is Read)
    for block in (body, *(block for s in stmts for _, block in blocks(s))):
        scalars = {s.name for s in block if isinstance(s, Alloc) and not s.shape}
        for s in block:
            is_copy = isinstance(s, Assign) and type(s.rhs) is Read and s.target.name in scalars
            if isinstance(s, Assign) and is_copy and writes[s.target.name] == 1:
                body = _named(body, s.target.name, is_fixed)
    return body


def _named(body: Block, name: Sym, is_fixed: Callable[[Read], bool]) -> Block:
    """The body with the element for the variable, if each index and test takes that as it is."""
    store = next(s for s in walk_stmts(body) if isinstance(s, Assign) and s.target.name is name)
    element = store.rhs
    if not (type(element) is Read and element.type is store.target.type and is_fixed(element)):
        return body
    if Cast in map(type, parts_of(element.idx)):
        return body

    def as_control(e: Expr) -> Expr | None:
        if type(e) is Read and e.name is name:
            return replace(element, type=Scalar.INDEX, span=e.span, tag=object())
        if type(e) is Const and isinstance(e.value, int) and abs(e.value) < 1 << 63:
            return replace(e, type=Scalar.INT)
        inner = control_in(e)
        return None if inner is None or Cast in map(type, parts_of([inner])) else inner

    def rewritten(e: Expr) -> Expr:
        if _is_index_or_test(e) and name in expr_symbols(e):
            parts = [part for part in map(as_control, e.operands) if part is not None]
            if len(parts) == len(e.operands):
                return parts[0] if type(e) is Cast else with_operands(e, parts)
        return e

    uses = [e for e in exprs_in(body) if _is_index_or_test(e) and name in expr_symbols(e)]
    if Cast not in map(type, uses):
        return body
    new = map_exprs(body, rewritten)
    left = [e for e in exprs_in(new) if _is_index_or_test(e) and name in expr_symbols(e)]
    if left:
        return body
    if sum(type(e) is Read and e.name is name for e in exprs_in(new)) > 1:
        return new  # it is a number too

    def is_its_own(s: Stmt) -> bool:
        return s.tag is store.tag or (isinstance(s, Alloc) and s.name is name)

    return map_stmts(new, lambda s: () if is_its_own(s) else s)


def _is_index_or_test(e: Expr) -> bool:
    if type(e) is Cast:
        return e.type.is_control
    return type(e) is Op and e.type.is_bool and e.args[0].type.is_data
