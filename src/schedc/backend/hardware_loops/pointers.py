"""Turning the affine addresses in a loop into pointers that advance on each trip.

Accesses that move together share a pointer. To the analysis it is a window that starts anew on each
trip, so the rest of the back end emits them, and nested loops, as it would any other.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import pairwise
from typing import NamedTuple

from schedc.analysis.effects import written_buffers
from schedc.analysis.usage import loaded_by_noops
from schedc.backend import cexpr, cstmt
from schedc.backend.buffers import Holder, Storage, has_plain_windows
from schedc.backend.expressions import start_of, value
from schedc.backend.frame import Frame
from schedc.backend.hardware_loops.rules import HardwareLoops, PostUpdate
from schedc.backend.hardware_loops.templates import Templates
from schedc.backend.motion import LoopScope, Motion
from schedc.backend.signatures import pointer_type
from schedc.ir.build import add, interval
from schedc.ir.hints import is_noop, noop_only_params
from schedc.ir.node import Sym
from schedc.ir.nodes import Call, Expr, For, Interval, Read, Stmt, Window, WindowStmt
from schedc.ir.sums import Sum, expr_of, sum_of
from schedc.ir.traverse import (
    Block,
    map_operands,
    map_stmts,
    operands,
    walk_expr,
    walk_stmts,
)


class _Use(NamedTuple):
    stmt: Stmt
    access: Read | Window
    motions: tuple[Motion, ...]


@dataclass
class _Pointer:
    """It starts each trip at the first of its uses."""

    window: Sym
    uses: list[_Use] = field(default_factory=list)

    def offsets(self, use: _Use) -> list[Sum[Expr]]:
        pairs = zip(use.motions, self.uses[0].motions)
        return [own.rest + own.fixed - first.fixed for own, first in pairs]


class Pointers:
    """`setup` goes before the loop, `windows` are to be assumed within it, and `steps` end it."""

    def __init__(self, rules: HardwareLoops, frame: Frame, loop: For, templates: Templates) -> None:
        self.rules, self.frame, self.loop, self.templates = rules, frame, loop, templates
        self.scope = LoopScope(loop)
        self.setup: list[cstmt.Stmt] = []
        self.windows: list[WindowStmt] = []
        self.steps: list[cstmt.Stmt] = []
        self._by_motion: dict[object, _Pointer] = {}
        for s in walk_stmts(loop.body):
            for use in self._uses(s) if not is_noop(s) else ():
                new = _Pointer(use.access.name.copy())
                self._by_motion.setdefault(_key(use), new).uses.append(use)
        for key, pointer in list(self._by_motion.items()):
            if self._declare(pointer):
                del self._by_motion[key]  # it moves within a trip, so nothing else may use it

    def _use(self, s: Stmt, e: Expr) -> _Use | None:
        if not isinstance(e, Read | Window) or e.name in self.scope.declared:
            return None
        if e.name in loaded_by_noops(self.frame.proc) and _may_be_tested(s, e):
            return None
        memory = self.frame.views[e.name].storage.memory
        if not (memory.has_address() and has_plain_windows(memory)):
            return None
        motions = tuple(self.scope.motion(start_of(entry)) for entry in e.idx)
        return _Use(s, e, motions) if any(motion.step for motion in motions) else None

    def _uses(self, s: Stmt) -> Iterator[_Use]:
        for operand in operands(s) if not _needs_own_names(s) else ():
            yield from filter(None, (self._use(s, e) for e in walk_expr(operand)))

    def _declare(self, pointer: _Pointer) -> bool:
        """Whether the instructions that use it advance it themselves."""
        frame, (_, access, motions) = self.frame, pointer.uses[0]
        view, lo = frame.views[access.name], sum_of(self.loop.lo)
        storage, name = view.storage, frame.names.declare(f"{access.name}_at")
        first = view.moved([value(frame, expr_of(m.fixed + lo * m.step)) for m in motions])
        is_const = frame.facts.root(access.name) not in written_buffers(frame.proc)
        c_type = pointer_type(frame.dialect, storage.type, storage.memory, is_const)
        start = cexpr.add(storage.pointer, first.offset())
        self.setup.append(cstmt.Declaration(name, f"{c_type}{name} = {start};"))

        extents = tuple(storage.extents[dim] for dim in view.dims)
        moving = Storage(
            name, Holder.POINTER, storage.type, storage.memory, extents, tuple(view.strides)
        )
        frame.views[pointer.window] = moving.whole(is_window=True)
        starts = [expr_of(m.fixed + sum_of(self.scope.variable) * m.step) for m in motions]
        spans = tuple(interval(start, add(start, 1)) for start in starts)
        self.windows.append(WindowStmt(pointer.window, Window(access.name, spans, storage.type)))

        if self._post_update(pointer, name, view.strides):
            return True
        step = _distance([motion.step for motion in motions], view.strides)
        self.steps.append(cstmt.Text(f"{name} += {step};"))
        return False

    def _post_update(self, pointer: _Pointer, name: str, strides: list[cexpr.Expr]) -> bool:
        """Have each use leave the pointer at the next, if all of them can."""
        forms = [self._form(use) for use in pointer.uses]
        offsets = [pointer.offsets(use) for use in pointer.uses]
        is_once_each = len({id(use.stmt) for use in pointer.uses}) == len(pointer.uses)
        if not (all(forms) and is_once_each) or any(o.terms for each in offsets for o in each):
            return False
        stops = [[offset.constant for offset in each] for each in offsets]
        stops.append([motion.step for motion in pointer.uses[0].motions])
        for call_form, (here, there) in zip(filter(None, forms), pairwise(stops)):
            step = _distance([b - a for a, b in zip(here, there)], strides)
            self.templates.use(*call_form, name, str(step))
        return True

    def _form(self, use: _Use) -> tuple[Call, PostUpdate, str] | None:
        call = use.stmt
        if not isinstance(call, Call) or call not in self.loop.body:
            return None
        names = [p.name.text for p, arg in zip(call.callee.params, call.args) if arg is use.access]
        forms = [form for form in self.rules.forms if isinstance(form, PostUpdate)]
        fitting = ((call, f, n) for f in forms for n in names if self.templates.fits(call, f, n))
        return next(fitting, None)

    def rewritten(self, body: Block) -> Block:
        """The statements with their accesses going through the pointers."""
        return map_stmts(
            body,
            lambda s: s if _needs_own_names(s) else map_operands(s, partial(self._redirected, s)),
        )

    def _redirected(self, s: Stmt, e: Expr) -> Expr:
        use = self._use(s, e)
        pointer = self._by_motion.get(_key(use)) if use else None
        if use is None or pointer is None:
            return e
        idx: list[Expr] = []
        for entry, offset in zip(use.access.idx, pointer.offsets(use)):
            if isinstance(entry, Interval):
                end = offset + sum_of(entry.hi) - sum_of(entry.lo)
                idx.append(interval(expr_of(offset), expr_of(end)))
            else:
                idx.append(expr_of(offset))
        return replace(use.access, name=pointer.window, idx=tuple(idx))


def _key(use: _Use) -> object:
    return use.access.name, *((m.step, m.fixed.linear) for m in use.motions)


def _distance(steps: list[int], strides: list[cexpr.Expr]) -> cexpr.Expr:
    return reduce(cexpr.add, map(cexpr.multiply, map(cexpr.integer, steps), strides))


def _needs_own_names(s: Stmt) -> bool:
    """Whether it is an instruction that checks an operand's bounds, or spells its buffer's name."""
    info = s.callee.instr if isinstance(s, Call) else None
    return info is not None and (info.reads_operands or "_int}" in info.template)


def _may_be_tested(s: Stmt, e: Read | Window) -> bool:
    """Whether a hint may load an index through it. Only the buffer's own bounds can guard that."""
    has_hint = isinstance(s, Call) and noop_only_params(s.callee)
    return isinstance(s, WindowStmt) or bool(has_hint and e.type.is_control)
