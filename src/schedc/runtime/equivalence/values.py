"""The numbers that fill a test's arrays."""

from __future__ import annotations

from enum import Enum

import numpy as np

from schedc.ir.scalars import Scalar
from schedc.runtime.arrays import Array, dtype_of
from schedc.runtime.equivalence.leeway import format_of


class Style(Enum):
    WHOLE = "small whole numbers"  # sums of their products are exact, so one lost term shows
    ORDINARY = "ordinary numbers"
    POSITIVE = "positive numbers"  # which square roots and logarithms do not turn into NaN
    EDGES = "edge values"
    BITS = "random bits"


def generate(kind: Scalar, shape: tuple[int, ...], style: Style, rng: np.random.Generator) -> Array:
    count = int(np.prod(shape))
    values: Array
    match style:
        case Style.BITS:
            values = rng.integers(0, 256, count * kind.bits // 8, np.uint8).view(dtype_of(kind))
        case Style.WHOLE:
            values = converted(_signed(rng.integers(1, 5, count), kind, rng), kind)
        case Style.POSITIVE:
            values = converted(rng.uniform(0.25, 4, count) * _scale(kind), kind)
        case _:
            sizes = np.abs(rng.standard_normal(count)) * _scale(kind)
            values = converted(_signed(sizes, kind, rng), kind)
    if style is Style.EDGES:
        # One NaN spoils a whole sum, so sometimes there are only a few of them.
        chosen = rng.random(count) < rng.choice([0.5, 2 / max(count, 1)])
        values[chosen] = rng.choice(_edges(kind), int(chosen.sum()))
    return values.reshape(shape)


def converted(values: Array, kind: Scalar) -> Array:
    with np.errstate(all="ignore"):
        if kind.is_integer and values.dtype.kind not in "iu":
            values = np.nan_to_num(values.astype(np.float64)).clip(*kind.limits)
        elif values.dtype.kind not in "iuf":
            values = values.astype(np.float64)
        return values.astype(dtype_of(kind))


def _scale(kind: Scalar) -> int:
    return 30 if kind.is_integer else 1


def _signed(sizes: Array, kind: Scalar, rng: np.random.Generator) -> Array:
    has_sign = kind.is_signed or not (kind.is_integer or kind is Scalar.E8M0)
    return sizes * rng.choice([-1, 1], len(sizes)) if has_sign else sizes


def _edges(kind: Scalar) -> Array:
    if kind.is_integer:
        least, greatest = kind.limits
        middle = (least + greatest) // 2
        near = (least, least + 1, 0, 1, middle, middle + 1, kind.bits, greatest - 1, greatest)
        return np.array(near, dtype_of(kind))
    unit, tiny, huge = format_of(kind)
    sizes = [0, tiny, tiny / unit / 2, 0.5, 1, 1 + 2 * unit, 2.5, 127.5, 2**31, huge, np.inf]
    return converted(np.array([*sizes, *(-float(size) for size in sizes), np.nan]), kind)
