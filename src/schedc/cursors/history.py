"""Versions of a procedure, each linked to the one that it was made from."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from schedc.errors import Span
from schedc.ir.nodes import Proc


class Invocation:
    """A call as it was made, so that a script can make it again."""

    made: Proc | None = None  # what it returned
    gives_several = False  # whether that was the first of a tuple

    def __init__(
        self, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> None:
        self.function = function
        self.args = [_as_it_is_now(value) for value in args]
        self.kwargs = {name: _as_it_is_now(value) for name, value in kwargs.items()}


def _as_it_is_now(value: Any) -> Any:
    return value.copy() if type(value) in (list, dict) else value


class Step(NamedTuple):
    """One operation of a schedule, and the user's line that led to it."""

    name: str
    describe_arguments: Callable[[], str]  # few steps are ever shown, so the text is made late
    caller: Span | None
    within: Step | None = None  # the library call that took it, shared by all of that call's steps
    call: Invocation | None = None
    remark: str | None = None  # of a step that is only a note

    def __str__(self) -> str:
        return f"{self.name}({self.describe_arguments()})"


class Version:
    """A procedure, with the version that it was made from and the step that made it.

    Each version also points at one distant ancestor, chosen as in a skew-binary list, so that any
    ancestor is reached in a logarithmic number of hops.
    """

    __slots__ = ("depth", "jump", "parent", "proc", "step")

    def __init__(self, proc: Proc, parent: Version | None = None, step: Step | None = None) -> None:
        self.proc = proc
        self.parent = parent
        self.step = step
        self.depth: int = parent.depth + 1 if parent else 0
        self.jump: Version | None = parent
        far = parent.jump if parent else None
        if parent and far and far.jump and parent.depth - far.depth == far.depth - far.jump.depth:
            self.jump = far.jump

    def earliest(self, holds: Callable[[Version], bool]) -> Version:
        """The oldest ancestor of an unbroken run, ending here, of versions for which `holds`."""
        version = self
        while (parent := version.parent) and (jump := version.jump):
            if holds(jump):
                version = jump
            elif jump is not parent and holds(parent):
                version = parent
            else:
                break
        return version

    def descends_from(self, other: Version) -> bool:
        """True of itself too."""
        return self.earliest(lambda version: version.depth >= other.depth) is other

    def ancestry(self) -> list[Version]:
        """Every version from the first to this one."""
        versions = [self]
        while parent := versions[-1].parent:
            versions.append(parent)
        return versions[::-1]
