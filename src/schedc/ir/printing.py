"""The IR as Python source that parses back to it."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple, assert_never

from schedc.ir.build import constant_value
from schedc.ir.hints import is_pass
from schedc.ir.layout import wrap
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Aligned,
    Alloc,
    Assign,
    Bitcast,
    Call,
    Cast,
    Const,
    Expr,
    ExternCall,
    For,
    ForAll,
    If,
    Interval,
    Noop,
    Op,
    Param,
    Proc,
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
from schedc.ir.operators import COMPARISON_PRECEDENCE, OPERATORS, Operands
from schedc.ir.scalars import Scalar

INDENT = "    "
OUT_OF_LINE = "# kept out of line"


class Line(NamedTuple):
    """One unwrapped line, and the node that it opens (None for `else:`)."""

    depth: int
    text: str
    node: Proc | Stmt | Expr | None


class Printer:
    """Prints one procedure. A name that is already taken in scope gets a suffix: `i_1`."""

    def __init__(self) -> None:
        self.names: dict[Sym, str] = {}
        self.taken: ChainMap[str, int] = ChainMap()  # each name in scope, with its last suffix
        self.division = "/"  # of control values. Among data it is `//`, which cannot be misread.

    @contextmanager
    def scope(self) -> Iterator[None]:
        self.taken = self.taken.new_child()
        yield
        self.taken = self.taken.parents

    def declare(self, sym: Sym) -> str:
        name, suffix = sym.text, self.taken.get(sym.text, 0)
        while name in self.taken:
            suffix += 1
            name = f"{sym}_{suffix}"
        self.taken[name] = 0
        self.taken[sym.text] = suffix
        self.names[sym] = name
        return name

    def name(self, sym: Sym) -> str:
        return self.names.get(sym, sym.text)

    def exprs(self, exprs: Iterable[Expr]) -> str:
        return ", ".join([self.expr(e) for e in exprs])

    def expr(self, e: Expr, precedence: int = 0) -> str:
        """`precedence` is the weakest operator that can stand here without parentheses."""
        match e:
            case Var():
                return self.name(e.name)
            case Const():
                return repr(e.value)
            case Read() | Window():
                parts = [self.subscript(part) for part in e.idx]
                return self.name(e.name) + (f"[{', '.join(parts)}]" if parts else "")
            case Interval():
                return f"seq({self.exprs((e.lo, e.hi))})"
            case Op():
                return self.operator(e, precedence)
            case ExternCall():
                return f"{e.function.name()}({self.exprs(e.args)})"
            case Cast():
                return self.cast(e, precedence)
            case Bitcast():
                return f"bitcast({e.type}, {self.expr(e.arg)})"
            case Stride():
                return f"stride({self.name(e.name)}, {e.dim})"
            case ReadConfig():
                return f"{e.config.name()}.{e.field}"
            case Aligned():
                return f"aligned({self.name(e.name)}, {e.boundary})"
            case ForAll():
                bounds = self.exprs((e.lo, e.hi))
                with self.scope():
                    name = self.declare(e.name)
                    return f"all({self.expr(e.body)} for {name} in seq({bounds}))"
        assert_never(e)

    def subscript(self, e: Expr) -> str:
        if isinstance(e, Interval):
            return f"{self.subscript(e.lo)}:{self.subscript(e.hi)}"
        return self.expr(e.arg if type(e) is Cast and _is_plainly_data(e.arg) else e)

    def cast(self, e: Cast, precedence: int) -> str:
        outer, self.division = self.division, "//"
        value = constant_value(e.arg)
        if value is not None and e.type.is_literal:
            text = f"int({value})"  # beside an integer, a literal has other rules
        elif value is not None and e.arg.type.is_index and e.type.is_data:
            text = f"{e.type}({value})"  # as literals, the operands would be rounded first
        elif e.type.is_literal and e.arg.type.is_control:
            text = self.expr(e.arg, precedence)
        elif e.type.is_literal:
            is_converted = type(e.arg) is Cast and e.arg.type is Scalar.F64
            text = f"float({self.expr(e.arg.operands[0] if is_converted else e.arg)})"
        else:
            text = f"{'int' if e.type.is_control else e.type}({self.expr(e.arg)})"
        self.division = outer
        return text

    def operator(self, e: Op, outer: int) -> str:
        op = OPERATORS[e.op]
        if op.approximates:
            return f"{op.approximates}({self.exprs(e.args)}, approx=True)"
        if op.precedence is None:
            return f"{op.name}({self.exprs(e.args)})"
        if negated := _negated(e):
            return self.negation(negated, outer)
        if e.op == "if":
            then, condition = (self.expr(arg, 1) for arg in e.args[:2])
            text = f"{then} if {condition} else {self.expr(e.args[2])}"
        elif op.arity == 1:
            text = f"-{self.expr(e.args[0], op.precedence)}"
        else:
            is_floored = e.op == "/" and e.type.is_control
            text = self.infix(self.division if is_floored else e.op, e, op.precedence)
        return f"({text})" if op.precedence < outer else text

    def infix(self, symbol: str, e: Op, precedence: int) -> str:
        # Comparisons would chain, so unlike the rest they do not associate to the left.
        left = precedence + (precedence == COMPARISON_PRECEDENCE)
        return f"{self.expr(e.args[0], left)} {symbol} {self.expr(e.args[1], precedence + 1)}"

    def negation(self, e: Op, outer: int) -> str:
        if e.op == "==" and not _negated(e):
            text = self.infix("!=", e, COMPARISON_PRECEDENCE)
        else:
            text = f"not {self.expr(e, COMPARISON_PRECEDENCE)}"
        return f"({text})" if outer > COMPARISON_PRECEDENCE else text

    def declaration(self, d: Param | Alloc) -> str:
        kind = f"[{d.type}]" if isinstance(d, Param) and d.is_window else str(d.type)
        if d.shape:
            kind += f"[{self.exprs(d.shape)}]"
        if d.type not in (Scalar.SIZE, Scalar.NATURAL, Scalar.INDEX):
            kind += f" @ {d.mem.name() if d.mem else 'DRAM'}"
        return f"{self.declare(d.name)}: {kind}"

    def head(self, s: Stmt) -> str:
        """A statement's first line. For a loop, call it inside the loop's scope."""
        match s:
            case Assign() | Reduce():
                sign = "=" if isinstance(s, Assign) else "+="
                return f"{self.expr(s.target)} {sign} {self.expr(s.rhs)}"
            case WriteConfig():
                return f"{s.config.name()}.{s.field} = {self.expr(s.rhs)}"
            case Noop() | Call():
                args = [self.expr(a) for a in s.args] + ["required=True"] * s.required
                name = s.callee.name if isinstance(s, Call) else "noop"
                return "pass" if is_pass(s) else f"{name}({', '.join(args)})"
            case If():
                return f"if {self.expr(s.cond)}:"
            case For():
                bounds = self.exprs((s.lo, s.hi))
                return f"for {self.declare(s.name)} in {s.mode.value}({bounds}):"
            case Alloc():
                return self.declaration(s)
            case WindowStmt():
                window = self.expr(s.rhs)
                return f"{self.declare(s.name)} = {window}"
        assert_never(s)

    def block(self, stmts: Iterable[Stmt], depth: int) -> list[Line]:
        lines = []
        with self.scope():
            for s in stmts:
                if isinstance(s, For | If):
                    with self.scope():
                        lines += [Line(depth, self.head(s), s), *self.block(s.body, depth + 1)]
                else:
                    lines.append(Line(depth, self.head(s), s))
                if isinstance(s, If) and s.orelse:
                    lines += [Line(depth, "else:", None), *self.block(s.orelse, depth + 1)]
        return lines

    def proc(self, proc: Proc) -> list[Line]:
        params = ", ".join([self.declaration(p) for p in proc.params])
        lines = [Line(0, f"def {proc.name}({params}):", proc)]
        if proc.instr is not None:
            first, *rest = proc.instr.template.splitlines() or [""]
            comments = [f"# @instr {first}", *(f"#        {line}" for line in rest)]
            lines += [Line(1, comment.rstrip(), None) for comment in comments]
        if proc.out_of_line:
            lines.append(Line(1, OUT_OF_LINE, None))
        lines += [Line(1, f"assert {self.expr(a)}", a) for a in proc.asserts]
        return lines + self.block(proc.body, 1)


def _negated(e: Op) -> Op | None:
    """The condition `c` of `c == False`, unless that is a plain flag."""
    match e:
        case Op("==", (Op() as condition, Const(False))) if condition.type.is_bool:
            return condition
    return None


def _is_plainly_data(e: Expr) -> bool:
    """Whether as a subscript it is read back as the same index, with no `int(...)` round it."""
    if type(e) is Op and not e.type.is_literal:
        return OPERATORS[e.op].data is Operands.INTEGERS
    return type(e) is Read and e.type.is_integer


def lines_text(lines: Iterable[Line]) -> str:
    return "\n".join([wrap(INDENT * line.depth, line.text) for line in lines])


def proc_text(proc: Proc) -> str:
    return lines_text(Printer().proc(proc))


def stmts_text(stmts: Iterable[Stmt]) -> str:
    return lines_text(Printer().block(stmts, 0))


def stmt_head(s: Stmt) -> str:
    """A statement's first line, for a message."""
    return Printer().head(s).removesuffix(":")


def expr_text(e: Expr, names: Mapping[Sym, str] | None = None) -> str:
    printer = Printer()
    printer.names.update(names or {})
    return printer.expr(e)
