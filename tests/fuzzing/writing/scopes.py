"""Random indices, conditions and data over the names in scope, in bounds by construction."""

from __future__ import annotations

from dataclasses import dataclass, replace
from random import Random
from typing import NamedTuple

from tests.fuzzing.oracle.numbers import FLOATS, INTEGERS, LIMITS, MATH, ROUNDINGS, STORAGE, TYPES

LARGEST_N = 4
_FIRST_MATH = "exp2", "exp", "log2", "tanh", "rsqrt", "sqrt"
_TAME_FLOATS = "0.0", "1.0", "2.0", "-1.0", "0.5", "3.0"
_WILD_FLOATS = "0.1", "-0.0", "3", "0.299", "65520.0", "1e-40", "1e39", "16777217", "inf", "-inf"
_WILD_FLOATS += "nan", "(255.0 * 0.5)", "(7 / 2)"
_TAME_INTEGERS = "0", "1", "2", "3", "7", "100", "1.0", "3.0"
_WILD_INTEGERS = "-1", "-1.0", "0.299", "100.5", "255.0", "300", "-129", "31", "32", "64", "65536"
_WILD_INTEGERS += "3000000000", "3e9", "(1 << 40)", "(255.0 * 0.5)", "(7 / 2)", "0x9E3779B97F4A7C15"


class Bound(NamedTuple):
    """A bound that is linear in `n`, by its values at each end of the range of `n`."""

    small: int
    large: int

    def plus(self, other):
        other = fixed(other) if isinstance(other, int) else other
        return Bound(self.small + other.small, self.large + other.large)

    def below(self, other):
        return self.small < other.small and self.large < other.large


def fixed(value):
    return Bound(value, value)


N = Bound(1, LARGEST_N)


class Index(NamedTuple):
    text: str
    least: int
    most: Bound

    def plus(self, offset):
        text = f"{self.text} {'+-'[offset < 0]} {abs(offset)}" if offset else self.text
        return Index(text, self.least + offset, self.most.plus(offset))


def constant(value):
    return Index(str(value), value, fixed(value))


class Buffer(NamedTuple):
    name: str
    kind: str
    room: tuple[Bound, ...] = ()  # how far each dimension may be indexed
    first: int = 0  # where indices start: not at 0, in a window that overhangs its buffer
    is_dense: bool = True
    places: tuple[str, ...] = ()  # if any, the indices to choose from

    @property
    def working_kind(self):
        return "f32" if self.kind in STORAGE else self.kind


