"""The points of a search space."""

from __future__ import annotations

import math
import random
from collections.abc import Iterable, Mapping
from typing import Any

from schedc.errors import SchedcTypeError, SchedcValueError

Point = dict[str, Any]
Space = Mapping[str, Iterable[Any]] | Iterable[Mapping[str, Any]]

_HINT = 'write {"tile": [8, 16, 32]} for a grid, or [{"tile": 8}, {"tile": 16}] for single points'


def points_of(space: Space, budget: int | None, seed: int) -> list[Point]:
    """All of them in order, or a sample of `budget`. A grid is never spelled out to be sampled."""
    if isinstance(space, Mapping):
        axes = {name: _listed(values, f"the values of {name!r}") for name, values in space.items()}
        count = math.prod(map(len, axes.values()))
        return [_grid_point(axes, number) for number in _sample(count, budget, seed)]
    points = _listed(space, "the space")
    for point in points:
        if not isinstance(point, Mapping):
            raise SchedcTypeError(f"a point of the space must be a dict, not {point!r}", hint=_HINT)
    return [dict(points[number]) for number in _sample(len(points), budget, seed)]


def _listed(values: object, what: str) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise SchedcTypeError(f"{what} must be a list, not {values!r}", hint=_HINT)
    if not (listed := list(values)):
        raise SchedcValueError(f"{what} must not be empty", hint=_HINT)
    return listed


def _sample(count: int, budget: int | None, seed: int) -> Iterable[int]:
    if budget is None or budget >= count:
        return range(count)
    generator, chosen = random.Random(seed), set[int]()
    while len(chosen) < budget:
        chosen.add(generator.randrange(count))
    return sorted(chosen)


def _grid_point(axes: Mapping[str, list[Any]], number: int) -> Point:
    point = {}
    for name in reversed(list(axes)):
        number, position = divmod(number, len(axes[name]))
        point[name] = axes[name][position]
    return {name: point[name] for name in axes}
