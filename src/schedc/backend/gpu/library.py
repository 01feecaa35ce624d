"""Exported procedures as launchers, and the procedures that they call as device functions."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from schedc.analysis.overflow import within_64_bits
from schedc.backend import cstmt, functions
from schedc.backend.gpu.kernels import GpuSpelling
from schedc.backend.gpu.launcher import STREAM, Launcher
from schedc.backend.gpu.lowering import without_heap
from schedc.backend.library import Library, called_procs
from schedc.backend.names import Names
from schedc.backend.signatures import public_parameters
from schedc.errors import ConfigError, SchedcError
from schedc.ir.listing import underlined_listing
from schedc.ir.node import LoopMode
from schedc.ir.nodes import Expr, For, Proc, Read
from schedc.ir.precision import settle_precision
from schedc.ir.traverse import walk_expr, walk_stmts


class GpuLibrary(Library):
    def _name_functions(self, procs: list[Proc]) -> None:
        self.file.has_heap = False
        for config, field in self.file.context_struct.members:
            raise ConfigError(
                f"a GPU kernel has no config state, but `{config.name()}.{field}` is used",
                hint="pass the value as an argument",
            )
        for proc in dict.fromkeys(callee for p in procs for callee in called_procs(p)):
            suffix = "_body" * (proc in self.exports)
            self.file.function_names[proc] = self._declare(proc.name + suffix)

    def _define(self, proc: Proc) -> list[str]:
        file, dialect = self.file, self.file.dialect
        assert isinstance(dialect, GpuSpelling)
        taken = self._file_names
        parts: list[str] = []
        if proc in file.function_names and not _is_bound(proc):
            local = replace(proc, body=without_heap(proc.body))
            file.function_names[local] = file.function_names[proc]
            parts.append(str(functions.body_function(file, local, taken)))
        if proc in self.exports:
            parts += self._launcher(proc, dialect, taken | {STREAM.name})
        return parts

    def _launcher(self, proc: Proc, dialect: GpuSpelling, taken: set[str]) -> list[str]:
        settled, name = settle_precision(within_64_bits(proc)), self.exports[proc]
        try:
            launcher = Launcher(self.file, dialect, settled, name, taken, self._declare)
        except SchedcError as error:
            # Scheduled statements share their source lines, so show the scheduled code too.
            error.listing = error.listing or partial(underlined_listing, settled)
            raise
        function = launcher.function._replace(specifiers='extern "C"')
        if checker := self._checkers.get(proc):
            sizes_only = replace(proc, asserts=tuple(filter(_reads_no_data, proc.asserts)))
            self._checks[proc] = functions.checking_function(
                self.file, sizes_only, taken, checker, name
            )
            function = functions.with_checks(function, checker)
        return [*launcher.needs, str(function)]

    def prototype(self, proc: Proc) -> cstmt.Function:
        names = Names([*self._file_names, STREAM.name])
        _, *parameters = public_parameters(self.file.dialect, proc, STREAM.type, names)
        return cstmt.Function(self.exports[proc], [STREAM, *parameters], result="int")

    def _declarations(self) -> list[str]:
        return [_CONTRACT, *super()._declarations()]

    def _inline_declarations(self) -> str:
        return f'extern "C" {{\n{super()._inline_declarations()}}}'


_CONTRACT = """\
// Each function puts its kernels on `stream` and returns at once: 0, or the GPU runtime's error.
// Arrays are in the device's memory. A scalar that is only read is in the host's."""


def _is_bound(proc: Proc) -> bool:
    """Such a callee is refused where it is called, with a better message than it could get here."""
    return any(isinstance(s, For) and s.mode is not LoopMode.SEQ for s in walk_stmts(proc.body))


def _reads_no_data(e: Expr) -> bool:
    return not any(isinstance(part, Read) for part in walk_expr(e))
