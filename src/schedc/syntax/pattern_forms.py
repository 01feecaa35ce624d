"""Patterns in the forms that a procedure does not keep, as patterns of what it keeps."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from functools import reduce
from typing import cast

from schedc.syntax.exits import BREAK_FLAG, CONTINUE_FLAG, RETURN_FLAG

_FLAGS = {ast.Break: BREAK_FLAG, ast.Continue: CONTINUE_FLAG, ast.Return: RETURN_FLAG}
EXITS = tuple(_FLAGS)


def exit_flag(pattern: ast.stmt) -> str:
    return _FLAGS[type(pattern)]


def lowered(patterns: Sequence[ast.stmt]) -> tuple[ast.stmt, ...]:
    """The trees that are given are changed on the way."""
    return tuple(_Lowering().visit(ast.Module(list(patterns), [])).body)


def _hole() -> ast.expr:
    return ast.Name("_", ast.Load())


def _call(name: str, *args: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(name, ast.Load()), list(args), [])


def _negation(condition: ast.expr) -> ast.expr:
    return ast.Compare(condition, [ast.Eq()], [ast.Constant(False)])


def _unequal(a: ast.expr, b: ast.expr) -> ast.expr:
    return _negation(ast.Compare(a, [ast.Eq()], [b]))


class _Lowering(ast.NodeTransformer):
    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        if isinstance(node.op, ast.Add):
            return cast(ast.stmt, self.generic_visit(node))
        return ast.Assign([node.target], self.visit(ast.BinOp(node.target, node.op, node.value)))

    def visit_AnnAssign(self, node: ast.AnnAssign) -> list[ast.stmt]:
        self.generic_visit(node)
        value, node.value = node.value, None
        return [node] if value is None else [node, ast.Assign([node.target], value)]

    def visit_Assign(self, node: ast.Assign) -> list[ast.stmt]:
        """After the first target, a value may have gone by way of a temporary."""
        self.generic_visit(node)
        targets = [part for target in node.targets for part in getattr(target, "elts", [target])]
        first = getattr(node.value, "elts", [node.value])[0:1] or [_hole()]
        values = first + [_hole()] * (len(targets) - 1)
        return [ast.Assign([t], v) for t, v in zip(targets, values)] or [node]

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        match node.op:
            case ast.Not():
                return _negation(node.operand)
            case ast.Invert():
                return ast.BinOp(node.operand, ast.BitXor(), ast.Constant(-1))
        return node.operand if isinstance(node.op, ast.UAdd) else node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        sides = [node.left, *node.comparators]
        tests = [
            _unequal(a, b) if isinstance(op, ast.NotEq) else ast.Compare(a, [op], [b])
            for op, a, b in zip(node.ops, sides, sides[1:])
        ]
        return ast.BoolOp(ast.And(), tests) if tests[1:] else tests[0]

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        match node:
            case ast.BinOp(base, ast.Pow(), ast.Constant(0.5)):
                return _call("sqrt", base)
            case ast.BinOp(base, ast.Pow(), ast.Constant(int(count) | float(count))) if (
                count in range(1, 65)
            ):
                return reduce(lambda a, b: ast.BinOp(a, ast.Mult(), b), [base] * int(count))
            case ast.BinOp(base, ast.Pow(), exponent):
                return _call("pow", base, exponent)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute):  # `math.exp` is `exp`
            node.func = ast.Name(node.func.attr, ast.Load())
        match node:
            case ast.Call(ast.Name("isnan"), [x]):
                return _unequal(x, x)
            case ast.Call(ast.Name("max" | "min" as name), [_, _, _, *_] as args):
                return reduce(lambda a, b: _call(name, a, b), args)
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        match node.iter:
            case ast.Call(ast.Name("range") as form, args):
                form.id = "seq"
                bounds = {1: [ast.Constant(0), *args], 2: args}
                is_open = len(args) == 1 and getattr(args[0], "id", "") == "_"
                node.iter.args = [] if is_open else bounds.get(len(args), [])
        return self.generic_visit(node)
