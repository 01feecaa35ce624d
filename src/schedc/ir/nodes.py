"""The IR's node classes. Generated from loop.asdl by tools/generate_nodes.py: do not edit."""

from __future__ import annotations

from dataclasses import dataclass

from schedc.ir.config import Config
from schedc.ir.extern import Extern
from schedc.ir.memory import MemoryClass
from schedc.ir.node import InstrInfo, LoopMode, MemoNode, Node, Number, Sym, number_key
from schedc.ir.scalars import Scalar


@dataclass(frozen=True, slots=True, eq=False)
class Proc(MemoNode):
    name: str
    params: tuple[Param, ...]
    asserts: tuple[Expr, ...]
    body: tuple[Stmt, ...]
    instr: InstrInfo | None
    out_of_line: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Param(MemoNode):
    name: Sym
    type: Scalar
    shape: tuple[Expr, ...]
    is_window: bool
    mem: MemoryClass | None


@dataclass(frozen=True, slots=True, eq=False)
class Assign(MemoNode):
    target: Read
    rhs: Expr


@dataclass(frozen=True, slots=True, eq=False)
class Reduce(MemoNode):
    target: Read
    rhs: Expr


@dataclass(frozen=True, slots=True, eq=False)
class WriteConfig(MemoNode):
    config: Config
    field: str
    rhs: Expr


@dataclass(frozen=True, slots=True, eq=False)
class Noop(MemoNode):
    args: tuple[Expr, ...]
    required: bool


@dataclass(frozen=True, slots=True, eq=False)
class If(MemoNode):
    cond: Expr
    body: tuple[Stmt, ...]
    orelse: tuple[Stmt, ...]


@dataclass(frozen=True, slots=True, eq=False)
class For(MemoNode):
    name: Sym
    lo: Expr
    hi: Expr
    body: tuple[Stmt, ...]
    mode: LoopMode


@dataclass(frozen=True, slots=True, eq=False)
class Alloc(MemoNode):
    name: Sym
    type: Scalar
    shape: tuple[Expr, ...]
    mem: MemoryClass


@dataclass(frozen=True, slots=True, eq=False)
class Call(MemoNode):
    callee: Proc
    args: tuple[Expr, ...]
    required: bool


@dataclass(frozen=True, slots=True, eq=False)
class WindowStmt(MemoNode):
    name: Sym
    rhs: Window


Stmt = Assign | Reduce | WriteConfig | Noop | If | For | Alloc | Call | WindowStmt


@dataclass(frozen=True, slots=True, eq=True)
class Var(Node):
    name: Sym
    type: Scalar


@dataclass(frozen=True, slots=True, eq=False)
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


@dataclass(frozen=True, slots=True, eq=True)
class Read(Node):
    name: Sym
    idx: tuple[Expr, ...]
    type: Scalar


@dataclass(frozen=True, slots=True, eq=True)
class Window(Node):
    name: Sym
    idx: tuple[Expr, ...]
    type: Scalar


@dataclass(frozen=True, slots=True, eq=True)
class Interval(Node):
    lo: Expr
    hi: Expr
    type: Scalar


@dataclass(frozen=True, slots=True, eq=True)
class Op(Node):
    op: str
    args: tuple[Expr, ...]
    type: Scalar


@dataclass(frozen=True, slots=True, eq=True)
class ExternCall(Node):
    function: Extern
    args: tuple[Expr, ...]
    type: Scalar


@dataclass(frozen=True, slots=True, eq=True)
class Cast(Node):
    arg: Expr
    type: Scalar


@dataclass(frozen=True, slots=True, eq=True)
class Bitcast(Node):
    arg: Expr
    type: Scalar


@dataclass(frozen=True, slots=True, eq=True)
class Stride(Node):
    name: Sym
    dim: int
    type: Scalar


@dataclass(frozen=True, slots=True, eq=True)
class ReadConfig(Node):
    config: Config
    field: str
    type: Scalar


@dataclass(frozen=True, slots=True, eq=True)
class Aligned(Node):
    name: Sym
    boundary: int
    type: Scalar


@dataclass(frozen=True, slots=True, eq=True)
class ForAll(Node):
    name: Sym
    lo: Expr
    hi: Expr
    body: Expr
    type: Scalar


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
