"""What a schedule is for: the platform, the threads, and the sizes that matter."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, wraps
from math import prod
from typing import Any, TypeVar

from schedc import Index, Procedure
from schedc.errors import SchedcTypeError, SchedcValueError, entry_point
from schedc.platforms import Platform
from schedc.stdlib.arguments import expect, expect_count

Call = Mapping[str, Any]
Inputs = Call | Sequence[Call] | Callable[[], Call | Sequence[Call]]
Option = TypeVar("Option")

USUAL_SIZE = 512  # of a size about which the inputs say nothing
USUAL_LENGTH = 65536  # of a size that is the whole extent of every array that it bounds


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
        return max(calls, key=lambda call: sum(prod(_shape(value)) for value in call.values()))

    def sizes(self, proc: Procedure) -> dict[str, int]:
        """A value for each control argument: as given, or from the shapes, or else a usual one."""
        args = {arg.name(): arg for arg in proc.args()}
        if unknown := [name for name in self.call if name not in args]:
            raise SchedcValueError(
                f"`{proc.name()}` has no argument `{unknown[0]}`", hint=f"it has {', '.join(args)}"
            )
        controls = {name: arg for name, arg in args.items() if not arg.type().is_numeric()}
        known = {name: _whole(name, self.call[name]) for name in controls if name in self.call}
        sizes = {name: arg for name, arg in controls.items() if arg.type().is_indexable()}
        arrays = [arg for arg in args.values() if arg.is_tensor()]
        equations = [
            Index(extent) - length
            for arg in arrays
            for extent, length in zip(arg.shape(), _shape(self.call.get(arg.name())))
        ]
        for equation in equations * 2:  # one extent may need a size that a later one gives
            rest = equation.substitute({sizes[n]: v for n, v in known.items() if n in sizes})
            left = [name for name, arg in sizes.items() if rest.depends_on(arg)]
            if len(left) == 1 and (slope := rest.coefficient(sizes[left[0]])):
                known[left[0]] = -rest.offset() // slope
        is_flat = len(sizes) == 1 and all(len(arg.shape()) == 1 for arg in arrays)
        return dict.fromkeys(controls, USUAL_LENGTH if is_flat else USUAL_SIZE) | known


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


def _shape(value: object) -> Sequence[int]:
    return getattr(value, "shape", ())


def _whole(name: str, value: Any) -> int:
    if not hasattr(value, "__index__") and not isinstance(getattr(value, "item", str)(), bool):
        raise SchedcTypeError(f"in `inputs`, `{name}` must be an integer, not {value!r}")
    return int(value)
