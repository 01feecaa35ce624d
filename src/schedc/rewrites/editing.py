"""The last step of every primitive: from rewritten IR to a verified new version."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from schedc.analysis.checks import check_change, check_region
from schedc.analysis.usage import (
    Reliance,
    computes_indices,
    indexing_data,
    read_fields,
    reliance,
    written_fields,
)
from schedc.errors import SchedcError, SchedulingError
from schedc.handles.procedure import Procedure
from schedc.handles.upkeep import (
    as_refusal,
    displaced_noops,
    lost_noops,
    report_dropped,
    unproved_noops,
    without,
)
from schedc.ir.config import ConfigField
from schedc.ir.hints import is_inert
from schedc.ir.limits import require_statement_count
from schedc.ir.listing import underlined_listing
from schedc.ir.node import Sym
from schedc.ir.nodes import Proc, Stmt
from schedc.ir.paths import Region, rest_of_block, sibling, splice, stmts_in, walk_paths
from schedc.ir.printing import stmt_head
from schedc.ir.traverse import Block, walk_stmts
from schedc.ir.verify import (
    Change,
    Dangling,
    find_change,
    statement_count,
    verify_change,
    verify_identities,
)
from schedc.rewrites.operation import current_step


def edit(
    proc: Procedure,
    region: Region,
    stmts: Iterable[Stmt],
    *,
    reprove: bool = False,
    merges_noops: bool = False,
    config_changes: Iterable[ConfigField] = (),
) -> Procedure:
    """Put `stmts` in the region's place, and `finish`."""
    new = splice(proc._ir, region, stmts)
    return finish(
        proc, new, reprove=reprove, merges_noops=merges_noops, config_changes=config_changes
    )


def finish(
    proc: Procedure,
    new: Proc,
    *,
    reprove: bool = False,
    merges_noops: bool = False,
    config_changes: Iterable[ConfigField] = (),
) -> Procedure:
    """The next version of `proc`. What `new` shares with it is not checked again.

    A name that has left its scope is refused, and a hint that has lost its meaning is dropped.

    `reprove` proves the changed statements' bounds, sizes and calls afresh. `merges_noops` says
    that the rewrite folds like no-ops into one, so fewer is no loss. `config_changes` are the
    fields that may now hold something else on return.
    """
    step, old = current_step(), proc._ir
    change = find_change(old, new)
    lost = [] if merges_noops else lost_noops(change.removed, stmts_in(new, change.region))
    dropped = dict.fromkeys(lost, "the code that it stood in is gone")
    try:
        dangling = verify_change(new, change)
        require_in_scope(dangling)
        meaningless = {s: f"`{use.name}` is not in scope there" for s, use in dangling}
        if meaningless:
            new = without(new, meaningless)
            change = find_change(old, new)
        fields = _control_fields(new, change)
        reach = rest_of_block(new, (("body", 0),)) if fields else change.region
        if unproved := unproved_noops(new, reach) | displaced_noops(old, new, fields):
            new = without(new, unproved)
            change = find_change(old, new)
        verify_identities(old, new, change)
        if computes_indices(old) > computes_indices(new) or (fields and _rests_on(new, fields)):
            require_proved(new, rest_of_block(new, (("body", 0),)))
        elif reprove or computes_indices(new) or Reliance.GUARDS in reliance(change.removed):
            require_change_proved(old, new, change)
        if computes_indices(new):
            require_indices_set(old, new, change.region)
    except SchedcError as error:
        error.listing, error.stage = partial(underlined_listing, new), new
        raise
    report_dropped(dropped | meaningless | unproved, step.name)
    return Procedure(new, proc, step, proc._lineage.after(config_changes))


def _control_fields(new: Proc, change: Change) -> set[ConfigField]:
    """Those that the changed code writes. What is known of them may have changed everywhere."""
    touched = (*change.removed, *stmts_in(new, change.region))
    fields = {field for s in touched for field in written_fields(s)}
    return {(config, name) for config, name in fields if config.lookup_type(name).is_control}


def _rests_on(proc: Proc, fields: set[ConfigField]) -> bool:
    return any(not fields.isdisjoint(read_fields(s)) for s in proc.body)


def require_in_scope(dangling: list[Dangling]) -> None:
    for stmt, use in dangling:
        if not is_inert(stmt):
            raise SchedulingError(
                f"`{stmt_head(stmt)}` would use `{use.name}` where it is not in scope",
                culprits=[(use, "out of scope after this rewrite")],
                hint=f"keep the declaration of `{use.name}` before and round its uses; "
                "lift_alloc and inline_window can help",
            )


def require_proved(proc: Proc, region: Region) -> None:
    with as_refusal():
        check_region(proc, region)


def require_change_proved(old: Proc, new: Proc, change: Change) -> None:
    with as_refusal():
        check_change(old, new, change.region, change.removed)


def require_indices_set(old: Proc, new: Proc, region: Region) -> None:
    """An index may now be computed where it was not. What was sure to be set there must still be.

    A primitive that runs code which a test on data guarded must prove more, by itself.
    """
    for name, refusal in _unset_in_indices(new, region):
        before = _unset_in_indices(old, rest_of_block(old, (("body", 0),)))
        if all(other.text != name.text for other, _ in before):  # a copy has a new symbol
            raise refusal


def _unset_in_indices(proc: Proc, region: Region) -> Iterator[tuple[Sym, SchedulingError]]:
    from schedc.analysis.flow import require_set

    for k, top in enumerate(stmts_in(proc, region)):
        start = sibling(region.start, k)
        for path, s in ((start, top), *walk_paths(top, start)):
            for name in sorted(() if is_inert(s) else indexing_data(s.operands), key=str):
                try:
                    require_set(proc, path, [name], lambda read: read.stmts[-1] is s)  # noqa: B023
                except SchedulingError as refusal:
                    yield name, refusal


def require_room(proc: Procedure, stmts: Block, copies: int) -> None:
    """Refuse, before any is built, that many copies of the statements in the place of one."""
    size = sum(1 for _ in walk_stmts(stmts))
    require_statement_count(statement_count(proc._ir) + size * (copies - 1))
