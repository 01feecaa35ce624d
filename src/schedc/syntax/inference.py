"""The types of locals that have no declaration. docs/language.md states the rules.

They are settled when the whole body is known, since `s = 0.0` says little until `s += x[i]`.
A local that is only ever given literals and control values is *weak*, as Python's own numbers are
in NumPy: it is an `i64` or an `f64`, and gives way to a float that it meets.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from schedc.errors import SchedcTypeError
from schedc.ir import build, literals
from schedc.ir.binding import expr_symbols
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Cast, Expr, ExternCall, Op, Read, Stmt
from schedc.ir.precision import own_type, unlike_operands
from schedc.ir.printing import expr_text
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import Block, map_expr, map_exprs, map_operands, map_stmts, with_operands
from schedc.syntax.affine import is_division
from schedc.syntax.typecheck import as_float


@dataclass(eq=False, repr=False)
class _Local:
    values: list[Expr] = field(default_factory=list)
    type: Scalar | None = None  # none while it is weak
    is_fractional: bool = False
    is_declared: bool = False
    widened_from: Scalar | None = None  # its values' type, where a literal needed a wider one

    @property
    def stored_type(self) -> Scalar:
        return self.type or (Scalar.F64 if self.is_fractional else Scalar.I64)


class Inference:
    def __init__(self) -> None:
        self.locals: dict[Sym, _Local] = {}
        self.promoting: set[object] = set()  # the tags of operators that `x op= e` made

    def add(self, name: Sym) -> None:
        self.locals[name] = _Local()

    def add_copy(self, copy: Sym, name: Sym) -> None:
        if name in self.locals:
            self.locals[copy] = self.locals[name]

    def declare(self, name: Sym, kind: Scalar) -> bool:
        """Fix a local's type, unless an earlier declaration has fixed another."""
        local = self.locals[name]
        if not local.is_declared:
            local.type, local.is_declared = kind, True
        return local.type is kind

    def give(self, name: Sym, value: Expr) -> Scalar:
        """Note a value of the local, and guess its type from what is known so far."""
        self.locals[name].values.append(value)
        kind = self.locals[name].type or own_type(value)
        if kind.is_literal:
            return Scalar.F64 if _is_fractional(value) else Scalar.I64
        return kind

    def finish(self, body: Block) -> Block:
        if not self.locals and not self.promoting:
            return body
        self._learn_fractions()
        body = self._with_true_division(body)
        while any([self._learn_type(local) for local in self.locals.values()]):
            pass
        for name, local in self.locals.items():
            for value in [] if local.is_declared else local.values:
                self._check_value(name, local, value)
        return map_stmts(body, self._typed_statement)

    def _seen_weakly(self, e: Expr) -> Expr:
        """With a literal in the place of each weak local."""

        def part(e: Expr) -> Expr:
            local = self.locals.get(e.name) if isinstance(e, Read) and e.type.is_data else None
            if local and local.type is None:
                return build.literal(0.5 if local.is_fractional else 1)
            return self._typed(e)

        return map_expr(e, part)

    def _with_true_division(self, body: Block) -> Block:
        """`count / n` keeps its fraction if `count` is weak, as `i / n` does."""
        weak = {name for name, local in self.locals.items() if local.type is None}

        def is_weak(e: Expr) -> bool:
            return map_expr(e, lambda part: _stand_in(part, weak)).type.is_literal

        while typed := {name for name in weak if not all(map(is_weak, self.locals[name].values))}:
            weak -= typed

        def divided(e: Expr) -> Expr:
            is_typed_division = is_division(e) and e.type.is_data and not e.type.is_literal
            if is_typed_division and is_weak(e) and not _is_fractional(self._seen_weakly(e)):
                floats = [a if a.type.is_literal else as_float(a) for a in e.operands]
                return with_operands(e, floats)
            return e

        body = map_exprs(body, divided)
        for local in self.locals.values():
            local.values = [map_expr(value, divided) for value in local.values]
        self._learn_fractions()
        return body

    def _learn_fractions(self) -> None:
        while any([self._learn_fraction(local) for local in self.locals.values()]):
            pass

    def _learn_fraction(self, local: _Local) -> bool:
        if local.is_fractional:
            return False
        values = map(self._seen_weakly, local.values)
        local.is_fractional = any(v.type.is_literal and _is_fractional(v) for v in values)
        return local.is_fractional

    def _learn_type(self, local: _Local) -> bool:
        values = [] if local.type else list(map(self._seen_weakly, local.values))
        kinds = [own_type(v) for v in values if not v.type.is_literal]
        if not kinds:
            return False
        local.type = kinds[0]
        promoted = kinds[0].promoted
        is_integer = promoted.is_integer and all(kind.promoted is promoted for kind in kinds)
        if values[0].type.is_literal and is_integer:
            weak = [given for given, seen in zip(local.values, values) if seen.type.is_literal]
            wider = [*kinds, Scalar.I32, Scalar.I64, Scalar.UI64]
            fitting = (t for t in wider if _holds_all(t, kinds) and all(_fits(v, t) for v in weak))
            local.type = Scalar.F64 if local.is_fractional else next(fitting, kinds[0])
            local.widened_from = promoted
        return True

    def _check_value(self, name: Sym, local: _Local, value: Expr) -> None:
        seen, wanted = self._seen_weakly(value), local.stored_type
        kind = own_type(seen)
        if kind.is_literal:
            is_whole = not _is_fractional(seen) or literals.is_whole(literals.exact_value(value))
            agrees = not wanted.is_integer or (is_whole and _fits(value, wanted))
        elif kind.promoted is local.widened_from:
            agrees = _holds_all(wanted, [kind]) or _operand_types(seen) <= {wanted}
        else:  # arithmetic on a narrow integer wraps when it is stored back, as in NumPy
            is_own = kind is wanted.promoted and _operand_types(seen) <= {wanted}
            agrees = is_own or kind.concrete is wanted.concrete or kind.promoted is wanted
        if not agrees:
            what = f"`{expr_text(value)}`" + ("" if kind.is_literal else f", which is {kind}")
            raise SchedcTypeError(
                f"`{name}` is {wanted} by its other values, but here it is given {what}",
                at=value,
                hint=f"say which type it has where it is first set, as in `{name}: {wanted} = ...`",
            )

    def _typed_statement(self, s: Stmt) -> Stmt | tuple[()]:
        if isinstance(s, Alloc) and (local := self.locals.get(s.name)):
            return replace(s, type=local.stored_type) if local.values else ()
        return map_operands(s, self._typed)

    def _typed(self, e: Expr) -> Expr:
        if isinstance(e, Read) and (local := self.locals.get(e.name)):
            return replace(e, type=local.stored_type)
        is_mixed = isinstance(e, Op | ExternCall) and e.args and unlike_operands(e)
        if is_mixed and (e.tag in self.promoting or expr_symbols(e) & self.locals.keys()):
            return self._promoted(e)
        return e

    def _promoted(self, e: Expr) -> Expr:
        """The operation with its operands converted as NumPy converts them."""
        typed = [a for a in e.operands if a.type.is_data and not a.type.is_literal]
        strong = [a.type for a in typed if not self._seen_weakly(a).type.is_literal]
        has_float = any(not kind.is_integer for kind in strong)
        kinds = strong if has_float else [a.type for a in typed]
        is_whole = all(kind.is_integer for kind in kinds)
        wider = (Scalar.I32, Scalar.I64) if is_whole else (Scalar.F32, Scalar.F64)
        common = next((t for t in (*kinds, *wider) if _holds_all(t, kinds)), None)
        if common is None:
            return e
        casts = [
            Cast(a, common, a.span) if a in typed and a.type is not common else a
            for a in e.operands
        ]
        return with_operands(e, casts)


