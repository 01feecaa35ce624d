"""The IR's node classes. Generated from loop.asdl by tools/generate_nodes.py: do not edit."""

from __future__ import annotations

from operator import attrgetter
from typing import Any

from schedc.ir.config import Config
from schedc.ir.extern import Extern
from schedc.ir.memory import MemoryClass
from schedc.ir.node import InstrInfo, LoopMode, MemoNode, Node, Number, Sym, number_key
from schedc.ir.record import record
from schedc.ir.scalars import Scalar


@record(eq=False)
class Proc(MemoNode):
    name: str
    params: tuple[Param, ...]
    asserts: tuple[Expr, ...]
    body: tuple[Stmt, ...]
    instr: InstrInfo | None
    out_of_line: bool = False


@record(eq=False)
class Param(MemoNode):
    name: Sym
    type: Scalar
    shape: tuple[Expr, ...]
    is_window: bool
    mem: MemoryClass | None


@record(eq=False)
class Assign(MemoNode):
    target: Read
    rhs: Expr

    operands = property(attrgetter("target", "rhs"))

    def rebuilt(self, new: tuple[Any, ...]) -> Assign:
        return Assign(new[0], new[1], span=self.span, tag=self.tag)


@record(eq=False)
class Reduce(MemoNode):
    target: Read
    rhs: Expr

    operands = property(attrgetter("target", "rhs"))

    def rebuilt(self, new: tuple[Any, ...]) -> Reduce:
        return Reduce(new[0], new[1], span=self.span, tag=self.tag)


@record(eq=False)
class WriteConfig(MemoNode):
    config: Config
    field: str
    rhs: Expr

    operands = property(lambda self: (self.rhs,))

    def rebuilt(self, new: tuple[Any, ...]) -> WriteConfig:
        return WriteConfig(self.config, self.field, new[0], span=self.span, tag=self.tag)


@record(eq=False)
class Noop(MemoNode):
    args: tuple[Expr, ...]
    required: bool

    operands = property(attrgetter("args"))

    def rebuilt(self, new: tuple[Any, ...]) -> Noop:
        return Noop(new, self.required, span=self.span, tag=self.tag)


@record(eq=False)
class If(MemoNode):
    cond: Expr
    body: tuple[Stmt, ...]
    orelse: tuple[Stmt, ...]

    operands = property(lambda self: (self.cond,))

    def rebuilt(self, new: tuple[Any, ...]) -> If:
        return If(new[0], self.body, self.orelse, span=self.span, tag=self.tag)


@record(eq=False)
class For(MemoNode):
    name: Sym
    lo: Expr
    hi: Expr
    body: tuple[Stmt, ...]
    mode: LoopMode

    operands = property(attrgetter("lo", "hi"))

    def rebuilt(self, new: tuple[Any, ...]) -> For:
        return For(self.name, new[0], new[1], self.body, self.mode, span=self.span, tag=self.tag)


@record(eq=False)
class Alloc(MemoNode):
    name: Sym
    type: Scalar
    shape: tuple[Expr, ...]
    mem: MemoryClass

    operands = property(attrgetter("shape"))

    def rebuilt(self, new: tuple[Any, ...]) -> Alloc:
        return Alloc(self.name, self.type, new, self.mem, span=self.span, tag=self.tag)


@record(eq=False)
class Call(MemoNode):
    callee: Proc
    args: tuple[Expr, ...]
    required: bool

    operands = property(attrgetter("args"))

    def rebuilt(self, new: tuple[Any, ...]) -> Call:
        return Call(self.callee, new, self.required, span=self.span, tag=self.tag)


@record(eq=False)
class WindowStmt(MemoNode):
    name: Sym
    rhs: Window

    operands = property(lambda self: (self.rhs,))

    def rebuilt(self, new: tuple[Any, ...]) -> WindowStmt:
        return WindowStmt(self.name, new[0], span=self.span, tag=self.tag)


Stmt = Assign | Reduce | WriteConfig | Noop | If | For | Alloc | Call | WindowStmt


@record(eq=True)
class Var(Node):
    name: Sym
    type: Scalar


@record(eq=False)
class Const(Node):
    value: Number
    type: Scalar

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Const)
            and self.type is other.type
            and number_key(self.value) == number_key(other.value)
        )

    def __hash__(self) -> int:
        return hash(number_key(self.value))


@record(eq=True)
class Read(Node):
    name: Sym
    idx: tuple[Expr, ...]
    type: Scalar

    operands = property(attrgetter("idx"))

    def rebuilt(self, new: tuple[Any, ...]) -> Read:
        return Read(self.name, new, self.type, span=self.span, tag=self.tag)


@record(eq=True)
class Window(Node):
    name: Sym
    idx: tuple[Expr, ...]
    type: Scalar

    operands = property(attrgetter("idx"))

    def rebuilt(self, new: tuple[Any, ...]) -> Window:
        return Window(self.name, new, self.type, span=self.span, tag=self.tag)


@record(eq=True)
class Interval(Node):
    lo: Expr
    hi: Expr
    type: Scalar

    operands = property(attrgetter("lo", "hi"))

    def rebuilt(self, new: tuple[Any, ...]) -> Interval:
        return Interval(new[0], new[1], self.type, span=self.span, tag=self.tag)


@record(eq=True)
class Op(Node):
    op: str
    args: tuple[Expr, ...]
    type: Scalar

    operands = property(attrgetter("args"))

    def rebuilt(self, new: tuple[Any, ...]) -> Op:
        return Op(self.op, new, self.type, span=self.span, tag=self.tag)


@record(eq=True)
class ExternCall(Node):
    function: Extern
    args: tuple[Expr, ...]
    type: Scalar

    operands = property(attrgetter("args"))

    def rebuilt(self, new: tuple[Any, ...]) -> ExternCall:
        return ExternCall(self.function, new, self.type, span=self.span, tag=self.tag)


@record(eq=True)
class Cast(Node):
    arg: Expr
    type: Scalar

    operands = property(lambda self: (self.arg,))

    def rebuilt(self, new: tuple[Any, ...]) -> Cast:
        return Cast(new[0], self.type, span=self.span, tag=self.tag)


@record(eq=True)
class Bitcast(Node):
    arg: Expr
    type: Scalar

    operands = property(lambda self: (self.arg,))

    def rebuilt(self, new: tuple[Any, ...]) -> Bitcast:
        return Bitcast(new[0], self.type, span=self.span, tag=self.tag)


@record(eq=True)
class Stride(Node):
    name: Sym
    dim: int
    type: Scalar


@record(eq=True)
class ReadConfig(Node):
    config: Config
    field: str
    type: Scalar


@record(eq=True)
class Aligned(Node):
    name: Sym
    boundary: int
    type: Scalar


@record(eq=True)
class ForAll(Node):
    name: Sym
    lo: Expr
    hi: Expr
    body: Expr
    type: Scalar

    operands = property(attrgetter("lo", "hi", "body"))

    def rebuilt(self, new: tuple[Any, ...]) -> ForAll:
        return ForAll(self.name, new[0], new[1], new[2], self.type, span=self.span, tag=self.tag)


Expr = (
    Var
    | Const
    | Read
    | Window
    | Interval
    | Op
    | ExternCall
    | Cast
    | Bitcast
    | Stride
    | ReadConfig
    | Aligned
    | ForAll
)
