"""The IR's node classes. Generated from loop.asdl by tools/generate_nodes.py: do not edit."""

# A constructor also sets the final fields of its base class.
# mypy: disable-error-code="misc"

from __future__ import annotations

from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Final

from schedc.errors import Span
from schedc.ir.config import Config
from schedc.ir.extern import Extern
from schedc.ir.memory import MemoryClass
from schedc.ir.node import InstrInfo, LoopMode, MemoNode, Node, Number, Sym, number_key
from schedc.ir.scalars import Scalar


@dataclass(init=False, repr=False, eq=False)
class Proc(MemoNode):
    __slots__ = ("asserts", "body", "instr", "name", "out_of_line", "params")
    name: Final[str]
    params: Final[tuple[Param, ...]]
    asserts: Final[tuple[Expr, ...]]
    body: Final[tuple[Stmt, ...]]
    instr: Final[InstrInfo | None]
    out_of_line: Final[bool]

    def __init__(
        self,
        name: str,
        params: tuple[Param, ...],
        asserts: tuple[Expr, ...],
        body: tuple[Stmt, ...],
        instr: InstrInfo | None,
        out_of_line: bool = False,
        span: Span | None = None,
        tag: object = None,
    ) -> None:
        self.name = name
        self.params = params
        self.asserts = asserts
        self.body = body
        self.instr = instr
        self.out_of_line = out_of_line
        self.span = span
        self.tag = tag or object()
        self.memo = {}


@dataclass(init=False, repr=False, eq=False)
class Param(MemoNode):
    __slots__ = ("is_window", "mem", "name", "shape", "type")
    name: Final[Sym]
    type: Final[Scalar]
    shape: Final[tuple[Expr, ...]]
    is_window: Final[bool]
    mem: Final[MemoryClass | None]

    def __init__(
        self,
        name: Sym,
        type: Scalar,
        shape: tuple[Expr, ...],
        is_window: bool,
        mem: MemoryClass | None,
        span: Span | None = None,
        tag: object = None,
    ) -> None:
        self.name = name
        self.type = type
        self.shape = shape
        self.is_window = is_window
        self.mem = mem
        self.span = span
        self.tag = tag or object()
        self.memo = {}


@dataclass(init=False, repr=False, eq=False)
class Assign(MemoNode):
    __slots__ = ("rhs", "target")
    target: Final[Read]
    rhs: Final[Expr]

    def __init__(
        self, target: Read, rhs: Expr, span: Span | None = None, tag: object = None
    ) -> None:
        self.target = target
        self.rhs = rhs
        self.span = span
        self.tag = tag or object()
        self.memo = {}

    operands = property(attrgetter("target", "rhs"))

    def rebuilt(self, new: tuple[Any, ...]) -> Assign:
        return Assign(new[0], new[1], self.span, self.tag)


@dataclass(init=False, repr=False, eq=False)
class Reduce(MemoNode):
    __slots__ = ("rhs", "target")
    target: Final[Read]
    rhs: Final[Expr]

    def __init__(
        self, target: Read, rhs: Expr, span: Span | None = None, tag: object = None
    ) -> None:
        self.target = target
        self.rhs = rhs
        self.span = span
        self.tag = tag or object()
        self.memo = {}

    operands = property(attrgetter("target", "rhs"))

    def rebuilt(self, new: tuple[Any, ...]) -> Reduce:
        return Reduce(new[0], new[1], self.span, self.tag)


@dataclass(init=False, repr=False, eq=False)
class WriteConfig(MemoNode):
    __slots__ = ("config", "field", "rhs")
    config: Final[Config]
    field: Final[str]
    rhs: Final[Expr]

    def __init__(
        self, config: Config, field: str, rhs: Expr, span: Span | None = None, tag: object = None
    ) -> None:
        self.config = config
        self.field = field
        self.rhs = rhs
        self.span = span
        self.tag = tag or object()
        self.memo = {}

    operands = property(lambda self: (self.rhs,))

    def rebuilt(self, new: tuple[Any, ...]) -> WriteConfig:
        return WriteConfig(self.config, self.field, new[0], self.span, self.tag)


@dataclass(init=False, repr=False, eq=False)
class Noop(MemoNode):
    __slots__ = ("args", "required")
    args: Final[tuple[Expr, ...]]
    required: Final[bool]

    def __init__(
        self, args: tuple[Expr, ...], required: bool, span: Span | None = None, tag: object = None
    ) -> None:
        self.args = args
        self.required = required
        self.span = span
        self.tag = tag or object()
        self.memo = {}

    operands = property(attrgetter("args"))

    def rebuilt(self, new: tuple[Any, ...]) -> Noop:
        return Noop(new, self.required, self.span, self.tag)


