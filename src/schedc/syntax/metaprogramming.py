"""Python that runs while a procedure is defined: `with python:`, `{e}`, and quotes within them.

Such code is compiled as a function. Each quote in it, `with schedc:` or `~{e}`, becomes a call
back into the elaborator, so procedure code is elaborated once for each time that Python reaches it.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any

from schedc.errors import LimitError, ParseError, SchedcError, Span
from schedc.ir.limits import MAX_EXPRESSION_DEPTH, MAX_STATEMENTS
from schedc.ir.nodes import Expr
from schedc.ir.traverse import operands
from schedc.syntax.python_scope import closure_values
from schedc.syntax.scope import UNDEFINED, QuotedBlock, QuotedExpr

if TYPE_CHECKING:
    from schedc.syntax.expressions import Elaborator

QUOTE_WORDS = ("schedc", "exo")
_HOOK = "<quote>"  # no user's name can be spelt so

BlockQuoter = Callable[[ast.With, bool], QuotedBlock]
"""Elaborates a quoted block. The flag says to save its statements rather than append them."""


def with_word(node: ast.With) -> str | None:
    """The `python` of `with python:`."""
    match node.items:
        case [ast.withitem(ast.Name(word))]:
            return word
    return None


def _names(nodes: Iterable[ast.AST], context: type = object) -> list[str]:
    found = (n for node in nodes for n in ast.walk(node) if isinstance(n, ast.Name))
    return list(dict.fromkeys(n.id for n in found if isinstance(n.ctx, context)))


def _parameters(names: Iterable[str]) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])


class _QuoteReplacer(ast.NodeTransformer):
    def __init__(self) -> None:
        self.quotes: list[ast.With | ast.expr] = []

    def hook_call(self, quote: ast.With | ast.expr) -> ast.expr:
        """`hook(k, lambda: (names...))`: the lambda's closure holds what the quote can see."""
        self.quotes.append(quote)
        names = ast.Tuple([ast.Name(name, ast.Load()) for name in _names([quote])], ast.Load())
        args = [ast.Constant(len(self.quotes) - 1), ast.Lambda(_parameters([]), names)]
        return ast.copy_location(ast.Call(ast.Name(_HOOK, ast.Load()), args, []), quote)

    def visit_With(self, node: ast.With) -> ast.AST:
        if with_word(node) not in QUOTE_WORDS:
            return self.generic_visit(node)
        call, target = self.hook_call(node), node.items[0].optional_vars
        return ast.copy_location(ast.Assign([target], call) if target else ast.Expr(call), node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        match node:
            case ast.UnaryOp(ast.Invert(), ast.Set([quoted])):
                return self.hook_call(quoted)
        return self.generic_visit(node)


class Interpreter:
    """Runs the Python in one procedure."""

    def __init__(self, elaborator: Elaborator) -> None:
        self.elaborator = elaborator
        self.quote_block: BlockQuoter | None = None
        self.in_splice = False

    def evaluate(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Name):
            value = self.elaborator.scope.lookup(node.id)
            if value is not UNDEFINED:
                return value
        outer, self.in_splice = self.in_splice, True
        try:
            return self.run([ast.copy_location(ast.Return(node), node)])
        finally:
            self.in_splice = outer

    def run(self, statements: Sequence[ast.stmt]) -> Any:
        from copy import deepcopy  # few procedures hold Python

        scope = self.elaborator.scope
        visible = {name: scope.lookup(name) for name in _names(statements)}
        namespace = {name: value for name, value in visible.items() if value is not UNDEFINED}
        replacer = _QuoteReplacer()
        body = [replacer.visit(s) for s in deepcopy(statements)]
        # A name that the code assigns is its own, and starts with the value that it has outside.
        own = {name: namespace[name] for name in _names(body, ast.Store) if name in namespace}
        namespace[_HOOK] = lambda k, witness: self.quote(replacer.quotes[k], witness)
        definition: Any = ast.parse("def python_in_procedure(): pass")
        function = ast.copy_location(definition.body[0], statements[0])
        function.args, function.body = _parameters(own), body
        file = self.elaborator.source.file
        try:
            exec(compile(ast.fix_missing_locations(definition), file, "exec"), namespace)
            return namespace[function.name](**own)
        except (SchedcError, RecursionError):
            raise
        except Exception as error:
            raise ParseError(
                f"Python code in the procedure raised {type(error).__name__}: {error}",
                at=_raising_line(error, namespace) or self.elaborator.span(statements[0]),
            ) from error

    def quote(self, node: ast.With | ast.expr, witness: FunctionType) -> QuotedExpr | QuotedBlock:
        scope, namespace = self.elaborator.scope, witness.__globals__
        names = {name: namespace[name] for name in witness.__code__.co_names if name in namespace}
        declared: dict[str, Any] = {}
        with scope.layer(names | closure_values(witness)), scope.layer(declared):
            if not isinstance(node, ast.With):
                return QuotedExpr(self.elaborator.expr(node))
            saves = node.items[0].optional_vars is not None
            if self.quote_block is None or (self.in_splice and not saves):
                message = "Python that computes an expression cannot emit statements"
                raise self.elaborator.error(node, message, "call it under `with python:`")
            outer, self.in_splice = self.in_splice, False
            try:
                block = self.quote_block(node, saves)
            finally:
                self.in_splice = outer
        # What appended statements declare stays in scope, for the procedure and for Python.
        scope.layers[-1].update(declared)
        namespace.update(declared)
        return block


def _raising_line(error: Exception, namespace: dict[str, Any]) -> Span | None:
    """The innermost line of the procedure's own Python that an error passed through."""
    span, traceback = None, error.__traceback__
    while traceback is not None:
        if traceback.tb_frame.f_globals is namespace:
            span = Span(traceback.tb_frame.f_code.co_filename, traceback.tb_lineno)
        traceback = traceback.tb_next
    return span


def check_size(e: Expr, depth: int, span: Span | None) -> None:
    """Quotes within quotes can build what no source could: refuse that before walking it."""
    level, count = [e], 0
    while level:
        count += len(level)
        if depth > MAX_EXPRESSION_DEPTH or count > MAX_STATEMENTS:
            limits = f"{MAX_EXPRESSION_DEPTH} deep, with {MAX_STATEMENTS:,} terms"
            raise LimitError(f"a quoted expression may be at most {limits}", at=span)
        level, depth = [child for part in level for child in operands(part)], depth + 1
