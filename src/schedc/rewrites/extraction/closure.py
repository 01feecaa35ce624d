"""Closing a block over what it uses: the parameters and asserts of its new procedure."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from schedc.analysis.context import Context
from schedc.analysis.expressions import expression_of
from schedc.analysis.usage import index_reads, written_fields
from schedc.arith.terms import Affine
from schedc.ir import build
from schedc.ir.binding import Declaration, clone, expr_symbols, free_symbols, rename, rename_expr
from schedc.ir.build import fresh
from schedc.ir.nodes import (
    Aligned,
    Alloc,
    Call,
    Expr,
    For,
    If,
    Interval,
    Param,
    Proc,
    Read,
    ReadConfig,
    Stride,
    Var,
    WindowStmt,
)
from schedc.ir.paths import Path, ancestors, declarations_at
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import Block, parts_of, walk_expr, walk_exprs, walk_stmts

_BOUNDARIES = (64, 32, 16)


class Closure(NamedTuple):
    """A block with its parameters and asserts, all still in the caller's names."""

    params: tuple[Param, ...]
    args: tuple[Expr, ...]
    asserts: tuple[Expr, ...]
    body: Block

    def procedure(self, name: str, out_of_line: bool = False) -> Proc:
        names = {param.name: param.name.copy() for param in self.params}
        params = [
            replace(p, name=names[p.name], shape=tuple([rename_expr(e, names) for e in p.shape]))
            for p in self.params
        ]
        asserts = tuple([rename_expr(assertion, names) for assertion in self.asserts])
        body = rename(clone(self.body), names)
        return Proc(name, tuple(params), asserts, body, None, out_of_line)


class Site:
    """Where a block stands, with any windows that are to be made for it."""

    def __init__(self, proc: Proc, path: Path, windows: Sequence[WindowStmt] = ()) -> None:
        self.proc, self.path, self.windows = proc, path, {w.name: w.rhs for w in windows}
        self.context = Context.at(proc, path).after_all(windows)
        self.declarations: list[Declaration] = []
        for declaration in declarations_at(proc, path):
            self.declarations += [declaration]
            self.declarations += [w for w in windows if w.rhs.name is declaration.name]

    def close(self, body: Block, widely: bool = False) -> Closure:
        """The closure over what the body uses; `widely`, over every control variable too."""
        facts = self.facts()
        used = free_symbols(body)
        if widely:
            used |= {d.name for d in self.declarations if _is_control(d)}
            used |= {read.name for read in index_reads(facts)}
        params = {d.name: self.param(d) for d in self.declarations if d.name in used}
        while (
            missing := {s for p in params.values() for e in p.shape for s in expr_symbols(e)} - used
        ):
            used |= missing
            params = {d.name: self.param(d) for d in self.declarations if d.name in used}
        ordered = list(params.values())
        if any(isinstance(d, WindowStmt) and d.name in used for d in self.declarations):
            # A window's extents may use a variable that was declared after its buffer.
            ordered.sort(key=lambda param: param.type.is_data)
        if widely:
            facts += self.config_facts(body)
        facts += self.settings(body, widely)
        facts += [fact for p in ordered for fact in self.layout_facts(p, widely)]
        asserts = dict.fromkeys(fact for fact in facts if expr_symbols(fact) <= used)
        return Closure(tuple(ordered), tuple(map(self.arg, ordered)), tuple(asserts), body)

    def with_windows_inside(self, body: Block) -> Block:
        """The body after copies of the outer window statements that it needs, so it takes roots."""
        for declaration in reversed(self.declarations):
            if isinstance(declaration, WindowStmt) and declaration.name in free_symbols(body):
                body = (declaration, *body)
        return body

    def param(self, declaration: Declaration) -> Param:
        match declaration:
            case For():
                return Param(declaration.name, Scalar.INDEX, (), False, None)
            case Alloc(name, kind, shape, mem):
                return Param(name, kind, shape, False, mem)
            case WindowStmt(name, window):
                view = self.context.buffer(name)
                slices = [entry for entry in window.idx if isinstance(entry, Interval)]
                extents = [
                    expression_of(self.context, extent) or build.sub(entry.hi, entry.lo)
                    for extent, entry in zip(view.shape, slices)
                ]
                return Param(name, window.type, tuple(extents), True, view.storage.mem)
        return fresh(declaration)

    def arg(self, param: Param) -> Expr:
        if param.type.is_control:
            return Var(param.name, param.type)
        return self.windows.get(param.name) or Read(param.name, (), param.type)

    def facts(self) -> list[Expr]:
        """The caller's asserts, then from the inside out what its loops and ifs ensure."""
        facts = list(self.proc.asserts)
        enclosing = ancestors(self.proc, self.path)
        for (_, s), (field, _) in zip(enclosing[::-1], self.path[::-1]):
            if isinstance(s, For):
                facts += [build.op("<=", s.lo, s.name), build.op("<", s.name, s.hi)]
            elif isinstance(s, If):
                facts.append(build.op("==", s.cond, field == "body"))
        # A test on data is no fact, and a config field may have changed since it was tested.
        steady = (f for f in facts if not any(e.type.is_data for e in walk_expr(f)))
        return [fact for fact in steady if self.context.proves(fact)]

    def config_facts(self, body: Block) -> Iterator[Expr]:
        for e in dict.fromkeys(walk_exprs(body)):
            if isinstance(e, ReadConfig) and e.type.is_index:
                yield from self.value_fact(e)

    def value_fact(self, e: ReadConfig) -> Iterator[Expr]:
        value = expression_of(self.context, self.context.term(e))
        if value is not None and value != e:
            yield build.op("==", e, value)

    def settings(self, body: Block, even_if_written: bool) -> Iterator[Expr]:
        """What is known of the config fields that the body's callees assert something of."""
        written = set() if even_if_written else {key for s in body for key in written_fields(s)}
        callees = dict.fromkeys(s.callee for s in walk_stmts(body) if isinstance(s, Call))
        for e in (e for callee in callees for e in parts_of(callee.asserts)):
            if isinstance(e, ReadConfig) and (e.config, e.field) not in written:
                if e.type.is_bool:
                    either: list[Expr] = [e, build.op("==", e, False)]
                    yield from (fact for fact in either if self.context.proves(fact))
                else:
                    yield from self.value_fact(e)

    def layout_facts(self, param: Param, of_whole_buffers: bool) -> Iterator[Expr]:
        """Strides and alignment that the caller knows, and that a parameter's type does not say."""
        is_new_window = isinstance(self.context.declaration(param.name), WindowStmt)
        if not param.shape or not (is_new_window or of_whole_buffers):
            return
        view = self.context.buffer(param.name)
        for dim in range(len(param.shape)) if param.is_window else ():
            if (value := _known_value(self.context, view.stride(dim))) is not None:
                yield build.op("==", Stride(param.name, dim, Scalar.STRIDE), value)
        for boundary in _BOUNDARIES:
            if self.context.proves(view.starts_aligned(boundary)):
                yield Aligned(param.name, boundary, Scalar.BOOL)


def _is_control(declaration: Declaration) -> bool:
    return isinstance(declaration, For) or (
        isinstance(declaration, Param) and declaration.type.is_control
    )


def _known_value(context: Context, term: Affine) -> int | None:
    least = context.facts.least(term)
    return least if least == context.facts.greatest(term) else None
