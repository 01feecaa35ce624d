"""Procedures as C text and as files."""

from __future__ import annotations

import os
from collections.abc import Iterable

from schedc.backend.dialect import Dialect
from schedc.backend.library import HOSTED_C, emit_library, emit_listing
from schedc.errors import SchedcTypeError, SchedcValueError, entry_point
from schedc.handles.procedure import Procedure
from schedc.ir.node import LoopMode
from schedc.ir.nodes import For, Proc
from schedc.ir.traverse import reachable_procs, walk_stmts


@entry_point
def compile_procs_to_strings(
    proc_list: Iterable[Procedure], h_file_name: str, *, target: object = None
) -> tuple[str, str]:
    """The C source and the header, which the source includes as `h_file_name`.

    The listed procedures are exported, and what they call becomes static. With a `target`, the C
    is that target's kind, and an instruction that it lacks is an error.
    """
    procs = irs_of(proc_list)
    name = os.fspath(h_file_name) if isinstance(h_file_name, os.PathLike) else h_file_name
    return emit_library(procs, name, dialect_for(procs, target))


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
    from pathlib import Path  # only those who write files wait for these

    from schedc.handles.writing import write_files

    if not all(isinstance(part, str | os.PathLike) for part in (basedir, c_file, h_file)):
        raise SchedcTypeError("the folder and the two file names must be strings or paths")
    if Path(c_file) == Path(h_file):
        raise SchedcValueError(f"the source and the header cannot both be `{c_file}`")
    source, header = compile_procs_to_strings(proc_list, h_file, target=target)
    write_files({Path(basedir, c_file): source, Path(basedir, h_file): header})


def c_code_str(proc: Procedure, target: object = None) -> str:
    if target is None and _has_target_loops(proc._ir):
        from schedc.runtime.targets import implied_target

        target = implied_target([proc._ir])
    return emit_listing(proc._ir, dialect_for([proc._ir], target))


def _has_target_loops(proc: Proc) -> bool:
    loops = (s for p in reachable_procs([proc]) for s in walk_stmts(p.body) if isinstance(s, For))
    return any(loop.mode not in (LoopMode.SEQ, LoopMode.PAR) for loop in loops)


def irs_of(proc_list: Iterable[Procedure]) -> list[Proc]:
    procs = list(proc_list) if isinstance(proc_list, Iterable) else None
    if procs is None or not all(isinstance(p, Procedure) for p in procs):
        raise SchedcTypeError("expected a list of procedures", hint="for just one, pass `[p]`")
    return [p._ir for p in procs]


def dialect_for(procs: list[Proc], target: object) -> Dialect:
    """The target's kind of C, once it is known to have every instruction in the procedures."""
    if target is None:
        return HOSTED_C
    from schedc.runtime.targets import check_features, resolve_target

    resolved = resolve_target(target)
    for proc in procs:
        check_features(proc, resolved)
    return resolved.dialect
