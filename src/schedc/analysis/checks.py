"""What every procedure must satisfy: bounds, sizes, and at calls shapes, asserts and aliasing."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import repeat
from typing import NamedTuple

from schedc.analysis.context import Context
from schedc.analysis.integers import Computed
from schedc.analysis.tracking import influences_indices, tracking
from schedc.analysis.usage import (
    computes_indices,
    index_buffers,
    index_reads,
    is_computed_index,
    loaded_by_noops,
    written_buffers,
    written_fields,
    written_names,
)
from schedc.analysis.views import Cell, View
from schedc.arith.terms import ZERO, Formula, Lookup, all_of, at_most, atoms, equal
from schedc.errors import SchedcError, SchedcTypeError, SchedulingError
from schedc.ir.binding import expr_symbols
from schedc.ir.build import constant_value
from schedc.ir.expansion import require_walkable
from schedc.ir.extents import may_be_zero
from schedc.ir.hints import is_noop, noop_only_params
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Alloc,
    Call,
    Const,
    Expr,
    For,
    ForAll,
    Param,
    Proc,
    Read,
    ReadConfig,
    Stmt,
    Var,
    Window,
    WindowStmt,
    WriteConfig,
)
from schedc.ir.paths import Region, stmts_in
from schedc.ir.printing import expr_text, stmt_head
from schedc.ir.scalars import LEAST_SIZES
from schedc.ir.traverse import blocks, operands, parts_of, same_nodes, walk_stmts

_BOUNDS_HINT = "tighten the loop's bounds, guard the access with an `if`, or add an assert"
_CALL_HINT = "assert the same of the caller's arguments"
_SETTING_HINT = "set the field before the call; `replace(..., setters=[...])` and insert_config can"
_DATA_HINT = "mask or clamp the index, or test it with an `if`; its arithmetic may wrap"


def check_proc(proc: Proc) -> None:
    """Everything that is proved when a procedure is defined."""
    if proc.memo.get("checked"):
        return
    require_walkable(proc)
    checker, context = _Checker(SchedcTypeError), Context.signature(proc)
    _require_affine([*proc.asserts, *(e for param in proc.params for e in param.shape)], checker)
    for assertion in proc.asserts:
        # A call evaluates both sides of an assert's `and` or `or`.
        checker._replace(short_circuits=False).expr(context, assertion)
        context = context.assuming(assertion)
    if proc.asserts and not context.facts.allows(True):
        raise SchedcTypeError(
            f"the asserts of `{proc.name}` can never all hold",
            culprits=[(assertion, "") for assertion in proc.asserts],
        )
    for param in proc.params:
        for extent in param.shape:
            checker.expr(context, extent)
        checker.extents(context, param)
    checker.block(tracking(context) if computes_indices(proc) else context, proc.body)
    proc.memo["checked"] = True


def check_region(proc: Proc, region: Region, error: type[SchedcError] = SchedulingError) -> None:
    """Prove the same of some statements that a rewrite has made. No-ops are passed over.

    The proof of a computed index may rest on any statement before it, and so is made again. Most
    need only a mask or a test beside them, which is far quicker to see.
    """
    if not computes_indices(proc):
        return check_stmts(Context.at(proc, region.start), stmts_in(proc, region), error)
    checker = _Checker(error, checks_noops=False)
    try:
        checker.each_alone(Context.entry(proc), proc.body, set(stmts_in(proc, region)))
    except SchedcError:
        checker.block(tracking(Context.entry(proc)), proc.body)


def check_change(old: Proc, new: Proc, region: Region, removed: Iterable[Stmt]) -> None:
    """`check_region`, for a procedure that differs from a proved one only there. If no computed
    index can notice the change, the proofs of the other statements stand."""
    is_alike = same_nodes((*old.params, *old.asserts), (*new.params, *new.asserts))
    if is_alike and computes_indices(old) and computes_indices(new):
        context, stmts = tracking(Context.at(new, region.start)), stmts_in(new, region)
        if not any(influences_indices(context, s, old) for s in (*removed, *stmts)):
            with suppress(SchedcError):
                return _Checker(SchedulingError, checks_noops=False).block(context, stmts)
    check_region(new, region)


def check_stmts(
    context: Context, stmts: Iterable[Stmt], error: type[SchedcError] = SchedulingError
) -> None:
    """What rests on a computed index is left to `check_region`, which ends the rewrite."""
    defers = computes_indices(context.proc)
    _Checker(error, checks_noops=False, defers=defers).block(context, stmts)


def check_expr(context: Context, e: Expr, error: type[SchedcError] = SchedulingError) -> None:
    """That what a new expression reads is in bounds."""
    _Checker(error).expr(context, e)


def check_noop_call(
    context: Context, call: Call, error: type[SchedcError] = SchedcTypeError
) -> None:
    """A no-op instruction's asserts, and the bounds of its operands if its C reads them."""
    _Checker(error).call(context, call)


