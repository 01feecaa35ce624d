"""Control versus data.

An expression is first built as it is written. `1 + idx[k]` may then still become an index or a
number: the place that uses it asks for one or the other here. Where the two kinds meet, a `Cast`
stands between: to `LITERAL` for a control value among data, and to `INDEX` for data as an index.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from schedc.errors import SchedcTypeError, Span, warn
from schedc.ir import build, literals
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Assign,
    Call,
    Cast,
    Const,
    Expr,
    Interval,
    Op,
    Param,
    Proc,
    Read,
    ReadConfig,
    Reduce,
    Var,
    Window,
)
from schedc.ir.precision import own_type
from schedc.ir.printing import expr_text
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import (
    Block,
    exprs_in,
    map_expr,
    map_exprs,
    parts_of,
    walk_stmts,
    with_operands,
)
from schedc.syntax.affine import (
    NotAffine,
    control_in,
    control_operation,
    has_variable,
    has_wide_remainder,
    is_control,
    is_division,
    not_affine,
    require_control_operator,
    terms,
)
from schedc.syntax.index_names import with_named_elements
from schedc.syntax.scope import Scope

_LEAST_INDEX, _GREATEST_INDEX = Scalar.INDEX.limits


def _wrong(e: Expr, problem: str, hint: str = "") -> SchedcTypeError:
    return SchedcTypeError(f"`{expr_text(e)}` {problem}", at=e, hint=hint)


class TypeChecker:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.index_arguments: set[Sym] = set()  # the integer arguments that have given an index
        self.has_data_tests = self.has_computed_indices = False
        self.slashes: set[Span | None] = set()  # where `/` was written, and not made from `//`
        self.tested: dict[object, Expr] = {}  # the numbers that stand as conditions, by their tags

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

    # Indices.

    def index(self, e: Expr) -> Expr:
        """An integer control expression. What is not affine in it is computed as data."""
        if type(e) is Var or (type(e) is Cast and e.type.is_control):
            return self._number(e)
        known = set(self.index_arguments)
        try:
            return self.affine(e)
        except NotAffine:
            self.index_arguments = known
        if isinstance(e, Op) and not e.type.is_bool and has_variable(e):
            # Only a sum is sure to be the same index whether or not its data wraps on the way.
            is_split = e.op in ("+", "-", "*", "neg") or all(t.type.is_index for t in terms(e))
            with suppress(NotAffine):
                require_control_operator(e)
                if is_split:
                    return control_operation(e, [self.index(arg) for arg in e.args])
        value = self.data(e)
        if isinstance(constant := literals.exact_value(value), int):
            return self.affine(Const(constant, Scalar.INT, e.span))
        kind = own_type(value)
        if not (literals.python_type(value) if kind.is_literal else kind).is_integer:
            hint = "divide with `//`, or convert it with `int(...)`"
            raise _wrong(e, "is a float, where an integer is needed", hint)
        self.has_computed_indices = True
        return Cast(value, Scalar.INDEX, span=e.span)

    def affine(self, e: Expr) -> Expr:
        """An integer control expression that proofs know exactly, and that never changes."""
        match e:
            case Const() if isinstance(e.value, int) and not e.type.is_bool:
                if not _LEAST_INDEX <= e.value <= _GREATEST_INDEX:
                    raise NotAffine("this integer does not fit in 64 bits", at=e)
                return e if e.type is Scalar.INT else replace(e, type=Scalar.INT)
            case Op() if not e.type.is_bool:
                require_control_operator(e)
                return control_operation(e, [self.affine(arg) for arg in e.args])
            case Read() if argument := self._integer_argument(e):
                self.index_arguments.add(argument)
                return replace(e, type=Scalar.INDEX)
            case Cast() if inner := control_in(e):
                return self.affine(inner)
        if e.type is Scalar.STRIDE:
            raise _wrong(e, "is a stride, which can only be compared with `==` or passed on")
        if e.type.is_bool:
            raise not_affine(e, "is a bool")
        if e.type.is_data or type(e) is Cast:
            hint = "here, data must be an element of an integer argument"
            raise not_affine(e, "is data", hint)
        return e

    def stride(self, e: Expr) -> Expr:
        """A stride, a constant multiple of one, such as a pitch in bytes, or an index."""
        match e:
            case Op("*", (Const() as factor, side) | (side, Const() as factor)):
                if side.type is Scalar.STRIDE:
                    return with_operands(
                        e, [a if a is side else self.affine(factor) for a in e.args]
                    )
        return e if e.type is Scalar.STRIDE else self.affine(e)

    # Data.

    def data(self, e: Expr) -> Expr:
        """One number."""
        match e:
            case Const() if e.type.is_control:
                return Const(int(e.value), Scalar.LITERAL, span=e.span)
            case _ if e.type.is_bool:
                return self._truth_value(e)
            case Op("if", (then, condition, otherwise)):
                return with_operands(e, (self.data(then), condition, self.data(otherwise)))
            case Op():
                return self._control_part(e) or self._data_operation(e)
            case Read() | Window() if rank := self.rank(e):
                hint = "index it in each dimension, in a loop over its elements"
                raise _wrong(e, f"is an array of rank {rank}, where one number is needed", hint)
            case Read() if e.type.is_control:
                return replace(e, type=self.scope.variables[e.name].type)
        return e if e.type.is_data else Cast(self._number(e), Scalar.LITERAL, span=e.span)

    def _number(self, e: Expr) -> Expr:
        return e if type(e) is Cast else self.affine(e)

    def _control_part(self, e: Op) -> Expr | None:
        """The operation as one control value, if it is one."""
        is_open = e.type.is_control or e.type.is_literal
        if not (is_open and has_variable(e)) or {Read, Cast} & set(map(type, terms(e))):
            return None
        try:
            value = self.affine(e)
        except NotAffine:
            return None
        if not self.slashes.isdisjoint(part.span for part in parts_of([e]) if is_division(part)):
            warn(
                f"in `{expr_text(e)}`, `/` of control values rounds down: write `//` if that is "
                "meant, and else make one side a float"
            )
        return Cast(value, Scalar.LITERAL, span=e.span)

    def _data_operation(self, e: Op) -> Expr:
        args = [self.data(arg) for arg in e.args]
        result = with_operands(e, args)
        is_slash = e.op == "/" and e.span in self.slashes
        if is_slash and result.type.is_literal and literals.varies(result):
            if literals.python_type(result).is_integer:  # `i / n` is Python's, and keeps a fraction
                return with_operands(e, [as_float(args[0]), args[1]])
        elif e.op == "/" and not is_slash and e.type.is_control:
            return replace(result, op="//")
        return result

    def _truth_value(self, e: Expr) -> Expr:
        """1 or 0, except that `and` and `or` give one of their operands, as in Python."""
        if e.tag in self.tested:
            return self.data(self.tested[e.tag])
        sides: Sequence[Expr] = build.literal(1), build.literal(0)
        match e:
            case Op("and" | "or" as name, (first, second)) if any(
                part.tag in self.tested for part in parts_of(e.args)
            ):
                values = self.data(second), self.data(first)
                e, sides = first, values if name == "and" else values[::-1]
        return build.op("if", sides[0], e, sides[1], span=e.span)

    # Conditions.

    def condition(self, e: Expr) -> Expr:
        """A bool, which may test data. A number is true unless it is 0."""
        if e.type.is_bool:
            return e
        zero = Const(0, Scalar.INT, e.span)
        test = negated(Op("==", self.comparison("==", e, zero), Scalar.BOOL, e.span))
        self.tested[test.tag] = e
        return test

    def predicate(self, e: Expr) -> Expr:
        """A bool over control values alone."""
        if not e.type.is_bool:
            raise _wrong(e, "is not a condition", "compare it with something")
        match e:
            case Op(args=args):
                is_logical = args[0].type.is_bool
                return with_operands(
                    e, tuple(map(self.predicate if is_logical else self.stride, args))
                )
        return e

    def comparison(self, op: str, left: Expr, right: Expr) -> tuple[Expr, Expr]:
        if left.type.is_bool and right.type.is_bool and op == "==":
            return left, right
        if is_control(left, right) or has_wide_remainder(left) or has_wide_remainder(right):
            known = set(self.index_arguments)
            check = self.stride if op == "==" else self.affine
            with suppress(NotAffine):
                return check(left), check(right)
            self.index_arguments = known
        self.has_data_tests = True
        return self.data(left), self.data(right)

    # What a place asks for.

    def typed(self, e: Expr, kind: Scalar) -> Expr:
        """A value for a scalar of this type."""
        if kind.is_data:
            return self.data(e)
        if kind is Scalar.BOOL:
            return self.predicate(e)
        return self.stride(e) if kind is Scalar.STRIDE else self.affine(e)

    def operand(self, e: Expr) -> Expr:
        """Anything, with the type that it has by itself."""
        if not isinstance(e, Op | Const) or e.type.is_bool:
            return e
        if is_control(e) or has_wide_remainder(e):
            with suppress(NotAffine):
                return self.affine(e)
        return self.data(e)

    def argument(self, e: Expr, param: Param, callee: str) -> Expr:
        if param.type.is_control:
            is_plain = param.type.is_index and param.type is not Scalar.STRIDE
            return self.index(e) if is_plain and not e.type.is_bool else self.typed(e, param.type)
        wanted = f"an array of rank {len(param.shape)}" if param.shape else "a data scalar"
        takes = f"{callee} takes {wanted} for `{param.name}`"
        if not isinstance(e, Read | Window | ReadConfig) or e.type.is_control:
            raise _wrong(e, f"is not a buffer, and {takes}", "assign it to a buffer, and pass that")
        if (rank := self.rank(e)) != len(param.shape):
            raise _wrong(e, f"has rank {rank}, but {takes}")
        return e

    def arguments(self, args: Sequence[Expr], callee: Proc) -> tuple[Expr, ...]:
        name = f"`{callee.name}`"
        result = tuple([self.argument(e, p, name) for e, p in zip(args, callee.params)])
        asserted = {e.name for e in parts_of(callee.asserts) if type(e) is Read}
        for e, param in zip(result, callee.params):
            if param.name in asserted and isinstance(e, Read | Window):
                self.index_arguments.update(filter(None, [self.scope.variables[e.name].argument]))
        return result

    # What is known only when the body ends.

    def finish(self, body: Block) -> Block:
        """The body, now that it is known which arguments give indices and which are written."""
        if not (self.index_arguments or self.has_computed_indices):
            return body
        stmts = list(walk_stmts(body))
        targets = [s.target for s in stmts if isinstance(s, Assign | Reduce)]
        written = {name for e in targets if (name := self._integer_argument(e))}
        if self.has_computed_indices:
            passed = [e for s in stmts if isinstance(s, Call) for e in s.args if e.type.is_data]
            buffers = [
                self.scope.variables.get(e.name) for e in passed if isinstance(e, Read | Window)
            ]
            changing = written | {buffer.argument for buffer in buffers if buffer}
            body = with_named_elements(
                body, lambda e: self._integer_argument(e) is e.name and e.name not in changing
            )
            loads = [e for e in exprs_in(body) if type(e) is Read and e.type.is_control]
            self.index_arguments.update(filter(None, map(self._integer_argument, loads)))
        written &= self.index_arguments
        self.index_arguments -= written
        if written:
            body = map_exprs(body, lambda e: self._without_index_reads(e, written))
        return map_exprs(body, self._as_index_test) if self.has_data_tests else body

    def _without_index_reads(self, e: Expr, written: set[Sym]) -> Expr:
        """An element that may change is data, and so is a comparison of it."""
        match e:
            case Read() if e.type.is_control and self._integer_argument(e) in written:
                return Cast(self.data(e), Scalar.INDEX, span=e.span)
            case Op(args=(a, b)) if e.type.is_bool and a.type.is_index:
                if Cast in map(type, terms(a, b)):
                    return with_operands(e, [self._compared(a, b), self._compared(b, a)])
        return e

    def _compared(self, side: Expr, other: Expr) -> Expr:
        """One side of a control comparison, as data with the same value."""
        if type(side) is Cast and not {Read, Cast} & set(map(type, terms(other))):
            return side.arg

        def widened(e: Expr) -> Expr:
            is_element = type(e) is Read and e.type.is_control
            return Cast(self.data(e), Scalar.INDEX, e.span) if is_element else e

        return self.data(map_expr(side, widened))

    def _as_index_test(self, e: Expr) -> Expr:
        """A test of arguments that give indices, made a control one.

        That lets `if 0 <= idx[k]` guard an access, while `if mask[k] == 1` stays a test of data.
        """
        if isinstance(e, Op) and e.type.is_bool and e.args[0].type.is_data:
            reads = [term for term in terms(*e.args) if not isinstance(term, Const)]
            if reads and all(self._integer_argument(r) in self.index_arguments for r in reads):
                with suppress(
                    SchedcTypeError
                ):  # such as `idx[k] & 1 == 0`, which only data can say
                    return self.predicate(e)
        return e


def negated(condition: Expr) -> Expr:
    if isinstance(condition, Const):
        return replace(condition, value=not condition.value)
    return replace(build.negation(condition), span=condition.span)


def as_float(e: Expr) -> Expr:
    """Python's `float(e)`: a double that gives way to the float that it meets."""
    if type(e) is Const:
        return Const(float(e.value), Scalar.LITERAL, e.span)
    return Cast(Cast(control_in(e) or e, Scalar.F64), Scalar.LITERAL, e.span)
