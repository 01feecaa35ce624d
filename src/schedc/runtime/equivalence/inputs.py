"""Arguments that satisfy the asserts of two procedures at once."""

from __future__ import annotations

import math
from dataclasses import replace
from random import Random
from typing import Any

import numpy as np

from schedc.analysis.context import Context
from schedc.analysis.usage import index_buffers
from schedc.arith import solver
from schedc.arith.terms import Affine, Formula, Quantified, equal, within
from schedc.backend.context_struct import fields_used
from schedc.ir.binding import rename_expr
from schedc.ir.build import conjuncts
from schedc.ir.config import ConfigField
from schedc.ir.nodes import Aligned, Expr, Param, Proc, ReadConfig, Stride, Var
from schedc.ir.scalars import LEAST_SIZES, Scalar
from schedc.ir.traverse import walk_expr
from schedc.runtime import arrays
from schedc.runtime.arrays import Array
from schedc.runtime.conditions import Arguments
from schedc.runtime.equivalence import values
from schedc.runtime.equivalence.indices import arrays_read, fill_indices
from schedc.runtime.equivalence.sizes import Wish
from schedc.runtime.equivalence.values import Style
from schedc.runtime.workload import statements_run

_MOST_ELEMENTS = 1 << 24  # in one call: beyond this, no size is tried
_USUAL_ELEMENTS = 1 << 20
_USUAL_STATEMENTS = 20_000_000
_MARGIN = 256  # bytes on each side of an array, which no kernel may touch
_FILLER = 0xFF


class Placed:
    """A copy of an array with given strides and alignment, in a block of filler."""

    def __init__(self, source: Array, strides: list[int], boundary: int, skew: int) -> None:
        width = source.itemsize
        before, span = arrays.reach(source.shape, strides)
        self._block = np.full(2 * _MARGIN + boundary + (skew + span) * width, _FILLER, np.uint8)
        start = _MARGIN + before * width
        start += -(arrays.address(self._block) + start) % boundary + skew * width
        self._layout = source.shape, f"u{width}", start, [stride * width for stride in strides]
        self.array = self._bits(self._block).view(source.dtype)
        self._bits(self._block)[...] = arrays.bits_of(source)

    def _bits(self, block: Array) -> Array:
        shape, dtype, start, strides = self._layout
        return np.ndarray(shape, dtype, block.data, start, strides)

    def surroundings_are_intact(self) -> bool:
        block = self._block.copy()
        self._bits(block)[...] = np.iinfo(self._layout[1]).max
        return bool((block == _FILLER).all())


