"""What a schedule is for: the platform, the threads, and the sizes that matter."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, wraps
from math import prod
from typing import Any, TypeVar

from schedc import Procedure
from schedc.errors import SchedcTypeError, entry_point
from schedc.platforms import Platform
from schedc.stdlib.arguments import expect, expect_count
from schedc.stdlib.auto.sizes import shape_of, sizes_in, usual_sizes

Call = Mapping[str, Any]
Inputs = Call | Sequence[Call] | Callable[[], Call | Sequence[Call]]
Option = TypeVar("Option")


@entry_point
@dataclass(frozen=True)
class Goal:
    """The arguments of `autoschedule` that its stages share.

    `choices` overrides what the stages would `pick`, by name. `offered` collects their options.
    """

    platform: Platform
    inputs: Inputs | None = None
    _: KW_ONLY
    threads: int = 1
    flush_subnormals: bool = False
    choices: Mapping[str, Any] = field(default_factory=dict)
    offered: dict[str, list[Any]] = field(default_factory=dict, init=False, repr=False)
    memo: dict[str, Any] = field(default_factory=dict, init=False, repr=False)  # for the stages

    def __post_init__(self) -> None:
        expect(self.platform, Platform, "a Platform, such as `native()`")
        expect_count(self.threads, "threads")
        expect(self.flush_subnormals, bool, "True or False for `flush_subnormals`")

    def pick(self, name: str, options: Sequence[Option]) -> Option:
        """The first option, unless a search has chosen another. A `budget` times them all."""
        self.offered.setdefault(name, list(options))
        chosen: Option = self.choices.get(name, options[0])
        return chosen

    @cached_property
    def call(self) -> Call:
        """Of the calls in `inputs`, the one with the most data."""
        given: Any = self.inputs() if callable(self.inputs) else self.inputs
        calls: list[Call] = (
            list(given) if isinstance(given, list | tuple) else [{} if given is None else given]
        )
        if not calls or not all(isinstance(call, Mapping) for call in calls):
            raise SchedcTypeError(
                "`inputs` must be a dict of arguments by name, or a list of those"
            )
        return max(calls, key=lambda call: sum(prod(shape_of(value)) for value in call.values()))

    def sizes(self, proc: Procedure) -> dict[str, int]:
        """A value for each control argument: as given, or from the shapes, or else a usual one."""
        if not proc.is_eq(self.memo.setdefault("sized", proc)) or "sizes" not in self.memo:
            # Guesses go by the first version seen, so that all the stages work to the same.
            self.memo.update(sized=proc, sizes=usual_sizes(proc) | sizes_in(proc, self.call))
        return dict(self.memo["sizes"])


Stage = Callable[[Procedure, Goal], Procedure]


def stage(function: Stage) -> Stage:
    """Checks a stage's arguments. It is no step of a history: the calls that it chooses are."""

    @entry_point
    @wraps(function)
    def checked(proc: Procedure, goal: Goal) -> Procedure:
        expect(proc, Procedure, "a Procedure as the first argument")
        expect(goal, Goal, "a Goal, such as `Goal(native())`")
        return function(proc, goal)

    return checked
