"""Whether a piece of the IR fits a pattern. docs/patterns.md states the rules."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

from schedc.ir.equivalence import fold_negated_literal, same_exprs
from schedc.ir.extern import Extern
from schedc.ir.hints import is_noop, is_pass
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Alloc,
    Assign,
    Bitcast,
    Call,
    Cast,
    Const,
    Expr,
    ExternCall,
    For,
    If,
    Interval,
    Noop,
    Op,
    Read,
    ReadConfig,
    Reduce,
    Stmt,
    Stride,
    Var,
    Window,
    WindowStmt,
    WriteConfig,
)
from schedc.ir.operators import OPERATORS
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import Block
from schedc.syntax.exits import is_flag_test
from schedc.syntax.pattern_forms import EXITS, exit_flag
from schedc.syntax.python_scope import caller_values
from schedc.syntax.spelling import BUILTIN_NUMBERS, OPERATOR_NAMES, subscript_parts

STATEMENT_KINDS: dict[type, tuple[type, ...]] = {
    ast.Assign: (Assign, WindowStmt, WriteConfig),
    ast.AugAssign: (Reduce,),
    ast.AnnAssign: (Alloc,),
    ast.For: (For,),
    ast.If: (If,),
    ast.Pass: (Noop,),
    ast.Expr: (Call, Noop),
    **dict.fromkeys(EXITS, (Assign, Noop)),
}
"""The statements that each form of pattern can match."""


def is_hole(pattern: ast.AST) -> bool:
    if isinstance(pattern, ast.Expr):
        pattern = pattern.value
    return isinstance(pattern, ast.Name) and pattern.id == "_"


def looked_through(pattern: ast.expr, e: Expr) -> Expr | None:
    """What `e` converts between control and data, if the pattern does not spell that out."""
    called = getattr(getattr(pattern, "func", None), "id", None)
    match e:
        case Cast(arg, kind) if kind.is_control and called != "int":
            return arg
        case Cast(arg, Scalar.LITERAL) if arg.type.is_control or called != "float":
            return arg
        case Op("if", (Const(1), condition, Const(0))) if not isinstance(pattern, ast.IfExp):
            return condition
    return None


def _is_named(pattern: ast.expr, name: object) -> bool:
    text = name.text if type(name) is Sym else str(name)
    return isinstance(pattern, ast.Name) and (pattern.id == text or pattern.id == "_")


def _number(pattern: ast.expr) -> Any:
    """The value of a literal pattern, or None."""
    match pattern:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return BUILTIN_NUMBERS.get(name)
        case ast.UnaryOp(ast.USub(), ast.Constant() | ast.Name() as operand):
            value = _number(operand)
            return None if value is None else -value
    return None


def _is_literal(pattern: ast.expr, e: Const) -> bool:
    value = _number(pattern)
    if value is None or isinstance(value, bool) != (e.type is Scalar.BOOL):
        return False
    return bool(value == e.value or (value != value and e.value != e.value))


def _has_option(pattern: ast.Call, name: str, value: bool) -> bool:
    """A call pattern that leaves its option out fits either value."""
    return all(
        keyword.arg == name and (is_hole(keyword.value) or _number(keyword.value) is value)
        for keyword in pattern.keywords
    )


def _is_field(pattern: ast.expr, node: ReadConfig | WriteConfig) -> bool:
    return (
        isinstance(pattern, ast.Attribute)
        and _is_named(pattern.value, node.config.name())
        and pattern.attr in ("_", node.field)
    )


class Matcher:
    """It lasts for one search, and remembers which names are externs in the user's scope."""

    def __init__(self) -> None:
        self.externs: dict[str, Extern | None] = {}

    def extern(self, name: str) -> Extern | None:
        if name not in self.externs:
            value = next(caller_values(name), None)
            self.externs[name] = value if isinstance(value, Extern) else None
        return self.externs[name]

    def sequence(
        self, patterns: Sequence[ast.stmt], block: Block, start: int, stop: int
    ) -> int | None:
        """Where a match that begins at `start` ends."""
        position, skipping = start, False
        for pattern in patterns:
            if is_hole(pattern):
                skipping = True
                continue
            while position < stop and not self.statement(pattern, block[position]):
                s = block[position]
                if not skipping and (not is_noop(s) or is_pass(s)):
                    return None
                position += 1
            if position == stop:
                return None
            position, skipping = position + 1, False
        if skipping:
            return stop if position < stop else None
        return position

    def body(self, patterns: Sequence[ast.stmt], block: Block) -> bool:
        if self.sequence(patterns, block, 0, len(block)) is not None:
            return True
        return len(block) == 1 and is_flag_test(block[0]) and self.body(patterns, block[0].body)

    def statement(self, pattern: ast.stmt, s: Stmt) -> bool:
        if type(s) is For:  # most searches are for a loop, and pass over many
            return (
                isinstance(pattern, ast.For)
                and _is_named(pattern.target, s.name)
                and self.bounds(pattern.iter, s)
                and self.body(pattern.body, s.body)
            )
        match pattern, s:
            case ast.Assign([target], value), Assign():
                return self.access(target, s.target) and self.expr(value, s.rhs)
            case ast.AugAssign(target, _, value), Reduce():
                return self.access(target, s.target) and self.expr(value, s.rhs)
            case ast.Assign([target], value), WindowStmt():
                return _is_named(target, s.name) and self.expr(value, s.rhs)
            case ast.Assign([target], value), WriteConfig():
                return _is_field(target, s) and self.expr(value, s.rhs)
            case ast.AnnAssign(target, annotation), Alloc():
                return _is_named(target, s.name) and self.extents(annotation, s)
            case ast.If(test, body, orelse), If():
                fits = self.expr(test, s.cond) and self.body(body, s.body)
                return fits and self.body(orelse, s.orelse)
            case ast.Expr(ast.Call(name) as call), Call():
                return _is_named(name, s.callee.name) and _has_option(call, "required", s.required)
            case ast.Expr(ast.Call(ast.Name("noop"), args) as call), Noop():
                enough = len(args) <= len(s.args) or all(map(is_hole, args[len(s.args) :]))
                return (
                    enough
                    and self.exprs(args, s.args)
                    and _has_option(call, "required", s.required)
                )
            case ast.Break() | ast.Continue() | ast.Return(), Assign(target, Const(1)):
                return target.name.text == exit_flag(pattern)
            case ast.Pass() | ast.Continue() | ast.Return(), _:
                return is_pass(s)
        return False

    def bounds(self, pattern: ast.expr, node: For | Interval) -> bool:
        if isinstance(pattern, ast.Call):
            # The `max` is there if a `range` may be empty.
            is_clamped = isinstance(node.hi, Op) and node.hi.op == "max"
            is_clamped = is_clamped and same_exprs(node.hi.operands[0], node.lo)
            ends = (node.hi, node.hi.operands[1]) if is_clamped else (node.hi,)
            return any(self.exprs(pattern.args, (node.lo, hi)) for hi in ends)
        return is_hole(pattern)

    def extents(self, pattern: ast.expr, s: Alloc) -> bool:
        if isinstance(pattern, ast.BinOp):
            pattern = pattern.left
        return not isinstance(pattern, ast.Subscript) or self.exprs(
            subscript_parts(pattern), s.shape
        )

    def exprs(self, patterns: Sequence[ast.expr], exprs: Sequence[Expr]) -> bool:
        """Lists are compared as far as the shorter one goes."""
        return all(map(self.expr, patterns, exprs))

    def access(self, pattern: ast.expr, e: Var | Read | Window) -> bool:
        if not isinstance(pattern, ast.Subscript):
            return not isinstance(e, Window) and _is_named(pattern, e.name)
        parts = subscript_parts(pattern)
        if not _is_named(pattern.value, e.name):
            return False
        if isinstance(e, Window) and not any(isinstance(part, ast.Slice) for part in parts):
            return len(parts) == 1 and is_hole(parts[0])
        return self.exprs(parts, () if isinstance(e, Var) else e.idx)

    def expr(self, pattern: ast.expr, e: Expr) -> bool:
        match pattern, e:
            case ast.Name("_"), _:
                return True
            case _, Cast() | Op("if") if inner := looked_through(pattern, e):
                return self.expr(pattern, inner)
            case _, Var() | Read() | Window():
                return self.access(pattern, e)
            case _, Const():
                return _is_literal(pattern, e)
            case ast.BinOp(left, op, right), Op():
                name = OPERATOR_NAMES.get(type(op))
                name = "/" if name == "//" and e.type.is_control else name
                return name == e.op and self.exprs((left, right), e.args)
            case ast.UnaryOp(ast.USub(), operand), Op("neg"):
                folded = fold_negated_literal(e)
                is_literal = isinstance(folded, Const) and _is_literal(pattern, folded)
                return is_literal or self.expr(operand, e.args[0])
            case ast.Compare(left, [op], [right]), Op():
                return OPERATOR_NAMES.get(type(op)) == e.op and self.exprs((left, right), e.args)
            case ast.IfExp(test, body, orelse), Op("if"):
                return self.exprs((body, test, orelse), e.args)
            case ast.BoolOp(op, [*rest, last]), Op() if OPERATOR_NAMES[type(op)] == e.op:
                return self.exprs((ast.BoolOp(op, rest) if rest[1:] else rest[0], last), e.args)
            case ast.Attribute(), ReadConfig():
                return _is_field(pattern, e)
            case ast.Slice(lo, hi), Interval():
                return all(self.expr(p, bound) for p, bound in ((lo, e.lo), (hi, e.hi)) if p)
            case ast.Call(ast.Name(name)), _:
                return self.call(name, pattern, e)
        return False

    def call(self, name: str, pattern: ast.Call, e: Expr) -> bool:
        args = pattern.args
        match e:
            case Op() if (op := OPERATORS[e.op]).precedence is None:
                fits = name in ("_", op.approximates or op.name)
                fits = fits and _has_option(pattern, "approx", op.approximates is not None)
                return fits and self.exprs(args, e.args)
            case _ if pattern.keywords:
                return False
            case ExternCall():
                fits = name in ("_", e.function.name()) or self.extern(name) is e.function
                return fits and self.exprs(args, e.args)
            case Cast() if e.type.is_literal:
                return self.exprs(args, e.arg.operands)
            case Cast():
                return (e.type.is_control or name in ("_", e.type.spelling)) and self.exprs(
                    args, [e.arg]
                )
            case Bitcast() if name == "bitcast":
                return all(map(_is_named, args, [e.type])) and self.exprs(args[1:], [e.arg])
            case Stride() if name == "stride":
                dim = Const(e.dim, Scalar.INT)
                return all(map(_is_named, args, [e.name])) and self.exprs(args[1:], [dim])
            case Interval() if name == "seq":
                return self.bounds(pattern, e)
        return False
