"""Sizes to test at: small ones, and those on each side of every tile that the code has."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from random import Random

from schedc.ir.binding import expr_symbols
from schedc.ir.build import constant_value
from schedc.ir.node import Sym
from schedc.ir.nodes import Call, Const, Expr, For, If, Op, Proc, Stmt
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import operands, walk_expr

Wish = list[int]
"""A value for each parameter, by position. The asserts may move it."""

_SMALL = 18  # past the remainders of a 16-lane vector
_LARGEST_TILE = 1 << 22


def wishes(procs: Sequence[Proc], random: Random) -> Iterator[Wish]:
    """Endless, and mixed so that the first few dozen already hold every kind."""
    count = len(procs[0].params)
    tiles: list[set[int]] = [set() for _ in range(count)]
    for proc in procs:
        sources = {p.name: frozenset([i]) for i, p in enumerate(proc.params)}
        for e in proc.asserts:
            _note(e, sources, tiles)
        _find_tiles(proc.body, sources, tiles, set())
    marks = [sorted(found, reverse=True) or [2] for found in tiles]

    def past(tile: int) -> int:
        """Whole tiles, and a remainder that is itself likely to hold smaller tiles and a tail."""
        return tile * random.choice((1, 1, 2)) + random.randint(tile // 2, max(tile - 1, 1))

    def others() -> Wish:
        return [past(random.choice([m for m in own if m <= 32] or [2])) for own in marks]

    for i, params in enumerate(zip(*(proc.params for proc in procs))):
        if any(p.type is Scalar.NATURAL for p in params):
            yield [0 if k == i else 3 for k in range(count)]
    small = ([n] * count for n in chain((1, 2, 3, 7), range(_SMALL, 3, -1)))
    largest = ([past(own[0]) for own in marks] for _ in range(2))
    beyond, edges = [], []
    for i, own in enumerate(marks):
        for tile in own if tiles[i] else ():
            beyond.append((i, past(tile)))
            edges += [(i, tile), (i, tile + 1), (i, max(tile - 1, 1)), (i, 4 * tile + 1)]
    random.shuffle(edges)
    one_large = ([*(rest := others())[:i], n, *rest[i + 1 :]] for i, n in chain(beyond, edges))
    scattered = iter(lambda: [random.randint(1, random.choice((4, 20, 70))) for _ in marks], None)
    for group in zip_longest(small, chain(largest, one_large), scattered):
        yield from (wish for wish in group if wish is not None)


_Sources = dict[Sym, frozenset[int]]
"""For each control variable, the outermost procedure's parameters that its range depends on."""


def _find_tiles(
    stmts: Sequence[Stmt], sources: _Sources, tiles: list[set[int]], seen: set[object]
) -> None:
    for s in stmts:
        match s:
            case For():
                sources[s.name] = _note(s.lo, sources, tiles) | _note(s.hi, sources, tiles)
                _find_tiles(s.body, sources, tiles, seen)
            case If():
                _note(s.cond, sources, tiles)
                _find_tiles(s.body + s.orelse, sources, tiles, seen)
            case Call():
                pairs = [(p, e) for p, e in zip(s.callee.params, s.args) if p.type.is_control]
                passed = {p.name: _note(e, sources, tiles) for p, e in pairs}
                if (visit := (s.callee, *passed.values())) not in seen:
                    seen.add(visit)
                    _find_tiles(s.callee.body, passed, tiles, seen)


def _note(e: Expr, sources: _Sources, tiles: list[set[int]]) -> frozenset[int]:
    """File the expression's constants under each parameter that it depends on."""
    found = frozenset[int]().union(*(sources.get(name, ()) for name in expr_symbols(e)))
    for part in walk_expr(e):
        is_constant = isinstance(part, Const) and part.type.is_index
        tile = abs(constant_value(part) or 0) if is_constant else _divisor(part)
        for position in found if 1 < tile <= _LARGEST_TILE else ():
            tiles[position].add(tile)
    return found


def _divisor(e: Expr) -> int:
    """How much a variable must grow to move the expression: 32 for `n / 8 / 4`."""
    inner = max(map(_divisor, operands(e)), default=1)
    match e:
        case Op("/", (_, Const(int(divisor)))):
            return inner * divisor
        case Op("*", (Const(int(factor)), _) | (_, Const(int(factor)))) if factor:
            return max(inner // abs(factor), 1)
    return inner
