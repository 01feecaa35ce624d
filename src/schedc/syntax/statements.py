"""Statements: from Python's syntax tree to the IR."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

from schedc.errors import LimitError
from schedc.ir import build
from schedc.ir.binding import clone, free_symbols
from schedc.ir.hints import is_noop_instr
from schedc.ir.limits import MAX_NESTING, MAX_STATEMENTS
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Alloc,
    Assign,
    Call,
    Expr,
    For,
    If,
    Noop,
    Proc,
    Read,
    Reduce,
    Stmt,
    Var,
    Window,
    WindowStmt,
    WriteConfig,
)
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import Block, blocks
from schedc.syntax import declarations, functions
from schedc.syntax.assertions import assertion
from schedc.syntax.expressions import Elaborator
from schedc.syntax.metaprogramming import QUOTE_WORDS, with_word
from schedc.syntax.scope import QuotedBlock, QuotedExpr, Variable
from schedc.syntax.source import shown
from schedc.syntax.spelling import LOOP_MODES, subscript_parts, unsupported


def procedure_in(value: Any) -> Proc | None:
    """The IR of a `Procedure`. Handles are a layer above this one, so it is known by its form."""
    return value._ir if hasattr(type(value), "_ir") else None


class BodyElaborator:
    """Elaborates the body of one procedure, appending to the innermost open block."""

    def __init__(self, elaborator: Elaborator) -> None:
        self.elaborator = elaborator
        self.scope = elaborator.scope
        self.types = elaborator.types
        self.span = elaborator.span
        self.error = elaborator.error
        self.asserts: list[Expr] = []
        self.open_blocks: list[list[Stmt]] = []
        self.count = 0
        elaborator.python.quote_block = self.quote

    def block(self, nodes: Iterable[ast.stmt]) -> Block:
        self.open_blocks.append([])
        try:
            with self.scope.block():
                for node in nodes:
                    self.statement(node)
            return tuple(self.open_blocks[-1])
        finally:
            self.open_blocks.pop()

    def emit(self, s: Stmt) -> None:
        self.check_limits(1, 0, s)
        self.open_blocks[-1].append(s)
        if isinstance(s, Alloc | WindowStmt):
            self.scope.declare(s)

    def check_limits(self, added: int, depth: int, s: Stmt) -> None:
        """Count statements that stand `depth` levels below the open block."""
        self.count += added
        if self.count > MAX_STATEMENTS:
            raise LimitError(f"a procedure may have at most {MAX_STATEMENTS:,} statements", at=s)
        if len(self.open_blocks) - 1 + depth > MAX_NESTING:
            raise LimitError(f"loops and ifs may be nested at most {MAX_NESTING} deep", at=s)

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign([target]):
                self.emit(self.assignment(target, node))
            case ast.AugAssign(target, ast.Add(), value):
                place, rhs = self.target(target), self.elaborator.data(value)
                self.emit(Reduce(place, rhs, span=self.span(node)))
            case ast.For():
                self.emit(self.loop(node))
            case ast.If():
                cond = self.types.condition(self.elaborator.expr(node.test))
                body, orelse = build.or_pass(self.block(node.body)), self.block(node.orelse)
                self.emit(If(cond, body, orelse, span=self.span(node)))
            case ast.AnnAssign():
                self.emit(declarations.allocation(self.elaborator, node))
            case ast.Expr(ast.Call() as call):
                self.emit(self.call(call))
            case ast.Pass():
                self.emit(Noop((), False, span=self.span(node)))
            case ast.Assert():
                self.assertion(node)
            case ast.Expr(ast.Set() | ast.Name() as spliced):
                self.splice(spliced)
            case ast.With():
                self.python_block(node)
            case ast.AugAssign():
                raise self.error(node, "`+=` is the only augmented assignment", "write it out")
            case ast.Assign():
                raise self.error(node, "an assignment has one target")
            case _ if not declarations.is_docstring(node):
                raise self.error(node, *unsupported(node))

    def assertion(self, node: ast.Assert) -> None:
        if len(self.open_blocks) > 1 or self.open_blocks[0]:
            raise self.error(node, "asserts come first in a procedure", "move it to the top")
        if node.msg is not None:
            raise self.error(node.msg, "an assert has no message", "make it a comment")
        self.asserts.append(assertion(self.elaborator, node.test))

    def assignment(self, target: ast.expr, node: ast.Assign) -> Stmt:
        elaborator, span = self.elaborator, self.span(node)
        match target:
            case ast.Attribute(owner):
                config, field = elaborator.config_field(elaborator.python_value(owner), target)
                rhs = self.types.typed(elaborator.expr(node.value), config.lookup_type(field))
                return WriteConfig(config, field, rhs, span=span)
            case ast.Name(name) if not isinstance(self.scope.lookup(name), Variable | QuotedExpr):
                window = elaborator.expr(node.value)
                if not isinstance(window, Window):
                    raise elaborator.type_error(
                        node,
                        f"`{name}` is not declared, and a new name can be bound only to a window",
                        f"declare it first, as in `{name}: f32`, or write `{name} = x[lo:hi]`",
                    )
                return WindowStmt(Sym(name), window, span=span)
        return Assign(self.target(target), elaborator.data(node.value), span=span)

    def target(self, node: ast.expr) -> Read:
        match node:
            case ast.Attribute():
                raise self.error(node, "a config field can be written only with `=`")
            case ast.Subscript() if ast.Slice in map(type, subscript_parts(node)):
                raise self.error(node, "a window cannot be assigned as a whole", "write a loop")
        e = self.elaborator.expr(node)
        if isinstance(e, Var):
            kind = self.error if e.type is Scalar.SIZE else self.elaborator.type_error
            raise kind(node, f"`{e.name}` is a control value, and cannot be assigned")
        if isinstance(e, Read | Window) and isinstance(element := self.types.data(e), Read):
            return element
        raise self.error(node, "only a buffer can be assigned")

    def loop(self, node: ast.For) -> For:
        if node.orelse:
            raise self.error(node.orelse[0], "a loop has no `else`")
        if not isinstance(node.target, ast.Name):
            raise self.error(node.target, "a loop has one variable")
        match node.iter:
            case ast.Call(ast.Name(form)) if form in LOOP_MODES:
                lo, hi = self.elaborator.bounds(node.iter)
                variable = Variable(Sym(node.target.id), Scalar.INDEX)
                with self.scope.block():
                    self.scope.bind(variable)
                    body = build.or_pass(self.block(node.body))
                return For(variable.name, lo, hi, body, LOOP_MODES[form], span=self.span(node))
        forms = ", ".join(LOOP_MODES)
        hint = f"write `for {node.target.id} in seq(lo, hi)`"
        raise self.error(node.iter, f"a loop runs over one of {forms}", hint)

    def call(self, node: ast.Call) -> Stmt:
        elaborator, span = self.elaborator, self.span(node)
        match node.func:
            # A procedure of that name wins, or its effects would be dropped without a word.
            case ast.Name("noop") if procedure_in(self.scope.lookup_python("noop")) is None:
                with self.types.hinting():
                    operands = tuple(map(elaborator.operand, node.args))
                return Noop(operands, functions.flag(elaborator, node, "required"), span=span)
        callee = procedure_in(elaborator.python_value(node.func))
        if callee is None:
            hint = "a statement can call only what `@proc` or `@instr` made, or `noop`"
            raise self.error(node.func, f"`{shown(node.func)}` is not a procedure", hint)
        option = "required" if is_noop_instr(callee) else None
        required = functions.flag(elaborator, node, option)
        written = functions.arguments(elaborator, node, len(callee.params), option)
        is_place_only = option and not (callee.instr and callee.instr.reads_operands)
        with self.types.hinting() if is_place_only else nullcontext():
            args = self.types.arguments(list(map(elaborator.expr, written)), callee)
        return Call(callee, args, required, span=span)

    # Metaprogramming

    def python_block(self, node: ast.With) -> None:
        if with_word(node) in QUOTE_WORDS:
            message = f"`with {with_word(node)}:` belongs in Python code"
            raise self.error(node, message, "put it under `with python:`")
        if with_word(node) != "python" or node.items[0].optional_vars:
            raise self.error(node, "the only `with` in a procedure is `with python:`")
        if self.elaborator.python.run(node.body) is not None:
            raise self.error(node, "a `with python:` block cannot return or yield")

    def quote(self, node: ast.With, saves: bool) -> QuotedBlock:
        if saves:
            return QuotedBlock(self.block(node.body))
        for inner in node.body:
            self.statement(inner)
        return QuotedBlock(())

    def splice(self, node: ast.expr) -> None:
        value = self.elaborator.value(node)
        if not isinstance(value, QuotedBlock):
            hint = "save statements under `with schedc as name:`"
            raise self.error(node, f"`{shown(node)}` does not hold statements", hint)
        self.elaborator.check_live(free_symbols(value.statements), node)
        for s in clone(value.statements):
            self.count_within(s, 1)
            self.emit(s)

    def count_within(self, s: Stmt, depth: int) -> None:
        for _, block in blocks(s):
            self.check_limits(len(block), depth, s)
            for inner in block:
                self.count_within(inner, depth + 1)
