"""The expressions of a procedure's text, as Python in which every type is spelt out."""

from __future__ import annotations

import ast
from dataclasses import dataclass, replace
from typing import NamedTuple

from tests.fuzzing.oracle import literals
from tests.fuzzing.oracle.literals import BITWISE, CONSTANTS, Data, Literal, Refused, bits, promoted
from tests.fuzzing.oracle.numbers import (
    EXACT_EXTERNS,
    FLOATS,
    INTEGERS,
    MATH,
    MATH_EXTERNS,
    STORAGE,
    TYPES,
    converted,
    plain,
)

OPERATIONS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div"}
OPERATIONS |= {ast.BitAnd: "bit_and", ast.BitOr: "bit_or", ast.BitXor: "bit_xor"}
OPERATIONS |= {ast.LShift: "shift_left", ast.RShift: "shift_right"}
_ON_INDICES = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "//", ast.Mod: "%"}
_RELATIONS = {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq"}
_ONLY_INTEGERS = {*BITWISE, "shift_left", "shift_right"}
_EXTERNS = {*EXACT_EXTERNS, *MATH_EXTERNS, "select"}


class Variable(NamedTuple):
    code: str
    kind: str
    rank: int = 0
    is_index_array: bool = False

    @property
    def is_data(self):
        return self.kind in TYPES


@dataclass(frozen=True)
class Scope:
    """The names at one point. In the Python, `do` is an `Arithmetic`."""

    variables: dict[str, Variable]
    may_mix: bool

    def with_variable(self, name, variable):
        return replace(self, variables=self.variables | {name: variable})

    def variable(self, node):
        """What a name, a config field, an element or a window refers to, or else None."""
        match node:
            case ast.Subscript(base):
                return self.variable(base)
            case ast.Name(name):
                return self.variables.get(name)
            case ast.Attribute():
                return self.variables.get(ast.unparse(node))

    # Control

    def index(self, node):
        match node:
            case ast.Constant(value):
                return repr(value)
            case ast.UnaryOp(ast.USub(), operand):
                return f"(-{self.index(operand)})"
            case ast.BinOp(left, op, right):
                return f"({self.index(left)} {_ON_INDICES[type(op)]} {self.index(right)})"
            case ast.Call(ast.Name("stride"), [buffer, dim]):
                return f"{self.variable(buffer).code}.strides[{self.index(dim)}]"
            case ast.Call(ast.Name("max" | "min" as name), args):
                return f"{name}({', '.join(map(self.index, args))})"
            case ast.Compare() | ast.BoolOp():
                return self.condition(node)
        variable = self.variable(node)
        return f"int({self.element(node)})" if variable.is_data else variable.code

    def condition(self, node):
        match node:
            case ast.BoolOp(op, values):
                return f"({f' {type(op).__name__.lower()} '.join(map(self.condition, values))})"
            case ast.Compare(first, ops, rest):
                links = zip([first, *rest], ops, rest)
                return f"({' and '.join(self._comparison(*link) for link in links)})"
            case ast.Call(ast.Name("aligned")):
                return "True"
            case ast.Call(ast.Name("all"), [ast.GeneratorExp(test, loops)]):
                scope, heads = self, []
                for loop in loops:
                    name, bounds = f"each_{loop.target.id}", map(scope.index, loop.iter.args)
                    heads.append(f"for {name} in range({', '.join(bounds)})")
                    scope = scope.with_variable(loop.target.id, Variable(name, "index"))
                return f"all({scope.condition(test)} {' '.join(heads)})"
        return self.index(node)

    def _comparison(self, left, op, right):
        if self.is_control(left, right):
            sides = [self.index(left), self.index(right)]
        else:
            operands = [self.value(left), self.value(right)]
            typed = [each for each in operands if isinstance(each, Data)]
            kind = literals.meeting(typed, self.may_mix)[0] if typed else "f64"
            sides = [
                repr(each.exact())
                if isinstance(each, Literal) and kind in INTEGERS
                else self.as_type(kind, each)
                for each in operands
            ]
        return f"do.test({_RELATIONS[type(op)]!r}, {', '.join(sides)})"

    def is_control(self, *nodes):
        parts = [part for node in nodes for part in _parts(node)]
        variables = [found for part in parts if (found := self.variable(part))]
        if any(not variable.is_data for variable in variables) or any(map(_is_control_op, parts)):
            return True
        return all(v.is_index_array for v in variables) and all(map(_may_be_affine, parts))

    # Places

    def element(self, node):
        return (
            f"{self.variable(node).code}[{''.join(f'{self.index(i)}, ' for i in _idx(node)) or ()}]"
        )

    def window(self, node):
        def part(i):
            if not isinstance(i, ast.Slice):
                return self.index(i)
            return f"({i.lower and self.index(i.lower)}, {i.upper and self.index(i.upper)})"

        base = self.variable(node)
        rank = base.rank - sum(not isinstance(i, ast.Slice) for i in _idx(node))
        return Variable(f"{base.code}.window({', '.join(map(part, _idx(node)))})", base.kind, rank)

    # Data

    def value(self, node, to_integer=False):
        """`Data`, or a `Literal`."""
        if variable := self.variable(node):
            return Data(self.element(node), variable.kind)
        match node:
            case ast.Constant() | ast.Name():
                return Literal.of(node)
            case ast.UnaryOp(ast.USub(), operand):
                return self.operation("neg", [operand], to_integer)
            case ast.BinOp(left, op, right):
                return self.operation(OPERATIONS[type(op)], [left, right], to_integer)
            case ast.Call(ast.Name("bitcast"), [ast.Name(kind), operand]):
                return self._bitcast(kind, self.value(operand, to_integer=True))
            case ast.Call(ast.Name(kind), [operand]) if kind in TYPES:
                return Data(self.as_type(kind, self.value(operand, kind in INTEGERS)), kind)
            case ast.Call(ast.Name(name), args, options):
                return self.operation(name, args, to_integer, any(o.value.value for o in options))
        raise NotImplementedError(ast.unparse(node))

    def operation(self, name, nodes, to_integer, approx=False):
        operands = [self.value(node, to_integer or name in _ONLY_INTEGERS) for node in nodes]
        if name in literals.ON_LITERALS and all(isinstance(each, Literal) for each in operands):
            return Literal(name, tuple(operands))
        kind, is_brought = self._working_type(name, operands, to_integer)
        if kind in FLOATS and to_integer:
            return self.operation(name, nodes, False, approx)
        if name in (_ONLY_INTEGERS if kind in FLOATS else {*MATH, "sqrt", "fma"}):
            raise Refused(f"there is no {name} of {kind}")
        codes = ", ".join(self.as_type(kind, each) for each in operands)
        if name == "select":
            return Data(f"do.select({codes})", kind, is_brought)
        if name in _EXTERNS or name in MATH:
            return Data(f"do.function({name!r}, {codes}, approx={approx})", kind, is_brought)
        return Data(f"do.apply({name!r}, {codes})", kind, is_brought)

    def _working_type(self, name, operands, to_integer):
        typed = [each for each in operands if isinstance(each, Data)]
        start, is_brought = literals.meeting(typed, self.may_mix)
        kind = start = start if name in _EXTERNS else promoted(start)
        to_integer = to_integer or name in _ONLY_INTEGERS
        for each in operands:
            if isinstance(each, Literal) and kind in INTEGERS:
                rule = name, to_integer, name in _EXTERNS
                kind = literals.beside_integer(kind, each.exact(), *rule)
        return kind, is_brought or (kind != start and bits(kind) == 64)

    def _bitcast(self, kind, operand):
        if operand.is_brought and operand.kind == "i64" and bits(kind) == 32:
            operand = Data(self.as_type("i32", operand), "i32")
        if bits(kind) != bits(operand.kind):
            raise Refused(f"{kind} is not as wide as {operand.kind}")
        return Data(f"do.bitcast({kind}, {operand.code})", kind)

    def as_type(self, kind, value):
        """The Python for a value that is converted."""
        if isinstance(value, Data):
            return value.code if value.kind == kind else f"do.convert({kind}, {value.code})"
        if value.operation and kind in STORAGE:
            return self.as_type(kind, Data(self.as_type("f64", value), "f64"))
        if value.operation and kind in FLOATS:
            if value.operation in _ONLY_INTEGERS:
                raise Refused(f"there is no {value.operation} of {kind}")
            codes = ", ".join(self.as_type(kind, each) for each in value.operands)
            return f"do.apply({value.operation!r}, {codes})"
        nearest = plain(converted(TYPES[kind], value.exact()))
        code = f"{kind}({repr(nearest)})"
        return code if kind in INTEGERS or nearest == value.exact() else f"do.rounded({code})"


def _idx(node):
    if not isinstance(node, ast.Subscript):
        return []
    return node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]


def _parts(node):
    """It and its operands at any depth, but not their indices."""
    match node:
        case ast.BinOp(left, _, right):
            return [node, *_parts(left), *_parts(right)]
        case ast.UnaryOp(_, operand):
            return [node, *_parts(operand)]
        case ast.Call(_, args):
            return [node, *(part for arg in args for part in _parts(arg))]
    return [node]


def _is_control_op(node):
    match node:
        case ast.BinOp(op=ast.Mod()) | ast.Call(ast.Name("stride")) | ast.Compare():
            return True
    return False


def _may_be_affine(node):
    match node:
        case ast.Constant(value):
            return not isinstance(value, float)
        case ast.Name(name):
            return name not in CONSTANTS
        case ast.BinOp(_, op):
            return type(op) in _ON_INDICES
        case ast.Call(ast.Name(name)):
            return name in ("max", "min")
    return True
