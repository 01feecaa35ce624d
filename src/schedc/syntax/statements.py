"""Statements: from Python's syntax tree to the IR."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence, Set
from contextlib import nullcontext
from typing import Any, NamedTuple

from schedc.ir import build
from schedc.ir.binding import clone, free_symbols
from schedc.ir.hints import is_noop_instr
from schedc.ir.node import LoopMode
from schedc.ir.nodes import Alloc, Call, Expr, For, If, Noop, Proc, Stmt
from schedc.ir.traverse import Block, walk_stmts
from schedc.syntax import declarations, functions, liveness
from schedc.syntax.assertions import assertion
from schedc.syntax.assignments import Assignments
from schedc.syntax.blocks import OpenBlocks, check_nesting
from schedc.syntax.exits import BREAK_FLAG, CONTINUE_FLAG, RETURN_FLAG, Exit, skipping, unless_taken
from schedc.syntax.expressions import Elaborator
from schedc.syntax.metaprogramming import QUOTE_WORDS, with_word
from schedc.syntax.ranges import at_least, is_unchanged_by, loop_range
from schedc.syntax.scope import Alias, QuotedBlock, Variable
from schedc.syntax.source import shown
from schedc.syntax.spelling import LOOP_MODES, unsupported


def procedure_in(value: Any) -> Proc | None:
    """The IR of a `Procedure` or a `@jit`. They are layers above, and so are known by form."""
    return value._ir if hasattr(type(value), "_ir") else None


class _OpenLoop(NamedTuple):
    form: str
    broke: Exit
    continued: Exit


class BodyElaborator:
    """Elaborates the body of one procedure, appending to the innermost open block."""

    def __init__(self, elaborator: Elaborator) -> None:
        self.elaborator = elaborator
        self.scope = elaborator.scope
        self.types = elaborator.types
        self.span = elaborator.span
        self.error = elaborator.error
        self.asserts: list[Expr] = []
        self.blocks = OpenBlocks(self.scope)
        self.emit = self.blocks.emit
        self.assignments = Assignments(elaborator, self.blocks)
        self.loops: list[_OpenLoop] = []
        self.returned = Exit(RETURN_FLAG)
        elaborator.python.quote_block = self.quote

    def body(self, nodes: Sequence[ast.stmt]) -> Block:
        body = self.returned.declared_before(skipping([self.returned], self.block(nodes)))
        check_nesting(body)
        return self.types.finish(build.or_pass(self.assignments.inference.finish(body)))

    def block(self, nodes: Sequence[ast.stmt]) -> Block:
        return self.blocks.collected(lambda: self.statements(nodes))

    def statements(self, nodes: Sequence[ast.stmt], is_quote: bool = False) -> None:
        read_after: list[frozenset[str]] = []
        for position, node in enumerate(nodes):
            if isinstance(node, ast.For | ast.If | ast.With):
                inner = liveness.within(node)
                names, counters = self.unstored(inner), liveness.range_variables(inner)
                if names or counters:
                    read_after = read_after or liveness.read_after_each(nodes)
                    live = read_after[position] | liveness.carried(node)
                    if is_quote:  # what follows a quote is not known
                        live |= {
                            name for name in names if isinstance(self.scope.lookup(name), Alias)
                        }
                    self.refuse_outlived(counters, live)
                    self.assignments.declare_ahead(
                        filter(live.__contains__, names), self.span(node)
                    )
            self.statement(node)

    def unstored(self, stmts: list[ast.stmt]) -> list[str]:
        """The names that they assign and that no buffer has yet."""
        return [
            n for n in liveness.assigned(stmts) if not isinstance(self.scope.lookup(n), Variable)
        ]

    def refuse_outlived(self, counters: Mapping[str, ast.For], live: Set[str]) -> None:
        for name in sorted(counters.keys() & live):
            raise self.error(
                counters[name].target,
                f"`{name}` is read after this loop, but a loop's variable ends with its loop",
                f"keep it under another name, with `last = {name}` in the loop",
            )

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign():
                self.assignments.plain(node)
            case ast.AugAssign():
                self.assignments.augmented(node)
            case ast.AnnAssign():
                self.assignments.declaration(node)
            case ast.For():
                self.loop(node)
            case ast.If():
                cond = self.types.condition(self.elaborator.expr(node.test))
                body, orelse = build.or_pass(self.block(node.body)), self.block(node.orelse)
                self.emit(If(cond, body, orelse, span=self.span(node)))
            case ast.Expr(ast.Call() as call):
                self.emit(self.call(call))
            case ast.Pass():
                self.emit(Noop((), False, span=self.span(node)))
            case ast.Break() | ast.Continue() | ast.Return(None):
                self.emit(self.exit(node).take(self.span(node)))
            case ast.Assert():
                self.assertion(node)
            case ast.Expr(ast.Set() | ast.Name() as spliced):
                self.splice(spliced)
            case ast.With():
                self.python_block(node)
            case _ if not declarations.is_docstring(node):
                raise self.error(node, *unsupported(node))

    def assertion(self, node: ast.Assert) -> None:
        if not self.blocks.is_at_start:
            raise self.error(node, "asserts come first in a procedure", "move it to the top")
        if node.msg is not None:
            raise self.error(node.msg, "an assert has no message", "make it a comment")
        self.asserts.append(assertion(self.elaborator, node.test))

    def loop(self, node: ast.For) -> None:
        if node.orelse:
            hint = "set a flag before `break`, and test it after the loop"
            raise self.error(node.orelse[0], "a loop has no `else`", hint)
        if not isinstance(node.target, ast.Name):
            hint = "write `for i in range(n)`, and index the arrays by `i`"
            raise self.error(node.target, "a loop has one variable", hint)
        match node.iter:
            case ast.Call(ast.Name(form)) if form == "range" or form in LOOP_MODES:
                bounds = loop_range(self.elaborator, node.iter, node.target.id)
            case _:
                message = f"a loop runs over one of range, {', '.join(LOOP_MODES)}"
                hint = f"write `for {node.target.id} in range(n)`; for threads, `par(0, n)`"
                raise self.error(node.iter, message, hint)
        loop = _OpenLoop(form, Exit(BREAK_FLAG), Exit(CONTINUE_FLAG))
        self.loops.append(loop)
        try:
            with self.scope.block():
                bounds.declare(self.scope)
                body = build.or_pass(self.block(node.body))
        finally:
            self.loops.pop()
        if bounds.value and not is_unchanged_by(body, bounds.value, self.scope):
            message = "the start of a `range` with a step may not change in the loop"
            raise self.error(node.iter, message, "copy it to a name that the loop does not set")
        body = loop.continued.declared_before(skipping([loop.broke, loop.continued], body))
        mode, body = LOOP_MODES.get(form, LoopMode.SEQ), unless_taken([loop.broke], body)
        hi = at_least(bounds.lo, bounds.hi) if form == "range" else bounds.hi
        whole = For(bounds.counter, bounds.lo, hi, body, mode, span=self.span(node))
        for s in loop.broke.declared_before((whole,)):
            self.emit(s, declares=False)

    def exit(self, node: ast.stmt) -> Exit:
        word = type(node).__name__.lower()
        if word != "return" and not self.loops:
            raise self.error(node, f"`{word}` is outside any loop")
        if word == "continue":
            return self.loops[-1].continued
        for loop in self.loops if word == "return" else self.loops[-1:]:
            if loop.form not in ("range", "seq", "hwloop"):
                message = f"`{word}` cannot leave a `{loop.form}` loop, whose trips run together"
                raise self.error(node, message, "use `continue`, or a `range` loop")
        return self.returned if word == "return" else self.loops[-1].broke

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
            hint = "a statement can call only what `@proc`, `@jit` or `@instr` made, or `noop`"
            raise self.error(node.func, f"`{shown(node.func)}` is not a procedure", hint)
        option = "required" if is_noop_instr(callee) else None
        required = functions.flag(elaborator, node, option)
        usage = f"pass every parameter: {', '.join([p.name.text for p in callee.params])}"
        written = functions.arguments(elaborator, node, len(callee.params), option, usage)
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
        self.statements(node.body, is_quote=True)
        return QuotedBlock(())

    def splice(self, node: ast.expr) -> None:
        value = self.elaborator.value(node)
        if not isinstance(value, QuotedBlock):
            hint = "save statements under `with schedc as name:`"
            raise self.error(node, f"`{shown(node)}` does not hold statements", hint)
        exits = [
            self.returned,
            *(way for loop in self.loops for way in (loop.broke, loop.continued)),
        ]
        names = free_symbols(value.statements) - {way.flag for way in exits}
        self.elaborator.check_live(names, node)
        copies = clone(value.statements)
        for old, new in zip(walk_stmts(value.statements), walk_stmts(copies)):
            if isinstance(old, Alloc) and isinstance(new, Alloc):
                self.assignments.inference.add_copy(new.name, old.name)
        for s in copies:
            self.blocks.emit_whole(s)
