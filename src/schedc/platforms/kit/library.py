"""A target's instruction library, declared as one table for each kind of register."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from schedc import Memory, Procedure
from schedc.errors import entry_point
from schedc.forking import cached_property
from schedc.platforms.kit.bundles import COUNTS, Bundles, spell
from schedc.platforms.kit.instructions import make_instruction
from schedc.platforms.kit.operations import Operation, Place
from schedc.platforms.kit.rows import Row, extent
from schedc.platforms.kit.rules import RULES
from schedc.platforms.kit.spelling import BY_LANE, Routine, Speller, Spelling, Table, Unspelt
from schedc.platforms.kit.standard import standard_operations

MemoryClass = type[Memory]


@entry_point
@dataclass(frozen=True, eq=False)
class Registers:
    """Vectors of `lanes` elements of `type`, which live in `memory`.

    `spellings` gives C by the name of the operation. Without it the instructions are plain
    procedures. `operations` adds the target's own to the standard ones.
    """

    type: str
    lanes: int
    memory: MemoryClass
    spellings: Mapping[str, Spelling] | None = None
    operations: Mapping[str, Operation] = field(default_factory=dict)

    @cached_property
    def table(self) -> Mapping[str, Operation]:
        """Every operation that these registers might have."""
        return standard_operations(self.type) | dict(self.operations)


@entry_point
class Library:
    """The instructions that follow from some tables. Each is made when it is first asked for.

    `on_chip` is for a target whose vectors reach only that memory. Its library has just what it
    spells, since many of the spellings that would follow pass through the stack. `routines` are C
    functions that any spelling may call; an instruction brings only those that it does. `bundles`
    holds vectors that span several registers, which `vectorize` may use where types are mixed.
    """

    def __init__(
        self,
        prefix: str,
        registers: Callable[[], Iterable[Registers]],
        c_global: str = "",
        requires: Sequence[str] = (),
        *,
        on_chip: type[Memory] | None = None,
        routines: Sequence[Routine] = (),
        bundles: type[Bundles] | None = None,
    ) -> None:
        self.on_chip = on_chip
        self._bundles = bundles
        self._prefix = prefix
        self._declare = registers
        self._c_global = c_global
        self._requires = requires
        self._routines = routines
        self._made: dict[tuple[Registers, str, int | None], Row | None] = {}

    def __getstate__(self) -> dict[str, object]:
        """Spellings hold closures, so a pickle keeps only the way to make them."""
        kept = {
            name: value
            for name, value in vars(self).items()
            if name not in ("registers", "bundles")
        }
        return kept | {"_made": {}}

    @cached_property
    def registers(self) -> tuple[Registers, ...]:
        return tuple(self._declare())

    @cached_property
    def bundles(self) -> Mapping[Registers, Registers]:
        """Each kind of vector that spans several registers, and the kind of those."""
        memory = self._bundles
        return {
            replace(kind, lanes=count * kind.lanes, memory=memory): kind
            for kind in self.registers
            if memory and kind.memory is memory.part
            for count in COUNTS.get(kind.type, ())
        }

    def with_lanes(self, lanes: int) -> dict[str, Registers]:
        """The registers and the bundles that have this many lanes, by type."""
        return {k.type: k for k in (*self.bundles, *self.registers) if k.lanes == lanes}

    def row(self, kind: Registers, name: str, constant: int | None = None) -> Row | None:
        """An operation's instruction with the facts by which to choose it, if it has one."""
        key = (kind, name, constant)
        if key not in self._made:
            try:
                self._made[key] = self._make(kind, name, constant)
            except Unspelt:
                self._made[key] = None
        return self._made[key]

    def instruction(
        self, kind: Registers, name: str, constant: int | None = None
    ) -> Procedure | None:
        row = self.row(kind, name, constant)
        return row.instruction if row else None

    def _make(self, kind: Registers, name: str, constant: int | None) -> Row:
        operation = kind.table.get(name)
        if operation is None or not _takes(operation, kind.lanes, constant):
            raise Unspelt
        memory = self._memories(operation, kind.lanes, constant)
        part = self.bundles.get(kind, kind)
        c, routines = self._spell(kind, name, constant or 0, self._bundles in memory.values())
        label = name if constant is None else f"{name}_{constant}"
        instruction = make_instruction(
            f"{self._prefix}_{label.replace('-', 'minus_')}_{kind.type}x{kind.lanes}",
            operation,
            c,
            lanes=kind.lanes,
            memory=memory,
            constant=constant,
            c_global="\n".join(filter(None, [self._c_global, *map(_guarded, routines)])),
            requires=self._requires,
            on_chip=self.on_chip,
        )
        bodies = [text.partition("{")[2] for _, text in routines] * (kind.lanes // part.lanes)
        code = "\n".join([c or "", *bodies])
        cost = _cost(code, part.lanes) - len(bodies)
        return Row(operation, kind.lanes, constant, instruction, max(cost, 1), BY_LANE in code)

    def _memories(
        self, operation: Operation, lanes: int, constant: int | None
    ) -> dict[str, MemoryClass]:
        """The memory of each type of register operand."""
        found = {}
        for operand in (each for each in operation.operands if each.place is Place.REGISTER):
            count = extent(operand.shape[-1], lanes, constant) if operand.extent else lanes
            holder = self.with_lanes(count or lanes).get(operand.type)
            if holder is None:
                raise Unspelt
            found[operand.type] = holder.memory
        return found

    def _spell(
        self, kind: Registers, name: str, constant: int, has_bundles: bool
    ) -> tuple[str | None, list[Routine]]:
        if kind.spellings is None:
            return None, []
        tables = {(k.type, k.lanes): Table(k.memory, k.spellings or {}) for k in self.registers}
        rules, routines = () if self.on_chip else RULES, dict(self._routines)
        lanes = self.bundles.get(kind, kind).lanes
        op = Speller(self._prefix, rules, tables, kind.type, lanes, constant, routines)
        spans = has_bundles or lanes < kind.lanes
        c = spell(op, name, kind.table[name], kind.lanes) if spans else op(name)
        return c, op.called_by(c)

    def instructions(self, kind: Registers) -> Iterator[Procedure]:
        """Those of one kind of register. One that takes a constant comes with the usual ones."""
        for name, operation in kind.table.items():
            for constant in operation.usual if operation.has_constant else [None]:
                if (instruction := self.instruction(kind, name, constant)) is not None:
                    yield instruction


def _guarded(routine: Routine) -> str:
    """Other instructions may bring the same routine."""
    guard = routine.name.upper()
    return f"#ifndef {guard}\n#define {guard}\n{routine.definition}\n#endif"


_CALL = re.compile(r"\b([A-Za-z_]\w*)\(|[)}] [-+*/&|^] [({]")
# What a compiler turns into nothing, or computes once before a loop.
_FREE = re.compile(r"cast|reinterpret|setzero|setr|ptrue|__attribute__|__typeof__|expect")
_CONSTANT = re.compile(r"\w*(?:set1|dup|v_f_|v_x_)\w*\((?:\(\w+\))?-?[\dA-Z]")


def _cost(code: str, lanes: int) -> int:
    """Roughly the machine operations in some C: its calls, with more for the slow ones."""
    names = _CALL.findall(_CONSTANT.sub("", code))
    weights = [
        lanes if "gather" in name else 4 if re.search("div(?!_by)|sqrt", name) else 1
        for name in names
        if not _FREE.search(name)
    ]
    return sum(weights) + 2 * lanes * code.count(BY_LANE)


def _takes(operation: Operation, lanes: int, constant: int | None) -> bool:
    if constant is None or not operation.has_constant:
        return constant is None and not operation.has_constant
    in_groups = any(operand.place is Place.GROUPS for operand in operation.operands)
    return constant in operation.constants and not (in_groups and lanes % constant)
