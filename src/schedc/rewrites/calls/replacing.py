"""`replace`: a block becomes a call of a procedure or instruction that does the same."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace as rebuilt
from functools import reduce
from textwrap import indent

from schedc.analysis.checks import check_noop_call, check_stmts
from schedc.analysis.context import Context
from schedc.analysis.effects import Effects
from schedc.analysis.instances import Instance
from schedc.analysis.unit_state import on_own_thread
from schedc.analysis.usage import read_fields
from schedc.arith.terms import Affine, Lookup, atoms, conjuncts, equal
from schedc.errors import SchedulingError, UnificationError, warn
from schedc.handles.cursors import BlockCursor
from schedc.handles.procedure import Procedure
from schedc.handles.upkeep import as_refusal
from schedc.ir import build
from schedc.ir.hints import is_noop, is_required, solid
from schedc.ir.node import Sym
from schedc.ir.nodes import Call, Const, Expr, If, Op, Proc, Stride, Var, WindowStmt
from schedc.ir.paths import Region, sibling, splice
from schedc.ir.printing import expr_text, stmts_text
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import Block, walk_stmts
from schedc.rewrites.calls.configuring import require_unread, settings, without_opening_writes
from schedc.rewrites.configs import changed_fields, require_setter
from schedc.rewrites.editing import finish
from schedc.rewrites.unification.fitting import fit


def replace(
    proc: Procedure,
    block_cursor: BlockCursor,
    subproc: Procedure,
    quiet: bool,
    setters: list[Procedure] | None,
) -> Procedure:
    callee, start = without_opening_writes(subproc._ir, block_cursor._stmts), block_cursor._path
    stmts = _leading(block_cursor._stmts, callee)
    context = Context.at(proc._ir, start)
    try:
        call, hints = fit(context, stmts, callee)
    except UnificationError as error:
        if not quiet:
            theirs, ours = (indent(stmts_text(body), "    ") for body in (callee.body, stmts))
            error.hint = f"`{callee.name}` is\n{theirs}\nand the block is\n{ours}"
        raise
    call = rebuilt(_clamped(context, stmts, call), callee=subproc._ir)
    guard = _guard_on_sizes(context, stmts, call)
    for test in guard:
        context = context.assuming(test)
    assumed = _unit_strides_to_assume(proc._ir, context, call)
    for assertion in assumed:
        context = context.assuming(assertion)
    calls: tuple[Call, ...] = (call,)
    if setters:
        for setter in setters:
            require_setter(setter._ir)
        own = on_own_thread(proc._ir, start, read_fields(call))
        own = reduce(Context.assuming, (*guard, *assumed), own)
        calls = (*settings(own, call, [setter._ir for setter in setters]), call)
    for each in calls:
        require_valid_call(context, each)
        context = context.after(each)
    guarded = [If(build.conjunction(guard), calls, (), span=call.span)] if guard else calls
    new = splice(proc._ir, Region(start, len(stmts)), [*hints, *guarded])
    if assumed:
        new = rebuilt(new, asserts=(*new.asserts, *assumed))
    changes = []
    if added := [*calls[:-1], *subproc._ir.body[: -len(callee.body)]]:
        require_unread(added, stmts)
        changes = changed_fields(new, Region(sibling(start, len(hints)), len(guarded)))
    result = finish(proc, new, merges_noops=True, config_changes=changes)
    for assertion in assumed:
        warn(
            f"`{callee.name}` needs `{expr_text(assertion)}`, so `{new.name}` now asserts it, "
            "and each of its callers must prove it"
        )
    return result


def require_valid_call(context: Context, call: Call) -> None:
    with as_refusal():
        if is_noop(call):
            check_noop_call(context, call, SchedulingError)
        else:
            check_stmts(context, [call])


def _leading(stmts: Block, callee: Proc) -> Block:
    """As many of the statements as the callee has, counting only those that do something."""

    def working(block: Block) -> Block:
        return tuple([s for s in solid(block) if not isinstance(s, WindowStmt)])

    wanted, have = len(working(callee.body)), working(stmts)
    if not wanted:
        return stmts[: len(callee.body)]
    return stmts if len(have) <= wanted else stmts[: stmts.index(have[wanted - 1]) + 1]


def _clamped(context: Context, stmts: Block, call: Call) -> Call:
    """A count that may pass the callee's `assert count <= c` is cut to `c`, if that fits too."""
    args = dict(zip([param.name for param in call.callee.params], call.args))
    for assertion in call.callee.asserts:
        match assertion:
            case Op("<=", (Var(count), Const() as limit)):
                if not context.proves(build.op("<=", args[count], limit)):
                    args[count] = build.op("min", args[count], limit)
    if any(new is not old for new, old in zip(args.values(), call.args)):
        with suppress(UnificationError):
            return fit(context, stmts, call.callee, tuple(args.values())).call
    return call


def _has_unit_stride(context: Context, buffer: Sym) -> bool:
    """Whether it is known to be dense along a dimension, so that no other can be."""
    view = context.buffer(buffer)
    return any(
        context.proves(equal(view.stride(dim), 1)) and not context.proves(equal(extent, 1))
        for dim, extent in enumerate(view.shape)
    )


def _guard_on_sizes(context: Context, stmts: Block, call: Call) -> list[Expr]:
    """Tests that the sizes are positive, if some may not be and the block then does nothing."""
    pairs = zip(call.callee.params, call.args)
    sizes = dict.fromkeys(arg for param, arg in pairs if param.type is Scalar.SIZE)
    tests: list[Expr] = [build.op(">", _unclamped(size), 0) for size in sizes]
    tests = [test for test in tests if not context.proves(test)]
    if not tests or is_noop(call) or any(map(is_required, walk_stmts(stmts))):
        return []
    skipped = context.assuming(build.negation(build.conjunction(tests)))
    writes = map(Instance, Effects.of(skipped, stmts).writes())
    return [] if any(skipped.facts.allows(write.happens) for write in writes) else tests


def _unclamped(size: Expr) -> Expr:
    match size:
        case Op("max", (Const(0), inner)):
            return inner
    return size


def _unit_strides_to_assume(proc: Proc, context: Context, call: Call) -> list[Expr]:
    """The unit strides that the callee needs, and on which the caller's asserts are silent."""
    inner = context.callee(call)
    needs = [part for a in call.callee.asserts for part in conjuncts(inner.formula(a))]
    assumed: dict[Expr, None] = {}
    for atom in (atom for need in needs for atom in atoms(need)):
        match atom:
            case Lookup(("stride", Sym() as buffer, int(dim))):
                unit = equal(Affine.of(atom), 1)
                if (
                    (unit in needs or equal(1, Affine.of(atom)) in needs)
                    and not context.proves(unit)
                    and Context.entry(proc).facts.allows(unit)
                    and not _has_unit_stride(context, buffer)
                ):
                    assumed[build.op("==", Stride(buffer, dim, Scalar.STRIDE), 1)] = None
    return list(assumed)
