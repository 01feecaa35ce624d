"""The expressions of a procedure's text, as Python in which every type is spelt out."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from tests.fuzzing.oracle import literals
from tests.fuzzing.oracle.literals import (
    CONSTANTS,
    EXTERNS,
    ONLY_INTEGERS,
    Data,
    Literal,
    Refused,
    bits,
)
from tests.fuzzing.oracle.numbers import (
    FLOATS,
    INTEGERS,
    MATH,
    STORAGE,
    TYPES,
    converted,
    plain,
)

OPERATIONS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div"}
OPERATIONS |= {ast.BitAnd: "bit_and", ast.BitOr: "bit_or", ast.BitXor: "bit_xor"}
OPERATIONS |= {ast.LShift: "shift_left", ast.RShift: "shift_right"}
OPERATIONS |= {ast.FloorDiv: "floor_div", ast.Mod: "mod"}
_ON_INDICES = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "//", ast.Mod: "%"}
_ON_INDICES |= {ast.FloorDiv: "//"}
_RELATIONS = {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq"}
_RELATIONS |= {ast.NotEq: "ne"}
_HOLDERS = "all", "seq", "par", "range", "hwloop", "blocks", "threads"


class Variable(NamedTuple):
    code: str
    kind: str
    rank: int = 0
    is_index_array: bool = False
    is_weak: bool = False  # a local that is given only literals and control values

    @property
    def is_data(self):
        return self.kind in TYPES

    @property
    def is_exact(self):
        """Whether an index computes with it as with Python's integers."""
        return not self.is_data or (self.is_weak and self.kind == "i64")


