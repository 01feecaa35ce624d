"""Addresses of statements within a procedure, and the one edit that is made at them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple, cast

from schedc.ir.binding import Declaration
from schedc.ir.nodes import Alloc, For, Proc, Stmt, WindowStmt
from schedc.ir.traverse import Block, blocks, with_block

Path = tuple[tuple[str, int], ...]
"""Steps down from a procedure, each a field (`body` or `orelse`) and a position in it.

The empty path is the procedure. A path also names the gap before its statement, and for that the
last position may be one past the end.
"""


class Region(NamedTuple):
    """`length` adjacent statements, from `start` on. With length 0 it is a gap."""

    start: Path
    length: int = 1

    @property
    def end(self) -> Path:
        """The gap after the last statement."""
        return sibling(self.start, self.length)


def sibling(path: Path, distance: int) -> Path:
    field, position = path[-1]
    return (*path[:-1], (field, position + distance))


def node_at(proc: Proc, path: Path) -> Proc | Stmt:
    node: Proc | Stmt = proc
    for field, position in path:
        node = getattr(node, field)[position]
    return node


def stmt_at(proc: Proc, path: Path) -> Stmt:
    return cast(Stmt, node_at(proc, path))


def block_around(proc: Proc, path: Path) -> Block:
    """The whole statement list that a statement or gap lies in."""
    return cast(Block, getattr(node_at(proc, path[:-1]), path[-1][0]))


def stmts_in(proc: Proc, region: Region) -> Block:
    position = region.start[-1][1]
    return block_around(proc, region.start)[position : position + region.length]


def rest_of_block(proc: Proc, path: Path) -> Region:
    """From a statement or gap to the end of its list: the scope of what is declared there."""
    return Region(path, len(block_around(proc, path)) - path[-1][1])


def ancestors(proc: Proc, path: Path) -> list[tuple[Path, Stmt]]:
    """The loops and ifs round a statement or gap, outermost first."""
    found: list[tuple[Path, Stmt]] = []
    node: Proc | Stmt = proc
    for depth, (field, position) in enumerate(path[:-1], 1):
        node = stmt = getattr(node, field)[position]
        found.append((path[:depth], stmt))
    return found


def declarations_at(proc: Proc, path: Path) -> list[Declaration]:
    """What is in scope just before a statement or gap, in order of declaration."""
    found: list[Declaration] = list(proc.params)
    node: Proc | Stmt = proc
    for depth, (field, position) in enumerate(path, 1):
        block = getattr(node, field)
        found += [s for s in block[:position] if type(s) is Alloc or type(s) is WindowStmt]
        if depth < len(path):
            node = block[position]
            if isinstance(node, For):
                found.append(node)
    return found


def walk_paths(node: Proc | Stmt, path: Path = ()) -> Iterator[tuple[Path, Stmt]]:
    """Every statement strictly within the node at `path`, in source order."""
    for field, block in blocks(node):
        for position, s in enumerate(block):
            inner = (*path, (field, position))
            yield inner, s
            if blocks(s):
                yield from walk_paths(s, inner)


def splice(proc: Proc, region: Region, stmts: Iterable[Stmt]) -> Proc:
    """The procedure with other statements in the region's place. An emptied body gets a `pass`."""
    holders: list[Proc | Stmt] = [proc, *(s for _, s in ancestors(proc, region.start))]
    new, length = tuple(stmts), region.length
    for holder, (field, position) in zip(holders[::-1], region.start[::-1]):
        block = getattr(holder, field)
        rebuilt = with_block(holder, field, block[:position] + new + block[position + length :])
        new, length = (cast(Stmt, rebuilt),), 1
    return cast(Proc, rebuilt)