def _stand_in(e: Expr, weak: set[Sym]) -> Expr:
    is_weak = isinstance(e, Read) and e.type.is_data and e.name in weak
    return build.literal(1) if is_weak else e


def _is_fractional(literal: Expr) -> bool:
    return not literals.python_type(literal).is_integer


def _fits(weak: Expr, kind: Scalar) -> bool:
    """What is weak and not a constant may be any `i64`."""
    values = literals.possible_values(weak)
    if kind.bits == 64 and literals.exact_value(weak) is None:
        return True
    return all(value is not None and literals.holds(kind, value) for value in values)


def _holds_all(wide: Scalar, kinds: Iterable[Scalar]) -> bool:
    """Whether NumPy counts each of these conversions as safe."""

    def holds(wide: Scalar, kind: Scalar) -> bool:
        if wide.is_integer:
            return kind.is_integer and all(literals.holds(wide, limit) for limit in kind.limits)
        is_wider = wide.bits > kind.bits or wide is Scalar.F64
        return wide is kind or (is_wider and not kind.is_storage)

    return all(holds(wide.concrete, kind.concrete) for kind in kinds)


def _operand_types(e: Expr) -> set[Scalar]:
    if isinstance(e, Op | ExternCall) and e.type.is_data:
        return {kind for arg in e.args for kind in _operand_types(arg)}
    return {e.type} if e.type.is_data and not e.type.is_literal else set()
