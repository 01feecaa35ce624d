"""The text of procedures, as plain Python on NumPy scalars."""

from __future__ import annotations

import ast
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from tests.fuzzing.oracle.assignments import Locals, Retyped, assignment, converted
from tests.fuzzing.oracle.expressions import Scope, Variable, affine_reads
from tests.fuzzing.oracle.literals import Refused, widest
from tests.fuzzing.oracle.numbers import INTEGERS, TYPES

FIELDS = {"Cfg.n": "index", "Cfg.on": "bool", "Cfg.gain": "f32", "Cfg.step": "stride"}
FIRST_MARK = 7000
"""A no-op whose first operand is a literal from here up is one whose runs are recorded."""


class Declaration(NamedTuple):
    name: str
    kind: str
    shape: list[ast.expr]
    is_window: bool

    @staticmethod
    def of(name, node):
        node = node.left if isinstance(node, ast.BinOp) else node  # without its memory
        shape = []
        if isinstance(node, ast.Subscript):
            node, shape = node.value, getattr(node.slice, "elts", [node.slice])
        is_window = isinstance(node, ast.List)
        kind = (node.elts[0] if is_window else node).id
        return Declaration(name, "f32" if kind == "R" else kind, shape, is_window)


def parameters(definition):
    return [Declaration.of(arg.arg, arg.annotation) for arg in definition.args.args]


class Translation:
    """The last procedure is the entry. Those marked `@instr` may mix types."""

    def __init__(self, source):
        self.numbers, self.callees, self.idle, self.lines = count(), {}, set(), []
        for definition in ast.parse(source).body:
            self._function(definition)
        self.entry, self.params = self.callees[definition.name]

    def _declare(self, scope, name, kind, rank=0, is_index_array=False):
        code = f"{name}_{next(self.numbers)}"
        return code, scope.with_variable(name, Variable(code, kind, rank, is_index_array))

    def _function(self, definition):
        params = parameters(definition)
        fields = {name: Variable(f"fields[{name!r}]", kind) for name, kind in FIELDS.items()}
        scope, codes, checks = Scope(fields, widest if definition.decorator_list else None), [], []
        indexing = _used_as_indices(definition)
        for name, kind, shape, _ in params:
            extents = "".join(f"{scope.index(extent)}, " for extent in shape)
            is_index_array = kind in INTEGERS and name in indexing
            code, scope = self._declare(scope, name, kind, len(shape), is_index_array)
            codes.append(code)
            checks += [f"assert tuple({code}.shape) == ({extents})"] * (kind in TYPES)
            checks += [f"assert {code} >= {int(kind == 'size')}"] * (kind in ("size", "natural"))
        body = checks + self._body(definition.body, scope)
        code = f"{definition.name}_{next(self.numbers)}"
        self.lines += [f"def {code}({', '.join(codes)}):", *_indented(body)]
        self.callees[definition.name] = code, params
        if all(line.startswith("assert ") for line in body):
            self.idle.add(code)

    def _body(self, stmts, scope):
        """As in Python, a local with no declaration belongs to the whole function."""
        self.locals = Locals()
        while True:
            with suppress(Retyped):
                lines = self._block(stmts, self.locals.added_to(scope))
                names = self.locals.variables.items()
                return [f"{each.code} = View.unset({name!r})" for name, each in names] + lines

    def _block(self, stmts, scope):
        lines, outer = [], scope
        for s in stmts:
            if declared := self._declaration(s, scope, outer):
                lines, scope = lines + declared[0], declared[1]
            else:
                lines += self._statement(s, scope)
        return lines

    def _declaration(self, s, scope, outer):
        """Its lines, and the scope after it."""
        match s:
            case ast.AnnAssign(ast.Name(name), annotation, value):
                _, kind, shape, _ = Declaration.of(name, annotation)
                code, inner = self._declare(scope, name, kind, len(shape))
                given = ", ".join([repr(name), *map(scope.index, shape)])
                first = [f"{code}[()] = {converted(kind, value, scope)}"] if value else []
                return [f"{code} = View.unset({given})", *first], inner
            case ast.Assign([ast.Name(name)], value) if _is_window(value, scope):
                if name in outer.variables:
                    raise Refused(f"in Python this would change the outer {name}")
                window = scope.window(value)
                code, inner = self._declare(scope, name, window.kind, window.rank)
                return [f"{code} = {window.code}"], inner

    def _statement(self, s, scope):
        match s:
            case ast.Pass() | ast.Expr(ast.Constant()):
                return []
            case ast.Break() | ast.Continue() | ast.Return():
                return [ast.unparse(s)]
            case ast.Assert(test):
                return [f"assert {scope.condition(test)}"]
            case ast.For(ast.Name(name), ast.Call(ast.Name(mode), bounds), body):
                code, inner = self._declare(scope, name, "index")
                trips = f"range({', '.join(map(scope.index, bounds))})"
                trips = f"in_any_order({trips})" if mode == "par" else trips
                return [f"for {code} in {trips}:", *_indented(self._block(body, inner))]
            case ast.If(test, body, orelse):
                lines = [f"if {scope.condition(test)}:", *_indented(self._block(body, scope))]
                return lines + ["else:", *_indented(self._block(orelse, scope))] * bool(orelse)
            case ast.Assign() | ast.AugAssign():
                return [assignment(s, scope, self.locals)]
            case ast.Expr(ast.Call(ast.Name(name), args)):
                return self._call(name, args, scope)
        raise NotImplementedError(ast.unparse(s))

    def _call(self, name, args, scope):
        match name, args:
            case "noop" | "touch", [ast.Constant(mark), operand] if mark >= FIRST_MARK:
                is_place = (variable := scope.variable(operand)) and variable.is_data
                seen = scope.window(operand).code if is_place else scope.index(operand)
                return [f"sight({mark}, lambda: {seen})"]
            case "noop", _:
                return []
        code, params = self.callees[name]
        if code in self.idle:
            return []  # whose operands may be out of bounds
        given = [
            scope.window(arg).code if param.kind in TYPES else scope.index(arg)
            for param, arg in zip(params, args, strict=True)
        ]
        return [f"{code}({', '.join(given)})"]


def _indented(lines):
    return ["    " + line for line in lines or ["pass"]]


def _is_window(node, scope):
    return isinstance(node, ast.Name | ast.Subscript) and (
        (variable := scope.variable(node)) and variable.is_data and scope.window(node).rank
    )


def _used_as_indices(definition):
    """The names that give indices or bounds, and are never written."""
    used, written = set(), set()
    for node in ast.walk(definition):
        match node:
            case ast.Subscript(slice=place) | ast.For(iter=place) | ast.Assert(test=place):
                used |= affine_reads(place)
        match node:
            case ast.Subscript(ast.Name(name), ctx=ast.Store()) | ast.Name(name, ast.Store()):
                written.add(name)
    return used - written
