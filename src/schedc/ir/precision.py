"""Settling every precision: the one step between a procedure and both its C and its interpretation.

Afterwards no `R` and no open literal is left outside no-ops, the operands of each operator have
the operator's own type, and each conversion is a `Cast`. A literal keeps the value that was
written: its meaning is that value converted to its type.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from schedc.errors import SchedcTypeError
from schedc.ir import build, literals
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
    Var,
    Window,
    WriteConfig,
)
from schedc.ir.operators import MIRRORED, OPERATORS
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


def own_type(e: Expr) -> Scalar:
    """The type that a data expression has by itself: `LITERAL` if it is made of literals alone.

    It is `e.type`, except where a whole float meets an integer, as in `x / 255.0`. There `e.type`
    is the type that it has on its way to an integer.
    """
    return _Settler(may_mix=True).expr(e).type if depends_on_use(e) else e.type


def depends_on_use(e: Expr) -> bool:
    """Whether the expression has other types where its result does not go to an integer."""
    if e.type.is_literal or (type(e) is not Op and type(e) is not ExternCall):
        return False
    if e.type.is_integer and _working_type(e, e.args, False) is not e.type:
        return True
    return any(map(depends_on_use, e.args))


def fitted_test(e: Op) -> tuple[Op, Scalar]:
    """The same comparison of data, and a type to which both its sides can be converted."""
    op, (x, other) = e.op, e.args
    if x.type.is_literal and not (other.type.is_literal and literals.varies(x)):
        op, x, other = MIRRORED[op], other, x
    if x.type.is_literal:
        kind = literals.python_type(x) if literals.varies(x) else Scalar.F64
    else:
        kind = common_precision(map(own_type, e.args)).concrete.promoted
    if not (kind.is_integer and other.type.is_literal):
        return e, kind
    values = literals.possible_values(other)
    if all(v is not None and literals.is_whole(v) and literals.holds(kind, v) for v in values):
        return e, kind
    if (value := literals.exact_value(other)) is not None:
        op, bound = literals.integer_test(op, kind, value)
        return replace(e, op=op, args=(x, build.literal(bound))), kind
    if kind is Scalar.UI64 and literals.python_type(other) is Scalar.I64:
        clamped = build.op("min", x, build.literal(Scalar.I64.limits[1]))
        e = replace(e, op=op, args=(Cast(clamped, Scalar.I64), other))
    return e, literals.python_type(other)


def settled_expr(e: Expr) -> Expr:
    """An expression by itself, as `settle_precision` would leave it in an instruction."""
    return _Settler(may_mix=True).expr(e)


def addend(s: Reduce) -> Expr:
    """What the statement adds, written so that converting it to the target's type gives that."""

    def whole(e: Expr) -> Expr:
        if not e.type.is_literal:
            if not _is_loose(e, e.type, Scalar.F64):
                return e
        elif type(e) is Op and e.op == "if":
            return with_operands(e, [a if a.type.is_bool else whole(a) for a in e.args])
        elif (value := literals.exact_value(e)) is not None and literals.is_whole(value):
            return Const(int(value), Scalar.LITERAL, e.span, e.tag)
        elif literals.python_type(e) is Scalar.I64:
            return e
        target, text = expr_text(s.target), expr_text(e)
        raise SchedcTypeError(
            f"`{text}` would lose its fraction before it is added to `{target}`, an integer",
            at=e,
            hint=f"write `{target} = {target} + ...`, or cast it: `{s.target.type}({text})`",
        )

    return whole(s.rhs) if s.target.type.is_integer else s.rhs


def literal_precision(destination: Scalar) -> Scalar:
    """The type in which literals alone are rounded, if at all, on their way to this type."""
    return destination.concrete if destination.concrete.is_float else Scalar.F64


def operand_precision(e: Op | ExternCall, default: Scalar = Scalar.F32) -> Scalar:
    """The type in which an operator works, given `default` if its operands are all literals."""
    kind = common_precision([a.type for a in e.args]).concrete
    return default if kind.is_literal else _working_type(e, e.args, True) or kind


def _working_type(e: Op | ExternCall, args: Sequence[Expr], to_integer: bool) -> Scalar | None:
    op = e.op if type(e) is Op else None
    kind = common_precision([a.type for a in args]).concrete
    kind = kind.promoted if op else kind
    return literals.working_type(op, kind, args, to_integer) if kind.is_integer else kind


