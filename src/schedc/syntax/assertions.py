"""What a procedure may assert: control predicates, `aligned` and `all`."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from schedc.ir.nodes import Aligned, Expr, ForAll
from schedc.ir.scalars import Scalar
from schedc.syntax import functions
from schedc.syntax.expressions import Elaborator
from schedc.syntax.ranges import loop_range

_ALL_FORM = "write `all(condition for k in seq(lo, hi))`"


def assertion(elaborator: Elaborator, node: ast.expr) -> Expr:
    match node:
        case ast.BoolOp(ast.And(), values):
            elaborator.check_depth(len(values), node)
            return elaborator.joined("and", [assertion(elaborator, v) for v in values], node)
        case ast.Call(ast.Name("aligned")):
            return _aligned(elaborator, node)
        case ast.Call(ast.Name("all"), [ast.GeneratorExp(body, generators)], []):
            return _for_all(elaborator, body, generators, node)
        case ast.Call(ast.Name("all")):
            raise elaborator.error(node, "`all` takes one generator", _ALL_FORM)
    return elaborator.types.predicate(elaborator.expr(node))


def _aligned(elaborator: Elaborator, node: ast.Call) -> Aligned:
    name, boundary = functions.arguments(elaborator, node, 2)
    array = elaborator.array(name)
    count = functions.integer(elaborator, boundary, "an alignment")
    if count < 1 or count & (count - 1):
        raise elaborator.type_error(boundary, "an alignment is a power of two, in bytes")
    return Aligned(array.name, count, Scalar.BOOL, span=elaborator.span(node))


def _for_all(
    elaborator: Elaborator, body: ast.expr, generators: Sequence[ast.comprehension], node: ast.Call
) -> Expr:
    match generators:
        case []:
            return assertion(elaborator, body)
        case [
            ast.comprehension(ast.Name(name), ast.Call(ast.Name("seq" | "range")) as call, [], 0),
            *rest,
        ]:
            elaborator.check_depth(len(generators), node)
            bounds = loop_range(elaborator, call, name)
            with elaborator.scope.block():
                bounds.declare(elaborator.scope)
                inner = _for_all(elaborator, body, rest, node)
            span = elaborator.span(node)
            return ForAll(bounds.counter, bounds.lo, bounds.hi, inner, Scalar.BOOL, span)
    hint = f"{_ALL_FORM}; in place of a filter, use `or` in the condition"
    raise elaborator.error(node, "`all` ranges over `range` or `seq`, with no `if`", hint)
