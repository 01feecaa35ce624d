"""Control versus data.

An expression is first built as it is written. `1 + idx[k]` may then still become an index or a
number: the place that uses it asks for one or the other here, which checks it and settles the
types of its literals and reads.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from schedc.errors import SchedcTypeError
from schedc.ir import build
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Const,
    Expr,
    If,
    Interval,
    Op,
    Param,
    Proc,
    Read,
    ReadConfig,
    Stmt,
    Window,
)
from schedc.ir.operators import OPERATORS, Operands
from schedc.ir.printing import expr_text
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import Block, map_stmts, with_operands
from schedc.syntax.scope import Scope

_LEAST_INDEX, _GREATEST_INDEX = Scalar.INDEX.limits


def _wrong(e: Expr, problem: str, hint: str = "") -> SchedcTypeError:
    return SchedcTypeError(f"`{expr_text(e)}` {problem}", at=e, hint=hint)


def _terms(e: Expr) -> Iterator[Expr]:
    """What an expression's operators combine. A `%` stays whole: it is control by itself."""
    pending = [e]
    while pending:
        e = pending.pop()
        if isinstance(e, Op) and not e.type.is_bool and e.op != "%":
            pending += e.args
        else:
            yield e


def _is_control(operands: Iterable[Expr]) -> bool:
    """Whether they involve a control variable or a `%`, or nothing but integer literals."""
    terms = [term for e in operands for term in _terms(e)]
    return all(term.type is Scalar.INT for term in terms) or any(
        isinstance(term, Op) or (term.type.is_control and term.type is not Scalar.INT)
        for term in terms
    )


