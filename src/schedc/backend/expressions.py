"""Expressions of a settled procedure, as C."""

from __future__ import annotations

import re
from functools import lru_cache

from schedc.backend import cexpr, cstmt, scalar
from schedc.backend.buffers import View, has_plain_windows
from schedc.backend.frame import Frame
from schedc.backend.names import CONTEXT
from schedc.errors import ConfigError, InternalError, LimitError, MemGenError
from schedc.ir.binding import expr_symbols
from schedc.ir.extern import extern_precision
from schedc.ir.nodes import (
    Bitcast,
    Cast,
    Const,
    Expr,
    ExternCall,
    Interval,
    Op,
    Read,
    ReadConfig,
    Stride,
    Var,
    Window,
    WriteConfig,
)
from schedc.ir.operators import OPERATORS
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import parts_of

_ARITHMETIC = {"+": cexpr.add, "-": cexpr.subtract, "*": cexpr.multiply}
_CONNECTIVES = {"and": "&&", "or": "||"}
_SIMPLE_CALL = r"\w+\([^()]*\)"


def converted(value: cexpr.Expr, source: Scalar, result: Scalar) -> cexpr.Expr:
    return value if source is result else scalar.conversion_form(source, result).apply(value)


class Translator:
    """Translates expressions at the place where the frame now stands."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame

    def value(self, e: Expr) -> cexpr.Expr:
        if type(e) is Var:
            return self.frame.variables[e.name]
        if type(e) is Const:
            return _literal(e)
        args = list(map(self.value, e.operands))
        match e:
            case Op() if e.args[0].type.is_control:
                return self.control_operator(e, args)
            case Op("if"):
                return cexpr.conditional(args[1], args[0], args[2])
            case Op():
                return self.data_operator(e.op, e.args[0].type, args)
            case Read():
                return self.read(e, self.frame.views[e.name].moved(args))
            case ExternCall():
                return _extern_call(e, args)
            case Cast():
                source, result = (Scalar.I64 if t.is_control else t for t in (e.arg.type, e.type))
                own = self.frame.dialect.operator_forms.get((str(result), source))
                return own.apply(*args) if own else converted(args[0], source, result)
            case Bitcast():
                return scalar.bitcast_form(e.arg.type, e.type).apply(*args)
            case Stride():
                return self.frame.views[e.name].strides[e.dim]
            case ReadConfig():
                return self.config_field(e)
        raise InternalError(f"{type(e).__name__} has no value in C")

    def view(self, e: Read | Window) -> View:
        whole = self.frame.views[e.name]
        if not e.idx:
            return whole
        if not whole.storage.memory.has_address():
            self.frame.register_indices |= expr_symbols(e)
        kept = [k for k, entry in enumerate(e.idx) if type(entry) is Interval]
        translate = self.value if has_plain_windows(whole.storage.memory) else self.folded
        return whole.moved([translate(start_of(entry)) for entry in e.idx], kept)

    def folded(self, e: Expr) -> cexpr.Expr:
        """An index, as a literal if it is constant. Memories tell constants by their text."""
        constant = self.frame.context.constant(e) if self.frame.context else None
        return self.value(e) if constant is None else cexpr.integer(constant)

    def read(self, e: Read, element: View) -> cexpr.Expr:
        memory = element.storage.memory
        if not memory.can_read():
            raise MemGenError(
                f"only an instruction can read `{e.name}`, which is in {memory.name()}",
                at=e,
                hint="replace this statement by an instruction, or use set_memory",
            )
        return cexpr.cast("int64_t", element.element()) if e.type.is_control else element.element()

    def config_field(self, access: ReadConfig | WriteConfig) -> cexpr.Expr:
        if not access.config.is_allow_rw():
            raise ConfigError(
                f"only an instruction can touch `{access.config.name()}.{access.field}`",
                at=access,
                hint="replace this statement by one, or declare the config without readwrite=False",
            )
        member = self.frame.file.context_struct.members[access.config, access.field]
        return cexpr.Expr(f"{CONTEXT}->{member}")

    def data_operator(self, name: str, kind: Scalar, args: list[cexpr.Expr]) -> cexpr.Expr:
        form = self.frame.dialect.operator_forms.get((name, kind))
        result = (form or scalar.operator_form(name, kind)).apply(*args)
        if kind.is_float and OPERATORS[name].gives_bool:
            return cexpr.Expr(self.frame.dialect.float_test.format(result), result.precedence)
        return result

    def control_operator(self, e: Op, args: list[cexpr.Expr]) -> cexpr.Expr:
        if e.op in _ARITHMETIC:
            return _ARITHMETIC[e.op](*args)
        operator = OPERATORS[e.op]
        constants = [a.value for a in args if isinstance(a, cexpr.Integer)]
        if len(constants) == len(args) and operator.on_control:
            result = operator.on_control(*constants)
            return cexpr.boolean(result) if operator.gives_bool else cexpr.integer(result)
        match e.op:
            case "/" | "%":
                return self.floor_division(e, *args)
            case "neg":
                return cexpr.prefix("-", *args)
            case "max" | "min":
                return cexpr.call(f"schedc_index_{e.op}", *args)
            case "==" if args[1] == cexpr.FALSE:
                return cexpr.Expr(f"!{args[0].within(cexpr.UNARY)}", cexpr.NEGATION)
        return cexpr.Binary(_CONNECTIVES.get(e.op, e.op), *args)

    def floor_division(self, e: Op, dividend: cexpr.Expr, divisor: cexpr.Expr) -> cexpr.Expr:
        is_quotient = e.op == "/"
        if divisor == cexpr.ONE:
            return dividend if is_quotient else cexpr.ZERO
        if isinstance(divisor, cexpr.Integer) and divisor.value.bit_count() == 1:
            # A shift and a mask floor for either sign, where `/` and `%` cost a fix-up.
            if is_quotient:
                return cexpr.Binary(">>", dividend, cexpr.integer(divisor.value.bit_length() - 1))
            return cexpr.Binary("&", dividend, cexpr.integer(divisor.value - 1))
        if self.is_nonnegative(e.args[0]):
            return cexpr.Binary(e.op, dividend, divisor)
        return cexpr.call(f"schedc_floor_{'div' if is_quotient else 'mod'}", dividend, divisor)

    def is_nonnegative(self, e: Expr) -> bool:
        return self.frame.context is not None and self.frame.context.surely_nonnegative(e)


def start_of(entry: Expr) -> Expr:
    return entry.lo if type(entry) is Interval else entry


def value(frame: Frame, e: Expr) -> cexpr.Expr:
    return Translator(frame).value(e)


def pinned(frame: Frame, e: Expr, name: str, out: list[cstmt.Stmt]) -> cexpr.Expr:
    """The value that an index has here, for use further on.

    One that loads from a config or from data goes into a constant, declared in `out`: a config
    may change, and the compiler may not see that data cannot.
    """
    if not {Read, ReadConfig}.intersection(map(type, parts_of([e]))):
        return Translator(frame).folded(e)
    return index_constant(frame, name, value(frame, e), out)


def index_constant(frame: Frame, wish: str, of: cexpr.Expr, out: list[cstmt.Stmt]) -> cexpr.Expr:
    """A new constant with this value, declared in `out`."""
    name = frame.names.declare(wish)
    out.append(cstmt.Declaration(name, f"const int64_t {name} = {of};"))
    return cexpr.Expr(name)


def _literal(e: Const) -> cexpr.Expr:
    if e.type.is_bool:
        return cexpr.boolean(bool(e.value))
    if e.type.is_data:
        return _data_literal(e)
    result = cexpr.integer(int(e.value))
    if result.value != e.value:
        raise LimitError(f"{e.value} does not fit in an index, which has 64 bits", at=e)
    return result


@lru_cache(maxsize=1024)
def _data_literal(e: Const) -> cexpr.Expr:
    return scalar.literal_form(e.value, e.type).apply()


def _extern_call(e: ExternCall, args: list[cexpr.Expr]) -> cexpr.Expr:
    kind = extern_precision(e.type)
    texts = [converted(a, e.type, kind).within(cexpr.POSTFIX) for a in args]
    text = e.function.compile(texts, scalar.c_type(kind))
    result = cexpr.Expr(text, cexpr.POSTFIX if re.fullmatch(_SIMPLE_CALL, text) else cexpr.LOWEST)
    if kind.is_integer and not e.function.picks_argument:
        from_float = cexpr.Expr(scalar.conversion_routine(Scalar.F64, kind))
        return cexpr.call("SCHEDC_TO_INTEGER", cexpr.Expr(scalar.c_type(kind)), from_float, result)
    # The cast keeps a C function that returns double from widening the arithmetic around it.
    return converted(cexpr.cast(scalar.c_type(kind), result), kind, e.type)
