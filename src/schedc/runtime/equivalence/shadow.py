"""A procedure that also computes how far a schedule may move each of its values.

One tolerance for all outputs is too tight where a sum cancels and too loose everywhere else. So
each buffer gets a twin that holds the leeway of every element (see leeway.h), and each operation a
rule for its result's leeway. Instructions count as their bodies. The result is ordinary IR, which
runs at the speed of C.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from schedc.analysis.context import Context
from schedc.analysis.overflow import known_to_fit, within_64_bits
from schedc.analysis.races import shared_totals
from schedc.errors import InternalError
from schedc.ir import build
from schedc.ir.config import Config, ConfigField
from schedc.ir.hints import is_noop, noop_only_params
from schedc.ir.memory import DRAM
from schedc.ir.node import LoopMode, Sym
from schedc.ir.nodes import (
    Alloc,
    Assign,
    Bitcast,
    Call,
    Cast,
    Const,
    Expr,
    ExternCall,
    For,
    If,
    Op,
    Param,
    Proc,
    Read,
    ReadConfig,
    Reduce,
    Stmt,
    Window,
    WindowStmt,
    WriteConfig,
)
from schedc.ir.numbers import convert
from schedc.ir.operators import OPERATORS
from schedc.ir.paths import walk_paths
from schedc.ir.precision import settle_precision
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import Block, map_expr, walk_expr, with_operands
from schedc.runtime.equivalence import leeway
from schedc.runtime.equivalence.leeway import double, format_of

F64 = Scalar.F64
_NONE = double(0)
_TREE_DEPTH = 4  # of a sum over an instruction's lanes


class Retyped(NamedTuple):
    """Which kinds of precision differ between the two procedures."""

    floats: bool
    integers: bool


class _Zeroed(DRAM):
    """A twin starts with no leeway, so that reading an unset value excuses nothing."""

    @classmethod
    def alloc(cls, new_name: str, prim_type: str, shape: list[str], srcinfo: object) -> str:
        if not shape:
            return super().alloc(new_name, prim_type, shape, srcinfo)
        count = " * ".join(f"({extent})" for extent in shape)
        return f"double *{new_name} = calloc({count}, sizeof(double));\nif (!{new_name}) abort();"


class Shadow:
    """`proc` takes the original's arguments, then a twin for each buffer, then a scalar `doubt`.

    Twins and `doubt` start at zero. `doubt` counts the branches that may rightly go either way.
    `fields` gives the config field that stands for each of the original's.
    """

    def __init__(self, proc: Proc, fields: list[ConfigField], retyped: Retyped) -> None:
        self.retyped = retyped
        names = {key: f"field{number}" for number, key in enumerate(fields)}
        types = {name: config.lookup_type(field) for (config, field), name in names.items()}
        twins = [(f"{name}_twin", F64) for name, kind in types.items() if kind.is_data]
        self.config = Config("shadow_fields", [*types.items(), *twins], readwrite=True)
        self.fields = {key: (self.config, name) for key, name in names.items()}
        self.callees: dict[Proc, Proc] = {}
        self.proc = known_to_fit(_Builder(self, proc).procedure("shadow", proc.params))

    def callee(self, proc: Proc) -> Proc:
        if proc not in self.callees:
            places = noop_only_params(proc)
            kept = [
                replace(p, is_window=bool(p.shape)) for p in proc.params if p.name not in places
            ]
            built = _Builder(self, proc).procedure("", tuple(kept))
            self.callees[proc] = known_to_fit(replace(built, name=f"shadow{len(self.callees)}"))
        return self.callees[proc]


class _Value(NamedTuple):
    value: Expr
    leeway: Expr


class _Builder:
    """Every intermediate value gets a variable, since its leeway's rule names it again."""

    def __init__(self, shadow: Shadow, proc: Proc) -> None:
        self.shadow = shadow
        self.proc = proc
        self.twins: dict[Sym, Sym] = {}
        self.doubt = Read(Sym("doubt"), (), F64)
        self.out: list[Stmt] = []
        self.regrouped = _regrouped(proc)

    def procedure(self, name: str, params: tuple[Param, ...]) -> Proc:
        own = [replace(p, type=p.type.concrete, mem=p.mem and DRAM) for p in params]
        twins = [replace(p, name=self.twin(p.name), type=F64) for p in own if p.type.is_data]
        doubt = Param(self.doubt.name, F64, (), False, DRAM)
        body = build.or_pass(self.block(settle_precision(within_64_bits(self.proc)).body))
        return Proc(name, (*own, *twins, doubt), (), body, None)

    def twin(self, name: Sym) -> Sym:
        return self.twins.setdefault(name, Sym(f"{name}_twin"))

    def block(self, stmts: Block) -> Block:
        outer, self.out = self.out, []
        for s in stmts:
            if not is_noop(s):
                self.stmt(s)
        inner, self.out = self.out, outer
        return tuple(inner)

    def stmt(self, s: Stmt) -> None:
        new: list[Stmt]
        match s:
            case Assign() | Reduce():
                pair = self.value(s.rhs if isinstance(s, Assign) else _sum(s.target, s.rhs))
                place = self.place(s.target)
                if combiner := self.regrouped.get(s.tag):
                    before, form = self.variable(place.value), format_of(s.target.type)
                    rule = leeway.call("regrouped", *pair, before, combiner == "*", *form)
                    pair = _Value(pair.value, rule)
                new = [Assign(a, b) for a, b in zip(place, pair) if isinstance(a, Read)]
            case WriteConfig():
                config, field = self.shadow.fields[s.config, s.field]
                sources = self.value(s.rhs) if s.rhs.type.is_data else [self.control(s.rhs)]
                fields = field, f"{field}_twin"
                new = [WriteConfig(config, name, e) for name, e in zip(fields, sources)]
            case If():
                cond = self.control(s.cond)
                new = [If(cond, build.or_pass(self.block(s.body)), self.block(s.orelse))]
            case For():
                body = build.or_pass(self.block(s.body))
                new = [For(s.name, self.control(s.lo), self.control(s.hi), body, LoopMode.SEQ)]
            case Alloc():
                shape = tuple(map(self.control, s.shape))
                twin = Alloc(self.twin(s.name), F64, shape, _Zeroed)
                new = [Alloc(s.name, s.type, shape, DRAM), twin]
            case WindowStmt():
                pairs = zip((s.name, self.twin(s.name)), self.place(s.rhs))
                new = [WindowStmt(name, view) for name, view in pairs if isinstance(view, Window)]
            case Call():
                new = [self.call(s)]
            case _:
                raise InternalError(f"a {type(s).__name__} has no shadow")
        self.out += new

    def call(self, s: Call) -> Call:
        places = noop_only_params(s.callee)
        args, twins = [], []
        for p, e in zip(s.callee.params, s.args):
            if p.name in places:
                continue
            if p.type.is_control:
                args.append(self.control(e))
            else:
                arg, twin = self.value(e)
                args.append(arg)
                twins.append(self.variable(twin) if isinstance(twin, Const) else twin)
        return Call(self.shadow.callee(s.callee), (*args, *twins, self.doubt), False)

    def control(self, e: Expr) -> Expr:
        def rewrite(part: Expr) -> Expr:
            if isinstance(part, ReadConfig):
                return ReadConfig(*self.shadow.fields[part.config, part.field], part.type)
            return part

        match e:
            case Op(args=(left, right)) if left.type.is_data:
                a, b = self.value(left), self.value(right)
                self.out.append(Reduce(self.doubt, leeway.call("undecided", *a, *b)))
                return build.op(e.op, a.value, b.value)
            case Op("and" | "or", (first, second)) if any(
                part.type.is_data for part in walk_expr(second)
            ):
                one, zero = double(1), double(0)
                truth = Op("if", (one, second, zero), F64)
                sides = (truth, first, zero) if e.op == "and" else (one, first, truth)
                return build.op("==", self.chosen(Op("if", sides, F64)).value, one)
            case Op() if e.type is Scalar.BOOL:
                return build.op(e.op, *map(self.control, e.args))
        return map_expr(e, rewrite)

    def place(self, e: Read | Window) -> _Value:
        own = replace(e, idx=tuple(map(self.control, e.idx)))
        return _Value(own, replace(own, name=self.twin(e.name), type=F64))

    def variable(self, e: Expr) -> Read:
        variable = Read(Sym("t"), (), e.type)
        self.out += Alloc(variable.name, e.type, (), DRAM), Assign(variable, e)
        return variable

    def value(self, e: Expr) -> _Value:
        exact: Expr | None = None
        match e:
            case Read() | Window():
                return self.place(e)
            case ReadConfig():
                config, field = self.shadow.fields[e.config, e.field]
                return _Value(
                    ReadConfig(config, field, e.type), ReadConfig(config, f"{field}_twin", F64)
                )
            case Op("if"):
                return self.chosen(e)
            case Cast() if e.arg.type.is_control:
                return _Value(self.variable(replace(e, arg=self.control(e.arg))), _NONE)
            case Const():
                result: Expr = self.variable(Const(convert(e.value, e.type), e.type))
                rule, exact = _NONE, double(convert(e.value, F64))
            case Cast() | Bitcast():
                a = self.value(e.arg)
                result = self.variable(replace(e, arg=a.value))
                rule = self.conversion(e, result, a)
                exact = a.value if isinstance(e, Cast) else None
            case Op() | ExternCall():
                args = list(map(self.value, e.args))
                result = self.variable(replace(e, args=tuple(a.value for a in args)))
                rule = self.operation(e, result, args)
                if isinstance(e, Op) and e.type.is_integer and e.op in ("+", "-", "*", "/"):
                    exact = build.op(e.op, *(double(a.value) for a in args))
            case _:
                raise InternalError(f"a {type(e).__name__} has no shadow")
        if self.shadow.retyped.integers if e.type.is_integer else self.shadow.retyped.floats:
            rule = leeway.call("retyped", rule, result, exact or result)
        return _Value(result, rule if isinstance(rule, Const | Read) else self.variable(rule))

    def chosen(self, e: Op) -> _Value:
        """Each side is computed under a branch, since the other may be out of bounds."""
        then, condition, otherwise = e.args
        name = Sym("chosen")
        self.stmt(Alloc(name, e.type, (), DRAM))
        first, second = (Assign(Read(name, (), e.type), side) for side in (then, otherwise))
        self.stmt(If(condition, (first,), (second,)))
        return self.place(first.target)

    def conversion(self, e: Cast | Bitcast, result: Expr, a: _Value) -> Expr:
        if isinstance(e, Bitcast):
            return leeway.call("bitcast", *a)
        if e.type.is_integer:
            return self.spread(e, result, [a])
        if e.type is F64 or (e.type is Scalar.F32 and e.arg.type.bits < 32):
            return leeway.call("widen", a.leeway)
        return leeway.call("narrow", result, *a, *format_of(e.type))

    def operation(self, e: Op | ExternCall, result: Expr, args: list[_Value]) -> Expr:
        if isinstance(e, Op) and e.type.is_integer:
            return leeway.call("discrete", args[0].leeway, args[-1].leeway)
        if e.type.is_integer:
            return self.spread(e, result, args)
        form = format_of(e.type)
        depth = _TREE_DEPTH if self.proc.instr else 0
        match e, args:
            case Op("neg" | "abs"), [a]:
                return a.leeway
            case Op("+"), [a, b]:
                return leeway.call("add", result, *a, *b, depth, *form)
            case Op("-"), [a, b]:
                negated = build.op("neg", b.value)
                return leeway.call("add", result, *a, negated, b.leeway, depth, *form)
            case Op("*" | "/" as op), [a, b]:
                return leeway.call("multiply" if op == "*" else "divide", result, *a, *b, *form)
            case Op("fma"), [a, b, c]:
                product = self.variable(build.mul(a.value, b.value))
                rule = leeway.call("multiply", product, *a, *b, *form)
                return leeway.call("add", result, product, rule, *c, 1, *form)
            case Op("max" | "min" as op), [a, b]:
                return leeway.call("extreme", *a, *b, op == "max")
            case Op(op), [a, *_] if ulps := OPERATORS[op].ulps:
                spread, domain = (
                    self.spread(e, result, args),
                    leeway.domain_of(OPERATORS[op], e.type),
                )
                return leeway.call("math", result, a.value, spread, ulps, *domain, *form)
        return leeway.call("round", result, self.spread(e, result, args), *form)

    def spread(self, e: Op | ExternCall | Cast, result: Expr, args: list[_Value]) -> Expr:
        """How far the result moves when each operand in turn goes to the ends of its range."""
        total = _NONE
        for position, a in enumerate(args):
            ends: list[Expr] = []
            for side in (-1, 1):
                moved = [other.value for other in args]
                moved[position] = Cast(leeway.call("end", *a, side), a.value.type)
                ends.append(with_operands(e, moved))
            total = leeway.call("spread", total, result, *ends, a.leeway)
        return total


def _regrouped(proc: Proc) -> dict[object, str]:
    """By tag, the sums and products of floats that `par` loops share among their threads."""
    return {
        s.tag: reduction.combiner.name
        for path, loop in walk_paths(proc)
        if isinstance(loop, For) and loop.mode is LoopMode.PAR
        for (s, _), reduction in shared_totals(Context.at(proc, path), loop).items()
        if isinstance(s, Assign | Reduce) and s.target.type.concrete.is_float
        if reduction.combiner.wraps
    }


def _sum(target: Read, addend: Expr) -> Expr:
    kind = target.type
    if not kind.is_narrow_integer:
        return build.add(target, addend)
    return Cast(build.add(Cast(target, Scalar.I32), Cast(addend, Scalar.I32)), kind)