@dataclass(init=False, repr=False, eq=False)
class If(MemoNode):
    __slots__ = ("body", "cond", "orelse")
    cond: Final[Expr]
    body: Final[tuple[Stmt, ...]]
    orelse: Final[tuple[Stmt, ...]]

    def __init__(
        self,
        cond: Expr,
        body: tuple[Stmt, ...],
        orelse: tuple[Stmt, ...],
        span: Span | None = None,
        tag: object = None,
    ) -> None:
        self.cond = cond
        self.body = body
        self.orelse = orelse
        self.span = span
        self.tag = tag or object()
        self.memo = {}

    operands = property(lambda self: (self.cond,))

    def rebuilt(self, new: tuple[Any, ...]) -> If:
        return If(new[0], self.body, self.orelse, self.span, self.tag)


@dataclass(init=False, repr=False, eq=False)
class For(MemoNode):
    __slots__ = ("body", "hi", "lo", "mode", "name")
    name: Final[Sym]
    lo: Final[Expr]
    hi: Final[Expr]
    body: Final[tuple[Stmt, ...]]
    mode: Final[LoopMode]

    def __init__(
        self,
        name: Sym,
        lo: Expr,
        hi: Expr,
        body: tuple[Stmt, ...],
        mode: LoopMode,
        span: Span | None = None,
        tag: object = None,
    ) -> None:
        self.name = name
        self.lo = lo
        self.hi = hi
        self.body = body
        self.mode = mode
        self.span = span
        self.tag = tag or object()
        self.memo = {}

    operands = property(attrgetter("lo", "hi"))

    def rebuilt(self, new: tuple[Any, ...]) -> For:
        return For(self.name, new[0], new[1], self.body, self.mode, self.span, self.tag)


@dataclass(init=False, repr=False, eq=False)
class Alloc(MemoNode):
    __slots__ = ("mem", "name", "shape", "type")
    name: Final[Sym]
    type: Final[Scalar]
    shape: Final[tuple[Expr, ...]]
    mem: Final[MemoryClass]

    def __init__(
        self,
        name: Sym,
        type: Scalar,
        shape: tuple[Expr, ...],
        mem: MemoryClass,
        span: Span | None = None,
        tag: object = None,
    ) -> None:
        self.name = name
        self.type = type
        self.shape = shape
        self.mem = mem
        self.span = span
        self.tag = tag or object()
        self.memo = {}

    operands = property(attrgetter("shape"))

    def rebuilt(self, new: tuple[Any, ...]) -> Alloc:
        return Alloc(self.name, self.type, new, self.mem, self.span, self.tag)


@dataclass(init=False, repr=False, eq=False)
class Call(MemoNode):
    __slots__ = ("args", "callee", "required")
    callee: Final[Proc]
    args: Final[tuple[Expr, ...]]
    required: Final[bool]

    def __init__(
        self,
        callee: Proc,
        args: tuple[Expr, ...],
        required: bool,
        span: Span | None = None,
        tag: object = None,
    ) -> None:
        self.callee = callee
        self.args = args
        self.required = required
        self.span = span
        self.tag = tag or object()
        self.memo = {}

    operands = property(attrgetter("args"))

    def rebuilt(self, new: tuple[Any, ...]) -> Call:
        return Call(self.callee, new, self.required, self.span, self.tag)


@dataclass(init=False, repr=False, eq=False)
class WindowStmt(MemoNode):
    __slots__ = ("name", "rhs")
    name: Final[Sym]
    rhs: Final[Window]

    def __init__(
        self, name: Sym, rhs: Window, span: Span | None = None, tag: object = None
    ) -> None:
        self.name = name
        self.rhs = rhs
        self.span = span
        self.tag = tag or object()
        self.memo = {}

    operands = property(lambda self: (self.rhs,))

    def rebuilt(self, new: tuple[Any, ...]) -> WindowStmt:
        return WindowStmt(self.name, new[0], self.span, self.tag)


Stmt = Assign | Reduce | WriteConfig | Noop | If | For | Alloc | Call | WindowStmt


@dataclass(init=False, repr=False, eq=False)
class Var(Node):
    __slots__ = ("name", "type")
    name: Final[Sym]
    type: Final[Scalar]

    def __init__(
        self, name: Sym, type: Scalar, span: Span | None = None, tag: object = None
    ) -> None:
        self.name = name
        self.type = type
        self.span = span
        self.tag = tag or object()

    def __eq__(self, other: object) -> bool:
        return type(other) is Var and self.name == other.name and self.type == other.type

    def __hash__(self) -> int:
        return hash((self.name, self.type))