@dataclass(frozen=True)
class Scope:
    """The names at one point. In the Python, `do` is an `Arithmetic`."""

    variables: dict[str, Variable]
    mixed: Callable | None  # the type in which unlike ones meet, where they may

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
        """The Python for an exact integer or a bool. A part that is not affine is data."""
        match node:
            case ast.Constant(value):
                return repr(value)
            case _ if _is_condition(node):
                return f"bool({self.condition(node)})"
            case ast.Call(ast.Name("stride"), [buffer, dim]):
                return f"{self.variable(buffer).code}.strides[{self.index(dim)}]"
        if variable := self.variable(node):
            return f"int({self.element(node)})" if variable.is_data else variable.code
        if not (_may_be_affine(node) and self._is_index(node)):
            return f"int({self.as_own_type(self.value(node, to_integer=True))})"
        match node:
            case ast.UnaryOp(_, operand):
                return f"(-{self.index(operand)})"
            case ast.BinOp(left, op, right):
                return f"({self.index(left)} {_ON_INDICES[type(op)]} {self.index(right)})"
        return f"{node.func.id}({', '.join(map(self.index, node.args))})"

    def _variables(self, *nodes):
        return [found for node in nodes for part in _parts(node) if (found := self.variable(part))]

    def _has_control(self, *nodes):
        return any(variable.is_exact for variable in self._variables(*nodes))

    def _is_index(self, node):
        """In an index, `int(x)` is a control value too."""
        calls = (part.func for part in ast.walk(node) if isinstance(part, ast.Call))
        is_converted = any(isinstance(f, ast.Name) and f.id == "int" for f in calls)
        is_quotient = any(isinstance(part, ast.Div) for part in ast.walk(node))
        return self._has_control(node) or self._is_affine(node) or (is_converted and is_quotient)

    def _is_affine(self, *nodes):
        has_data = any(not (v.is_exact or v.is_index_array) for v in self._variables(*nodes))
        parts = [part for node in nodes for part in _parts(node)]
        return not has_data and all(map(_may_be_affine, parts))

    def condition(self, node):
        match node:
            case ast.BoolOp(op, values):
                return f"({f' {type(op).__name__.lower()} '.join(map(self.condition, values))})"
            case ast.UnaryOp(ast.Not(), operand):
                return f"(not {self.condition(operand)})"
            case ast.Call(ast.Name("isnan"), [operand]):
                return self._comparison(operand, ast.NotEq(), operand)
            case ast.Compare(first, ops, rest):
                links = zip([first, *rest], ops, rest)
                return f"({' and '.join(self._comparison(*link) for link in links)})"
            case ast.Call(ast.Name("isinf" | "isfinite" as name), [operand]):
                size, op = (
                    ast.Call(ast.Name("abs"), [operand], []),
                    ast.Eq if name == "isinf" else ast.Lt,
                )
                return self._comparison(size, op(), ast.Name("inf"))
            case ast.Call(ast.Name("aligned")):
                return "True"
            case ast.Call(ast.Name("all"), [ast.GeneratorExp(test, loops)]):
                scope, heads = self, []
                for loop in loops:
                    name, bounds = f"each_{loop.target.id}", map(scope.index, loop.iter.args)
                    heads.append(f"for {name} in range({', '.join(bounds)})")
                    scope = scope.with_variable(loop.target.id, Variable(name, "index"))
                return f"all({scope.condition(test)} {' '.join(heads)})"
        return self._comparison(node, ast.NotEq(), ast.Constant(0))

    def _comparison(self, left, op, right):
        if self._is_affine(left, right):
            sides = [self.index(left), self.index(right)]
        else:
            operands = [self.value(left), self.value(right)]
            typed = [each for each in operands if isinstance(each, Data) and not each.is_weak]
            kind = literals.meeting(typed, self.mixed)[0] if typed else "i64"
            is_exact = kind in INTEGERS and len(typed) < 2
            sides = [self.as_own_type(e) if is_exact else self.as_type(kind, e) for e in operands]
        return f"do.test({_RELATIONS[type(op)]!r}, {', '.join(sides)})"

    # Places

    def element(self, node):
        if len(_idx(node)) != self.variable(node).rank:
            raise Refused(f"{ast.unparse(node)} is not one element")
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
        if (variable := self.variable(node)) and variable.is_data:
            return Data(self.element(node), variable.kind, variable.is_weak, variable.is_weak)
        is_control = (found := self._variables(node)) and not any(each.is_data for each in found)
        if _is_condition(node) or _is_stride(node) or (is_control and self._is_affine(node)):
            return _weak("i64", f"i64(int({self.index(node)}))")
        match node:
            case ast.Constant() | ast.Name():
                return Literal.of(node)
            case ast.Call(ast.Name("int" | "float" as name), [operand]):
                kind = "i64" if name == "int" else "f64"
                return _weak(kind, self.as_type(kind, self.value(operand, name == "int")))
            case ast.UnaryOp(ast.Invert(), operand):
                return self.operation("invert", [operand], to_integer)
            case ast.UnaryOp(ast.USub(), operand):
                return self.operation("neg", [operand], to_integer)
            case ast.BinOp(base, ast.Pow(), ast.Constant(int(exponent))):
                rest = ast.BinOp(base, ast.Pow(), ast.Constant(exponent - 1))
                return self.operation("mul", [rest if exponent > 2 else base, base], to_integer)
            case ast.IfExp(test, a, b):
                return self.operation("if", [a, b], to_integer, test=self.condition(test))
            case ast.Call(ast.Name("max" | "min" as name) as function, [*most, last]) if most[1:]:
                return self.operation(name, [ast.Call(function, most, []), last], to_integer)
            case ast.BinOp(left, op, right):
                return self.operation(OPERATIONS[type(op)], [left, right], to_integer)
            case ast.Call(ast.Name("bitcast"), [ast.Name(kind), operand]):
                return self._bitcast(kind, self.value(operand, to_integer=True))
            case ast.Call(ast.Name(kind), [operand]) if kind in TYPES:
                return Data(self.as_type(kind, self.value(operand, kind in INTEGERS)), kind)
            case ast.Call(ast.Name(name), args, options):
                return self.operation(name, args, to_integer, any(o.value.value for o in options))
        raise NotImplementedError(ast.unparse(node))

    def operation(self, name, nodes, to_integer, approx=False, test=None):
        operands = [self.value(node, to_integer or name in ONLY_INTEGERS) for node in nodes]
        if name in literals.ON_LITERALS and all(isinstance(each, Literal) for each in operands):
            return Literal(name, tuple(operands))
        kind, is_brought = literals.working_type(name, operands, to_integer, self.mixed)
        if kind in FLOATS and to_integer:
            return self.operation(name, nodes, False, approx, test)
        if kind in FLOATS and name in ONLY_INTEGERS:
            raise Refused(f"there is no {name} of {kind}")
        typed = [each.kind for each in operands if isinstance(each, Data) and not each.is_weak]
        if typed and set(typed) <= INTEGERS.keys() and name not in literals.ONLY_FLOATS:
            # Beside an integer, an expression of literals counts as one.
            operands = [Literal(None, (e.exact(),)) if type(e) is Literal else e for e in operands]
        codes = [self.as_type(kind, each) for each in operands]
        if name == "if":
            code = f"({codes[0]} if {test} else {codes[1]})"
        elif name == "select":
            code = f"do.select({', '.join(codes)})"
        elif name in EXTERNS or name in MATH:
            code = f"do.function({name!r}, {', '.join(codes)}{', approx=True' * approx})"
        else:
            code = f"do.apply({name!r}, {', '.join(codes)})"
        is_weak = all(isinstance(each, Literal) or each.is_weak for each in operands)
        return Data(code, kind, is_brought, is_weak)

    def _bitcast(self, kind, operand):
        if operand.is_brought and operand.kind == "i64" and bits(kind) == 32:
            operand = Data(self.as_type("i32", operand), "i32")
        if bits(kind) != bits(operand.kind):
            raise Refused(f"{kind} is not as wide as {operand.kind}")
        return Data(f"do.bitcast({kind}, {operand.code})", kind)

    def as_own_type(self, value):
        return value.code if isinstance(value, Data) else repr(value.exact())

    def as_type(self, kind, value):
        """The Python for a value that is converted."""
        if isinstance(value, Data):
            return value.code if value.kind == kind else f"do.convert({kind}, {value.code})"
        if value.operation and kind in STORAGE:
            return self.as_type(kind, Data(self.as_type("f64", value), "f64"))
        if value.operation and kind in FLOATS:
            if value.operation in ONLY_INTEGERS:
                return self.as_type(kind, Literal(None, (value.exact(),)))
            codes = ", ".join(self.as_type(kind, each) for each in value.operands)
            return f"do.apply({value.operation!r}, {codes})"
        nearest = plain(converted(TYPES[kind], value.exact()))
        code = f"{kind}({nearest!r})"
        return code if kind in INTEGERS or nearest == value.exact() else f"do.rounded({code})"


