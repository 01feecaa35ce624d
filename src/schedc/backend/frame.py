"""The state of emission: one `SourceFile`, and a `Frame` for each function in it."""

from __future__ import annotations

from collections.abc import Iterable

from schedc.analysis.context import Context
from schedc.backend import cexpr
from schedc.backend.buffers import View
from schedc.backend.context_struct import ContextStruct
from schedc.backend.dialect import Dialect
from schedc.backend.names import Names
from schedc.backend.signatures import WindowStruct
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Proc


class SourceFile:
    def __init__(self, dialect: Dialect, context_struct: ContextStruct) -> None:
        self.dialect = dialect
        self.context_struct = context_struct
        self.function_names: dict[Proc, str] = {}  # what a call of each calls
        self.window_structs: dict[WindowStruct, None] = {}
        # For each procedure emitted, its allocations and its callees' that all threads would share.
        self.shared_buffers: dict[Proc, list[Alloc]] = {}


class Frame:
    def __init__(self, file: SourceFile, proc: Proc, taken_names: Iterable[str]) -> None:
        self.file = file
        self.dialect = file.dialect
        self.proc = proc
        self.names = Names(taken_names)
        self.context: Context | None = None  # the facts where emission now stands, if any hold
        self.variables: dict[Sym, cexpr.Expr] = {}
        self.views: dict[Sym, View] = {}
        self.shared_buffers: list[Alloc] = []
        self.register_indices: set[Sym] = set()  # variables that index an array of registers

    @property
    def facts(self) -> Context:
        """The context within a body, where there always is one."""
        assert self.context is not None
        return self.context
