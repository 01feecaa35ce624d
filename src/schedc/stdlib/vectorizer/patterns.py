"""The shape of each operation in a library, read from the text of its statement."""

from __future__ import annotations

import ast
from functools import cache
from typing import NamedTuple

from schedc.platforms.kit import Operation, Place, Registers
from schedc.platforms.kit.operations import TYPES
from schedc.stdlib.vectorizer.terms import Term, operation

_SYMBOLS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Eq: "==",
    ast.Gt: ">",
    ast.GtE: ">=",
}
TAILS = ("_masked", "_zeroing")


class Pattern(NamedTuple):
    """A read stands for an operand, and a literal with no value for the constant K."""

    kind: Registers
    name: str
    target: Term
    value: Term

    @property
    def size(self) -> int:
        """How much of a statement it covers. Working in place spares a copy."""
        terms = list(self.value.walk())
        return 2 * sum(term.op != "read" for term in terms) + (self.target in terms)


@cache
def patterns(kind: Registers) -> dict[str, list[Pattern]]:
    """The unmasked operations of one kind of register, by their outermost operator."""
    found: dict[str, list[Pattern]] = {}
    for name, meaning in kind.table.items():
        if meaning.is_one_loop and not name.endswith(TAILS):
            target, value = _Reader(meaning).statement(_parse(meaning.statement))
            found.setdefault(value.op, []).append(Pattern(kind, name, target, value))
    return found


@cache
def _parse(statement: str) -> ast.stmt:
    return ast.parse(statement).body[0]


def _divisor(index: ast.expr) -> int | None:
    for part in ast.walk(index):
        match part:
            case ast.BinOp(_, ast.Div(), ast.Constant(int(divisor))):
                return divisor
    return None


class _Reader:
    def __init__(self, meaning: Operation) -> None:
        self.operands = {operand.name: operand for operand in meaning.operands}

    def statement(self, s: ast.stmt) -> tuple[Term, Term]:
        match s:
            case ast.Assign([left], right):
                target = self.term(left)
                return target, self.term(right).converted(target.type)
            case ast.AugAssign(left, _, right):
                target = self.term(left)
                return target, operation("+", [target, self.term(right).converted(target.type)])
            case ast.If(ast.Compare(a, [test], [b]), [then], [other]):
                (target, first), (_, second) = self.statement(then), self.statement(other)
                args = (self.term(a), self.term(b), first, second)
                return target, Term(f"if {_SYMBOLS[type(test)]}", target.type, args)
        unknown = Term("unknown", "")  # only `replace` can find a use for it
        return unknown, unknown

    def term(self, e: ast.expr) -> Term:
        match e:
            case ast.Name("K"):
                return Term("literal", "")
            case ast.Constant(int(value) | float(value)):
                return Term("literal", "", constant=value)
            case ast.UnaryOp(ast.USub(), ast.Constant(int(value))):
                return Term("literal", "", constant=-value)
            case ast.Subscript(source, ast.Subscript() as index):
                return self.term(source)._replace(index_type=self.term(index).type)
            case ast.Subscript(source, index) if self.term(source).place is Place.GATHER:
                return Term("look_up", self.term(source).type, (self.term(index),))
            case ast.Subscript(source, ast.BinOp() as index) if (
                self.term(source).place is Place.REGISTER
            ):
                return self.term(source)._replace(constant=_divisor(index))
            case ast.Subscript(ast.Name(name)) | ast.Name(name) if name in self.operands:
                operand = self.operands[name]
                return Term("read", operand.type, place=operand.place, element=name)
            case ast.BinOp(a, symbol, b) if type(symbol) in _SYMBOLS:
                return operation(_SYMBOLS[type(symbol)], [self.term(a), self.term(b)])
            case ast.UnaryOp(ast.USub(), a):
                return operation("neg", [self.term(a)])
            case ast.Call(ast.Name("bitcast"), [ast.Name(precision), a]):
                return Term("bitcast", precision, (self.term(a),))
            case ast.Call(ast.Name(name), [ast.BinOp(ast.Name(), ast.Add(), step)]) if (
                name in TYPES
            ):
                return Term("count", name, constant=1 if isinstance(step, ast.Name) else None)
            case ast.Call(ast.Name(name), [a]) if name in TYPES:
                return self.term(a).converted(name)
            case ast.Call(ast.Name(name), args, keywords):
                return operation("approx_" * len(keywords) + name, [self.term(a) for a in args])
        return Term("unknown", "")