class _Settler:
    def __init__(self, may_mix: bool) -> None:
        self.may_mix = may_mix

    def stmt(self, s: Stmt) -> Stmt:
        match s:
            case Assign() | Reduce():
                kind = s.target.type.concrete
                if kind.is_storage and isinstance(s, Reduce):
                    raise _storage_error(s.target, kind)
                value = addend(s) if isinstance(s, Reduce) else s.rhs
                return with_operands(s, (self.expr(s.target), self.converted(value, kind)))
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
        if e.type.is_literal:
            return self.literal(e, kind, is_exact=kind.is_integer)
        return build.converted(self.expr(e, kind.is_integer), kind)

    def literal(self, e: Expr, kind: Scalar, is_exact: bool) -> Expr:
        """Literals alone, converted. Unless `is_exact`, each result on the way is rounded."""
        e = fold_negated_literal(e)
        folds = is_exact or type(e) is Const or (type(e) is Op and literals.needs_integers(e.op))
        if folds and (value := literals.exact_value(e)) is not None:
            return Const(value, kind, e.span, e.tag)
        if type(e) is Cast:
            return build.converted(self.expr(e.arg), kind)
        assert isinstance(e, Op | ExternCall)
        own = literal_precision(kind)
        if type(e) is Op and e.op == "if":
            own = kind
        elif literals.varies(e):
            own = literals.python_type(e)
            is_exact = own.is_integer
            if is_exact and not literals.working_type(getattr(e, "op", None), own, e.args):
                raise _unheld_literal(e, own)
        _check_operator(e, own)
        args = tuple(
            [self.expr(a) if a.type.is_bool else self.literal(a, own, is_exact) for a in e.args]
        )
        return build.converted(replace(e, args=args, type=own), kind)

    def expr(self, e: Expr, to_integer: bool = False) -> Expr:
        """`to_integer`: the result goes to an integer, so whole floats in it count as integers."""
        match e:
            case Var():
                return e
            case Read() | Window():
                e = with_operands(e, [a if type(a) is Var else self.expr(a) for a in e.idx])
                return e if e.type is e.type.concrete else replace(e, type=e.type.concrete)
            case _ if e.type.is_literal:
                return self.converted(e, Scalar.F32)
            case Op() if e.args[0].type.is_control:
                pass
            case Op() if e.type.is_bool:
                e, kind = fitted_test(e)
                return replace(e, args=self.in_one_type(e, self.typed_operands(e, False), kind))
            case Op() | ExternCall():
                return self.operation(e, to_integer and e.type.is_integer)
            case Cast() if e.type.is_control:
                return replace(e, arg=self.converted(e.arg, Scalar.I64))
            case Cast():
                return self.converted(e.arg, e.type.concrete)
            case Bitcast():
                return self.bitcast(e)
        return with_operands(e, [self.expr(part) for part in e.operands])

    def typed_operands(self, e: Op | ExternCall, to_integer: bool) -> list[Expr]:
        """The operands, settled but for the literals."""
        args = [a if a.type.is_literal else self.expr(a, to_integer) for a in e.args]
        for arg in e.args:
            if arg.type.is_storage:
                raise _storage_error(arg, arg.type)
        if not self.may_mix and (pair := unlike_operands(e, [a.type for a in args])):
            first, second = (args[position].type for position in pair)
            raise SchedcTypeError(
                f"`{expr_text(e)}` mixes {first} and {second}",
                at=e,
                hint=f"cast one side, as in `{first}({expr_text(e.args[pair[1]])})`, "
                "or use set_precision",
            )
        return args

    def in_one_type(
        self, e: Op | ExternCall, args: Sequence[Expr], kind: Scalar
    ) -> tuple[Expr, ...]:
        takes_integers = type(e) is not Op or OPERATORS[e.op].on_signed is not None
        beside = common_precision([a.type for a in args])
        is_exact = kind.is_integer or (beside.is_integer and takes_integers)
        return tuple(
            [
                self.literal(a, kind, is_exact) if a.type.is_literal else build.converted(a, kind)
                for a in args
            ]
        )

    def operation(self, e: Op | ExternCall, to_integer: bool) -> Expr:
        to_integer = to_integer or (type(e) is Op and literals.needs_integers(e.op))
        args = self.typed_operands(e, to_integer)
        kind = _working_type(e, args, to_integer)
        if kind is None:
            raise _unheld_literal(e, common_precision([a.type for a in args]))
        _check_operator(e, kind)
        return replace(e, args=self.in_one_type(e, args, kind), type=kind)

    def bitcast(self, e: Bitcast) -> Expr:
        arg, kind = self.expr(e.arg, to_integer=True), e.type.concrete
        if kind.bits == 32 and _is_loose(e.arg, arg.type, Scalar.I64):
            arg = build.converted(arg, Scalar.UI32)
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


def _check_operator(e: Op | ExternCall, kind: Scalar) -> None:
    if type(e) is Op:
        operator = OPERATORS[e.op]
        if not (operator.on_signed if kind.is_integer else operator.on_floats):
            raise SchedcTypeError(
                f"`{expr_text(e)}` needs {operator.data.name.lower()}, not {kind}",
                at=e,
                hint="cast or bitcast its operands",
            )


def _is_loose(e: Expr, kind: Scalar, wide: Scalar) -> bool:
    """Whether `e`, which is of type `kind`, is of the type `wide` only because of a literal."""
    return kind is wide and not _declares(e, wide)


def _declares(e: Expr, kind: Scalar) -> bool:
    if isinstance(e, Op | ExternCall) and e.type.is_data:
        return any(_declares(arg, kind) for arg in e.args)
    return e.type is kind


def unlike_operands(e: Op | ExternCall, types: Sequence[Scalar] = ()) -> tuple[int, int] | None:
    """The positions of two operands that may not meet without a cast, if there are any."""
    kinds = [t.concrete for t in types or [a.type for a in e.args]]
    typed = [k for k, kind in enumerate(kinds) if kind.is_data and not kind.is_literal]
    if len({kinds[k] for k in typed}) < 2:
        return None
    if any(_is_loose(e.args[k], kinds[k], Scalar.F64) for k in typed):
        return None
    if any(_is_loose(e.args[k], kinds[k], Scalar.I64) for k in typed):
        typed = [k for k in typed if not (kinds[k].is_integer and kinds[k].bits < 64)]
    elif any(kind.is_narrow_integer for kind in kinds):
        # Arithmetic on narrow integers gives i32, which may go on to meet more of them.
        computed = [k for k in typed if isinstance(e.args[k], Op | ExternCall)]
        typed = [k for k in typed if not (k in computed and kinds[k] is Scalar.I32)]
    return next(((typed[0], k) for k in typed[1:] if kinds[k] is not kinds[typed[0]]), None)


def _unheld_literal(e: Expr, kind: Scalar) -> SchedcTypeError:
    return SchedcTypeError(
        f"no integer type holds both the {kind} and the literal in `{expr_text(e)}`",
        at=e,
        hint=f"to let the literal wrap, cast it to {kind}; or convert the other side to f64",
    )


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
