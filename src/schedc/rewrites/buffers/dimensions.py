"""Adding, resizing, splitting, merging, permuting and unrolling the dimensions of an allocation."""

from __future__ import annotations

from dataclasses import replace

from schedc.analysis.instances import Instance, same_cell
from schedc.arith.terms import Formula, all_of, at_most, equal, negate, within
from schedc.errors import SchedcValueError, SchedulingError
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import AllocCursor
from schedc.ir.build import add, as_expr, constant_value, div, mod, mul, sub
from schedc.ir.hints import without_noops
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Const, Expr, Interval
from schedc.ir.printing import expr_text
from schedc.rewrites.buffers.checks import (
    require_allocatable,
    require_no_clobber,
    require_no_race,
    require_of_each_element,
    require_readable,
)
from schedc.rewrites.buffers.reindexing import (
    Parts,
    mapped,
    minus,
    require_point,
    require_same_values,
    start,
)
from schedc.rewrites.buffers.scopes import Scope
from schedc.rewrites.buffers.uses import Rewritten, Site, finish_dropping


def _with(parts: Parts, dim: int, *new: Expr) -> Parts:
    """The parts with others, or none, in the place of one."""
    return (*parts[:dim], *new, *parts[dim + 1 :])


def expand_dim(
    proc: Procedure, buf_cursor: AllocCursor, alloc_dim: Expr, indexing_expr: Expr
) -> Procedure:
    scope = Scope.at(proc._ir, buf_cursor._path)
    return scope.finish(proc, *expanded(scope, (alloc_dim,), (indexing_expr,), 0))


def expanded(scope: Scope, extents: Parts, indices: Parts, dim: int) -> tuple[Alloc, Rewritten]:
    """The allocation and its body, with new dimensions from position `dim` on."""
    context, shape = scope.before, scope.alloc.shape
    require_readable(context, (*extents, *indices))
    require_allocatable(context, replace(scope.alloc, shape=extents))
    values = context.cell(indices)
    for index, value, extent in zip(indices, values, extents):
        in_range = within(0, value, context.term(extent))
        if not context.facts.evidently(in_range):
            require_of_each_element(
                scope.effects(),
                lambda _, in_range=in_range: in_range,  # type: ignore[misc]
                f"`0 <= {expr_text(index)} < {expr_text(extent)}` at every access",
                hint="give the new dimension a larger extent, or shift its index to start at 0",
            )

    def change(site: Site, parts: Parts) -> Parts:
        require_same_values(site.context, indices, values)
        return (*parts[:dim], *indices, *parts[dim:])

    return scope.reshaped((*shape[:dim], *extents, *shape[dim:]), change)


def resize_dim(
    proc: Procedure, buf_cursor: AllocCursor, dim_idx: int, size: Expr, offset: Expr, fold: bool
) -> Procedure:
    scope = Scope.at(proc._ir, buf_cursor._path)
    scope.extent(dim_idx)
    context = scope.before
    require_readable(context, (size, offset))
    require_allocatable(context, replace(scope.alloc, shape=(size,)))
    if fold:
        return scope.finish(proc, *_folded(scope, dim_idx, size))
    first, count = context.term(offset), context.term(size)
    require_of_each_element(
        scope.effects(),
        lambda cell: within(first, cell[dim_idx], first + count),
        f"every access lies among the `{expr_text(size)}` elements from `{expr_text(offset)}` on",
        hint="keep more elements, or start at another offset",
    )

    def change(site: Site, parts: Parts) -> Parts:
        require_same_values(site.context, [offset], (first,))
        return _with(parts, dim_idx, minus(parts[dim_idx], offset))

    return scope.finish(proc, *scope.reshaped(_with(scope.alloc.shape, dim_idx, size), change))


def _folded(scope: Scope, dim: int, size: Expr) -> tuple[Alloc, Rewritten]:
    ring, name = _literal(size, "the size of a folded dimension"), scope.alloc.name

    def collide(write: Instance, read: Instance) -> Formula:
        a, b = write.cell, read.cell
        others = same_cell(a[:dim] + a[dim + 1 :], b[:dim] + b[dim + 1 :])
        return all_of([others, negate(equal(a[dim], b[dim])), equal((a[dim] - b[dim]) % ring, 0)])

    require_no_clobber(
        scope.effects(),
        collide,
        f"a ring of {ring} keeps each value of `{name}` until its last read",
        hint="fold onto more elements",
    )
    alloc, body = scope.reshaped(
        _with(scope.alloc.shape, dim, size),
        lambda site, parts: _with(parts, dim, _remainder(site, parts[dim], ring)),
        wraps=True,
    )
    require_no_race(scope.before.after(alloc), body.stmts, name)
    return alloc, body


def _literal(e: Expr, what: str) -> int:
    value = constant_value(e)
    if value is None:
        raise SchedulingError(
            f"{what} must be a literal, not `{expr_text(e)}`",
            hint="simplify or resize_dim may make it one",
        )
    return value


def _remainder(site: Site, part: Expr, period: int) -> Expr:
    """An index modulo the period. A slice must not cross a multiple of it."""
    if not isinstance(part, Interval):
        return mod(part, period)
    length = site.context.term(part.hi) - site.context.term(part.lo)
    lo = mod(part.lo, period)
    site.context.require(
        at_most(site.context.term(lo) + length, period),
        f"the slice `{expr_text(part.lo)}:{expr_text(part.hi)}` crosses no multiple of {period}",
        culprits=[(site.stmt, "")],
        hint="use inline and inline_window first, so that only elements are named",
    )
    hi = add(lo, sub(part.hi, part.lo) if length.value is None else length.value)
    return replace(part, lo=lo, hi=hi)