@dataclass(init=False, repr=False, eq=False)
class Const(Node):
    __slots__ = ("type", "value")
    value: Final[Number]
    type: Final[Scalar]

    def __init__(
        self, value: Number, type: Scalar, span: Span | None = None, tag: object = None
    ) -> None:
        self.value = value
        self.type = type
        self.span = span
        self.tag = tag or object()

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Const)
            and self.type is other.type
            and number_key(self.value) == number_key(other.value)
        )

    def __hash__(self) -> int:
        return hash(number_key(self.value))


@dataclass(init=False, repr=False, eq=False)
class Read(Node):
    __slots__ = ("idx", "name", "type")
    name: Final[Sym]
    idx: Final[tuple[Expr, ...]]
    type: Final[Scalar]

    def __init__(
        self,
        name: Sym,
        idx: tuple[Expr, ...],
        type: Scalar,
        span: Span | None = None,
        tag: object = None,
    ) -> None:
        self.name = name
        self.idx = idx
        self.type = type
        self.span = span
        self.tag = tag or object()

    operands = property(attrgetter("idx"))

    def rebuilt(self, new: tuple[Any, ...]) -> Read:
        return Read(self.name, new, self.type, self.span, self.tag)

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is Read
            and self.name == other.name
            and self.idx == other.idx
            and self.type == other.type
        )

    def __hash__(self) -> int:
        return hash((self.name, self.idx, self.type))


@dataclass(init=False, repr=False, eq=False)
class Window(Node):
    __slots__ = ("idx", "name", "type")
    name: Final[Sym]
    idx: Final[tuple[Expr, ...]]
    type: Final[Scalar]

    def __init__(
        self,
        name: Sym,
        idx: tuple[Expr, ...],
        type: Scalar,
        span: Span | None = None,
        tag: object = None,
    ) -> None:
        self.name = name
        self.idx = idx
        self.type = type
        self.span = span
        self.tag = tag or object()

    operands = property(attrgetter("idx"))

    def rebuilt(self, new: tuple[Any, ...]) -> Window:
        return Window(self.name, new, self.type, self.span, self.tag)

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is Window
            and self.name == other.name
            and self.idx == other.idx
            and self.type == other.type
        )

    def __hash__(self) -> int:
        return hash((self.name, self.idx, self.type))


@dataclass(init=False, repr=False, eq=False)
class Interval(Node):
    __slots__ = ("hi", "lo", "type")
    lo: Final[Expr]
    hi: Final[Expr]
    type: Final[Scalar]

    def __init__(
        self, lo: Expr, hi: Expr, type: Scalar, span: Span | None = None, tag: object = None
    ) -> None:
        self.lo = lo
        self.hi = hi
        self.type = type
        self.span = span
        self.tag = tag or object()

    operands = property(attrgetter("lo", "hi"))

    def rebuilt(self, new: tuple[Any, ...]) -> Interval:
        return Interval(new[0], new[1], self.type, self.span, self.tag)

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is Interval
            and self.lo == other.lo
            and self.hi == other.hi
            and self.type == other.type
        )

    def __hash__(self) -> int:
        return hash((self.lo, self.hi, self.type))


@dataclass(init=False, repr=False, eq=False)
class Op(Node):
    __slots__ = ("args", "op", "type")
    op: Final[str]
    args: Final[tuple[Expr, ...]]
    type: Final[Scalar]

    def __init__(
        self,
        op: str,
        args: tuple[Expr, ...],
        type: Scalar,
        span: Span | None = None,
        tag: object = None,
    ) -> None:
        self.op = op
        self.args = args
        self.type = type
        self.span = span
        self.tag = tag or object()

    operands = property(attrgetter("args"))

    def rebuilt(self, new: tuple[Any, ...]) -> Op:
        return Op(self.op, new, self.type, self.span, self.tag)

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is Op
            and self.op == other.op
            and self.args == other.args
            and self.type == other.type
        )

    def __hash__(self) -> int:
        return hash((self.op, self.args, self.type))


@dataclass(init=False, repr=False, eq=False)
class ExternCall(Node):
    __slots__ = ("args", "function", "type")
    function: Final[Extern]
    args: Final[tuple[Expr, ...]]
    type: Final[Scalar]

    def __init__(
        self,
        function: Extern,
        args: tuple[Expr, ...],
        type: Scalar,
        span: Span | None = None,
        tag: object = None,
    ) -> None:
        self.function = function
        self.args = args
        self.type = type
        self.span = span
        self.tag = tag or object()

    operands = property(attrgetter("args"))

    def rebuilt(self, new: tuple[Any, ...]) -> ExternCall:
        return ExternCall(self.function, new, self.type, self.span, self.tag)

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is ExternCall
            and self.function == other.function
            and self.args == other.args
            and self.type == other.type
        )

    def __hash__(self) -> int:
        return hash((self.function, self.args, self.type))


