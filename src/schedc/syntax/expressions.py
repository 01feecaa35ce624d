"""Expressions: from Python's syntax tree to the IR. Procedures and fragments share this."""

from __future__ import annotations

import ast
import numbers
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any, cast

from schedc.errors import LimitError, ParseError, SchedcTypeError, Span
from schedc.ir import build
from schedc.ir.binding import expr_symbols
from schedc.ir.build import fresh
from schedc.ir.config import Config, ConfigField
from schedc.ir.equivalence import fold_negated_literal
from schedc.ir.limits import MAX_EXPRESSION_DEPTH
from schedc.ir.node import Sym
from schedc.ir.nodes import Const, Expr, Interval, Op, Read, ReadConfig, Var, Window
from schedc.ir.scalars import SCALARS_BY_NAME, Scalar
from schedc.syntax import functions, metaprogramming
from schedc.syntax.python_functions import advice, power
from schedc.syntax.scope import UNDEFINED, QuotedBlock, QuotedExpr, Scope, Variable
from schedc.syntax.source import Source, shown
from schedc.syntax.spelling import (
    BUILTIN_NUMBERS,
    OPERATOR_NAMES,
    named_type,
    nearest,
    subscript_parts,
    unsupported,
)
from schedc.syntax.typecheck import TypeChecker, negated

_OF_ARRAYS = ("shape", "size", "ndim", "sum", "mean", "max", "min", "argmax", "argmin", "dot")


