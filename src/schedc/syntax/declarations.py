"""Type annotations: those of parameters, allocations and config fields."""

from __future__ import annotations

import ast
from typing import NamedTuple

from schedc.ir.config import Config
from schedc.ir.memory import DRAM, Memory, MemoryClass
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Expr, Param
from schedc.ir.scalars import Scalar
from schedc.syntax.expressions import Elaborator
from schedc.syntax.scope import UNDEFINED
from schedc.syntax.source import shown


class _Annotation(NamedTuple):
    type: Scalar
    shape: tuple[Expr, ...]
    is_window: bool
    mem: MemoryClass | None


def _memory(elaborator: Elaborator, node: ast.expr) -> MemoryClass:
    match node:
        case ast.Name("DRAM") if elaborator.scope.lookup_python("DRAM") is UNDEFINED:
            return DRAM
        case ast.Name() | ast.Set():
            value = elaborator.python_value(node)
        case _:
            value = elaborator.python.evaluate(node)
    if not (isinstance(value, type) and issubclass(value, Memory)):
        message = f"`{shown(node)}` is not a memory"
        raise elaborator.error(node, message, "a memory is a subclass of `Memory`, such as DRAM")
    return value


def _annotation(elaborator: Elaborator, node: ast.expr) -> _Annotation:
    whole, mem, shape, is_window = node, None, [], False
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult):
        mem, node = _memory(elaborator, node.right), node.left
    if isinstance(node, ast.Subscript):
        for extent in elaborator.subscripts(node):
            if isinstance(extent, slice):
                raise elaborator.error(node.slice, "an extent is a size, not a range")
            shape.append(extent)
        node = node.value
    match node:
        case ast.List([element]):
            node, is_window = element, True
    kind = elaborator.scalar_type(node)
    if is_window and not shape:
        raise elaborator.error(whole, "a window needs extents", f"write `[{kind}][n]`")
    if kind.is_data:
        return _Annotation(kind, tuple(shape), is_window, mem or DRAM)
    if shape:
        hint = "use an integer type such as i32"
        raise elaborator.error(whole, f"there are no arrays of the control type {kind}", hint)
    # Bools and strides are printed with the default memory.
    if mem and not (mem is DRAM and kind in (Scalar.BOOL, Scalar.STRIDE)):
        raise elaborator.error(whole, f"a value of the control type {kind} has no memory")
    return _Annotation(kind, (), False, None)


def parameter(elaborator: Elaborator, node: ast.arg) -> Param:
    if node.annotation is None:
        hint = f"write `{node.arg}: size` or `{node.arg}: f32[n]`, for instance"
        raise elaborator.error(node, f"the argument `{node.arg}` needs a type", hint)
    annotation = _annotation(elaborator, node.annotation)
    return Param(Sym(node.arg), *annotation, span=elaborator.span(node))


def _declared_name(elaborator: Elaborator, node: ast.AnnAssign) -> str:
    if not isinstance(node.target, ast.Name):
        raise elaborator.error(node.target, "only a plain name can be declared")
    return node.target.id


def allocation(elaborator: Elaborator, node: ast.AnnAssign) -> Alloc:
    name = _declared_name(elaborator, node)
    kind, shape, is_window, mem = _annotation(elaborator, node.annotation)
    if mem is None:
        message = f"the control type {kind} is for arguments and config fields only"
        raise elaborator.error(node.annotation, message)
    if is_window:
        hint = f"allocate an array, or take a window of one with `{name} = x[lo:hi]`"
        raise elaborator.error(node.annotation, "only an argument can have a window type", hint)
    return Alloc(Sym(name), kind, shape, mem, span=elaborator.span(node))


def is_docstring(node: ast.stmt) -> bool:
    match node:
        case ast.Expr(ast.Constant(str())):
            return True
    return False


def config(elaborator: Elaborator, node: ast.ClassDef, readwrite: bool) -> Config:
    if node.bases or node.keywords:
        raise elaborator.error(node, "a config has no base classes")
    fields: dict[str, Scalar] = {}
    for line in node.body:
        if is_docstring(line):
            continue
        if not isinstance(line, ast.AnnAssign):
            raise elaborator.error(line, "a config holds only lines of the form `name: type`")
        if line.value is not None:
            raise elaborator.error(line.value, "a config field has no initial value")
        name = _declared_name(elaborator, line)
        if name in fields:
            raise elaborator.error(line, f"the field `{name}` is declared twice")
        if isinstance(line.annotation, ast.Subscript | ast.BinOp):
            raise elaborator.error(line.annotation, "a config field is a scalar with no memory")
        fields[name] = elaborator.scalar_type(line.annotation)
        if fields[name] is Scalar.R:
            message = "a config field needs a definite precision"
            raise elaborator.error(line.annotation, message, "write f32")
    return Config(node.name, fields.items(), readwrite)
