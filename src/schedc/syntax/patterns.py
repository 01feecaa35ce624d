"""Finding the places in a procedure that fit a pattern."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

from schedc.cursors.places import (
    BlockPlace,
    ExprListPlace,
    ExprPlace,
    Place,
    StmtPlace,
    owner_at,
    walk_routes,
)
from schedc.errors import FragmentSyntaxError, LimitError, SchedcTypeError, SchedulingError
from schedc.ir.hints import is_noop, is_pass
from schedc.ir.nodes import Alloc, Assign, Call, Expr, For, If, Interval, Proc, Reduce, Stmt
from schedc.ir.paths import Path, Region, block_around
from schedc.ir.printing import expr_text, stmt_head
from schedc.ir.traverse import Block, blocks
from schedc.syntax.matching import STATEMENT_KINDS, Matcher, is_hole, looked_through
from schedc.syntax.pattern_forms import lowered
from schedc.syntax.spelling import LOOP_MODES, unsupported
from schedc.syntax.strings import parse_string, split_ordinal

Match = StmtPlace | BlockPlace | ExprPlace

_CANDIDATES_SHOWN = 4
_CANDIDATES_COMPARED = 2000


class NoMatchError(SchedulingError):
    """Schedules catch these by the thousand, so the candidates are sought only for the text."""

    explain: Callable[[], str] | None = None

    def __str__(self) -> str:
        if self.explain:
            self.hint, self.explain = self.explain(), None
        return super().__str__()


def find_matches(
    proc: Proc, pattern: str, *, within: Place | None = None, many: bool = False
) -> list[Match]:
    """The first match, or with `many` all of them; a final `#n` picks match n in either case.

    The search covers `within`, itself included, or else the whole body. Finding none raises.
    """
    if not isinstance(pattern, str):
        raise SchedcTypeError(f"a pattern is a string, not a {type(pattern).__name__}")
    text, ordinal = split_ordinal(pattern)
    search = _Search(proc, within)
    try:
        statements = _parse_pattern(text)
        wanted = (ordinal or 0) + 1 if ordinal is not None or not many else None
        found = list(islice(search.matches(statements), wanted))
    except RecursionError:
        raise LimitError("a pattern is nested too deeply") from None
    if len(found) > (ordinal or 0):
        return found[ordinal or 0 :]
    error = NoMatchError(f"the pattern `{pattern.strip()}` has no match in `{proc.name}`")
    if found:
        error.hint = f"it matches {len(found)} times, so the last is `#{len(found) - 1}`"
    else:
        error.explain = lambda: search.nearest(text, statements)
    raise error


@lru_cache(maxsize=4096)
def _parse_pattern(text: str) -> tuple[ast.stmt, ...]:
    statements = lowered(parse_string(text))
    if all(map(is_hole, statements)):
        raise FragmentSyntaxError("a pattern cannot be only `_`", hint="try `_ = _` or `_[_]`")
    for node in chain.from_iterable(map(ast.walk, statements)):
        if problem := _problem(node, statements):
            raise FragmentSyntaxError(f"in the pattern `{text}`: {problem[0]}", hint=problem[1])
    return statements


def _problem(node: ast.AST, whole: Sequence[ast.stmt]) -> tuple[str, str] | None:
    """A message and a hint, if this part of a pattern could match nothing in any procedure."""
    match node:
        case ast.GeneratorExp() | ast.ListComp():
            return unsupported(node)
        case ast.stmt() if type(node) not in STATEMENT_KINDS:
            return unsupported(node)
        case ast.For(orelse=[_, *_]) | ast.Slice(step=ast.expr()) | ast.Return(ast.expr()):
            return f"a procedure has no such `{type(node).__name__.lower()}`", ""
        case ast.Constant(value) if not isinstance(value, int | float):
            return f"`{value!r}` is not a number", ""
        case ast.For(iter=ast.Call(ast.Name(form))) if form in LOOP_MODES or form == "_":
            return None
        case ast.For(iter=bounds) if not is_hole(bounds):
            return "a loop runs over `_`, `range` or `seq`", ""
        case ast.keyword(name) if name not in ("approx", "required"):
            return f"there is no option `{name}`", "the options are `approx` and `required`"
        case ast.Expr(ast.Call() | ast.Name("_")):
            return None
        case ast.Expr() if list(whole) != [node]:
            return "an expression stands where a statement must", ""
    return None


class _Stretch(NamedTuple):
    """Positions `start` to `stop` of one statement list."""

    parent: Path
    field: str
    block: Block
    start: int
    stop: int


def _walk(stretch: _Stretch) -> Iterator[tuple[_Stretch, int]]:
    """Every statement in a stretch or under it, in source order."""
    pending = [(stretch, iter(range(stretch.start, stretch.stop)))]
    while pending:
        stretch, positions = pending[-1]
        for position in positions:
            yield stretch, position
            s = stretch.block[position]
            if type(s) is For or type(s) is If:
                path = _path(stretch, position)
                for field, block in reversed(blocks(s)):
                    inner = _Stretch(path, field, block, 0, len(block))
                    pending.append((inner, iter(range(len(block)))))
                break
        else:
            pending.pop()


def _path(stretch: _Stretch, position: int) -> Path:
    return (*stretch.parent, (stretch.field, position))


def _is_aside(s: Stmt) -> bool:
    """Whether its operands are left out of the count, so that adding a hint moves no `#n`.

    Exo has calls of instructions whose body is `pass`, and counts their arguments.
    """
    return is_noop(s) and not (isinstance(s, Call) and all(map(is_pass, s.callee.body)))


def _first_of(*searches: Iterator[Match]) -> Iterator[Match]:
    """The matches of the first search that has any."""
    for search in searches:
        for first in search:
            yield first
            yield from search
            return


class _Search:
    def __init__(self, proc: Proc, within: Place | None) -> None:
        self.proc = proc
        self.within = within
        self.matcher = Matcher()

    def statements(self) -> Iterator[tuple[_Stretch, int]]:
        if self.within is None:
            return _walk(_Stretch((), "body", self.proc.body, 0, len(self.proc.body)))
        if not isinstance(self.within, StmtPlace | BlockPlace):
            return iter(())
        path, length = self.within.region
        field, start = path[-1]
        block = block_around(self.proc, path)
        return _walk(_Stretch(path[:-1], field, block, start, start + length))

    def expressions(self, asides: bool = False) -> Iterator[tuple[ExprPlace, Expr]]:
        if isinstance(self.within, ExprPlace | ExprListPlace) and not asides:
            owner, start = self.within.owner, self.within.route
            for route, e in walk_routes(owner_at(self.proc, owner)):
                is_self = route == start and isinstance(self.within, ExprPlace)
                if is_self or (route[: len(start)] == start and route != start):
                    yield ExprPlace(owner, route), e
        for stretch, position in self.statements():
            s = stretch.block[position]
            if type(s) is not Alloc and _is_aside(s) == asides:
                owner = StmtPlace(_path(stretch, position))
                routes = islice(walk_routes(s), isinstance(s, Assign | Reduce), None)
                yield from ((ExprPlace(owner, route), e) for route, e in routes)

    def matches(self, patterns: Sequence[ast.stmt]) -> Iterator[Match]:
        match patterns:
            case [ast.Expr(ast.Call(ast.Name(name)) as call)] if not self.matcher.extern(name):
                return _first_of(self.statement_matches(patterns), self.expression_matches(call))
            case [ast.Expr(pattern)]:
                return self.expression_matches(pattern)
        return self.statement_matches(patterns)

    def expression_matches(self, pattern: ast.expr) -> Iterator[Match]:
        def search(asides: bool) -> Iterator[Match]:
            for place, e in self.expressions(asides):
                is_written = not isinstance(e, Interval) and not looked_through(pattern, e)
                if is_written and self.matcher.expr(pattern, e):
                    yield place

        return _first_of(search(False), search(True))

    def statement_matches(self, patterns: Sequence[ast.stmt]) -> Iterator[Match]:
        first, matcher = patterns[0], self.matcher
        is_open, kinds = is_hole(first), STATEMENT_KINDS[type(first)]
        for stretch, start in self.statements():
            s = stretch.block[start]
            if is_open or (type(s) in kinds and matcher.statement(first, s)):
                rest, after = (patterns, start) if is_open else (patterns[1:], start + 1)
                end = matcher.sequence(rest, stretch.block, after, stretch.stop)
                if end is not None:
                    path = _path(stretch, start)
                    yield (
                        BlockPlace(Region(path, end - start))
                        if end > start + 1
                        else StmtPlace(path)
                    )

    def nearest(self, text: str, patterns: Sequence[ast.stmt]) -> str:
        """The code that looks most like a pattern that matched nothing."""
        from difflib import SequenceMatcher  # only errors pay for the import

        first = next(pattern for pattern in patterns if not is_hole(pattern))
        statements = [stretch.block[position] for stretch, position in self.statements()]
        alike = [s for s in statements if type(s) in STATEMENT_KINDS[type(first)]]
        texts: Iterator[str] = map(stmt_head, alike or statements)
        if isinstance(first, ast.Expr) and len(patterns) == 1:
            exprs = (expr_text(e) for _, e in self.expressions())
            texts = chain(map(stmt_head, alike * isinstance(first.value, ast.Call)), exprs)
        candidates = list(dict.fromkeys(islice(texts, _CANDIDATES_COMPARED)))
        candidates.sort(key=lambda other: -SequenceMatcher(None, text[:200], other[:200]).ratio())
        listed = "".join(f"\n    {other}" for other in candidates[:_CANDIDATES_SHOWN])
        return listed and f"the nearest candidates are{listed}"