def check_config_writes(proc: Proc) -> None:
    """A rule of the source language. The analyses do not need it, so a rewrite may break it."""
    stmts = list(walk_stmts(proc.body))
    variables = {s.name for s in stmts if isinstance(s, For)}
    for s in stmts:
        if isinstance(s, WriteConfig) and expr_symbols(s.rhs) & variables:
            raise SchedcTypeError(
                f"the value written to {s.config.name()}.{s.field} depends on a loop variable",
                at=s.rhs,
                hint="pass the value as an argument instead",
            )


class _Checker(NamedTuple):
    error: type[SchedcError]
    checks_noops: bool = True
    short_circuits: bool = True
    defers: bool = False  # whether to pass over what involves the values of computed indices

    def require(
        self, context: Context, claim: Formula, message: str, node: Expr | Stmt | Param, hint: str
    ) -> None:
        if not (self.defers and _involves_data(context, claim)):
            context.require(claim, message, culprits=[(node, "")], hint=hint, error=self.error)

    def block(self, context: Context, block: Iterable[Stmt]) -> None:
        stmts = tuple(block)
        for position, s in enumerate(stmts):
            if context.values is not None and isinstance(s, For | WindowStmt | Call):
                self.steady(context, s, stmts[position + 1 :] if type(s) is WindowStmt else ())
            if isinstance(s, Call):
                if self.checks_noops or not is_noop(s):
                    self.call(context, s)
            elif not is_noop(s):
                self.stmt(context, s)
            context = context.after(s)

    def each_alone(self, context: Context, block: Sequence[Stmt], new: set[Stmt]) -> None:
        """What is `new` or heeds integer data, knowing nothing of the values stored before it."""
        for position, s in enumerate(block):
            if isinstance(s, WindowStmt):
                return self.block(tracking(context), block[position:])
            if s in new or _heeds_integers(s):
                self.block(tracking(context), [s])
            else:
                for field, inner in blocks(s):
                    self.each_alone(context.inside(s, field), inner, new)
            context = context.after(s)

    def steady(self, context: Context, s: Stmt, later: Iterable[Stmt]) -> None:
        """A rewrite may evaluate a bound or an argument again, so it must keep its value."""
        indices = filter(is_computed_index, parts_of(s.operands))
        if is_noop(s) or not (reads := [e for e in parts_of(indices) if type(e) is Read]):
            return
        written = set[Sym]()
        for other in (s, *later):
            written.update(map(context.root, written_names(other)))
            context = context.after(other) if isinstance(other, Alloc | WindowStmt) else context
        for e in reads:
            if context.root(e.name) in written:
                raise self.error(
                    f"`{e.name}` is written while `{stmt_head(s)}` depends on it",
                    at=e,
                    hint=f"copy it first, as in `kept = {expr_text(e)}`, and use the copy here",
                )

    def stmt(self, context: Context, s: Stmt) -> None:
        for e in operands(s):
            self.expr(context, e)
        if isinstance(s, Alloc):
            _require_affine(s.shape, self)
            self.extents(context, s)
        if isinstance(s, For):
            ordered = at_most(context.term(s.lo), context.term(s.hi))
            # A loop bounded by data is simply empty when its bounds are the wrong way round.
            if not context.facts.evidently(ordered) and not index_reads((s.lo, s.hi)):
                claim = f"`{expr_text(s.lo)} <= {expr_text(s.hi)}`, as loop `{s.name}` needs"
                self.require(context, ordered, claim, s, "assert it, or put the loop under an `if`")
        for field, block in blocks(s):
            if block:
                self.block(context.inside(s, field), block)

    def extents(self, context: Context, declaration: Param | Alloc) -> None:
        for extent in declaration.shape:
            # `partial_eval` may leave an argument that is always empty.
            is_empty = isinstance(declaration, Param) and constant_value(extent) == 0
            least = 0 if is_empty or may_be_zero(context.proc, extent) else 1
            sign = "positive" if least else "not negative"
            claim = f"the extent `{expr_text(extent)}` of `{declaration.name}` is {sign}"
            enough = at_most(least, context.term(extent))
            self.require(context, enough, claim, declaration, "assert that it is")

    def expr(self, context: Context, e: Expr) -> None:
        if type(e) is ForAll:
            self.expr(context, e.lo)
            self.expr(context, e.hi)
            self.expr(context.over(e), e.body)
            return
        parts = context.operands(e) if self.short_circuits else zip(repeat(context), e.operands)
        for inner, child in parts:
            if type(child) is not Var and type(child) is not Const:
                self.expr(inner, child)
        if type(e) is Read:
            if e.type.is_control:
                context.require_index_source(e)
            if e.idx:
                self.element(context, context.buffer(e.name), context.cell(e.idx), e)

    def element(self, context: Context, view: View, cell: Cell, node: Expr | Call) -> None:
        for level, position in view.levels(cell):
            inside = level.holds(position)
            if not context.facts.proves(inside):
                what = (
                    f"the call of `{node.callee.name}`"
                    if isinstance(node, Call)
                    else f"`{expr_text(node)}`"
                )
                hint = _DATA_HINT if _involves_data(context, inside) else _BOUNDS_HINT
                self.require(context, inside, f"{what} stays within `{level.name}`", node, hint)

    def call(self, context: Context, s: Call) -> None:
        callee, inner = s.callee, context.callee(s)
        reads_operands = callee.instr is not None and callee.instr.reads_operands
        places = noop_only_params(callee)
        views = []
        for param, arg in zip(callee.params, s.args):
            if param.name not in places or reads_operands:
                by_reference = param.type.is_data and isinstance(arg, Read | Window)
                for e in operands(arg) if by_reference else (arg,):
                    self.expr(context, e)
                if by_reference:
                    views.append((param.name, inner.buffer(param.name)))
            self.argument(context, inner, s, param, arg)
        for assertion in callee.asserts:
            holds = inner.formula(assertion)
            if holds is False and is_noop(s):
                # A C compiler checks a hint's literals even in code that never runs.
                raise self.error(
                    f"could not prove that this call meets `assert {expr_text(assertion)}` "
                    f"of `{callee.name}`: it never does",
                    at=s,
                )
            if not context.facts.proves(holds):
                claim = f"this call meets `assert {expr_text(assertion)}` of `{callee.name}`"
                is_setting = ReadConfig in map(type, parts_of([assertion]))
                self.require(context, holds, claim, s, _SETTING_HINT if is_setting else _CALL_HINT)
        for name, view in views:
            if reads_operands and name in places:
                claim = f"what `{callee.name}` reads stays within `{view.name}`"
                self.require(context, _fits(view), claim, s, _BOUNDS_HINT)
            elif callee.instr is None and name in loaded_by_noops(callee):
                claim = f"the argument for `{name}` stays within `{view.root}`"
                hint = f"a no-op in `{callee.name}` may load any element of it: pass no overhang"
                self.require(context, _fits(view), claim, s, hint)
        self.touched_elements(context, s, [(n, view) for n, view in views if n not in places])

    def argument(self, context: Context, inner: Context, s: Call, param: Param, arg: Expr) -> None:
        def require(claim: Formula, what: str, hint: str) -> None:
            if not context.facts.proves(claim):
                given = f"`{expr_text(arg)}`, given for `{param.name}` of `{s.callee.name}`"
                self.require(context, claim, f"{given}, {what}", arg if arg.span else s, hint)

        if param.type in LEAST_SIZES:
            least = 0 if param.name in noop_only_params(s.callee) else LEAST_SIZES[param.type]
            size = at_most(least, context.term(arg))
            require(size, f"is at least {least}", "put the call under an `if`, or add an assert")
        elif param.type.is_data and isinstance(arg, Read | Window):
            shape, wanted = inner.buffer(param.name).shape, inner.cell(param.shape)
            same = len(shape) == len(wanted) and all_of(map(equal, shape, wanted))
            extents = ", ".join(map(expr_text, param.shape))
            require(same, f"has the shape [{extents}]", "pass a window of that shape")
            if param.name in index_buffers(s.callee):
                context.require_index_source(arg)
        elif param.type.is_data and param.name in written_buffers(s.callee):
            raise self.error(
                f"`{s.callee.name}` writes `{param.name}`, so it must be given a buffer", at=arg
            )
        elif (
            isinstance(arg, ReadConfig)
            and arg.type.is_data
            and (arg.config, arg.field) in written_fields(s.callee)
        ):
            raise self.error(
                f"`{expr_text(arg)}` is passed by reference to a callee that also writes it",
                at=arg,
                hint="copy the field to a scalar, and pass that",
            )

    def touched_elements(self, context: Context, s: Call, views: list[tuple[Sym, View]]) -> None:
        """Windows may overhang or overlap, as long as the elements touched do not."""
        written = written_buffers(s.callee)
        by_root: dict[Sym, list[Sym]] = {}
        for name, view in views:
            by_root.setdefault(view.root, []).append(name)
        shared = [names for names in by_root.values() if names[1:] and written.intersection(names)]
        doubtful = [name for name, view in views if not context.facts.proves(_fits(view))]
        if not shared and not doubtful:
            return
        from schedc.analysis.dependence import require_apart
        from schedc.analysis.effects import Effects, Kind

        effects = Effects.through_arguments(context, s)
        for access in (access for name in doubtful for access in effects[name]):
            if access.kind is not Kind.LAYOUT and access.view is not None:
                guarded = context.assuming(all_of(access.guard))
                self.element(guarded, access.view, access.view_cell, s)
        for names in shared:
            require_apart(s, {name: effects[name] for name in names})


