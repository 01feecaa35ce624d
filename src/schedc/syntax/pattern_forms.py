"""Patterns in the forms that a procedure does not keep, as patterns of what it keeps."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from copy import deepcopy

from schedc.syntax.exits import BREAK_FLAG, CONTINUE_FLAG, RETURN_FLAG

_FLAGS = {ast.Break: BREAK_FLAG, ast.Continue: CONTINUE_FLAG, ast.Return: RETURN_FLAG}
EXITS = tuple(_FLAGS)


def exit_flag(pattern: ast.stmt) -> str:
    return _FLAGS[type(pattern)]


def lowered(patterns: Sequence[ast.stmt]) -> tuple[ast.stmt, ...]:
    module = ast.Module(deepcopy(list(patterns)), [])
    return tuple(_Lowering().visit(module).body)


def _hole() -> ast.expr:
    return ast.Name("_", ast.Load())


class _Lowering(ast.NodeTransformer):
    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        if isinstance(node.op, ast.Add):
            return node
        return ast.Assign([node.target], ast.BinOp(node.target, node.op, node.value))

    def visit_AnnAssign(self, node: ast.AnnAssign) -> list[ast.stmt]:
        value, node.value = node.value, None
        return [node] if value is None else [node, ast.Assign([node.target], value)]

    def visit_Assign(self, node: ast.Assign) -> list[ast.stmt]:
        """After the first target, a value may have gone by way of a temporary."""
        targets = [part for target in node.targets for part in getattr(target, "elts", [target])]
        first = getattr(node.value, "elts", [node.value])[0:1] or [_hole()]
        values = first + [_hole()] * (len(targets) - 1)
        return [ast.Assign([t], v) for t, v in zip(targets, values)] or [node]

    def visit_For(self, node: ast.For) -> ast.AST:
        match node.iter:
            case ast.Call(ast.Name("range") as form, args):
                form.id = "seq"
                bounds = {1: [ast.Constant(0), *args], 2: args}
                is_open = len(args) == 1 and getattr(args[0], "id", "") == "_"
                node.iter.args = [] if is_open else bounds.get(len(args), [])
        return self.generic_visit(node)
