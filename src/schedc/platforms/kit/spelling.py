"""How a target spells operations in C, and the `Speller` that finds or derives a spelling."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from schedc import Memory
from schedc.errors import entry_point
from schedc.platforms.kit.instructions import fill, is_statement
from schedc.platforms.kit.operations import TYPES, bits, c_type

BY_LANE = "/* lane by lane */"
"""A fallback says that it is one by holding this in its C."""


class Routine(NamedTuple):
    """A C function that instructions call."""

    name: str
    definition: str


@entry_point
class Calls(NamedTuple):
    """A spelling that calls a routine, whose text is made only if it is needed."""

    routine: Callable[[], Routine]
    arguments: str


@entry_point
class Function(NamedTuple):
    """A short fixed sequence that needs variables of its own, as a C function."""

    result: str
    name: str
    parameters: str
    statements: tuple[str, ...]

    def of(self, arguments: str) -> Calls:
        body = "".join(f"  {statement}\n" for statement in self.statements)
        head = f"static inline {self.result} {self.name}({self.parameters})"
        return Calls(lambda: Routine(self.name, f"{head} {{\n{body}}}"), arguments)


Spelling = str | Calls | Callable[[int], str | Calls | None]
"""C over `{a}`, `{src}` and the other operands. A function gives it for each constant K."""


class Unspelt(Exception):
    """The target has no spelling for an operation, and none follows from the others."""


class Rule(NamedTuple):
    """How operations whose names fit `pattern` follow from others, on registers of `types`.

    `recipe` takes the speller and the pattern's groups. It gives None where it does not apply.
    """

    pattern: str
    recipe: Callable[..., str | Calls | None]
    types: Collection[str] = TYPES


class Table(NamedTuple):
    """The spellings for one kind of register."""

    memory: type[Memory]
    spellings: Mapping[str, Spelling]


@dataclass(frozen=True)
class Speller:
    """Writes C for registers of `type`, and gathers in `routines` the functions that it calls."""

    prefix: str
    rules: Sequence[Rule]
    tables: Mapping[tuple[str, int], Table]  # by element type and lanes
    type: str
    lanes: int
    constant: int
    routines: dict[str, str]

    def __call__(self, name: str, /, **operands: str) -> str:
        """The target's own C for an operation, or else that of the first rule that applies."""
        if any(map(is_statement, operands.values())):
            raise Unspelt
        c = self.given(name) or self._derived(name)
        if "{mask}" in c and name != "blend":
            c = fill(c, {"mask": self("mask")})
        return fill(c, {"K": str(self.constant), **operands})

    def on(self, precision: str, lanes: int | None = None) -> Speller:
        """The speller for another type, by default with as many lanes."""
        if (precision, lanes or self.lanes) not in self.tables:
            raise Unspelt
        return replace(self, type=precision, lanes=lanes or self.lanes)

    def filled(self, precision: str) -> Speller:
        """The speller for as many bits of another type."""
        return self.on(precision, self.lanes * self.element // bits(precision))

    def view(self, value: str, source: Speller) -> str:
        """The bits of a register of `source`'s kind, as one of this."""
        return value if source.type == self.type else self(f"view_{source.type}", a=value)

    def with_constant(self, constant: int) -> Speller:
        return replace(self, constant=constant)

    def splat(self, value: object) -> str:
        return self("broadcast", s=str(value))

    def function(self, name: str, *statements: str, result: str = "", **parameters: str) -> str:
        """A call of a new routine, whose parameters take the operands of their names."""
        declared = ", ".join(f"{kind} {parameter}" for parameter, kind in parameters.items())
        body = tuple(fill(statement, {"W": str(self.lanes)}) for statement in statements)
        routine = Function(result or self.c_type, self.routine_name(name), declared, body)
        return str(self._text(routine.of(", ".join(f"{{{each}}}" for each in parameters))))

    def given(self, name: str) -> str | None:
        spelling = self.tables[self.type, self.lanes].spellings.get(name)
        return self._text(spelling(self.constant) if callable(spelling) else spelling)

    def _text(self, c: str | Calls | None) -> str | None:
        if not isinstance(c, Calls):
            return c
        name, self.routines[name] = c.routine()
        return f"{name}({c.arguments})"

    def _derived(self, name: str) -> str:
        for pattern, recipe, types in self.rules:
            if self.type in types and (found := re.fullmatch(pattern, name)):
                with suppress(Unspelt):
                    if c := self._text(recipe(self, *found.groups())):
                        return c
        raise Unspelt

    @property
    def element(self) -> int:
        return bits(self.type)

    @property
    def c_type(self) -> str:
        """That of a register."""
        known = getattr(self.tables[self.type, self.lanes].memory, "vector_types", {})
        if (c_type(self.type), self.lanes) not in known:
            raise Unspelt
        return str(known[c_type(self.type), self.lanes])

    def routine_name(self, name: str) -> str:
        return f"schedc_{self.prefix}_{name}_{self.type}x{self.lanes}"

    def called_by(self, c: str) -> list[Routine]:
        """The routines that this C calls, directly or not, each after those that it calls."""
        found: list[Routine] = []
        for name, definition in reversed(self.routines.items()):
            if f"{name}(" in c:
                found.insert(0, Routine(name, definition))
                c += definition
        return found