def _require_affine(exprs: Iterable[Expr], checker: _Checker) -> None:
    for e in filter(is_computed_index, parts_of(exprs)):
        raise checker.error(
            f"`{expr_text(e.operands[0])}` is not affine, as an extent or an assert must be",
            at=e,
            hint="one side of `*` must be a constant, a divisor a positive constant, "
            "and data an element of an integer argument that is only read",
        )


def _heeds_integers(s: Stmt) -> bool:
    """Whether it tests integer data or takes an index from some, itself or in a callee."""
    if "heeds_integers" not in s.memo:
        parts = parts_of(s.operands)
        deciding = parts_of(e for e in parts if e.type.is_control)
        s.memo["heeds_integers"] = any(
            is_computed_index(e) or (type(e) is Read and not e.type.concrete.is_float)
            for e in deciding
        ) or bool(isinstance(s, Call) and index_buffers(s.callee))
    return bool(s.memo["heeds_integers"])


def _involves_data(context: Context, claim: Formula) -> bool:
    subjects = [claim, *(end for loop in context.loops for end in (loop.lo, loop.hi))]
    lookups = [atom for subject in subjects for atom in atoms(subject) if type(atom) is Lookup]
    return any(isinstance(lookup.function, Computed) for lookup in lookups)


def _fits(view: View) -> Formula:
    """That all of the view lies within each view below it."""
    corners = (ZERO,) * len(view.shape), tuple([extent - 1 for extent in view.shape])
    below = [pair for corner in corners for pair in list(view.levels(corner))[1:]]
    return all_of([level.holds(cell) for level, cell in below])
