"""Procedures as C text and as files."""

from __future__ import annotations

import os
from collections.abc import Iterable

from schedc.emission.text import source_and_header
from schedc.errors import SchedcTypeError, entry_point
from schedc.handles.procedure import Procedure
from schedc.ir.nodes import Proc


@entry_point
def compile_procs_to_strings(
    proc_list: Iterable[Procedure], h_file_name: str, *, target: object = None
) -> tuple[str, str]:
    """The C source and the header, which the source includes as `h_file_name`.

    The listed procedures are exported, and what they call becomes static. With a `target`, the C
    is that target's kind, and an instruction that it lacks is an error.
    """
    return source_and_header(irs_of(proc_list), h_file_name, target)


@entry_point
def compile_procs(
    proc_list: Iterable[Procedure],
    basedir: str | os.PathLike[str],
    c_file: str,
    h_file: str,
    *,
    target: object = None,
) -> None:
    """Write `compile_procs_to_strings` under `basedir`. An error leaves old files as they were."""
    from schedc.emission.files import write_library

    write_library(irs_of(proc_list), basedir, c_file, h_file, target)


def irs_of(proc_list: Iterable[Procedure]) -> list[Proc]:
    procs = list(proc_list) if isinstance(proc_list, Iterable) else None
    if procs is None or not all(isinstance(p, Procedure) for p in procs):
        raise SchedcTypeError("expected a list of procedures", hint="for just one, pass `[p]`")
    return [p._ir for p in procs]
