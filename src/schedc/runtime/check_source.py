"""A kernel's own half of the checked call, in C: sizes from shapes, then shapes and asserts.

`schedc_check(words, given)` says only yes or no. A no, which arithmetic that overflows also
gives, sends the call to signature.py.
"""

from __future__ import annotations

from collections.abc import Iterator

from schedc.errors import InternalError
from schedc.ir.node import Sym
from schedc.ir.nodes import Aligned, Const, Expr, ForAll, Op, Read, ReadConfig, Stride, Var
from schedc.ir.printing import expr_text
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import walk_expr
from schedc.runtime.conditions import conjuncts
from schedc.runtime.signature import Signature
from schedc.runtime.words import WordLayout

_HELPERS = """
#define schedc_checked(op, a, b) __extension__({ \\
  int64_t schedc_result; \\
  schedc_bad |= __builtin_##op##_overflow((int64_t)(a), (int64_t)(b), &schedc_result); \\
  schedc_result; })
static inline int64_t schedc_check_div(int64_t a, int64_t b) { return a / b - (a % b < 0); }
static inline int64_t schedc_check_mod(int64_t a, int64_t b) { return a % b + (a % b < 0) * b; }
static inline int64_t schedc_check_max(int64_t a, int64_t b) { return b > a ? b : a; }
static inline int64_t schedc_check_min(int64_t a, int64_t b) { return b < a ? b : a; }
"""
_CHECKED = {"+": "add", "-": "sub", "*": "mul"}
_FUNCTIONS = {"/": "div", "%": "mod", "max": "max", "min": "min"}
_INFIX = {"and": "&&", "or": "||"}
_STOP = "if (schedc_bad) return 0;"


def check_source(signature: Signature, layout: WordLayout) -> str:
    writer = _Writer(signature, layout)
    try:
        body = ["int schedc_bad = 0;", *writer.sizes(), *writer.shapes(), *writer.asserts()]
    except _NeedsPython:
        body = ["return 0;"]
    head = "schedc_export int schedc_check(int64_t *schedc_words, uint64_t schedc_given) {"
    return "\n  ".join([_HELPERS + head, *body, "return 1;"]) + "\n}\n"


class _NeedsPython(Exception):
    """The condition reads a config field, or holds a number beyond 64 bits."""


class _Writer:
    def __init__(self, signature: Signature, layout: WordLayout) -> None:
        self.signature = signature
        self.first_word = layout.first_word
        self.params = {p.name: p for p in signature.params}
        self.bits = {p.name: 1 << i for i, p in enumerate(signature.params)}
        self.counters: dict[Sym, str] = {}

    def word(self, name: Sym, offset: int = 0) -> str:
        return f"schedc_words[{self.first_word[name] + offset}]"

    def length(self, name: Sym, dim: int) -> str:
        return self.word(name, 1 + len(self.params[name].shape) + dim)

    def sizes(self) -> Iterator[str]:
        yield "for (uint64_t schedc_before = ~schedc_given; schedc_before != schedc_given;) {"
        yield "schedc_before = schedc_given;"
        for size, buffer, dim, slope, needs in self.signature.size_rules():
            bit, needed = self.bits[size.name], sum(self.bits[name] for name in needs)
            ends = [self.length(buffer.name, dim), self.expr(buffer.shape[dim])]
            difference = f"schedc_checked(sub, {', '.join(ends if slope > 0 else ends[::-1])})"
            yield f"if ((schedc_given & {bit | needed}u) == {needed}u) {{"
            yield f"{self.word(size.name)} = 0;"
            yield f"{self.word(size.name)} = {difference} / {_literal(abs(slope))};"
            yield f"schedc_given |= {bit}u; }}"
        yield "}"
        yield f"schedc_bad |= schedc_given != {sum(self.bits.values())}u;"
        yield _STOP

    def shapes(self) -> Iterator[str]:
        for p in self.signature.params:
            if p.type is Scalar.SIZE:
                yield f"schedc_bad |= {self.word(p.name)} < 1;"
            for dim, extent in enumerate(p.shape):
                yield from self.test(f"{self.length(p.name, dim)} == {self.expr(extent)}")
        yield _STOP

    def asserts(self) -> Iterator[str]:
        for condition in self.signature.asserts:
            yield from self.holds([condition])
            yield _STOP

    def test(self, condition: str) -> Iterator[str]:
        yield f"{{ int schedc_ok = {condition}; schedc_bad |= !schedc_ok; }}"

    def holds(self, conditions: list[Expr]) -> Iterator[str]:
        for e in conditions:
            if not isinstance(e, ForAll):
                yield from self.test(self.expr(e))
                continue
            k = self.counters.setdefault(e.name, f"schedc_k{len(self.counters)}")
            # A loop with no exit vectorizes. Each runs only once those that guard it have passed.
            for group in _by_reads(conjuncts((e.body,))):
                yield f"{{ int64_t {k} = {self.expr(e.lo)}, {k}_end = {self.expr(e.hi)};"
                yield _STOP
                yield f"for (; {k} < {k}_end; {k}++) {{"
                yield from self.holds(group)
                yield "} }"

    def expr(self, e: Expr, in_range: bool = False) -> str:
        """`in_range`: it is an index that was proved in bounds, so it cannot overflow."""
        match e:
            case Var():
                return self.counters.get(e.name) or self.word(e.name)
            case Const():
                return _literal(int(e.value))
            case Stride():
                return self.word(e.name, 1 + e.dim)
            case Aligned():
                return f"({self.word(e.name)} % {_literal(e.boundary)} == 0)"
            case Read():
                return self.element(e)
            case Op(op="neg"):
                return f"schedc_checked(sub, 0, {self.expr(e.args[0], in_range)})"
            case Op():
                a, b = (self.expr(arg, in_range) for arg in e.args)
                if e.op in _CHECKED and not in_range:
                    return f"schedc_checked({_CHECKED[e.op]}, {a}, {b})"
                if e.op in _FUNCTIONS:
                    return f"schedc_check_{_FUNCTIONS[e.op]}({a}, {b})"
                return f"({a} {_INFIX.get(e.op, e.op)} {b})"
            case ReadConfig():
                raise _NeedsPython
        raise InternalError(f"`{expr_text(e)}` is not a control expression")

    def element(self, e: Read) -> str:
        p = self.params[e.name]
        terms = [self.expr(index, in_range=True) for index in e.idx]
        for dim in range(len(terms) - (not p.is_window)):
            terms[dim] += f" * {self.word(e.name, 1 + dim)}"
        c_type = f"{'' if p.type.is_signed else 'u'}int{p.type.bits}_t"
        value = f"((const {c_type} *)(uintptr_t){self.word(e.name)})[{' + '.join(terms) or 0}]"
        return f"(int64_t){value}"


def _literal(value: int) -> str:
    if abs(value) >> 63:
        raise _NeedsPython
    return f"({value}LL)"


def _by_reads(conditions: Iterator[Expr]) -> list[list[Expr]]:
    """Runs of conditions, in which none reads an element that the first does not."""
    groups: list[list[Expr]] = []
    safe: set[Expr] = set()
    for condition in conditions:
        parts = list(walk_expr(condition))
        reads: set[Expr] = {e for e in parts if isinstance(e, Read)}
        if groups and reads <= safe:
            groups[-1].append(condition)
        else:
            groups.append([condition])
            is_guarded = any(isinstance(e, Op) and e.op in _INFIX for e in parts)
            safe = set() if is_guarded else reads
    return groups