@dataclass(init=False, repr=False, eq=False)
class Cast(Node):
    __slots__ = ("arg", "type")
    arg: Final[Expr]
    type: Final[Scalar]

    def __init__(
        self, arg: Expr, type: Scalar, span: Span | None = None, tag: object = None
    ) -> None:
        self.arg = arg
        self.type = type
        self.span = span
        self.tag = tag or object()

    operands = property(lambda self: (self.arg,))

    def rebuilt(self, new: tuple[Any, ...]) -> Cast:
        return Cast(new[0], self.type, self.span, self.tag)

    def __eq__(self, other: object) -> bool:
        return type(other) is Cast and self.arg == other.arg and self.type == other.type

    def __hash__(self) -> int:
        return hash((self.arg, self.type))


@dataclass(init=False, repr=False, eq=False)
class Bitcast(Node):
    __slots__ = ("arg", "type")
    arg: Final[Expr]
    type: Final[Scalar]

    def __init__(
        self, arg: Expr, type: Scalar, span: Span | None = None, tag: object = None
    ) -> None:
        self.arg = arg
        self.type = type
        self.span = span
        self.tag = tag or object()

    operands = property(lambda self: (self.arg,))

    def rebuilt(self, new: tuple[Any, ...]) -> Bitcast:
        return Bitcast(new[0], self.type, self.span, self.tag)

    def __eq__(self, other: object) -> bool:
        return type(other) is Bitcast and self.arg == other.arg and self.type == other.type

    def __hash__(self) -> int:
        return hash((self.arg, self.type))


@dataclass(init=False, repr=False, eq=False)
class Stride(Node):
    __slots__ = ("dim", "name", "type")
    name: Final[Sym]
    dim: Final[int]
    type: Final[Scalar]

    def __init__(
        self, name: Sym, dim: int, type: Scalar, span: Span | None = None, tag: object = None
    ) -> None:
        self.name = name
        self.dim = dim
        self.type = type
        self.span = span
        self.tag = tag or object()

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is Stride
            and self.name == other.name
            and self.dim == other.dim
            and self.type == other.type
        )

    def __hash__(self) -> int:
        return hash((self.name, self.dim, self.type))


@dataclass(init=False, repr=False, eq=False)
class ReadConfig(Node):
    __slots__ = ("config", "field", "type")
    config: Final[Config]
    field: Final[str]
    type: Final[Scalar]

    def __init__(
        self, config: Config, field: str, type: Scalar, span: Span | None = None, tag: object = None
    ) -> None:
        self.config = config
        self.field = field
        self.type = type
        self.span = span
        self.tag = tag or object()

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is ReadConfig
            and self.config == other.config
            and self.field == other.field
            and self.type == other.type
        )

    def __hash__(self) -> int:
        return hash((self.config, self.field, self.type))


@dataclass(init=False, repr=False, eq=False)
class Aligned(Node):
    __slots__ = ("boundary", "name", "type")
    name: Final[Sym]
    boundary: Final[int]
    type: Final[Scalar]

    def __init__(
        self, name: Sym, boundary: int, type: Scalar, span: Span | None = None, tag: object = None
    ) -> None:
        self.name = name
        self.boundary = boundary
        self.type = type
        self.span = span
        self.tag = tag or object()

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is Aligned
            and self.name == other.name
            and self.boundary == other.boundary
            and self.type == other.type
        )

    def __hash__(self) -> int:
        return hash((self.name, self.boundary, self.type))


@dataclass(init=False, repr=False, eq=False)
class ForAll(Node):
    __slots__ = ("body", "hi", "lo", "name", "type")
    name: Final[Sym]
    lo: Final[Expr]
    hi: Final[Expr]
    body: Final[Expr]
    type: Final[Scalar]

    def __init__(
        self,
        name: Sym,
        lo: Expr,
        hi: Expr,
        body: Expr,
        type: Scalar,
        span: Span | None = None,
        tag: object = None,
    ) -> None:
        self.name = name
        self.lo = lo
        self.hi = hi
        self.body = body
        self.type = type
        self.span = span
        self.tag = tag or object()

    operands = property(attrgetter("lo", "hi", "body"))

    def rebuilt(self, new: tuple[Any, ...]) -> ForAll:
        return ForAll(self.name, new[0], new[1], new[2], self.type, self.span, self.tag)

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is ForAll
            and self.name == other.name
            and self.lo == other.lo
            and self.hi == other.hi
            and self.body == other.body
            and self.type == other.type
        )

    def __hash__(self) -> int:
        return hash((self.name, self.lo, self.hi, self.body, self.type))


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
