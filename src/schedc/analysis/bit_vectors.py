"""Whether two statements compute the same integers, asked of the solver in bit-vectors.

Whatever is not integer arithmetic, such as a read or a conversion from a float, is an unknown that
may have any value of its type. Two that are written alike are one.
"""

from __future__ import annotations

from dataclasses import replace

from schedc.arith import solver
from schedc.ir.nodes import Bitcast, Cast, Const, Expr, ExternCall, Op, Stmt
from schedc.ir.numbers import convert
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import parts_of

# `{s}` is "s" for a signed type and "u" for an unsigned one. SMT-LIB's shifts take their count as
# unsigned and may shift everything out, just as the language's do.
_MAX, _MIN = "(ite (bv{s}lt {0} {1}) {1} {0})", "(ite (bv{s}lt {1} {0}) {1} {0})"
_FORMS = {
    "+": "(bvadd {0} {1})",
    "-": "(bvsub {0} {1})",
    "*": "(bvmul {0} {1})",
    "&": "(bvand {0} {1})",
    "|": "(bvor {0} {1})",
    "^": "(bvxor {0} {1})",
    "<<": "(bvshl {0} {1})",
    ">>": "({shift} {0} {1})",
    "/": "(ite (= {1} {zero}) {zero} (bv{s}div {0} {1}))",
    "%": "(ite (= {1} {zero}) {zero} ({mod} {0} {1}))",
    "//": "(ite (= {1} {zero}) {zero} (bvsub (bv{s}div {0} {1})"
    " (ite (= ({mod} {0} {1}) (bv{s}rem {0} {1})) {zero} {one})))",
    "neg": "(bvneg {0})",
    "abs": "(ite (bv{s}lt {0} {zero}) (bvneg {0}) {0})",
    "max": _MAX,
    "maximum": _MAX,
    "min": _MIN,
    "minimum": _MIN,
    "relu": "(ite (bv{s}lt {zero} {0}) {0} {zero})",
    "select": "(ite (bv{s}lt {0} {1}) {2} {3})",
    "if": "(ite {1} {0} {2})",
    "<": "(bv{s}lt {0} {1})",
    "<=": "(bv{s}le {0} {1})",
    ">": "(bv{s}gt {0} {1})",
    ">=": "(bv{s}ge {0} {1})",
    "==": "(= {0} {1})",
    "and": "(and {0} {1})",
    "or": "(or {0} {1})",
}


def same_integers(a: Expr | Stmt, b: Expr | Stmt) -> bool:
    """Whether two settled trees are proved to differ only in integers of equal value."""
    if isinstance(a, Stmt) or isinstance(b, Stmt):
        return all(map(same_integers, a.operands, b.operands))
    # A division is hard to compare whole, and easy to compare by its operands.
    divides = any(type(e) is Op and e.op in ("/", "//", "%") for e in parts_of([a]))
    proofs = (_differ_within, _are_equal) if divides else (_are_equal, _differ_within)
    return a == b or any(proof(a, b) for proof in proofs)


def _differ_within(a: Expr, b: Expr) -> bool:
    differing = [(x, y) for x, y in zip(a.operands, b.operands) if x != y]
    is_alike = type(a) is type(b) and len(a.operands) == len(b.operands) and len(differing) == 1
    return is_alike and _with_operands_of(a, b) == b and same_integers(*differing[0])


def _with_operands_of(a: Expr, b: Expr) -> Expr:
    return replace(a, args=b.operands) if isinstance(a, Op | ExternCall) else a.rebuilt(b.operands)


def _is_known(e: Expr) -> bool:
    if not all(part.type.is_integer or part.type.is_bool for part in (e, *e.operands)):
        return False
    if isinstance(e, ExternCall):
        return e.function.is_stock and e.function.name() in _FORMS
    return isinstance(e, Const | Cast | Bitcast) or (isinstance(e, Op) and e.op in _FORMS)


def _are_equal(a: Expr, b: Expr) -> bool:
    if a.type is not b.type or not a.type.is_integer:
        return False
    names: dict[Expr, str] = {}
    lines: list[str] = []

    def named(e: Expr) -> str:
        if e not in names:
            value = _value(e, [named(part) for part in e.operands]) if _is_known(e) else None
            name = names[e] = f"v{len(names)}"
            head = f"{name} () " + ("Bool" if e.type.is_bool else f"(_ BitVec {e.type.bits})")
            lines.append(f"(define-fun {head} {value})" if value else f"(declare-fun {head})")
        return names[e]

    claim = f"(assert (distinct {named(a)} {named(b)}))"
    return solver.decide_bits("".join([*lines, claim])) is solver.Verdict.IMPOSSIBLE


def _value(e: Expr, parts: list[str]) -> str:
    if isinstance(e, Const):
        return str(e.value).lower() if e.type.is_bool else _number(convert(e.value, e.type), e.type)
    kind = e.operands[0].type
    if isinstance(e, Cast | Bitcast):
        if (added := e.type.bits - kind.bits) <= 0:
            return f"((_ extract {e.type.bits - 1} 0) {parts[0]})"
        return f"((_ {'sign' if kind.is_signed else 'zero'}_extend {added}) {parts[0]})"
    assert isinstance(e, Op | ExternCall)
    name = e.op if isinstance(e, Op) else e.function.name()
    sign, shift, mod = ("s", "bvashr", "bvsmod") if kind.is_signed else ("u", "bvlshr", "bvurem")
    words = {"s": sign, "shift": shift, "mod": mod, "zero": _number(0, kind)}
    return _FORMS[name].format(*parts, one=_number(1, kind), **words)


def _number(value: float, kind: Scalar) -> str:
    return f"(_ bv{int(value) % (1 << kind.bits)} {kind.bits})"