class Elaborator:
    """Resolves names and builds expressions. What uses one settles its type, through `types`."""

    def __init__(self, source: Source, scope: Scope) -> None:
        self.source = source
        self.span = source.span
        self.scope = scope
        self.types = TypeChecker(scope)
        self.python = metaprogramming.Interpreter(self)
        self.depth = 0
        self.flags: set[Sym] = set()  # the undeclared locals that have been given a condition

    def error(self, node: ast.AST, message: str, hint: str = "") -> ParseError:
        return ParseError(message, at=self.span(node), hint=hint)

    def type_error(self, node: ast.AST, message: str, hint: str = "") -> SchedcTypeError:
        return SchedcTypeError(message, at=self.span(node), hint=hint)

    def undefined(self, node: ast.Name, others: Iterable[str] = ()) -> ParseError:
        known = [*others, *(name for layer in self.scope.layers for name in layer)]
        return self.error(node, f"`{node.id}` is not defined here", nearest(node.id, known))

    def index(self, node: ast.expr) -> Expr:
        return self.types.index(self.expr(node))

    def data(self, node: ast.expr) -> Expr:
        return self.types.data(self.expr(node))

    def expr(self, node: ast.expr, levels: int = 1) -> Expr:
        """`levels` is how far below its parent the node will stand."""
        self.depth += levels
        try:
            self.check_depth(0, node)
            match node:
                case ast.Name():
                    return self.embed(self.value(node), node)
                case ast.Constant():
                    return self.embed(node.value, node)
                case ast.Subscript():
                    return self.access(node)
                case ast.BinOp(_, ast.Pow()):
                    return self.power(node)
                case ast.BinOp() if op := OPERATOR_NAMES.get(type(node.op)):
                    left, right = self.expr(node.left), self.expr(node.right)
                    if op == "/":
                        self.types.slashes.add(self.span(node))
                    return build.op(op, left, right, span=self.span(node))
                case ast.UnaryOp():
                    return self.unary(node)
                case ast.IfExp(test, body, orelse):
                    condition = self.types.condition(self.expr(test))
                    sides = self.expr(body), self.expr(orelse)
                    return build.op("if", sides[0], condition, sides[1], span=self.span(node))
                case ast.BoolOp():
                    levels_below = len(node.values) - 1
                    parts = [self.expr(part, levels_below) for part in node.values]
                    return self.joined(OPERATOR_NAMES[type(node.op)], parts, node)
                case ast.Compare():
                    return self.comparison(node)
                case ast.Attribute():
                    return self.attribute(node)
                case ast.Call():
                    return functions.call(self, node)
                case ast.Set():
                    return self.embed(self.value(node), node)
            raise self.error(node, *unsupported(node))
        finally:
            self.depth -= levels

    def check_depth(self, further: int, node: ast.expr) -> None:
        if self.depth + further > MAX_EXPRESSION_DEPTH:
            message = f"an expression may be at most {MAX_EXPRESSION_DEPTH} deep"
            raise LimitError(message, at=self.span(node), hint="split it into statements")

    def unary(self, node: ast.UnaryOp) -> Expr:
        e, span = self.expr(node.operand), self.span(node)
        match node.op:
            case ast.Not():
                test = self.types.condition(e)  # of a number, that is already a negation
                return replace(negated(test) if test is e else test.operands[0], span=span)
            case ast.Invert() if e.type.is_bool or (type(e) is Read and e.name in self.flags):
                raise self.type_error(node, "`~` is for integers", "write `not`")
            case ast.Invert():
                return build.op("^", e, -1, span=span)
            case ast.UAdd():
                return e
        result = build.op("neg", e, span=span)
        return result if e.type is Scalar.BOOL else fold_negated_literal(result)

    def power(self, node: ast.BinOp) -> Expr:
        e = power(self.expr(node.left), self.expr(node.right), self.span(node))
        metaprogramming.check_size(e, self.depth, e.span)
        return e

    def joined(self, op: str, parts: Sequence[Expr], node: ast.expr) -> Expr:
        result = self.types.condition(parts[0])
        for part in parts[1:]:
            result = build.op(op, result, self.types.condition(part), span=self.span(node))
        return result

    def comparison(self, node: ast.Compare) -> Expr:
        sides = [node.left, *node.comparators]
        levels = len(node.ops)
        tests: list[Expr] = []
        for operator, left, right in zip(node.ops, sides, sides[1:]):
            is_unequal = isinstance(operator, ast.NotEq)
            op = "==" if is_unequal else OPERATOR_NAMES.get(type(operator))
            if op is None:
                raise self.error(node, *unsupported(operator))
            args = self.types.comparison(op, self.expr(left, levels), self.expr(right, levels))
            test = Op(op, args, Scalar.BOOL, span=self.span(node))
            tests.append(negated(test) if is_unequal else test)
        return self.joined("and", tests, node)

    # Names and Python values

    def value(self, node: ast.expr) -> Any:
        """What a name, a dotted name or a `{splice}` stands for."""
        if not isinstance(node, ast.Name):
            return self.python_value(node)
        value = self.scope.lookup(node.id)
        if node.id in BUILTIN_NUMBERS and not isinstance(
            value, Variable | QuotedExpr | float | int
        ):
            return BUILTIN_NUMBERS[node.id]
        if value is UNDEFINED:
            raise self.undefined(node)
        return value

    def python_value(self, node: ast.expr) -> Any:
        """As `value`, where no variable can stand: a callee, or the config in `Cfg.field`."""
        match node:
            case ast.Name(name):
                if (value := self.scope.lookup_python(name)) is not UNDEFINED:
                    return value
                if isinstance(self.scope.lookup(name), Variable):
                    raise self.error(node, f"`{name}` is a variable, and cannot be used like this")
                raise self.undefined(node)
            case ast.Attribute(owner, name):
                self.refuse_method(owner, name, node)
                return self.member(self.python_value(owner), node)
            case ast.Set([spliced]):
                return self.python.evaluate(spliced)
        raise self.error(node, "expected a name")

    def refuse_method(self, owner: ast.expr, name: str, node: ast.expr) -> None:
        """`x.shape`, `x[i].sum()` and the like."""
        base = owner.value if isinstance(owner, ast.Subscript) else owner
        if not (isinstance(base, ast.Name) and isinstance(self.scope.lookup(base.id), Variable)):
            return
        outer = self.scope.lookup_python(base.id)  # a variable does not hide a config or a module
        if not isinstance(outer, Config | ModuleType) and (
            name in _OF_ARRAYS or outer is UNDEFINED
        ):
            raise self.error(node, f"a buffer has no `.{name}`", advice(name))

    def member(self, owner: Any, node: ast.Attribute) -> Any:
        value = getattr(owner, node.attr, UNDEFINED)
        if value is UNDEFINED:
            raise self.error(node, f"`{shown(node.value)}` has no attribute `{node.attr}`")
        return value

    def embed(self, value: Any, node: ast.expr) -> Expr:
        """A variable or a Python value as an expression."""
        span = self.span(node)
        match value:
            case Variable():
                if value.name not in self.scope.live:
                    self.check_live([value.name], node)
                if value.type.is_control:
                    return Var(value.name, value.type, span)
                return Read(value.name, (), value.type, span)
            case bool():
                return Const(value, Scalar.BOOL, span=span)
            case float():  # before the abstract classes, which are slow to ask
                return Const(float(value), Scalar.LITERAL, span)
            case int() | numbers.Integral():
                if abs(int(value)) > sys.float_info.max:
                    raise self.type_error(node, "this integer does not fit in any type")
                return Const(int(value), Scalar.INT, span)
            case numbers.Real():
                return Const(float(value), Scalar.LITERAL, span)
            case QuotedExpr(e):
                metaprogramming.check_size(e, self.depth, span)
                self.check_live(expr_symbols(e), node)
                return fresh(e)
            case QuotedBlock():
                raise self.error(node, "quoted statements cannot stand for an expression")
        if isinstance(node, ast.Constant):
            raise self.type_error(node, "a literal must be a number, `True` or `False`")
        what = "not declared in the procedure, and in Python it is" * isinstance(node, ast.Name)
        raise self.error(
            node,
            f"`{shown(node)}` is {what or 'a Python value'} of type {type(value).__name__}",
            "only an int, a float, a bool or a quoted expression can be captured",
        )

    def check_live(self, names: Iterable[Sym], node: ast.AST) -> None:
        if gone := sorted(name.text for name in names if name not in self.scope.live):
            raise self.error(node, f"`{gone[0]}` is used outside the scope that declares it")

    def attribute(self, node: ast.Attribute) -> Expr:
        self.refuse_method(node.value, node.attr, node)
        owner = self.python_value(node.value)
        if not isinstance(owner, Config):
            return self.embed(self.member(owner, node), node)
        config, field = self.config_field(owner, node)
        return ReadConfig(config, field, config.lookup_type(field), span=self.span(node))

    def config_field(self, config: Any, node: ast.Attribute) -> ConfigField:
        if not isinstance(config, Config):
            raise self.error(node.value, f"`{shown(node.value)}` is not a config")
        if not config.has_field(node.attr):
            fields = ", ".join(name for name, _ in config.fields())
            message = f"config {config.name()} has no field `{node.attr}`"
            raise self.error(node, message, f"its fields are {fields}")
        return config, node.attr

    def scalar_type(self, node: ast.expr) -> Scalar:
        if isinstance(node, ast.Name) and node.id in SCALARS_BY_NAME:
            return self.scope.resolved(SCALARS_BY_NAME[node.id])
        if isinstance(node, ast.Name):
            value = self.scope.lookup_python(node.id)
        else:
            value = self.python_value(node) if isinstance(node, ast.Set | ast.Attribute) else None
        if kind := named_type(value):
            return self.scope.resolved(kind)
        text = value if isinstance(value, str) else shown(node)
        types = ", ".join(SCALARS_BY_NAME)
        raise self.error(node, f"`{text}` is not a type", f"the types are {types}")

    # Buffers

    def array(self, node: ast.expr) -> Variable:
        """The buffer that `stride` or `aligned` asks about."""
        e = self.expr(node)
        if not isinstance(e, Read) or not self.types.rank(e):
            raise self.type_error(node, "expected the name of an array or a window")
        return self.scope.variables[e.name]

    def access(self, node: ast.Subscript) -> Read | Window:
        base = self.expr(node.value, 0) if not isinstance(node.value, ast.Subscript) else None
        if not (type(base) is Read and not base.idx) and type(base) is not Var:
            hint = "give all the indices at once, as in `x[i, j]`"
            raise self.error(node.value, "only the name of a buffer can be indexed", hint)
        buffer = self.scope.variables[base.name]
        written = self.subscripts(node)
        if len(written) > len(buffer.shape):
            has = f"has rank {len(buffer.shape)}" if buffer.shape else "is not an array"
            raise self.type_error(node, f"too many indices: `{buffer.name}` {has}")
        span = self.span(node)
        if len(written) == len(buffer.shape) and slice not in map(type, written):
            return Read(buffer.name, cast("tuple[Expr, ...]", tuple(written)), buffer.type, span)
        written += [slice(None)] * (len(buffer.shape) - len(written))
        idx = tuple([_filled(part, extent, span) for part, extent in zip(written, buffer.shape)])
        return Window(buffer.name, idx, buffer.type, span)

    def subscripts(self, node: ast.Subscript) -> list[Expr | slice]:
        """Indices, and slices whose bounds are indices or None."""
        parts: list[Expr | slice] = []
        for part in subscript_parts(node):
            if isinstance(part, ast.Slice):
                if part.step:
                    raise self.error(part, "a window has no step")
                lo, hi = [bound and self.index(bound) for bound in (part.lower, part.upper)]
                parts.append(slice(lo, hi))
            elif isinstance(part, (ast.Name, ast.Set)):
                value = self.value(part)
                values = value if isinstance(value, tuple) else (value,)
                parts += [self.embed_subscript(item, part) for item in values]
            else:
                parts.append(self.types.index(self.expr(part)))
        return parts

    def embed_subscript(self, value: Any, node: ast.expr) -> Expr | slice:
        if not isinstance(value, slice):
            return self.types.index(self.embed(value, node))
        if value.step is not None:
            raise self.error(node, "a window has no step")
        lo, hi = [
            None if bound is None else self.types.index(self.embed(bound, node))
            for bound in (value.start, value.stop)
        ]
        return slice(lo, hi)

    def bounds(self, node: ast.Call) -> tuple[Expr, Expr]:
        """The two arguments of `seq` and its likes."""
        if len(node.args) != 2 or node.keywords:
            name = shown(node.func)
            raise self.error(node, f"`{name}` takes two bounds", f"write `{name}(lo, hi)`")
        return self.index(node.args[0]), self.index(node.args[1])

    def operand(self, node: ast.expr) -> Expr:
        """An operand of a no-op: anything at all, or a range."""
        match node:
            case ast.Call(ast.Name("seq")):
                return build.interval(*self.bounds(node), self.span(node))
        return self.types.operand(self.expr(node))


def _filled(part: Expr | slice, extent: Expr, span: Span | None) -> Expr | Interval:
    if isinstance(part, slice):
        return build.interval(part.start or 0, part.stop or extent, span)
    return part
