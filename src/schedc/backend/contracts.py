"""A procedure's asserts in C: assumed in its body, and tested at its entry on request."""

from __future__ import annotations

from functools import reduce
from itertools import combinations

from schedc.backend import cexpr, cstmt
from schedc.backend.buffers import Holder, Storage
from schedc.backend.expressions import value
from schedc.backend.frame import Frame
from schedc.backend.scalar import c_type
from schedc.backend.signatures import is_const, memory_of, pointer_type
from schedc.ir.build import conjuncts
from schedc.ir.extents import may_be_zero
from schedc.ir.nodes import Aligned, Expr, ForAll, Read, ReadConfig
from schedc.ir.printing import expr_text
from schedc.ir.scalars import LEAST_SIZES
from schedc.ir.traverse import walk_expr

CHECKS_MACRO = "SCHEDC_CHECKS"

CHECK_DEFINITIONS = """\
#ifndef SCHEDC_CHECK_FAILED
#define SCHEDC_CHECK_FAILED(function, requirement) \\
    (fprintf(stderr, "%s requires %s\\n", function, requirement), abort())
#endif
#define SCHEDC_APART(a, a_bytes, b, b_bytes) \\
    ((a_bytes) == 0 || (b_bytes) == 0 || \\
     (uintptr_t)(a) + (a_bytes) <= (uintptr_t)(b) || (uintptr_t)(b) + (b_bytes) <= (uintptr_t)(a))
"""


def _is_hidden_from_c(e: Expr) -> bool:
    return any(isinstance(p, ReadConfig) and not p.config.is_allow_rw() for p in walk_expr(e))


def assumptions(frame: Frame) -> list[cstmt.Stmt]:
    """Tell the C compiler what the asserts say of sizes and of alignment."""
    out: list[cstmt.Stmt] = []
    params = {p.name: p for p in frame.proc.params}
    for e in conjuncts(frame.proc.asserts):
        if isinstance(e, Aligned):
            param, storage = params[e.name], frame.views[e.name].storage
            if storage.holder is Holder.POINTER:
                const = is_const(frame.proc, param)
                pointer = pointer_type(frame.dialect, param.type, memory_of(param), const)
                aligned = f"__builtin_assume_aligned({storage.name}, {e.boundary})"
                out.append(cstmt.Text(f"{storage.name} = ({pointer}){aligned};"))
        elif not any(isinstance(part, ForAll | Read | ReadConfig) for part in walk_expr(e)):
            condition = value(frame, e)
            if condition not in (cexpr.TRUE, cexpr.FALSE):
                out.append(cstmt.Text(f"EXO_ASSUME({condition});"))
    return out


def entry_checks(frame: Frame, function: str) -> list[cstmt.Stmt]:
    """Tests of all that the header asks of a caller, save that windows do not overlap."""
    checker, proc = _Checker(frame, function), frame.proc
    out: list[cstmt.Stmt] = []
    buffers = {p: frame.views[p.name].storage for p in proc.params if p.type.is_data}
    for p in proc.params:
        if (least := LEAST_SIZES.get(p.type)) is not None:
            is_enough = cexpr.Binary(">=", frame.variables[p.name], cexpr.integer(least))
            out += checker.test(is_enough, f"{p.name} >= {least}")
    for p, storage in buffers.items():
        is_there = storage.pointer
        for e, extent in zip(p.shape, storage.extents):
            if may_be_zero(proc, e) or extent == cexpr.ZERO:
                is_there = cexpr.Binary("||", is_there, cexpr.Binary("==", extent, cexpr.ZERO))
        out += checker.test(is_there, f"that {p.name} is not NULL")
    for e in proc.asserts:
        out += checker.assertion(e, expr_text(e))
    for a, b in combinations([p for p in buffers if not p.is_window], 2):
        if not (is_const(proc, a) and is_const(proc, b)):
            is_apart = cexpr.call("SCHEDC_APART", *_stretch(buffers[a]), *_stretch(buffers[b]))
            out += checker.test(is_apart, f"that {a.name} and {b.name} do not overlap")
    return out


def _stretch(storage: Storage) -> tuple[cexpr.Expr, cexpr.Expr]:
    size = cexpr.Expr(f"sizeof({c_type(storage.type)})")
    return storage.pointer, reduce(cexpr.multiply, storage.extents, size)


class _Checker:
    def __init__(self, frame: Frame, function: str) -> None:
        self.frame, self.function = frame, cexpr.string(function)

    def test(self, condition: cexpr.Expr, requirement: str) -> list[cstmt.Stmt]:
        if condition == cexpr.TRUE:
            return []
        failure = cexpr.call("SCHEDC_CHECK_FAILED", self.function, cexpr.string(requirement))
        return [cstmt.Text(f"if ({cexpr.prefix('!', condition)}) {failure};")]

    def assertion(self, whole: Expr, requirement: str) -> list[cstmt.Stmt]:
        frame = self.frame
        out: list[cstmt.Stmt] = []
        for e in conjuncts([whole]):
            match e:
                case _ if _is_hidden_from_c(e):
                    pass
                case ForAll():
                    lo, hi = value(frame, e.lo), value(frame, e.hi)
                    with frame.names.scope():
                        k = frame.variables[e.name] = cexpr.Expr(frame.names.declare(e.name.text))
                        body = self.assertion(e.body, requirement)
                    test = cexpr.Binary("<", k, hi)
                    out.append(cstmt.For(f"int64_t {k} = {lo}", test, f"{k}++", body))
                case Aligned():
                    address = cexpr.cast("uintptr_t", frame.views[e.name].storage.pointer)
                    excess = cexpr.Binary("%", address, cexpr.integer(e.boundary))
                    out += self.test(cexpr.Binary("==", excess, cexpr.ZERO), requirement)
                case _:
                    out += self.test(value(frame, e), requirement)
        return out
