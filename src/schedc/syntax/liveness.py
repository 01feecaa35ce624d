"""Which names Python source sets, and which it may read before it sets them.

Python's names last to the end of a function, and a procedure's to the end of their block. These
sets tell which names must be declared outside the block that sets them.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from schedc.syntax.metaprogramming import QUOTE_WORDS, with_word


def inner_blocks(node: ast.stmt) -> list[list[ast.stmt]]:
    """The procedure's statements directly under one. In Python code, those are the quotes'."""
    if isinstance(node, ast.With):
        withs = (n for n in ast.walk(node) if isinstance(n, ast.With))
        return [quote.body for quote in withs if with_word(quote) in QUOTE_WORDS]
    return [node.body, node.orelse] if isinstance(node, ast.For | ast.If) else []


def within(node: ast.stmt) -> list[ast.stmt]:
    """It and all under it, in order."""
    return [node, *[s for block in inner_blocks(node) for inner in block for s in within(inner)]]


def _names(target: ast.expr) -> list[str]:
    if isinstance(target, ast.Tuple | ast.List):
        return [name for part in target.elts for name in _names(part)]
    return [target.id] if isinstance(target, ast.Name) else []


def _targets(node: ast.stmt) -> list[str]:
    match node:
        case ast.Assign(targets):
            return [name for target in targets for name in _names(target)]
        case ast.AugAssign(target) | ast.AnnAssign(target):
            return _names(target)
    return []


def assigned(inner: list[ast.stmt]) -> list[str]:
    """The names that they give values to, in order, but for those of their bare declarations."""
    own = {n for s in inner if isinstance(s, ast.AnnAssign) and not s.value for n in _targets(s)}
    return list(dict.fromkeys(name for s in inner for name in _targets(s) if name not in own))


def is_range_loop(node: ast.stmt) -> bool:
    match node:
        case ast.For(iter=ast.Call(ast.Name("range"))):
            return True
    return False


def range_variables(inner: list[ast.stmt]) -> dict[str, ast.For]:
    loops = (s for s in inner if isinstance(s, ast.For) and is_range_loop(s))
    return {name: loop for loop in loops for name in _names(loop.target)}


def _reads(nodes: Iterable[ast.AST]) -> set[str]:
    names = (n for node in nodes for n in ast.walk(node) if isinstance(n, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Load)}


class _Flow(NamedTuple):
    exposed: set[str]  # may be read before it is set
    defined: set[str] | None  # is surely set at the end; None if no path gets there


def _block_flow(block: Sequence[ast.stmt]) -> _Flow:
    exposed: set[str] = set()
    defined: set[str] = set()
    for node in block:
        flow = _flow(node)
        exposed |= flow.exposed - defined
        if flow.defined is None:
            return _Flow(exposed, None)
        defined |= flow.defined
    return _Flow(exposed, defined)


def _flow(node: ast.stmt) -> _Flow:
    match node:
        case ast.If(test, body, orelse):
            sides = _block_flow(body), _block_flow(orelse)
            ends = [side.defined for side in sides if side.defined is not None]
            exposed = _reads([test]) | sides[0].exposed | sides[1].exposed
            return _Flow(exposed, set.intersection(*ends) if ends else None)
        case ast.For(iter=bounds):
            return _Flow(_reads([bounds]) | carried(node), set())
        case ast.With():
            return _Flow(carried(node), set())
        case ast.Break() | ast.Continue() | ast.Return():
            return _Flow(set(), None)
        case ast.AugAssign():
            return _Flow(_reads([node]) | set(_targets(node)), set())
    return _Flow(_reads([node]), set(_targets(node)))


def carried(node: ast.stmt) -> set[str]:
    """The names that one trip of a loop, or one use of a quote, may take from the one before."""
    if isinstance(node, ast.If):
        return set()
    names = {name for block in inner_blocks(node) for name in _block_flow(block).exposed}
    return names - set(_names(node.target)) if isinstance(node, ast.For) else names


def read_after_each(block: Sequence[ast.stmt]) -> list[frozenset[str]]:
    """For each statement, the names whose values the rest of the block may read."""
    backwards: list[frozenset[str]] = [frozenset()]
    for node in block[:0:-1]:
        flow, later = _flow(node), backwards[-1]
        kept = frozenset() if flow.defined is None else later - flow.defined
        backwards.append(kept | flow.exposed)
    return backwards[::-1]