def divide_dim(
    proc: Procedure, alloc_cursor: AllocCursor, dim_idx: int, quotient: int
) -> Procedure:
    scope = Scope.at(proc._ir, alloc_cursor._path)
    extent = scope.extent(dim_idx)
    scope.before.require(
        equal(scope.before.term(extent) % quotient, 0),
        f"the extent `{expr_text(extent)}` is a multiple of {quotient}",
        hint="assert that it is, or round it up with resize_dim",
    )
    rows = (
        as_expr(int(extent.value) // quotient)
        if isinstance(extent, Const)
        else div(extent, quotient)
    )

    def change(site: Site, parts: Parts) -> Parts:
        part = parts[dim_idx]
        return _with(parts, dim_idx, div(start(part), quotient), _remainder(site, part, quotient))

    shape = _with(scope.alloc.shape, dim_idx, rows, as_expr(quotient))
    return scope.finish(proc, *scope.reshaped(shape, change, wraps=True))


def mult_dim(
    proc: Procedure, alloc_cursor: AllocCursor, hi_dim_idx: int, lo_dim_idx: int
) -> Procedure:
    scope = Scope.at(proc._ir, alloc_cursor._path)
    rows, columns = scope.extent(hi_dim_idx), scope.extent(lo_dim_idx)
    if hi_dim_idx == lo_dim_idx:
        raise SchedcValueError(f"dimension {hi_dim_idx} cannot be merged with itself")
    width = _literal(columns, f"the extent of dimension {lo_dim_idx}")
    order = [lo_dim_idx if dim == hi_dim_idx else dim for dim in range(len(scope.alloc.shape))]
    del order[lo_dim_idx]

    def merged(parts: Parts, part: Expr) -> Parts:
        return _with(_with(parts, hi_dim_idx, part), lo_dim_idx)

    def change(site: Site, parts: Parts) -> Parts:
        row = parts[hi_dim_idx]
        require_point(site, row, "would no longer be evenly spaced by itself")
        require_slices_in_order(site, parts, order)
        return merged(parts, mapped(parts[lo_dim_idx], lambda e: add(mul(width, row), e)))

    return scope.finish(proc, *scope.reshaped(merged(scope.alloc.shape, mul(width, rows)), change))


def rearrange_dim(proc: Procedure, buf_cursor: AllocCursor, permute_vector: list[int]) -> Procedure:
    scope = Scope.at(proc._ir, buf_cursor._path)
    dims = list(range(len(scope.alloc.shape)))
    if sorted(permute_vector) != dims:
        raise SchedcValueError(f"{permute_vector} is not a permutation of {dims}")

    def permuted(parts: Parts) -> Parts:
        return tuple([parts[dim] for dim in permute_vector])

    def change(site: Site, parts: Parts) -> Parts:
        require_slices_in_order(site, parts, permute_vector)
        return permuted(parts)

    return scope.finish(proc, *scope.reshaped(permuted(scope.alloc.shape), change))


def require_slices_in_order(site: Site, parts: Parts, order: list[int]) -> None:
    slices = [dim for dim in order if isinstance(parts[dim], Interval)]
    if slices != sorted(slices):
        raise SchedulingError(
            "the buffer is used as a window whose dimensions would change places",
            at=site.stmt,
            hint="use inline and inline_window first, so that only elements are named",
        )


def unroll_buffer(proc: Procedure, alloc_cursor: AllocCursor, dimension: int) -> Procedure:
    scope = Scope.at(proc._ir, alloc_cursor._path)
    old = scope.alloc
    if not old.shape:
        raise SchedulingError(f"`{old.name}` is a scalar, which has nothing to unroll")
    _literal(scope.extent(dimension), f"the extent of dimension {dimension}")
    pieces: dict[int, Alloc] = {}

    def position(site: Site, parts: Parts) -> int:
        part = parts[dimension]
        require_point(site, part, "is to be unrolled")
        if (value := site.context.constant(start(part))) is None:
            raise SchedulingError(
                f"the index `{expr_text(part)}` of `{old.name}` is not a constant",
                at=site.stmt,
                hint="unroll the loops that it depends on first",
            )
        return value

    def collect(site: Site, parts: Parts) -> tuple[Alloc, Parts]:
        if (k := position(site, parts)) not in pieces:
            # An index can be negative in code that never runs.
            name = Sym(f"{old.name}_{k}".replace("-", "minus"))
            pieces[k] = replace(old, name=name, shape=_with(old.shape, dimension), tag=object())
        return old, parts

    def move(site: Site, parts: Parts) -> tuple[Alloc, Parts]:
        if (k := position(site, parts)) not in pieces:
            raise SchedulingError(f"nothing else uses index {k} of `{old.name}`")
        return pieces[k], _with(parts, dimension)

    scope._replace(body=without_noops(scope.body)).reindexed(collect)
    body = scope.reindexed(move)
    new = scope.replaced([pieces[k] for k in sorted(pieces)], body.stmts)
    return finish_dropping(proc, new, body.dropped)
