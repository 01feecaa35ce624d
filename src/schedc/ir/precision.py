"""Settling every precision: the one step between a procedure and both its C and its interpretation.

Afterwards no `R` and no open literal is left outside no-ops, the operands of each operator have
the operator's own type, and each conversion is a `Cast`. A literal keeps the value that was
written: its meaning is that value converted to its type.
"""

from __future__ import annotations

from dataclasses import replace

from schedc.errors import SchedcTypeError
from schedc.ir.equivalence import fold_negated_literal
from schedc.ir.hints import noop_only_params
from schedc.ir.nodes import (
    Alloc,
    Assign,
    Bitcast,
    Call,
    Cast,
    Const,
    Expr,
    ExternCall,
    Noop,
    Op,
    Proc,
    Read,
    Reduce,
    Stmt,
    Window,
    WriteConfig,
)
from schedc.ir.operators import OPERATORS
from schedc.ir.printing import expr_text
from schedc.ir.scalars import Scalar, common_precision
from schedc.ir.traverse import map_stmts, operands, with_operands


def settle_precision(proc: Proc) -> Proc:
    """The procedure with explicit precisions. Its calls still name their unsettled callees."""
    settled: Proc | None = proc.memo.get("settled")
    if settled is None:
        settler = _Settler(may_mix=proc.instr is not None)
        params = tuple(replace(p, type=p.type.concrete) for p in proc.params)
        body = map_stmts(proc.body, settler.stmt)
        settled = proc.memo["settled"] = replace(proc, params=params, body=body)
    return settled


def literal_precision(destination: Scalar) -> Scalar:
    """The type in which literals alone are combined on their way to this type."""
    return Scalar.F64 if destination.is_storage else destination.concrete.promoted


def operand_precision(e: Op | ExternCall, default: Scalar = Scalar.F32) -> Scalar:
    """The type in which an operator works, given `default` if its operands are all literals."""
    kind = common_precision([a.type for a in e.args]).concrete
    if kind.is_literal:
        return default
    return kind.promoted if type(e) is Op else kind


class _Settler:
    def __init__(self, may_mix: bool) -> None:
        self.may_mix = may_mix

    def stmt(self, s: Stmt) -> Stmt:
        match s:
            case Assign() | Reduce():
                kind = s.target.type.concrete
                if kind.is_storage and isinstance(s, Reduce):
                    raise _storage_error(s.target, kind)
                return with_operands(s, (self.expr(s.target), self.converted(s.rhs, kind)))
            case WriteConfig() if (kind := s.config.lookup_type(s.field)).is_data:
                return with_operands(s, [self.converted(s.rhs, kind)])
            case Alloc():
                return replace(s, type=s.type.concrete)
            case Noop():
                return s
            case Call():
                _check_arguments(s)
        return with_operands(s, [self.expr(e) for e in operands(s)])

    def converted(self, e: Expr, kind: Scalar) -> Expr:
        if type(e) is Read and e.type is kind:
            return e
        e = fold_negated_literal(e)
        if type(e) is Const:
            return Const(e.value, kind, e.span, e.tag)
        e = self.expr(e, literal_precision(kind))
        return e if e.type is kind else Cast(e, kind, span=e.span)

    def expr(self, e: Expr, default: Scalar = Scalar.F32) -> Expr:
        match e:
            case Op() if e.args[0].type.is_control:
                return with_operands(e, [self.expr(a) for a in e.args])
            case Op() | ExternCall():
                kind = operand_precision(e, default if e.type.is_data else Scalar.F64)
                self.check_operands(e, kind)
                args = tuple([self.converted(a, kind) for a in e.args])
                return replace(e, args=args, type=kind if e.type.is_data else e.type)
            case Read() | Window():
                return e if e.type is e.type.concrete else replace(e, type=e.type.concrete)
            case Const() if e.type.is_literal:
                return replace(e, type=default)
            case Cast():
                return self.converted(e.arg, e.type.concrete)
            case Bitcast():
                return self.bitcast(e)
        return e

    def bitcast(self, e: Bitcast) -> Expr:
        arg, kind = self.expr(e.arg), e.type.concrete
        if e.arg.type is Scalar.LITERAL:
            problem = "a literal has no bits until it has a type"
        elif arg.type.bits != kind.bits:
            problem = f"{arg.type} has {arg.type.bits} bits and {kind} has {kind.bits}"
        else:
            return replace(e, arg=arg, type=kind)
        raise SchedcTypeError(
            f"cannot bitcast to {kind}: {problem}",
            at=e,
            hint=f"convert first, as in `bitcast({kind}, ui{kind.bits}({expr_text(e.arg)}))`",
        )

    def check_operands(self, e: Op | ExternCall, kind: Scalar) -> None:
        for arg in e.args:
            if arg.type.is_storage:
                raise _storage_error(arg, arg.type)
        if not self.may_mix and (pair := unlike_operands(e)):
            first, second = pair
            raise SchedcTypeError(
                f"`{expr_text(e)}` mixes {first.type.concrete} and {second.type.concrete}",
                at=e,
                hint=f"cast one side, as in `{first.type.concrete}({expr_text(second)})`, "
                "or use set_precision",
            )
        if type(e) is Op:
            operator = OPERATORS[e.op]
            if not (operator.on_signed if kind.is_integer else operator.on_floats):
                raise SchedcTypeError(
                    f"`{expr_text(e)}` needs {operator.data.name.lower()}, not {kind}",
                    at=e,
                    hint="cast or bitcast its operands",
                )


def unlike_operands(e: Op | ExternCall) -> tuple[Expr, Expr] | None:
    """Two operands that may not meet without a cast, if there are any."""
    typed = [a for a in e.args if not a.type.is_literal]
    if len(typed) < 2 or (len(typed) == 2 and typed[0].type is typed[1].type):
        return None
    if any(a.type.is_narrow_integer for a in typed):
        # Arithmetic on narrow integers gives i32, which may go on to meet more of them.
        typed = [a for a in typed if not (isinstance(a, Op | ExternCall) and a.type is Scalar.I32)]
    for other in typed[1:]:
        if other.type.concrete is not typed[0].type.concrete:
            return typed[0], other
    return None


def _storage_error(e: Expr, kind: Scalar) -> SchedcTypeError:
    return SchedcTypeError(
        f"{kind} is for storage only, and has no arithmetic",
        at=e,
        hint=f"convert it first, as in `f32({expr_text(e)})`",
    )


def _check_arguments(call: Call) -> None:
    places = noop_only_params(call.callee)
    for param, arg in zip(call.callee.params, call.args):
        takes_any = param.type is Scalar.R and param.name in places
        if param.type.is_data and not takes_any and arg.type.concrete is not param.type.concrete:
            raise SchedcTypeError(
                f"`{call.callee.name}` takes {param.type.concrete} for `{param.name}`, "
                f"but `{expr_text(arg)}` is {arg.type.concrete}",
                at=arg if arg.span else call,
                hint="use set_precision on the buffer or on the callee",
            )
