"""Keeping no-ops honest when the code round them changes.

A hint that has lost its meaning is dropped with a warning. For a required no-op the change is
refused instead.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager
from dataclasses import replace

from schedc.analysis.checks import check_noop_call, check_stmts
from schedc.analysis.context import Context
from schedc.analysis.usage import read_fields
from schedc.arith.terms import Affine
from schedc.errors import SchedcError, SchedulingError, warn
from schedc.ir.binding import expr_symbols
from schedc.ir.build import or_pass
from schedc.ir.config import ConfigField
from schedc.ir.hints import is_hint, is_hint_scope, is_noop, is_required
from schedc.ir.nodes import Call, Const, Proc, Stmt
from schedc.ir.paths import Region, sibling, stmts_in, walk_paths
from schedc.ir.printing import stmt_head
from schedc.ir.scalars import LEAST_SIZES
from schedc.ir.traverse import Block, map_stmts, walk_stmts


@contextmanager
def as_refusal() -> Iterator[None]:
    """A failed proof about rewritten code is a fault of the rewrite, not of the user's source."""
    try:
        yield
    except SchedulingError:
        raise
    except SchedcError as error:
        raise SchedulingError(
            error.message, at=error.span, culprits=error.culprits, hint=error.hint
        ) from None


def _is_synchronisation(s: Stmt) -> bool:
    return is_required(s) or (isinstance(s, Call) and s.required)


def require_droppable(s: Stmt, reason: str) -> None:
    if _is_synchronisation(s):
        raise SchedulingError(
            f"the required no-op `{stmt_head(s)}` would be dropped: {reason}",
            at=s,
            hint="insert it after this rewrite instead",
        )


def report_dropped(reasons: Mapping[Stmt, str], operation: str) -> None:
    for s, reason in reasons.items():
        require_droppable(s, reason)
    for text in dict.fromkeys(f"`{stmt_head(s)}`: {reason}" for s, reason in reasons.items()):
        warn(f"{operation} dropped the hint {text}")


def without(proc: Proc, dropped: Mapping[Stmt, str]) -> Proc:
    if not dropped:
        return proc
    tags = {s.tag for s in dropped}
    return replace(proc, body=or_pass(map_stmts(proc.body, lambda s: () if s.tag in tags else s)))


def drop_hints(proc: Proc, reasons: Mapping[Stmt, str], operation: str) -> Proc:
    report_dropped(reasons, operation)
    return without(proc, reasons)


def unproved_noops(proc: Proc, region: Region) -> dict[Stmt, str]:
    """The no-op calls and scopes of hints whose asserts or bounds cannot be proved any longer."""
    unproved: dict[Stmt, str] = {}
    stmts = stmts_in(proc, region)
    if not any(map(_depends_on_facts, walk_stmts(stmts))):
        return unproved
    for k, top in enumerate(stmts):
        start = sibling(region.start, k)
        for path, s in ((start, top), *walk_paths(top, start)):
            if _depends_on_facts(s):
                try:
                    if isinstance(s, Call):
                        check_noop_call(Context.at(proc, path), s)
                    else:
                        check_stmts(Context.at(proc, path), [s])
                except SchedcError as error:
                    unproved[s] = error.message
    return unproved


def displaced_noops(old: Proc, new: Proc, fields: Set[ConfigField]) -> dict[Stmt, str]:
    """The no-ops that read one of the fields, and may now find another value in it."""

    def readings(proc: Proc) -> Iterator[tuple[Stmt, ConfigField, Affine]]:
        if any(read_fields(s) & fields for s in proc.body):
            for path, s in walk_paths(proc):
                for key in read_fields(s) & fields if is_noop(s) else ():
                    yield s, key, Context.at(proc, path).field_value(key)

    if not fields:
        return {}
    known: dict[object, list[Affine]] = {}
    for s, key, value in readings(old):
        known.setdefault((s.span, key), []).append(value)
    return {
        s: "a config field that it reads may hold another value there"
        for s, key, value in readings(new)
        if value not in known.get((s.span, key), [value])
    }


def _depends_on_facts(s: Stmt) -> bool:
    """Most hints assert only about literals, which were checked when the call was made."""
    if not (isinstance(s, Call) and s.callee.instr and is_noop(s)):
        return is_hint_scope(s) and any(map(is_hint, walk_stmts([s])))
    literal = {p.name for p, arg in zip(s.callee.params, s.args) if isinstance(arg, Const)}
    shaped = any(not isinstance(e, Const) for p in s.callee.params for e in p.shape)
    sized = any(p.type in LEAST_SIZES and p.name not in literal for p in s.callee.params)
    named = [expr_symbols(a) for a in s.callee.asserts]
    asserted = not all(names and names <= literal for names in named)
    return s.callee.instr.reads_operands or shaped or sized or asserted


def lost_noops(removed: Block, added: Block) -> list[Stmt]:
    """The hints and required no-ops among `removed` that have no counterpart among `added`.

    Copies of a no-op share its span. One with a span not seen before is taken for a replacement.
    """
    lost: list[Stmt] = []
    old = list(walk_stmts(removed))
    if not any(is_hint(s) or _is_synchronisation(s) for s in old):
        return lost
    new = _with_new_callees(added, known={s.callee for s in old if isinstance(s, Call)})
    for is_kind in (is_hint, _is_synchronisation):
        before, after = list(filter(is_kind, old)), list(filter(is_kind, new))
        tags, spans = {s.tag for s in after}, {s.span for s in before}
        missing = Counter(s.span for s in before) - Counter(s.span for s in after)
        gone = []
        for s in before:
            if s.tag not in tags and missing[s.span]:
                missing[s.span] -= 1
                gone.append(s)
        lost += gone[sum(s.span not in spans for s in after) :]
    return lost


def _with_new_callees(stmts: Block, known: set[Proc]) -> list[Stmt]:
    """The statements at every depth, and those that have moved into a callee."""
    found = list(walk_stmts(stmts))
    callees = [s.callee for s in found if isinstance(s, Call) and not is_noop(s)]
    return found + [s for p in callees if p not in known for s in walk_stmts(p.body)]
