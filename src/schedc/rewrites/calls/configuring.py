"""The configuration round a call that `replace` makes: what the callee sets, and what it needs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from schedc.analysis.context import Context
from schedc.analysis.usage import read_fields, written_fields, written_names
from schedc.errors import SchedulingError
from schedc.ir import build
from schedc.ir.config import ConfigField
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Call,
    Const,
    Expr,
    Interval,
    Op,
    Proc,
    Read,
    ReadConfig,
    Stmt,
    Stride,
    Var,
    Window,
    WriteConfig,
)
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import Block, map_expr


def without_opening_writes(callee: Proc, stmts: Block) -> Proc:
    """The callee less the config writes that it opens with, if the block has none, and if the
    rest does the same without them."""
    count = next((k for k, s in enumerate(callee.body) if not _only_configures(s)), 0)
    opening, rest = callee.body[:count], callee.body[count:]
    fields = {field for s in opening for field in written_fields(s)}
    if not count or any(map(written_fields, stmts)) or any(fields & read_fields(s) for s in rest):
        return callee
    return replace(callee, body=rest)


def _only_configures(s: Stmt) -> bool:
    return bool(written_fields(s)) and not written_names(s)


def require_unread(writes: Sequence[Stmt], stmts: Block) -> None:
    changed = {field for write in writes for field in written_fields(write)}
    for s in stmts:
        for config, field in read_fields(s) & changed:
            raise SchedulingError(
                f"the block reads {config.name()}.{field}, which configuring the call would change",
                at=s,
            )


def settings(context: Context, call: Call, setters: Sequence[Proc]) -> list[Call]:
    """Calls of setters that would meet the callee's asserts on config fields. They are guesses:
    the asserts are proved afterwards."""
    made = []
    wanted = dict(_wanted(context, call))
    for assertion in build.conjuncts(call.callee.asserts):
        if context.proves(context.callee(call).formula(assertion)):
            continue
        for setting in filter(None, (_setting(setter, wanted, call) for setter in setters)):
            after = context.after(setting)
            if after.proves(after.callee(call).formula(assertion)):
                made.append(setting)
                context = after
                break
    return made


def _wanted(context: Context, call: Call) -> Iterator[tuple[ConfigField, Expr]]:
    for assertion in build.conjuncts(call.callee.asserts):
        match assertion:
            case ReadConfig(config, field):
                yield (config, field), Const(True, Scalar.BOOL)
            case Op("==", (ReadConfig(config, field), value) | (value, ReadConfig(config, field))):
                passed = _as_passed(call, value)
                number = context.constant(passed) if passed.type.is_index else None
                yield (config, field), passed if number is None else build.as_expr(number)


def _as_passed(call: Call, e: Expr) -> Expr:
    """An expression of the callee's, in the caller's names."""
    args = {param.name: arg for param, arg in zip(call.callee.params, call.args)}

    def passed(part: Expr) -> Expr:
        if isinstance(part, Var):
            return args.get(part.name, part)
        if isinstance(part, Stride) and isinstance(arg := args[part.name], Read | Window):
            kept = [dim for dim, index in enumerate(arg.idx) if isinstance(index, Interval)]
            return Stride(arg.name, kept[part.dim] if kept else part.dim, part.type)
        return part

    return map_expr(e, passed)


def _setting(setter: Proc, wanted: dict[ConfigField, Expr], call: Call) -> Call | None:
    values: dict[Sym, Expr] = {}
    for s in setter.body:
        if isinstance(s, WriteConfig) and (s.config, s.field) in wanted:
            values.update(_solved(s.rhs, wanted[s.config, s.field]))
    if any(param.name not in values for param in setter.params):
        return None
    return Call(setter, tuple(values[p.name] for p in setter.params), False, span=call.span)


def _solved(written: Expr, wanted: Expr) -> dict[Sym, Expr]:
    """The argument for which a setter writes what is wanted, if it writes it or a multiple."""
    match written, wanted:
        case Var(name), _:
            return {name: wanted}
        case Op("*", (Const(int(factor)), part)), Const(int(number)) if factor:
            return _solved(part, build.as_expr(number // factor))
        case Op("*", (Const(factor), part)), Op("*", (Const(other), rest)) if factor == other:
            return _solved(part, rest)
    return {}
