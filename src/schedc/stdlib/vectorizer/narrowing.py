"""Giving each integer operation the type, and the idiom, in which it costs least."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache, reduce
from math import inf
from typing import NamedTuple

from schedc.platforms.kit import Place
from schedc.platforms.kit.operations import INTEGERS, bits, index_type
from schedc.stdlib.vectorizer.lifting import Lifted, idioms, lift, parts_of
from schedc.stdlib.vectorizer.selection import Selector
from schedc.stdlib.vectorizer.terms import Term
from schedc.stdlib.vectorizer.values import Value, Values, is_arithmetic

# Of each of these operators, so many operands come first that must be held exactly. The low bits
# of the result depend only on the low bits of the others, but for the count of `<<`.
_ROWS = {
    "+": ("add", 0),
    "-": ("sub", 0),
    "*": ("mul", 0),
    "&": ("and", 0),
    "|": ("or", 0),
    "^": ("xor", 0),
    "neg": ("neg", 0),
    "<<": ("shl", 0),
    ">>": ("shr", 2),
    "/": ("div", 2),
    "//": ("floordiv", 2),
    "%": ("mod", 2),
    "abs": ("abs", 1),
    "min": ("min", 2),
    "max": ("max", 2),
    "select": ("select", 2),
}
_DOUBT = 0.01  # an idiom was only guessed, so a plain operator wins a tie


class Way(NamedTuple):
    cost: float
    term: Term


_NO_WAY = Way(inf, Term("unknown", ""))


def _cheapest(ways: Iterable[Way]) -> Way:
    return min(ways, key=lambda way: way.cost, default=_NO_WAY)


def is_root(term: Term) -> bool:
    """Whether a term that is no operand of integer arithmetic may have a better form."""
    is_widened_copy = [part.op for part in term.walk()] == ["cast", "cast", "read"]
    if not is_arithmetic(term) or (term.is_uniform and not is_widened_copy):
        return False
    return len({part.type for part in term.walk()}) > 1 or bits(term.type) < 32


class Narrower:
    """Each way to compute a value in a type gives the value's low bits. `guesses` allows idioms."""

    def __init__(self, selector: Selector, guesses: bool = True) -> None:
        self.selector, self.values = selector, Values(guesses)
        self.types = [precision for precision in INTEGERS if precision in selector.kinds]
        self.idioms = [i for t in self.types if guesses for i in idioms(selector.kinds[t])]
        self._best, self._direct = cache(self._best_way), cache(self._direct_way)

    def statement(self, target: Term, value: Term) -> Term:
        """The value with all its integer arithmetic in its best form."""
        if value.op == "look_up":
            return value._replace(args=(self.index(self._within(value)),))
        value = self._within(value)
        return self.root(value, target) if is_root(value) else value

    def _within(self, term: Term) -> Term:
        """The same for what lies under its own arithmetic."""
        args = [
            self._within(arg)
            if is_arithmetic(arg) and (is_arithmetic(term) or term.op == "look_up")
            else self.statement(_NO_WAY.term, arg)
            for arg in term.args
        ]
        return term._replace(args=tuple(args))

    def root(self, term: Term, target: Term) -> Term:
        """The best form of one tree of arithmetic, or the tree itself if it has none."""
        value, precision = self.values.of(term), term.type
        if target.group:
            ways = self._by_idioms(value, precision, target)
        elif precision in self.types:
            ways = iter([self._best(value, precision)])
        else:  # it is narrowed as it is stored
            ways = (self._then(f"store_{precision}", t, self._best(value, t)) for t in self.types)
        way = _cheapest(ways)
        return way.term.converted(precision).standing_for(term) if way.cost < inf else term

    def index(self, look_up: Term) -> Term:
        """An index that shows by its own form that it is in its table: masked, or else clamped."""
        (term,), precision = look_up.args, index_type(look_up.type)
        value = self.values.of(term)
        last = int(look_up.constant - 1) if look_up.constant else value.greatest
        masks = [mask for k in range(2, 17) if value.greatest <= (mask := (1 << k) - 1) <= last]
        forms = [*(("look_up", "&", mask) for mask in masks), ("look_up_clamped", "min", last)]
        for name, op, bound in forms if 0 <= value.least <= value.greatest <= last else ():
            inner, worked_in = value, precision if op == "&" else "ui64"
            if op == value.op == "&" and value.args[1].least == bound == value.args[1].greatest:
                inner = value.args[0]
            way = self._best(inner, precision) if precision in self.types else _NO_WAY
            if self._then(name, look_up.type, way, bound).cost < inf:
                args = way.term.converted(worked_in), Term("literal", worked_in, constant=bound)
                return Term(op, worked_in, args).standing_for(term)
        return term

    def _then(self, name: str, precision: str, way: Way, constant: int | None = None) -> Way:
        """With the cost of one more instruction."""
        if way.cost == inf:
            return way
        return Way(way.cost + self.selector.price(precision, name, constant), way.term)

    def _best_way(self, value: Value, precision: str) -> Way:
        if value.is_uniform:
            return Way(0, value.term(precision))
        others = (t for t in self.types if t != precision)
        converted = (way for t in others for way in self._converted(value, t, precision))
        ways = [self._direct(value, precision), *converted]
        if shorter := self._shifted_within_16_bits(value, precision):
            ways.append(self._best(shorter, precision))
        return _cheapest(ways)

    def _shifted_within_16_bits(self, value: Value, precision: str) -> Value | None:
        """The low byte of `a >> 8` is that of `ui16(a) >> 8`, whatever `a` overflows into."""
        if (
            value.op != ">>"
            or bits(precision) > 8
            or not 0 <= value.args[1].least <= value.args[1].greatest <= 8
        ):
            return None
        (whole, count), half = value.args, precision.replace("8", "16")
        cut = self.values.apply("cast", half, whole)
        is_new = not whole.fits("i16") and not whole.fits("ui16")
        return self.values.apply(">>", "i32", cut, count) if is_new else None

    def _converted(self, value: Value, source: str, precision: str) -> Iterator[Way]:
        if bits(source) < bits(precision) and not value.fits(source):
            return
        way = self._direct(value, source)
        cost, term = self._then(f"from_{source}", precision, way)
        yield Way(cost, Term("cast", precision, (term,)))
        if value.fits(precision) and bits(source) > bits(precision):
            signed = f"i{bits(source)}"  # to saturate it changes nothing, and may be quicker
            for idiom in self.idioms:
                if idiom.pattern.value.type == precision and [*idiom.operands.values()] == [signed]:
                    cost = self._then(idiom.pattern.name, precision, way).cost
                    yield Way(cost, Lifted(idiom, {}).term({"a": way.term.converted(signed)}))

    def _direct_way(self, value: Value, precision: str) -> Way:
        """One whose last step is no conversion between registers."""
        if value.leaf:
            term = value.leaf.converted(precision)
            if value.leaf.op == "read":
                return Way(
                    self.selector.cost(Term("read", precision, place=Place.REGISTER), term), term
                )
            return (
                Way(0, term) if precision == value.type or value.type not in self.types else _NO_WAY
            )
        plain = (
            self._cut(value, precision) if value.op == "cast" else self._operated(value, precision)
        )
        ways = [plain, *self._by_idioms(value, precision)]
        is_sum = value.op in ("+", "-") and value.type == precision == "i32"
        return _cheapest([*ways, self._by_pairs(value)] if is_sum else ways)

    def _by_pairs(self, value: Value) -> Way:
        """A sum whose products of 16-bit factors are made two at a time."""
        addends, price = list(self._addends(value)), self.selector.price("i32", "mul_pairs")
        products = [a for a in addends if a.op == "*" and all(f.fits("i16") for f in a.args)]
        products = [product for product in products if not product.is_uniform]
        if price == inf or len(products) < 2:
            return _NO_WAY
        ways = []
        for pair in zip(products[::2], products[1::2]):
            factors = [self._best(factor, "i16") for product in pair for factor in product.args]
            a, b, c, d = (way.term.converted("i32") for way in factors)
            term = Term("+", "i32", (Term("*", "i32", (a, b)), Term("*", "i32", (c, d))))
            ways.append(Way(price + sum(way.cost for way in factors), term))
            for product in pair:
                addends.remove(product)
        ways += [self._best(addend, "i32") for addend in addends]
        cost = sum(way.cost for way in ways) + (len(ways) - 1) * self.selector.price("i32", "add")
        return Way(cost, reduce(lambda a, b: Term("+", "i32", (a, b)), (w.term for w in ways)))

    def _addends(self, value: Value) -> Iterator[Value]:
        """To take away a multiple is to add one of the opposite sign."""
        if value.op == "+" and value.type == "i32":
            yield from (addend for arg in value.args for addend in self._addends(arg))
        elif (
            value.op == "-"
            and value.args[1].op == "*"
            and value.type == value.args[1].type == "i32"
        ):
            factor, other = sorted(value.args[1].args, key=lambda arg: arg.op != "literal")
            if factor.op == "literal":
                yield from self._addends(value.args[0])
                yield self.values.apply(
                    "*", "i32", self.values.literal(-factor.least, "i32"), other
                )
            else:
                yield value
        else:
            yield value

    def _cut(self, value: Value, precision: str) -> Way:
        """A conversion that wraps. A type that has no registers does so within a wider one."""
        spare, (whole,) = bits(precision) - bits(value.type), value.args
        if spare <= 0:
            return self._best(whole, precision)
        if value.type in self.types:
            return _NO_WAY
        if value.type[0] == "u":
            steps = [("&", value.greatest)]
        else:
            steps = [("<<", spare), (">>", spare)] if precision[0] == "i" else []
        cost, term = self._best(whole, precision) if steps else _NO_WAY
        for op, number in steps:
            term = Term(op, precision, (term, Term("literal", precision, constant=number)))
        return Way(cost + len(steps), term)

    def _operated(self, value: Value, precision: str) -> Way:
        name, exact = _ROWS[value.op]
        held = value.args[1:] if value.op == "<<" else value.args[:exact]
        if bits(precision) > bits(value.type) or not all(arg.fits(precision) for arg in held):
            return _NO_WAY
        price = self.selector.price(precision, name)
        if (count := value.args[-1]).op == "literal":
            price = min(price, self.selector.price(precision, f"{name}_by", count.least))
        ways = [self._best(arg, precision) for arg in value.args] if price < inf else []
        term = Term(value.op, precision, tuple(way.term for way in ways))
        return Way(price + sum(way.cost for way in ways), term)

    def _by_idioms(self, value: Value, precision: str, total: Term | None = None) -> Iterator[Way]:
        """`total` is the accumulator that groups of lanes share, if the value is added to one."""
        parts = parts_of(value, self.values)
        for idiom in self.idioms:
            target, row = idiom.pattern.target, (idiom.pattern.kind.type, idiom.pattern.name)
            if (target.type, target.group) != (precision, total.group if total else None):
                continue
            for lifted in lift(value, idiom, parts):
                if (price := self.selector.price(*row, lifted.constant)) < inf:
                    ways = {
                        name: Way(0, lifted.parts[name].term(kind))
                        if name == target.element
                        else self._best(lifted.parts[name], kind)
                        for name, kind in idiom.operands.items()
                    }
                    term = lifted.term({name: way.term for name, way in ways.items()})
                    yield Way(price + _DOUBT + sum(way.cost for way in ways.values()), term)
