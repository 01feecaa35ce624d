"""Procedures as C text. The runtime, which is slow to import, is asked only about a target."""

from __future__ import annotations

import os

from schedc.backend.dialect import Dialect
from schedc.backend.emit import HOSTED_C, emit_library, emit_listing, function_name
from schedc.ir.node import LoopMode
from schedc.ir.nodes import For, Proc
from schedc.ir.traverse import reachable_procs, walk_stmts


def source_and_header(procs: list[Proc], header_name: str, target: object) -> tuple[str, str]:
    name = os.fspath(header_name) if isinstance(header_name, os.PathLike) else header_name
    return emit_library(procs, name, dialect_for(procs, target))


def listing(proc: Proc, target: object) -> str:
    """One procedure's declarations and definitions. Its loops may imply a target."""
    return emit_listing(proc, dialect_for([proc], _or_implied(target, proc)))


def c_name(proc: Proc, target: object) -> str:
    return function_name(proc, dialect_for([proc], _or_implied(target, proc)))


def _or_implied(target: object, proc: Proc) -> object:
    loops = (s for p in reachable_procs([proc]) for s in walk_stmts(p.body) if isinstance(s, For))
    if target is None and any(loop.mode not in (LoopMode.SEQ, LoopMode.PAR) for loop in loops):
        from schedc.runtime.targets import implied_target

        return implied_target([proc])
    return target


def dialect_for(procs: list[Proc], target: object) -> Dialect:
    """The target's kind of C, once it is known to have every instruction in the procedures."""
    if target is None:
        return HOSTED_C
    from schedc.runtime.targets import check_features, resolve_target

    resolved = resolve_target(target)
    for proc in procs:
        check_features(proc, resolved)
    return resolved.dialect
