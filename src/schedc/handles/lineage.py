"""Which procedures are known to compute the same, and which config fields they may leave unlike."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from schedc.ir.config import ConfigField


class Family:
    """All that was scheduled from one procedure, and what the user has declared equal to it."""

    def __init__(self) -> None:
        self.joins: list[tuple[Lineage, Lineage]] = []


class Lineage:
    """A version's family, and a mark for the last step that may have changed each config field.

    Two versions of a family leave a field alike if they have the same mark for it, or none.
    """

    def __init__(
        self, family: Family | None = None, marks: Mapping[ConfigField, object] | None = None
    ) -> None:
        self.family = family or Family()
        self.marks = marks or {}

    def after(self, changed: Iterable[ConfigField]) -> Lineage:
        """The lineage after a step that may change what these fields hold on return."""
        new = {config_field: object() for config_field in changed}
        return Lineage(self.family, {**self.marks, **new}) if new else self

    def join(self, other: Lineage) -> None:
        """Take it on trust that the two versions are equal in every respect."""
        self.family.joins.append((self, other))
        other.family.joins.append((other, self))

    def is_related(self, other: Lineage) -> bool:
        return self._agrees(other, lambda lineage: lineage.family)

    def config_differences(self, other: Lineage) -> list[ConfigField]:
        """The fields that two related versions may leave different."""
        joined = [lineage for pair in self._joins() for lineage in pair]
        marked = {f: None for lineage in (self, other, *joined) for f in lineage.marks}
        return [f for f in marked if not self._agrees_on(f, other)]

    def _agrees_on(self, config_field: ConfigField, other: Lineage) -> bool:
        return self._agrees(other, lambda lineage: lineage.marks.get(config_field, lineage.family))

    def _agrees(self, other: Lineage, key: Callable[[Lineage], object]) -> bool:
        """Whether equal keys and joins lead from this version to the other."""
        links = [(key(a), key(b)) for a, b in self._joins()]
        reached = {key(self)}
        while more := {b for a, b in links if a in reached} - reached:
            reached |= more
        return key(other) in reached

    def _joins(self) -> list[tuple[Lineage, Lineage]]:
        families = [self.family]
        for family in families:
            families += {b.family: None for _, b in family.joins if b.family not in families}
        return [pair for family in families for pair in family.joins]
