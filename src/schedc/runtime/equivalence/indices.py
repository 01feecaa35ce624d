"""Index arrays that keep to their range asserts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from schedc.ir import build
from schedc.ir.build import conjuncts
from schedc.ir.node import Sym
from schedc.ir.nodes import Expr, ForAll, Op, Param, Read
from schedc.ir.traverse import map_expr, walk_expr
from schedc.runtime.arrays import Array
from schedc.runtime.conditions import Arguments
from schedc.runtime.signature import slope

_UNBOUNDED = 40  # the range of an index that no assert limits on one side
_Range = tuple[Array, Array]


def arrays_read(e: Expr) -> list[Sym]:
    return list({part.name: None for part in walk_expr(e) if isinstance(part, Read)})


def fill_indices(
    call: Arguments, sources: Sequence[Param], asserts: Sequence[Expr], rng: np.random.Generator
) -> bool:
    """Rewrite the arrays that supply indices, in the order in which the asserts come to them.

    Bounds on single elements are met by construction. Relations between elements (ascending
    offsets, say) are met by trying the usual orders. False if none of them will do.
    """
    types = {p.name: p.type for p in sources}
    pending = list({name: None for e in asserts for name in arrays_read(e)} | types)
    while pending:
        name = pending.pop(0)
        ready = [
            e for e in asserts if name in (read := arrays_read(e)) and not {*read} & {*pending}
        ]
        least, greatest = types[name].limits
        array = call.arrays[name]
        if not array.size:
            continue
        limits = max(least, -(1 << 62)), min(greatest, 1 << 62)
        lo, hi = (np.full(array.shape, limit) for limit in limits)
        for e in ready:
            _tighten(call, e, name, (lo, hi))
        lo = np.where(lo > limits[0], lo, np.maximum(lo, np.minimum(hi, 0)))
        hi = np.where(hi < limits[1], hi, np.minimum(hi, lo + _UNBOUNDED))
        for candidate in _candidates(lo, np.maximum(lo, hi), rng):
            array[...] = candidate
            if all(map(call.value, ready)):
                break
        else:
            return False
    return True


def _candidates(lo: Array, hi: Array, rng: np.random.Generator) -> Iterator[Array]:
    drawn = np.asarray(rng.integers(lo, hi, endpoint=True))
    yield drawn
    if not drawn.ndim:
        return
    top, steps = int(hi.max()), np.arange(drawn.shape[-1])
    ascending = np.sort(drawn)
    strictly = np.sort(rng.integers(lo, np.maximum(lo, top - len(steps)), endpoint=True)) + steps
    for ordered in (ascending, np.maximum.accumulate(drawn, -1), strictly, lo + steps):
        yield ordered.clip(lo, hi)
        yield ordered[..., ::-1].clip(lo, hi)
    yield from (lo, hi)


def _tighten(call: Arguments, e: Expr, name: Sym, bounds: _Range) -> None:
    """Narrow the bounds by each comparison that is linear in one element of the array."""
    if isinstance(e, ForAll):
        if name in arrays_read(e.lo) + arrays_read(e.hi):
            return
        span = np.arange(call.value(e.lo), call.value(e.hi))
        is_innermost = not any(isinstance(part, ForAll) for part in walk_expr(e.body))
        for call.controls[e.name] in [span] if is_innermost and len(span) else span.tolist():
            for part in conjuncts((e.body,)):
                _tighten(call, part, name, bounds)
        return
    reads = list({x: None for x in walk_expr(e) if isinstance(x, Read) and x.name is name})
    if not (isinstance(e, Op) and e.op in ("<", "<=", "==", ">=", ">") and len(reads) == 1):
        return
    element = Sym("element")
    left, right = e.args[::-1] if ">" in e.op else e.args
    slack = map_expr(
        build.sub(right, left), lambda x: build.as_expr(element) if x == reads[0] else x
    )
    if not (factor := slope(slack, element)):
        return
    call.controls[element] = 0
    # factor * element + rest >= 0
    rest = np.asarray(call.value(slack) - (e.op in ("<", ">"))).clip(-(1 << 62), 1 << 62)
    *place, rest = (
        a.astype(int) for a in np.broadcast_arrays(*map(call.value, reads[0].idx), rest)
    )
    for sign in (1, -1) if e.op == "==" else (1,):
        quotient = sign * rest // abs(factor)
        if sign * factor > 0:
            np.maximum.at(bounds[0], tuple(place), -quotient)
        else:
            np.minimum.at(bounds[1], tuple(place), quotient)