class Inputs:
    """Makes calls for `proc`, which has the parameters of `p` and the demands of both."""

    def __init__(self, p: Proc, q: Proc, seed: int) -> None:
        self.procs = p, q
        self.random, self.rng = Random(seed), np.random.default_rng(seed)
        names = {b.name: a.name for a, b in zip(p.params, q.params)}
        asserts = tuple(conjuncts((*p.asserts, *(rename_expr(e, names) for e in q.asserts))))
        params = tuple(
            replace(
                a,
                type=max(a.type.concrete, b.type, key=lambda kind: LEAST_SIZES.get(kind, -1)),
                is_window=a.is_window and b.is_window,
            )
            for a, b in zip(p.params, q.params)
        )
        self.proc = replace(p, params=params, asserts=asserts)
        self.other_types = {a.name: b.type.concrete for a, b in zip(p.params, q.params)}
        # These stay small even with no assert, since any of them may bound a loop.
        indices = {names.get(name, name) for name in index_buffers(p) | index_buffers(q)}
        indices.update(*map(arrays_read, asserts))
        self.sources = [a for a in params if a.name in indices]
        self.fields = list(dict.fromkeys(fields_used(p) + fields_used(q)))
        self.context = Context.entry(self.proc)
        mentioned = [e for condition in asserts for e in walk_expr(condition)]
        self.constrained = {
            self._key(e) for e in mentioned if isinstance(e, Var | Stride | ReadConfig)
        }
        self.boundaries = {a.name: 1 for a in params}
        for e in mentioned:
            if isinstance(e, Aligned):
                self.boundaries[e.name] = math.lcm(self.boundaries[e.name], e.boundary)
        self._chosen: list[Formula] = []

    def _key(self, e: Expr) -> Affine:
        return self.context.term(e)

    def make(self, wish: Wish, style: Style) -> Arguments | None:
        """A call near the wish, shrunk if it would be slow. None if the asserts leave none."""
        wish, call = list(wish), self._controls(wish)
        order = sorted(
            (i for i, p in enumerate(self.proc.params) if p.type.is_index), key=wish.__getitem__
        )
        while call and not self._is_cheap(call):
            # The largest size is the point of the trial, so the others give way first.
            rest = [i for i in order[:-1] if wish[i] > 3] or [i for i in order if wish[i] > 1]
            if not rest:
                break
            largest = max(rest, key=wish.__getitem__)
            wish[largest] = wish[largest] * 2 // 3
            call = self._controls(wish)
        if call is None or self._elements(call) > _MOST_ELEMENTS:
            return None
        for p in self.proc.params:
            if p.type.is_data:
                shape = tuple(map(call.value, p.shape))
                strides = self._strides(p, shape)
                if strides is None or arrays.reach(shape, strides)[1] > 4 * _MOST_ELEMENTS:
                    return None
                call.strides[p.name] = strides
                drawn = values.generate(p.type, shape, style, self.rng)
                if (other := self.other_types[p.name]) is not p.type:  # a value that both can hold
                    drawn = values.converted(values.converted(drawn, other), p.type)
                call.arrays[p.name] = drawn
        return call if fill_indices(call, self.sources, self.proc.asserts, self.rng) else None

    def placed(self, call: Arguments, proc: Proc, skew: int) -> list[Any]:
        """Fresh arguments for one of the procedures, its buffers `Placed`."""
        result: list[Any] = []
        for own, p in zip(proc.params, self.proc.params):
            if p.type.is_control:
                result.append(call.controls[p.name])
                continue
            source, boundary = call.arrays[p.name], self.boundaries[p.name]
            if own.type.concrete is not p.type:
                source = values.converted(source, own.type.concrete)
            offset = skew if boundary == 1 else 0
            result.append(Placed(source, call.strides[p.name], math.lcm(boundary, 64), offset))
        return result

    def _elements(self, call: Arguments) -> int:
        return sum(math.prod(map(call.value, p.shape)) for p in self.proc.params)

    def _is_cheap(self, call: Arguments) -> bool:
        sizes = [abs(call.controls.get(p.name, 0)) for p in self.proc.params]
        return self._elements(call) <= _USUAL_ELEMENTS and any(
            statements_run(proc, sizes, _USUAL_STATEMENTS, unknown=8) <= _USUAL_STATEMENTS
            for proc in self.procs
        )

    def _controls(self, wish: Wish) -> Arguments | None:
        self._chosen = [f for f in self.context.facts.formulas if not isinstance(f, Quantified)]
        configs: dict[ConfigField, Any] = {}
        call = Arguments(configs=configs)
        wanted = [(p, n) for p, n in zip(self.proc.params, wish) if p.type.is_control]
        for p, n in self.random.sample(wanted, len(wanted)):
            call.controls[p.name] = self._choose(Var(p.name, p.type), self._vary(p.type, n))
        for key in self.fields:
            if (kind := key[0].lookup_type(key[1])).is_data:
                configs[key] = values.generate(kind, (), Style.WHOLE, self.rng).item()
            else:
                near = self._vary(kind, self.random.randint(1, 4))
                configs[key] = self._choose(ReadConfig(*key, kind), near)
        return None if None in (*call.controls.values(), *configs.values()) else call

    def _vary(self, kind: Scalar, size: int) -> int:
        if kind is Scalar.BOOL:
            return self.random.randint(0, 1)
        if kind is Scalar.STRIDE:
            return self.random.choice((1, size, 100 + size))
        if kind is Scalar.SIZE:
            return max(size, 1)
        if kind is Scalar.NATURAL:
            return size if self.random.random() < 0.9 else 0
        return self.random.choice((size, size, size - 1, 0, -size))

    def _choose(self, e: Expr, wish: int) -> int | None:
        """A value near the wish, preferably above it, that fits all those chosen so far."""
        term = self._key(e)
        if term not in self.constrained:
            return wish
        reaches = [1 << power for power in (0, 2, 4, 6, 9, 12, 16, 24, 40)]
        ranges = [(wish - down, wish + up) for up in reaches for down in (0, up)]
        for lo, hi in [(0, 2)] * (e.type is Scalar.BOOL) or ranges:
            for near in equal(term, wish), within(lo, term, hi):
                question = [*self._chosen, near]
                if solver.decide(question) is solver.Verdict.POSSIBLE:
                    if found := solver.example(question, [term]):
                        self._chosen.append(equal(term, found[0]))
                    return found[0] if found else None
        return None

    def _strides(self, p: Param, shape: tuple[int, ...]) -> list[int] | None:
        strides = arrays.dense_strides(shape)
        if not p.is_window:
            return strides
        terms = [Stride(p.name, dim, Scalar.STRIDE) for dim in range(len(shape))]
        inner_first = list(range(len(shape)))[:: self.random.choice((-1, -1, 1))]
        inner_first.sort(key=lambda dim: self._key(terms[dim]) not in self.constrained)
        covered = 1
        for dim in inner_first:
            wish = covered + self.random.choice((0, 0, 1, 3))
            if self._key(terms[dim]) not in self.constrained and self.random.random() < 0.2:
                wish = -wish
            if (stride := self._choose(terms[dim], wish)) is None:
                return None
            strides[dim] = stride
            covered += abs(stride) * (shape[dim] - 1)
        return strides
