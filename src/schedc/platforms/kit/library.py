"""A target's instruction library, declared as one table for each kind of register."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from schedc import Memory, Procedure
from schedc.errors import entry_point
from schedc.forking import cached_property
from schedc.platforms.kit.instructions import make_instruction
from schedc.platforms.kit.operations import Operation, Place, bits, standard_operations
from schedc.platforms.kit.spelling import Routine, Speller, Spelling, Unspelt

MAX_SHIFT = 63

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
    functions that any spelling may call; an instruction brings only those that it does.
    """

    def __init__(
        self,
        prefix: str,
        registers: Callable[[], Sequence[Registers]],
        c_global: str = "",
        requires: Sequence[str] = (),
        *,
        on_chip: type[Memory] | None = None,
        routines: Sequence[Routine] = (),
    ) -> None:
        self.on_chip = on_chip
        self._prefix = prefix
        self._declare = registers
        self._c_global = c_global
        self._requires = requires
        self._routines = routines
        self._made: dict[tuple[Registers, str, int | None], Procedure | None] = {}

    @cached_property
    def registers(self) -> tuple[Registers, ...]:
        return tuple(self._declare())

    def with_lanes(self, lanes: int) -> dict[str, Registers]:
        """The registers that have this many lanes, by type."""
        return {kind.type: kind for kind in self.registers if kind.lanes == lanes}

    def instruction(
        self, kind: Registers, name: str, constant: int | None = None
    ) -> Procedure | None:
        key = (kind, name, constant)
        if key not in self._made:
            try:
                self._made[key] = self._make(kind, name, constant)
            except Unspelt:
                self._made[key] = None
        return self._made[key]

    def _make(self, kind: Registers, name: str, constant: int | None) -> Procedure:
        operation, peers = kind.table.get(name), self.with_lanes(kind.lanes)
        if operation is None or not _takes(operation, name, kind, constant):
            raise Unspelt
        if any(o.place is Place.REGISTER and o.type not in peers for o in operation.operands):
            raise Unspelt
        if self.on_chip and not _is_spelled(kind, name, constant):
            raise Unspelt
        tables = {t: peer.spellings or {} for t, peer in peers.items()}
        speller = Speller(tables, constant or 0, self._routines)
        c = None if kind.spellings is None else speller.spell(kind.type, name)
        label = name if constant is None else f"{name}_{constant}"
        return make_instruction(
            f"{self._prefix}_{label}_{kind.type}x{kind.lanes}",
            operation,
            c,
            lanes=kind.lanes,
            memory={t: peer.memory for t, peer in peers.items()},
            constant=constant,
            c_global="\n".join(filter(None, [self._c_global, *speller.definitions(c or "")])),
            requires=self._requires,
            on_chip=self.on_chip,
        )

    def instructions(self, kind: Registers) -> Iterator[Procedure]:
        """Those of one kind of register. One that takes a constant comes with the usual ones."""
        for name, operation in kind.table.items():
            for constant in _usual_constants(name, kind) if operation.has_constant else [None]:
                if (instruction := self.instruction(kind, name, constant)) is not None:
                    yield instruction


def _is_spelled(kind: Registers, name: str, constant: int | None) -> bool:
    given = (kind.spellings or {}).get(name)
    return bool(given(constant or 0) if callable(given) else given)


def _takes(operation: Operation, name: str, kind: Registers, constant: int | None) -> bool:
    if constant is None or not operation.has_constant:
        return constant is None and not operation.has_constant
    if "groups" in name:
        return constant > 1 and kind.lanes % constant == 0
    if name in ("shl_by", "shr_by"):
        return 0 <= constant <= MAX_SHIFT
    return 0 < constant < 1 << min(bits(kind.type), 32) - 1


def _usual_constants(name: str, kind: Registers) -> Sequence[int]:
    if "groups" in name:
        return range(2, kind.lanes)
    return (3, 7) if name == "div_by" else (3,)
