"""Cursors to each kind of statement, and to arguments."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from schedc.cursors.places import (
    BlockPlace,
    ExprListPlace,
    Owner,
    ParamListPlace,
    ParamPlace,
    StmtPlace,
)
from schedc.errors import SchedcAssertionError
from schedc.handles import queries
from schedc.handles.cursors import (
    BlockCursor,
    Cursor,
    ExprCursor,
    ExprListCursor,
    InvalidCursor,
    ListCursorPrototype,
    StmtCursor,
)
from schedc.handles.types import ExoType, public_type
from schedc.ir.config import Config
from schedc.ir.hints import is_required
from schedc.ir.memory import DRAM, MemoryClass
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Alloc,
    Assign,
    Call,
    For,
    If,
    Noop,
    Param,
    Reduce,
    WindowStmt,
    WriteConfig,
)
from schedc.ir.paths import Path, Region
from schedc.ir.printing import Printer
from schedc.ir.scalars import Scalar

if TYPE_CHECKING:
    from schedc.handles.procedure import Procedure


class NameUse(Cursor):
    """A statement or expression that names a buffer or a variable."""

    def _use(self) -> tuple[Path, Sym]:
        raise NotImplementedError

    def name(self) -> str:
        return self._use()[1].text

    def declaration(self) -> ArgCursor | AllocCursor | WindowStmtCursor | ForCursor:
        """Where the name is declared."""
        place = queries.declaration_of(self._proc._ir, *self._use())
        return cast("ArgCursor | AllocCursor | WindowStmtCursor | ForCursor", self._at(place))

    def buffer(self) -> ArgCursor | AllocCursor:
        """The argument or allocation that the name stands for, through any windows."""
        found = self.declaration()
        while isinstance(found, WindowStmtCursor):
            found = cast(NameUse, found.winexpr()).declaration()
        if isinstance(found, ForCursor):
            raise SchedcAssertionError(f"`{self.name()}` is a loop variable, not a buffer")
        return found


class _Declaration(Cursor):
    _place: Owner
    _node: Param | Alloc

    def name(self) -> str:
        return self._node.name.text

    def mem(self) -> MemoryClass:
        if self._node.type in (Scalar.SIZE, Scalar.NATURAL, Scalar.INDEX):
            raise SchedcAssertionError(f"`{self.name()}` is a control value, and has no memory")
        return self._node.mem or DRAM

    def type(self) -> ExoType:
        return public_type(self._node.type)

    def is_tensor(self) -> bool:
        return bool(self._node.shape)

    def shape(self) -> ExprListCursor:
        if not self._node.shape:
            raise SchedcAssertionError(
                f"`{self.name()}` is a scalar, and has no shape", hint="ask `is_tensor()` first"
            )
        return ExprListCursor(self._proc, ExprListPlace(self._place))


class ArgCursor(_Declaration, points_at=(Param,)):
    """One of a procedure's arguments."""

    _place: ParamPlace
    _node: Param

    def is_window(self) -> bool:
        return self._node.is_window

    def __str__(self) -> str:
        return Printer().declaration(self._node)


class ArgListCursor(ListCursorPrototype[ArgCursor], points_at=(ParamListPlace,)):
    """One or more of a procedure's arguments."""

    _place: ParamListPlace

    def __len__(self) -> int:
        return len(self._place.positions)

    def _item(self, position: int) -> ArgCursor:
        return cast(ArgCursor, self._at(ParamPlace(self._place.positions[position])))

    def _slice(self, positions: range) -> ArgListCursor | list[ArgCursor]:
        chosen = self._place.positions
        if positions and positions.step == 1:
            return ArgListCursor(self._proc, ParamListPlace(chosen[positions[0] : positions.stop]))
        return [self._item(position) for position in positions]

    def __str__(self) -> str:
        return ", ".join(map(str, self))


class AllocCursor(StmtCursor, _Declaration, points_at=(Alloc,)):
    """`t: f32[n]`."""

    _place: StmtPlace
    _node: Alloc


class _WriteCursor(StmtCursor, NameUse):
    _node: Assign | Reduce

    def _use(self) -> tuple[Path, Sym]:
        return self._path, self._node.target.name

    def idx(self) -> ExprListCursor:
        return ExprListCursor(self._proc, ExprListPlace(self._place, (0,)))

    def rhs(self) -> ExprCursor:
        return self._operand(1)

    def type(self) -> ExoType:
        """The element type of the buffer that is written."""
        return public_type(self._node.target.type)

    def reduction(self) -> str | None:
        """The operator by which it reduces into its target, such as `+` or `max`, if it does."""
        from schedc.ir.reductions import as_reduction

        found = as_reduction(self._node)
        return found.combiner.name if found else None


class AssignCursor(_WriteCursor, points_at=(Assign,)):
    """`x[i] = e`."""

    _node: Assign


class ReduceCursor(_WriteCursor, points_at=(Reduce,)):
    """`x[i] += e`."""

    _node: Reduce


class AssignConfigCursor(StmtCursor, points_at=(WriteConfig,)):
    """`Cfg.field = e`."""

    _node: WriteConfig

    def config(self) -> Config:
        return self._node.config

    def field(self) -> str:
        return self._node.field

    def rhs(self) -> ExprCursor:
        return self._operand(0)


class _ArgumentsCursor(StmtCursor):
    _node: Noop | Call

    def args(self) -> ExprListCursor:
        return ExprListCursor(self._proc, ExprListPlace(self._place))

    def required(self) -> bool:
        """Whether it is a synchronisation point, which no rewrite may drop."""
        return self._node.required or is_required(self._node)


class PassCursor(_ArgumentsCursor, points_at=(Noop,)):
    """`pass` or `noop(...)`."""

    _node: Noop


class CallCursor(_ArgumentsCursor, points_at=(Call,)):
    """A call of a procedure or an instruction."""

    _node: Call

    def subproc(self) -> Procedure:
        return self._proc._of(self._node.callee)


class _ScopeCursor(StmtCursor):
    _node: If | For

    def _block(self, field: str) -> BlockCursor:
        region = Region((*self._path, (field, 0)), len(getattr(self._node, field)))
        return BlockCursor(self._proc, BlockPlace(region))

    def body(self) -> BlockCursor:
        return self._block("body")


class IfCursor(_ScopeCursor, points_at=(If,)):
    """An `if`, with its `else`."""

    _node: If

    def cond(self) -> ExprCursor:
        return self._operand(0)

    def orelse(self) -> BlockCursor | InvalidCursor:
        return self._block("orelse") if self._node.orelse else InvalidCursor()


class ForCursor(_ScopeCursor, points_at=(For,)):
    """A loop, of any mode."""

    _node: For

    def name(self) -> str:
        return self._node.name.text

    def lo(self) -> ExprCursor:
        return self._operand(0)

    def hi(self) -> ExprCursor:
        return self._operand(1)

    def mode(self) -> str:
        """How the loop is written: `seq`, `par`, `hwloop`, `blocks` or `threads`."""
        return self._node.mode.value


class WindowStmtCursor(StmtCursor, points_at=(WindowStmt,)):
    """`w = x[i, 2:6]`."""

    _node: WindowStmt

    def name(self) -> str:
        return self._node.name.text

    def winexpr(self) -> ExprCursor:
        return self._operand(0)