def _idx(node):
    if not isinstance(node, ast.Subscript):
        return []
    return node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]


def _weak(kind, code):
    return Data(code, kind, is_brought=True, is_weak=True)


def _parts(node):
    """It and its operands at any depth, but not their indices or what their conditions test."""
    match node:
        case _ if _is_condition(node) or _is_stride(node):
            return [node]
        case ast.BinOp(a, _, b) | ast.IfExp(_, a, b):
            return [node, *_parts(a), *_parts(b)]
        case ast.UnaryOp(_, operand):
            return [node, *_parts(operand)]
        case ast.Call(_, args):
            return [node, *(part for arg in args for part in _parts(arg))]
    return [node]


def _is_condition(node):
    match node:
        case ast.Compare() | ast.BoolOp() | ast.UnaryOp(ast.Not()):
            return True
        case ast.Call(ast.Name(name)):
            return name in ("isnan", "isinf", "isfinite")
    return False


def _is_stride(node):
    return isinstance(node, ast.Call) and node.func.id == "stride"


def _may_be_affine(node):
    match node:
        case _ if _is_condition(node) or _is_stride(node):
            return True
        case ast.Constant(value):
            return not isinstance(value, float)
        case ast.Name(name):
            return name not in CONSTANTS
        case ast.BinOp(_, ast.Div() | ast.FloorDiv() | ast.Mod(), divisor):
            return not any(isinstance(part, ast.Name) for part in ast.walk(divisor))
        case ast.BinOp(_, op) | ast.UnaryOp(op):
            return type(op) in (*_ON_INDICES, ast.USub)
        case ast.Call(ast.Name(name)):
            return name in ("max", "min")
    return not isinstance(node, ast.IfExp)


def affine_reads(node):
    """The names that an index depends on through affine arithmetic alone."""
    match node:
        case ast.Subscript(ast.Name(name)) | ast.Name(name):
            return {name}
    is_affine = _may_be_affine(node) or (isinstance(node, ast.Call) and node.func.id in _HOLDERS)
    return set().union(*map(affine_reads, ast.iter_child_nodes(node))) if is_affine else set()
