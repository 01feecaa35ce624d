"""The back end's front doors: procedures as a library, as a unit to call, or as one text."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from schedc.backend import header
from schedc.backend.calls import forwarding_call
from schedc.backend.dialect import Dialect
from schedc.backend.foreign import ForeignCode
from schedc.backend.library import Library, emitted_procs
from schedc.backend.names import exported_name
from schedc.ir.collector import CollectorPause
from schedc.ir.config import ConfigField
from schedc.ir.nodes import Proc

HOSTED_C = Dialect()


def emit_library(
    procs: Iterable[Proc], header_name: str, dialect: Dialect = HOSTED_C
) -> tuple[str, str]:
    """The source and the header. The procedures are exported, and their callees are static."""
    with CollectorPause():
        library = dialect.library_type()(procs, header.stem_of(header_name), dialect)
    return library.source(header_name), library.header()


class Unit(NamedTuple):
    """One procedure as C that needs no header, and what it takes to call it."""

    source: str
    function: str
    parameter_types: tuple[str, ...]  # of the procedure's own parameters, without the context
    context_type: str | None
    config_fields: dict[ConfigField, str]
    is_reentrant: bool  # false if two threads must not run it at once


def emit_unit(proc: Proc, dialect: Dialect = HOSTED_C) -> Unit:
    library = _library_of_one(proc, dialect)
    (proc,) = library.exports
    context = library.file.context_struct
    return Unit(
        f"#define SCHEDC_STANDALONE\n{library.standalone()}",
        library.exports[proc],
        tuple(parameter.type for parameter in library.prototype(proc).parameters[1:]),
        context.type_name,
        context.members,
        not library.file.demands[proc].shared_buffers,
    )


def emit_listing(proc: Proc, dialect: Dialect = HOSTED_C) -> str:
    """The declarations and then the definitions, as one text to read or to build."""
    return _library_of_one(proc, dialect).standalone()


def _library_of_one(proc: Proc, dialect: Dialect) -> Library:
    """An instruction becomes a function whose body is its template."""
    if proc.instr is not None:
        proc = replace(proc, name=f"{proc.name}_instr", body=(forwarding_call(proc),), instr=None)
    with CollectorPause():
        return dialect.library_type()([proc], "c_code_str", dialect, with_checks=False)


def function_name(proc: Proc, dialect: Dialect = HOSTED_C) -> str:
    """What the procedure is exported as. It need not be ready to emit."""
    return exported_name(proc.name, ForeignCode(emitted_procs([proc]), dialect).declared)
