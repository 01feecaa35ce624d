"""Assignments, and the names that they bring into being."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import replace

from schedc.errors import Span
from schedc.ir import build
from schedc.ir.binding import expr_symbols
from schedc.ir.memory import DRAM
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Alloc,
    Assign,
    Expr,
    Read,
    ReadConfig,
    Reduce,
    Var,
    Window,
    WindowStmt,
    WriteConfig,
)
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import walk_expr
from schedc.syntax import declarations
from schedc.syntax.blocks import OpenBlocks
from schedc.syntax.expressions import Elaborator
from schedc.syntax.inference import Inference
from schedc.syntax.scope import Alias, QuotedExpr, Variable
from schedc.syntax.spelling import subscript_parts


def is_fixed(e: Expr) -> bool:
    """Whether no statement can change its value: it reads no buffer and no config field."""
    return not any(isinstance(part, Read | Window | ReadConfig) for part in walk_expr(e))


class Assignments:
    def __init__(self, elaborator: Elaborator, blocks: OpenBlocks) -> None:
        self.elaborator = elaborator
        self.scope = elaborator.scope
        self.types = elaborator.types
        self.error = elaborator.error
        self.emit = blocks.emit
        self.inference = Inference()

    def plain(self, node: ast.Assign) -> None:
        """Python computes every value before it stores any, and then stores from left to right."""
        pairs = [pair for target in node.targets for pair in self._pairs(target, node.value)]
        values = {value: self.elaborator.expr(value) for _, value in pairs}
        span, written = self.elaborator.span(node), list[ast.expr]()
        for target, value in pairs:
            if written and self._may_change(written, values[value]):
                with self.scope.layer({}):  # its name must not hide one of the user's
                    kept = self._new_local(f"old_{_root_name(value)}".rstrip("_"), span)
                self._store(kept, values[value], span)
                values[value] = replace(kept, type=self.scope.variables[kept.name].type)
            written.append(target)
        for target, value in pairs:
            self._assign(target, values[value], span)

    def augmented(self, node: ast.AugAssign) -> None:
        span = self.elaborator.span(node)
        is_add = isinstance(node.op, ast.Add)
        if self._is_alias(node.target):
            self._assign(node.target, self._combined(node), span)
        elif is_add:
            place, value = self._target(node.target), self.elaborator.data(node.value)
            if place.name in self.inference.locals:
                self._give(place, build.op("+", place, value, span=span))
            self.emit(Reduce(place, value, span=span))
        else:
            self._store(self._target(node.target), self._combined(node), span)

    def declaration(self, node: ast.AnnAssign) -> None:
        alloc = declarations.allocation(self.elaborator, node)
        if node.value is None:
            return self.emit(alloc)
        if alloc.shape:
            hint = "declare it without a value, and set its elements in a loop"
            raise self.error(node.value, "only a scalar is declared with a value", hint)
        value, name = self.elaborator.expr(node.value), alloc.name
        known = self.scope.lookup(name.text)
        if isinstance(known, Variable) and name.text not in self.scope.layers[-1]:
            name = self._declared_again(known, alloc, node)
        else:
            self.emit(alloc)
        self._store(Read(name, (), alloc.type, alloc.span), value, alloc.span)

    def _declared_again(self, known: Variable, alloc: Alloc, node: ast.AnnAssign) -> Sym:
        """In Python it is the variable of the outer block, and not a new one."""
        if known.name in self.inference.locals and alloc.mem is DRAM:
            fits = self.inference.declare(known.name, alloc.type)
        else:
            fits = known.type is alloc.type and not known.shape and not known.argument
        if not fits:
            hint = "give this one another name, or assign with no type"
            raise self.error(node, f"`{known.name}` is already declared outside this block", hint)
        return known.name

    def declare_ahead(self, names: Iterable[str], span: Span | None) -> None:
        """Make locals of the names that an inner block is about to set for use outside it."""
        for name in names:
            known = self.scope.lookup(name)
            if isinstance(known, Alias):
                self._store(self._new_local(name, known.span), known.expr, known.span)
            elif not isinstance(known, Variable | QuotedExpr):
                self._new_local(name, span)

    def _pairs(self, target: ast.expr, value: ast.expr) -> Iterator[tuple[ast.expr, ast.expr]]:
        if not isinstance(target, ast.Tuple | ast.List):
            yield target, value
        elif isinstance(value, ast.Tuple | ast.List) and len(value.elts) == len(target.elts):
            for inner_target, inner_value in zip(target.elts, value.elts):
                yield from self._pairs(inner_target, inner_value)
        else:
            message = f"these {len(target.elts)} targets need a value each"
            raise self.error(target, message, "write the values out, as in `a, b = x[0], x[1]`")

    def _may_change(self, targets: list[ast.expr], value: Expr) -> bool:
        if isinstance(value, Window) or is_fixed(value):
            return False
        written = [self.scope.lookup(_root_name(target)) for target in targets]
        roots = {v.root or v.name for v in written if isinstance(v, Variable)}
        read = map(self.scope.variables.__getitem__, expr_symbols(value))
        sets_config = any(isinstance(target, ast.Attribute) for target in targets)
        return sets_config or any((v.root or v.name) in roots for v in read)

    def _is_alias(self, target: ast.expr) -> bool:
        return isinstance(target, ast.Name) and isinstance(self.scope.lookup(target.id), Alias)

    def _is_free(self, name: str) -> bool:
        """Whether `name = e` binds the name, and stores nothing."""
        known = self.scope.lookup(name)
        if isinstance(known, Variable):
            return bool(known.root and known.shape) and name in self.scope.layers[-1]
        return isinstance(known, Alias) or not isinstance(known, QuotedExpr)

    def _combined(self, node: ast.AugAssign) -> Expr:
        e = self.elaborator.expr(
            ast.copy_location(ast.BinOp(node.target, node.op, node.value), node)
        )
        self.inference.promoting.add(e.tag)
        return e

    def _assign(self, target: ast.expr, value: Expr, span: Span | None) -> None:
        elaborator = self.elaborator
        match target:
            case ast.Attribute(owner):
                config, field = elaborator.config_field(elaborator.python_value(owner), target)
                rhs = self.types.typed(value, config.lookup_type(field))
                self.emit(WriteConfig(config, field, rhs, span=span))
            case ast.Name(name) if self._is_free(name):
                self._bind(name, value, span)
            case _:
                self._store(self._target(target), value, span)

    def _bind(self, name: str, value: Expr, span: Span | None) -> None:
        if isinstance(value, Read) and self.types.rank(value):
            extents = self.scope.variables[value.name].shape
            whole = tuple(build.interval(0, extent) for extent in extents)
            value = Window(value.name, whole, value.type, value.span)
        if isinstance(value, Window):
            self.emit(WindowStmt(Sym(name), value, span=span))
        elif is_fixed(value) and (value.type.is_control or value.type.is_literal):
            self.scope.layers[-1][name] = Alias(value, span)
        else:
            self._store(self._new_local(name, span), value, span)

    def _new_local(self, name: str, span: Span | None) -> Read:
        local = Alloc(Sym(name), Scalar.I64, (), DRAM, span)
        self.inference.add(local.name)
        self.emit(local)
        return Read(local.name, (), local.type, span)

    def _store(self, place: Read, value: Expr, span: Span | None) -> None:
        if value.type.is_bool and place.name in self.inference.locals:
            self.elaborator.flags.add(place.name)
        value = self.types.data(value)
        if place.name in self.inference.locals:
            self._give(place, value)
        self.emit(Assign(place, value, span=span))

    def _give(self, place: Read, value: Expr) -> None:
        self.scope.variables[place.name].type = self.inference.give(place.name, value)

    def _target(self, node: ast.expr) -> Read:
        match node:
            case ast.Attribute():
                raise self.error(node, "a config field can be written only with `=`")
            case ast.Subscript() if ast.Slice in map(type, subscript_parts(node)):
                hint = "write a loop that sets each element"
                raise self.error(node, "a window cannot be assigned as a whole", hint)
        e = self.elaborator.expr(node)
        if isinstance(e, Var):
            kind = self.error if e.type is Scalar.SIZE else self.elaborator.type_error
            message = f"`{e.name}` is a control value, and cannot be assigned"
            raise kind(node, message, "give the new value a name of its own")
        if isinstance(e, Read | Window) and isinstance(element := self.types.data(e), Read):
            return element
        raise self.error(node, "only a buffer can be assigned")


def _root_name(node: ast.expr) -> str:
    node = node.value if isinstance(node, ast.Subscript) else node
    return node.id if isinstance(node, ast.Name) else ""
