"""`break`, `continue` and `return`, as flags and `if`s.

Each sets a flag, and what it skips stands under a test of that flag. To proofs and rewrites that
is one more dependence through data, so none of them needs a rule for exits.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeGuard

from schedc.errors import Span
from schedc.ir import build
from schedc.ir.binding import expr_symbols, stmt_symbols
from schedc.ir.memory import DRAM
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Assign, For, If, Noop, Read, Stmt
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import Block, map_stmts

BREAK_FLAG, CONTINUE_FLAG, RETURN_FLAG = "broke", "continued", "returned"


class Exit:
    """One kind of exit from one loop, or from the procedure."""

    def __init__(self, flag_name: str) -> None:
        self.flag = Sym(flag_name)
        self.span: Span | None = None
        self.is_taken = self.is_tested = False

    def _set_to(self, value: int) -> Assign:
        return Assign(Read(self.flag, (), Scalar.I32, self.span), build.literal(value), self.span)

    def take(self, span: Span | None) -> Stmt:
        self.span, self.is_taken = span, True
        return self._set_to(1)

    def is_taken_by(self, s: Stmt) -> bool:
        return isinstance(s, Assign) and s.target.name is self.flag

    def declared_before(self, block: Block) -> Block:
        """The block after its flag's declaration, or with `pass` for a flag that nothing tests."""
        if self.is_tested:
            return (Alloc(self.flag, Scalar.I32, (), DRAM, self.span), self._set_to(0), *block)
        if not self.is_taken:
            return block
        return map_stmts(block, lambda s: Noop((), False, s.span) if self.is_taken_by(s) else s)


def unless_taken(exits: Iterable[Exit], block: Block) -> Block:
    tests = []
    for way in exits:
        if way.is_taken:
            way.is_tested = True
            flag = Read(way.flag, (), Scalar.I32, way.span)
            tests.append(build.op("==", flag, build.literal(0), span=way.span))
    return (If(build.conjunction(tests), block, (), tests[0].span),) if tests and block else block


def is_flag_test(s: Stmt) -> TypeGuard[If]:
    """Whether it looks like an `if` that `unless_taken` made. Only patterns ask."""
    names = {name.text for name in expr_symbols(s.cond)} if isinstance(s, If) else set()
    return bool(names) and names <= {BREAK_FLAG, CONTINUE_FLAG, RETURN_FLAG}


def skipping(exits: list[Exit], block: Block) -> Block:
    """The block, in which nothing more runs once one of these exits is taken."""
    for position, s in enumerate(block if any(way.is_taken for way in exits) else ()):
        if taken := [way for way in exits if way.flag in stmt_symbols(s)]:
            return (*block[:position], *_with_rest(exits, taken, s, block[position + 1 :]))
    return block


def _with_rest(exits: list[Exit], taken: list[Exit], s: Stmt, rest: Block) -> Block:
    if isinstance(s, For):
        s = replace(s, body=unless_taken(taken, skipping(exits, s.body)))
    elif isinstance(s, If):
        # In the other branch the rest needs no flag, and its proofs know the condition.
        body, orelse = s.body, s.orelse
        if _always_exits(exits, body):
            orelse, rest = (*orelse, *rest), ()
        elif _always_exits(exits, orelse):
            body, rest = (*body, *rest), ()
        s = replace(s, body=skipping(exits, body), orelse=skipping(exits, orelse))
    else:
        rest = ()
    return (s, *unless_taken(taken, skipping(exits, rest))) if rest else (s,)


def _always_exits(exits: list[Exit], block: Block) -> bool:
    return any(
        _always_exits(exits, s.body) and _always_exits(exits, s.orelse)
        if isinstance(s, If)
        else any(way.is_taken_by(s) for way in exits)
        for s in block
    )
