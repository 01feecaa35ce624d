"""Buffers of NumPy scalars. Unlike NumPy's views, a window may overhang its buffer."""

from __future__ import annotations

import math
from itertools import product

from tests.fuzzing.oracle.numbers import OPEN


class View:
    """Elements of `cells`. `name` is that of the buffer which holds them."""

    def __init__(self, name, cells, offset, shape, strides):
        self.name, self.cells, self.offset = name, cells, offset
        self.shape, self.strides = shape, strides

    @staticmethod
    def unset(name, *shape):
        strides = [math.prod(shape[dim + 1 :]) for dim in range(len(shape))]
        return View(name, [OPEN] * math.prod(shape), 0, shape, strides)

    @staticmethod
    def of(name, array):
        """A copy of a NumPy array, with its strides."""
        strides = [stride // array.itemsize for stride in array.strides]
        last = sum((extent - 1) * stride for extent, stride in zip(array.shape, strides))
        view = View(name, [OPEN] * (last + 1 if array.size else 0), 0, array.shape, strides)
        for indices, value in zip(view._all_indices(), array.flat):
            view[indices] = value
        return view

    def elements(self):
        return [self[indices] for indices in self._all_indices()]

    def _all_indices(self):
        return product(*map(range, self.shape))

    def _position(self, indices):
        position = self.offset
        for index, extent, stride in zip(indices, self.shape, self.strides, strict=True):
            if not 0 <= index < extent:
                raise IndexError(f"{self.name}{list(indices)} is outside {list(self.shape)}")
            position += index * stride
        if position < 0:
            raise IndexError(f"{self.name}{list(indices)} is before its buffer")
        return position

    def __getitem__(self, indices):
        return self.cells[self._position(indices)]

    def __setitem__(self, indices, value):
        self.cells[self._position(indices)] = value

    def window(self, *parts):
        """Each part is a point or `(lo, hi)`. None for a bound, or no part, means the whole."""
        offset, shape, strides = self.offset, [], []
        parts += ((None, None),) * (len(self.shape) - len(parts))
        for part, extent, stride in zip(parts, self.shape, self.strides):
            if isinstance(part, tuple):
                lo, hi = part[0] or 0, extent if part[1] is None else part[1]
                shape.append(hi - lo)
                strides.append(stride)
                part = lo
            offset += part * stride
        return View(self.name, self.cells, offset, shape, strides)

    def first(self):
        """The first element, or `OPEN` if there is none."""
        try:
            return self[(0,) * len(self.shape)]
        except IndexError:
            return OPEN