@dataclass(frozen=True)
class Scope:
    rng: Random
    indices: dict[str, Index]
    buffers: dict[str, Buffer]
    features: frozenset[str]
    loops: tuple[str, ...] = ()

    def chance(self, probability):
        return self.rng.random() < probability

    def pick(self, *options):
        return self.rng.choice(options)

    def recent(self, options):
        """Late ones are likelier, so that temporaries and inner loops get used."""
        return options[max(self.rng.randrange(len(options)), self.rng.randrange(len(options)))]

    def with_index(self, index, is_loop=False):
        others = {name: i for name, i in self.indices.items() if name != index.text}
        loops = (*self.loops, index.text) if is_loop else self.loops
        return replace(self, indices=others | {index.text: index}, loops=loops)

    def without_index(self, name):
        indices = {text: i for text, i in self.indices.items() if text != name}
        return replace(self, indices=indices, loops=tuple(v for v in self.loops if v != name))

    def with_buffer(self, buffer):
        buffers = self.without_buffer(buffer.name).buffers | {buffer.name: buffer}
        return replace(self, buffers=buffers)

    def without_buffer(self, name):
        return replace(self, buffers={n: b for n, b in self.buffers.items() if n != name})

    # Control

    def variable(self):
        if self.loops and self.chance(0.75):
            return self.indices[self.recent(self.loops)]
        if "config" in self.features and self.chance(0.4):
            return self.indices.get("Cfg.n") or Index("(Cfg.n % 3)", 0, fixed(2))
        if "gather" in self.features and self.chance(0.5):
            plain = self if self.chance(0.1) else replace(self, features=frozenset())
            return Index(f"at[{plain.index(fixed(4))}]", 0, fixed(3))
        return self.rng.choice(list(self.indices.values()))

    def any_index(self):
        v, roll = self.variable(), self.rng.random()
        top = max(v.most)
        if roll < 0.45:
            return v
        if roll < 0.65:
            return v.plus(self.pick(-1, 1, 1, 2))
        if roll < 0.72:
            w = self.variable()
            return Index(f"{v.text} + {w.text}", v.least + w.least, v.most.plus(w.most))
        if roll < 0.78:
            return Index(f"2 * {v.text}", 2 * v.least, v.most.plus(v.most)).plus(self.pick(0, 1))
        if roll < 0.83:
            return Index(f"{top} - {v.text}", 0, fixed(top - v.least))
        if roll < 0.87:
            return Index(f"({v.text} - 1) / 2", (v.least - 1) // 2, fixed((top - 1) // 2)).plus(1)
        if roll < 0.91:
            return Index(f"({v.text} - 1) % {(period := self.pick(2, 3))}", 0, fixed(period - 1))
        if roll < 0.93:
            return Index(f"min(max({v.text}, 0), 2)", 0, fixed(2))
        return constant(self.rng.randrange(4))

    def index(self, room, first=0):
        for _ in range(4):
            found = self.any_index()
            if found.least >= first and found.most.below(room):
                return found.text
        return str(self.rng.randrange(first, room.small))

    def condition(self):
        roll = self.rng.random()
        if roll < 0.12:
            return f"{self.condition()} {self.pick('and', 'or')} {self.condition()}"
        if roll < 0.3:
            return self.data_test()
        if roll < 0.5 and "config" in self.features:
            return self.pick("Cfg.on", "Cfg.n == 1", "Cfg.n < 2", "Cfg.step == 1", "Cfg.gain > 0.0")
        if roll < 0.58:
            return self.pick("on", "on == False", "n > 0", "n > 9")
        if roll < 0.7 and "strides" in self.features:
            buffer = self.array()
            dim = self.rng.randrange(len(buffer.room))
            return f"stride({buffer.name}, {dim}) == {self.pick(1, 1, 2, 4)}"
        other = self.pick(self.any_index(), constant(self.rng.randrange(4)))
        return f"{self.any_index().text} {self.pick('<', '<', '<=', '==', '==', '>')} {other.text}"

    def data_test(self):
        kind = self.buffer().working_kind
        if "expressions" in self.features and self.chance(0.4):
            read, variable = self.read(kind), self.variable().text
            tests = [f"{read} != {self.operand(kind)}", f"not {self.data_test()}", read]
            tests += [f"{read} {self.pick('<', '>=', '!=')} {variable}", f"0 < {read} <= 3"]
            tests += [f"{self.pick('isnan', 'isinf', 'isfinite')}({self.read('f32')})"]
            return self.pick(*tests)
        other = self.literal(kind) if self.chance(0.5) else self.read(kind)
        return f"{self.read(kind)} {self.pick('<', '>', '>=', '==')} {other}"

    # Data

    def buffer(self, kind=None):
        options = [b for b in self.buffers.values() if kind in (None, b.kind)]
        return self.recent(options or list(self.buffers.values()))

    def array(self, kind=None):
        return self.recent([b for b in self.buffers.values() if b.room and kind in (None, b.kind)])

    def element(self, buffer):
        if buffer.places:
            return f"{buffer.name}[{self.pick(*buffer.places)}]"
        indices = ", ".join(self.index(room, buffer.first) for room in buffer.room)
        return f"{buffer.name}[{indices}]" if indices else buffer.name

    def vector(self, length):
        """A window of f32 with one dimension."""
        buffer = self.array("f32")
        dim = self.rng.randrange(len(buffer.room))
        if buffer.room[dim].small - buffer.first < length:
            return f"x[0:{length}]"
        parts = [self.index(room, buffer.first) for room in buffer.room]
        start = self.index(buffer.room[dim].plus(1 - length), buffer.first)
        parts[dim] = f"{start}:{start} + {length}"
        return f"{buffer.name}[{', '.join(parts)}]"

    def literal(self, kind):
        if "limits" not in self.features or self.chance(0.5):
            return self.pick(*_TAME_FLOATS if kind in FLOATS else _TAME_INTEGERS)
        if kind in FLOATS:
            return self.pick(*_WILD_FLOATS)
        return self.pick(*_WILD_INTEGERS, *map(str, LIMITS[TYPES[kind]] * 2))

    def read(self, kind):
        buffer = self.buffer(kind if self.chance(0.75) else None)
        element = self.element(buffer)
        if buffer.kind == kind:
            return element
        is_as_wide = TYPES[kind](0).itemsize == TYPES[buffer.kind](0).itemsize
        return (
            f"bitcast({kind}, {element})"
            if is_as_wide and self.chance(0.2)
            else f"{kind}({element})"
        )

    def operand(self, kind):
        if kind == "f32" and "config" in self.features and self.chance(0.12):
            return "Cfg.gain"
        return self.literal(kind) if self.chance(0.25) else self.read(kind)

    def function(self, kind):
        read, other = self.read(kind), self.operand(kind)
        options = [f"select({read}, {self.operand(kind)}, {other}, {self.read(kind)})"]
        options += [f"relu({read})", f"fmaxf({read}, {other})"]
        options += [f"{self.pick('expf', 'sigmoid')}({read})"]
        if kind in ("f32", "f64", "ui32"):
            options += [f"boosted({read})"] * 2
        if kind in FLOATS:
            options += [f"{self.pick(*_FIRST_MATH)}({read})"] * 3
        if "python" in self.features:
            options += [f"{self.pick('maximum', 'minimum')}({read}, {other})"]
        if "python" in self.features and kind in FLOATS:
            name = self.pick(*sorted({*MATH, *ROUNDINGS} - {*_FIRST_MATH}))
            options += [f"pow({read}, {other})" if name == "pow" else f"{name}({read})"] * 4
        return self.pick(*options)

    def value(self, kind, depth=2):
        roll = self.rng.random()
        if "functions" in self.features and self.chance(0.2):
            return self.function(kind)
        if depth and "expressions" in self.features and self.chance(0.3):
            return self.python_value(kind, depth)
        if depth == 0 or roll < 0.25:
            return self.operand(kind)
        a = self.value(kind, depth - 1)
        b = self.literal(kind) if self.chance(0.25) else self.value(kind, depth - 1)
        if roll < 0.65:
            return f"({a} {self.pick('+', '+', '+', '*', '*', '-')} {b})"
        if roll < 0.73:
            return f"{self.pick('max', 'min')}({a}, {b})"
        read = self.read(kind)
        if roll < 0.8:
            inner = self.buffer().working_kind
            return f"{kind}({self.value(inner, depth - 1)})"
        options = [f"({read} / {b})", f"(-{read})", f"abs({read})"]
        if kind in INTEGERS:
            mask = self.pick(self.read(kind), "1", "3", "15", "-1", "33", "255")
            return self.pick(*options, *(f"({read} {op} {mask})" for op in (">>", "<<", *"&|^")))
        return self.pick(*options, f"({a} / 2.0)", f"fma({read}, {a}, {b})")

    def python_value(self, kind, depth):
        """Choices, floors, powers, and control values and conditions among data."""
        read, other, name = self.read(kind), self.value(kind, depth - 1), self.variable().text
        test = self.data_test() if self.chance(0.6) else self.condition()
        weak = self.pick(name, name, f"({name} - 2)", f"({name} // 2)", f"({self.read(kind)} > 1)")
        weak = self.pick(weak, weak, f"(1 if {test} else 3)", f"int({self.read('f32')})")
        options = [f"({read} if {test} else {other})", f"({other} if {test} else {read})"] * 2
        options += [f"({read} {sign} {other})" for sign in ("//", "%")]
        options += [f"({read} {self.pick(*'+-*/', '//', '%')} {weak})", f"max({read}, {weak})"]
        options += [f"{kind}({weak})", f"({read} ** {self.pick(2, 3)})"]
        options += [f"min({read}, {self.read(kind)}, {other})"]
        return self.pick(*options, f"(~{read})" if kind in INTEGERS else f"{kind}({name} / n)")

    def stored(self, buffer):
        """A value for the buffer, sometimes of another precision."""
        return self.value((buffer if self.chance(0.7) else self.buffer()).working_kind)

    def update(self, buffer, target):
        """A statement that is a reduction into the target, or looks like one."""
        kind = buffer.kind
        if kind in STORAGE:
            return [f"{target} = {self.stored(buffer)}"]
        value = self.literal(kind) if self.chance(0.25) else self.value(kind, 1)
        if self.chance(0.08):
            read = self.read(kind)
            return [f"if {read} {self.pick('<', '>', '>=')} {target}:", f"    {target} = {read}"]
        forms = ["+= {1}"] * 4 + ["= {0} + {1}", "= {0} - {1}", "= {0} - {1}"]
        forms += ["= max({0}, {1})", "= max({0}, {1})", "= min({0}, {1})"]
        forms += [self.pick("= {1} + {0}", "= {1} - {0}", "= {0} * {1}", "= {0} + {1} - {1}")]
        if "python" in self.features:
            forms += ["-= {1}", "*= {1}"] + [f"{self.pick(*'&|^')}= {self.read(kind)}"] * (
                kind in INTEGERS
            )
        return [f"{target} {self.pick(*forms).format(target, value)}"]
