"""A kernel's own half of the checked call, in C: sizes from shapes, then shapes and asserts.

`schedc_check(words, given)` says only yes or no. A no, which arithmetic that overflows also
gives, sends the call to signature.py. For a buffer that is not given it fills in the shape, and
then leaves the asserts for a call that has them all.

A read in an assert was proved in bounds, given the shapes and the asserts before it. A read in an
extent comes before those are known to hold, so its index is tested.
"""

from __future__ import annotations

from collections.abc import Iterator

from schedc.errors import InternalError
from schedc.ir.binding import expr_symbols
from schedc.ir.build import conjuncts
from schedc.ir.node import Sym
from schedc.ir.nodes import Aligned, Const, Expr, ForAll, Op, Read, ReadConfig, Stride, Var
from schedc.ir.printing import expr_text
from schedc.ir.scalars import LEAST_SIZES, Scalar
from schedc.ir.traverse import walk_expr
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
#define schedc_within(index, length) __extension__({ \\
  int64_t schedc_index = (index); \\
  (schedc_bad |= (uint64_t)schedc_index >= (uint64_t)(length)) ? 0 : schedc_index; })
"""
_CHECKED = {"+": "add", "-": "sub", "*": "mul"}
_FUNCTIONS = {"/": "div", "%": "mod", "max": "max", "min": "min"}
_INFIX = {"and": "&&", "or": "||"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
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
        self.shapes_hold = False

    def word(self, name: Sym, offset: int = 0) -> str:
        return f"schedc_words[{self.first_word[name] + offset}]"

    def length(self, name: Sym, dim: int) -> str:
        return self.word(name, 1 + len(self.params[name].shape) + dim)

    def sizes(self) -> Iterator[str]:
        yield "for (uint64_t schedc_before = ~schedc_given; schedc_before != schedc_given;) {"
        yield "schedc_before = schedc_given;"
        for size, buffer, dim, slope, needs in self.signature.size_rules():
            bit = self.bits[size.name]
            needed = sum(self.bits[name] for name in (buffer.name, *needs))
            ends = [self.length(buffer.name, dim), self.expr(buffer.shape[dim])]
            difference = f"schedc_checked(sub, {', '.join(ends if slope > 0 else ends[::-1])})"
            yield f"if ((schedc_given & {bit | needed}u) == {needed}u) {{"
            yield f"{self.word(size.name)} = 0;"
            yield f"{self.word(size.name)} = {difference} / {_literal(abs(slope))};"
            yield f"schedc_given |= {bit}u; }}"
        yield "}"
        controls = sum(self.bits[p.name] for p in self.signature.controls)
        yield f"schedc_bad |= (~schedc_given & {controls}u) != 0;"
        yield _STOP

    def shapes(self) -> Iterator[str]:
        for p in self.signature.params:
            if p.type in LEAST_SIZES:
                yield f"schedc_bad |= {self.word(p.name)} < {LEAST_SIZES[p.type]};"
            for dim, extent in enumerate(p.shape):
                length = self.length(p.name, dim)
                yield f"{{ int64_t schedc_extent = {self.expr(extent)};"
                yield f"if (~schedc_given & {self.bits[p.name]}u) {length} = schedc_extent;"
                yield f"schedc_bad |= {length} != schedc_extent; }}"
        yield _STOP
        yield f"if (schedc_given != {sum(self.bits.values())}u) return 1;"

    def asserts(self) -> Iterator[str]:
        self.shapes_hold = True
        for condition in self.signature.asserts:
            yield from self.holds(condition)
            yield _STOP

    def test(self, condition: str) -> Iterator[str]:
        yield f"{{ int schedc_ok = {condition}; schedc_bad |= !schedc_ok; }}"

    def holds(self, e: Expr) -> Iterator[str]:
        if isinstance(e, ForAll):
            yield from self.loop(e)
        else:
            yield from self.test(self.expr(e))

    def loop(self, e: ForAll) -> Iterator[str]:
        """A loop with no exit, so it vectorizes: the earlier asserts keep its reads in bounds.

        A range needs only its array's extremes, which are found in the array's own width.
        """
        k = self.counters.setdefault(e.name, f"schedc_k{len(self.counters)}")
        yield f"{{ int64_t {k} = {self.expr(e.lo)}, {k}_end = {self.expr(e.hi)};"
        yield _STOP
        yield f"if ({k} < {k}_end) {{"
        body, after = list[str](), list[str]()
        for number, condition in enumerate(conjuncts((e.body,))):
            match _bound_on_element(condition, e.name):
                case read, op, bound:
                    extreme, element = f"{k}_extreme{number}", self.element(read)
                    yield f"{self.c_type(read)} {extreme} = {element};"
                    beyond = ">" if "<" in op else "<"
                    body.append(f"if ({element} {beyond} {extreme}) {extreme} = {element};")
                    after += self.test(f"{self.as_index(read, extreme)} {op} {self.expr(bound)}")
                case None:
                    body += self.holds(condition)
        yield from (f"for (; {k} < {k}_end; {k}++) {{", *body, "}", *after, "} }")

    def expr(self, e: Expr, in_range: bool = False) -> str:
        """`in_range`: it is a linear index that was proved in bounds, so it needs no test."""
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
                return self.as_index(e, self.element(e))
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
        terms = [
            self.expr(index, in_range=True)
            if self.shapes_hold and _is_linear(index)
            else f"schedc_within({self.expr(index)}, {self.length(e.name, dim)})"
            for dim, index in enumerate(e.idx)
        ]
        for dim in range(len(terms) - (not p.is_window)):
            terms[dim] += f" * {self.word(e.name, 1 + dim)}"
        return f"((const {self.c_type(e)} *){self.word(e.name)})[{' + '.join(terms) or 0}]"

    def c_type(self, e: Read) -> str:
        kind = self.params[e.name].type
        return f"{'' if kind.is_signed else 'u'}int{kind.bits}_t"

    def as_index(self, e: Read, value: str) -> str:
        if self.params[e.name].type is Scalar.UI64:  # one that no index holds is left to Python
            return f"schedc_within({value}, 1ULL << 63)"
        return f"(int64_t){value}"


def _is_linear(index: Expr) -> bool:
    """Whether it holds no data, and nothing that an overflow on the way could throw off."""
    parts = walk_expr(index)
    return not any(isinstance(e, Read) or getattr(e, "op", "") in _FUNCTIONS for e in parts)


def _bound_on_element(e: Expr, counter: Sym) -> tuple[Read, str, Expr] | None:
    """The condition as `element op bound`, if it is an inequality with a fixed bound."""
    if isinstance(e, Op) and e.op in _MIRRORED:
        a, b = e.args
        for read, op, bound in (a, e.op, b), (b, _MIRRORED[e.op], a):
            if isinstance(read, Read) and counter not in expr_symbols(bound):
                return read, op, bound
    return None


def _literal(value: int) -> str:
    if abs(value) >> 63:
        raise _NeedsPython
    return f"({value}LL)"