class TypeChecker:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.index_arguments: set[Sym] = set()  # the integer arguments that have given an index
        self.has_data_tests = False

    @contextmanager
    def hinting(self) -> Iterator[None]:
        """An index that only a hint loads must not change how a comparison elsewhere is read."""
        known = set(self.index_arguments)
        yield
        self.index_arguments = known

    def rank(self, e: Expr) -> int:
        if isinstance(e, Window):
            return sum(isinstance(part, Interval) for part in e.idx)
        return len(self.scope.variables[e.name].shape) if isinstance(e, Read) and not e.idx else 0

    def _integer_argument(self, e: Expr) -> Sym | None:
        is_declared = isinstance(e, Read) and e.name in self.scope.variables  # no exit's flag is
        if isinstance(e, Read) and is_declared and not self.rank(e):
            variable = self.scope.variables[e.name]
            if variable.type.is_integer:
                return variable.argument
        return None

    def index(self, e: Expr) -> Expr:
        """An integer control expression."""
        match e:
            case Const() if isinstance(e.value, int) and not e.type.is_bool:
                if not _LEAST_INDEX <= e.value <= _GREATEST_INDEX:
                    raise SchedcTypeError("this integer does not fit in 64 bits", at=e)
                return e if e.type is Scalar.INT else replace(e, type=Scalar.INT)
            case Op() if not e.type.is_bool:
                if OPERATORS[e.op].on_control is None:
                    raise _wrong(e, "is an operation on data, where a control value is needed")
                e = with_operands(e, tuple(map(self.index, e.args)))
                _check_quasi_affine(e)
                return e
            case Read() if argument := self._integer_argument(e):
                self.index_arguments.add(argument)
                return replace(e, type=Scalar.INDEX)
        if e.type is Scalar.STRIDE:
            raise _wrong(e, "is a stride, which can only be compared with `==` or passed on")
        if e.type.is_bool:
            raise _wrong(e, "is a bool, where an integer is needed")
        if e.type.is_data:
            hint = "data can be an index or a bound only if it is an element of an integer argument"
            raise _wrong(e, "is data, where a control value is needed", hint)
        return e

    def stride(self, e: Expr) -> Expr:
        return e if e.type is Scalar.STRIDE else self.index(e)

    def data(self, e: Expr) -> Expr:
        """One number."""
        match e:
            case Const() if e.type is Scalar.INT:
                return Const(e.value, Scalar.LITERAL, span=e.span)
            case Op() if not e.type.is_bool:
                if OPERATORS[e.op].data is Operands.NONE:
                    raise _wrong(e, f"uses `{e.op}` on data; it is for control values only")
                return with_operands(e, tuple(map(self.data, e.args)))
            case Read() | Window() if rank := self.rank(e):
                hint = "give one index for each dimension"
                raise _wrong(e, f"is an array of rank {rank}, where one number is needed", hint)
            case Read() if e.type.is_control:
                return replace(e, type=self.scope.variables[e.name].type)
        if e.type.is_control:
            hint = "sizes, indices, strides and bools are never numbers: pass a data scalar"
            raise _wrong(e, "is a control value, where data is needed", hint)
        return e

    def condition(self, e: Expr) -> Expr:
        """A bool, which may test data."""
        if not e.type.is_bool:
            raise _wrong(e, "is not a condition", "compare it with something")
        return e

    def predicate(self, e: Expr) -> Expr:
        """A bool over control values alone."""
        match self.condition(e):
            case Op(args=args) if not args[0].type.is_index:
                check = self.index if args[0].type.is_data else self.predicate
                return with_operands(e, tuple(map(check, args)))
        return e

    def typed(self, e: Expr, kind: Scalar) -> Expr:
        """A value for a scalar of this type."""
        if kind.is_data:
            return self.data(e)
        if kind is Scalar.BOOL:
            return self.predicate(e)
        return self.stride(e) if kind is Scalar.STRIDE else self.index(e)

    def operand(self, e: Expr) -> Expr:
        """Anything, with the type that it has by itself."""
        if not isinstance(e, Op | Const) or e.type.is_bool:
            return e
        return self.index(e) if _is_control([e]) else self.data(e)

    def comparison(self, op: str, left: Expr, right: Expr) -> tuple[Expr, Expr]:
        if op == "==" and Scalar.BOOL in (left.type, right.type):
            return self.condition(left), self.condition(right)
        if _is_control([left, right]):
            check = self.stride if op == "==" else self.index
        else:
            check, self.has_data_tests = self.data, True
        return check(left), check(right)

    def argument(self, e: Expr, param: Param, callee: str) -> Expr:
        if param.type.is_control:
            return self.typed(e, param.type)
        wanted = f"an array of rank {len(param.shape)}" if param.shape else "a data scalar"
        takes = f"`{callee}` takes {wanted} for `{param.name}`"
        if not isinstance(e, Read | Window | ReadConfig) or e.type.is_control:
            raise _wrong(e, f"is not a buffer, and {takes}", "assign it to a buffer, and pass that")
        if (rank := self.rank(e)) != len(param.shape):
            raise _wrong(e, f"has rank {rank}, but {takes}")
        return e

    def arguments(self, args: Sequence[Expr], callee: Proc) -> tuple[Expr, ...]:
        return tuple([self.argument(e, p, callee.name) for e, p in zip(args, callee.params)])

    def with_index_tests(self, e: Expr) -> Expr:
        """The condition, with each test of an argument that gives indices made a control one.

        That lets `if 0 <= idx[k]` guard an access, while `if mask[k] == 1` stays a test of data.
        """
        if not isinstance(e, Op) or not e.type.is_bool:
            return e
        if not e.args[0].type.is_data:
            return with_operands(e, tuple(map(self.with_index_tests, e.args)))
        reads = [term for a in e.args for term in _terms(a) if not isinstance(term, Const)]
        if reads and all(self._integer_argument(read) in self.index_arguments for read in reads):
            with suppress(SchedcTypeError):  # such as `idx[k] & 1 == 0`, which only data can say
                return self.predicate(e)
        return e

    def finish(self, body: Block) -> Block:
        """The body, now that all the arguments that give indices are known."""

        def settle(s: Stmt) -> Stmt:
            return with_operands(s, [self.with_index_tests(s.cond)]) if isinstance(s, If) else s

        return map_stmts(body, settle) if self.has_data_tests and self.index_arguments else body


def _check_quasi_affine(e: Op) -> None:
    if e.op == "*" and all(build.constant_value(a) is None for a in e.args):
        raise _wrong(e, "multiplies two variables", "one side of a control `*` must be a constant")
    if e.op in ("/", "%"):
        divisor = build.constant_value(e.args[1])
        if divisor is None or divisor <= 0:
            raise _wrong(e, f"needs a positive constant on the right of `{e.op}`")
