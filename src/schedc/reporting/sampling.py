"""Each loop's share of a kernel's time.

A copy of the kernel stores a number as it enters and leaves each loop, which costs it next to
nothing. It runs on one thread, while another looks at the number now and then.
"""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from schedc.backend.calls import forwarding_call
from schedc.handles.decorators import instr_from_source
from schedc.ir import build
from schedc.ir.memory import DRAM
from schedc.ir.node import LoopMode, Sym
from schedc.ir.nodes import Call, For, Param, Proc, Read, Stmt, Var
from schedc.ir.printing import stmt_head
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import Block, blocks, walk_stmts, with_block
from schedc.reporting.counting import Census, Trail, lanes_of
from schedc.reporting.results import Loop
from schedc.runtime.kernel import Kernel

_UNROLLED_TRIPS = 32
_SECONDS, _PAUSE, _SAMPLES, _MOST_RUNS = 0.1, 1e-4, 500, 6
_AWAY = -1

_mark = instr_from_source(
    "def mark(place: i64, number: index): place = 0",
    "*(volatile int64_t *){place} = {number};",
    names={},
)


def loop_shares(kernel: Kernel, values: list[Any], seconds: float) -> list[Loop]:
    """The loops that ran, in the order of the text. `seconds` is the time of one call."""
    marker = _Marker()
    repeating = Kernel(marker.repeating(kernel._proc), kernel.target, kernel._cc, kernel._opt)
    samples = _sample(repeating, values, math.ceil(_SECONDS / seconds))
    own = {
        trail: samples[number] / max(samples.total(), 1) for trail, number in marker.numbers.items()
    }

    runs = Census(kernel._proc, values).runs
    widths: dict[Trail, Counter[int]] = {trail: Counter() for trail in own}
    entered = set()
    for trail, count in runs.items():
        if not any(isinstance(s, Call) and s.callee.instr for s in trail[:-1]):
            home = next(trail[:end] for end in range(len(trail))[::-1] if trail[:end] in own)
            entered.add(home)
            if lanes := lanes_of(trail[-1]):
                widths[home][lanes] += math.ceil(count)

    def row(trail: Trail) -> Loop:
        inside = [share for other, share in own.items() if other[: len(trail)] == trail]
        depth = sum(trail[:end] in own for end in range(1, len(trail)))
        lanes = max(widths[trail], key=widths[trail].__getitem__, default=None)
        text, span = stmt_head(trail[-1]).removesuffix(":"), trail[-1].span
        return Loop(text, str(span or ""), depth, sum(inside), own[trail], lanes)

    return [row(trail) for trail in own if trail and (trail in entered or own[trail])]


def _sample(repeating: Kernel, values: list[Any], repeats: int) -> Counter[int]:
    samples: Counter[int] = Counter()
    place = np.array(_AWAY, np.int64)
    with ThreadPoolExecutor(1) as worker:
        for _ in range(_MOST_RUNS):
            running = worker.submit(repeating, *values, repeats, place)
            while not running.done():
                time.sleep(_PAUSE)
                samples[int(place)] += 1
            running.result()
            del samples[_AWAY]
            if samples.total() >= _SAMPLES:
                break
            if samples.total() < _SAMPLES // 10:  # threads that waited on each other hid its speed
                repeats *= 4
    return samples


class _Marker:
    """`numbers` has one for each loop that it marks, and 0 for the code outside them all."""

    def __init__(self) -> None:
        self.numbers: dict[Trail, int] = {(): 0}
        self.place = Param(Sym("place"), Scalar.I64, (), False, DRAM)
        self.copies = 0

    def repeating(self, proc: Proc) -> Proc:
        """A procedure with two more parameters: how often to run, and where to keep the number."""
        repeats = Param(Sym("repeats"), Scalar.SIZE, (), False, None)
        call = forwarding_call(replace(self.marked(proc, (), 0), out_of_line=True))
        loop = build.loop(Sym("repeat"), 0, Var(repeats.name, repeats.type), [call])
        params, body = (*proc.params, repeats, self.place), (self.mark(0), loop, self.mark(_AWAY))
        return Proc("schedc_profile", params, proc.asserts, body, None)

    def marked(self, proc: Proc, trail: Trail, number: int) -> Proc:
        body = tuple(self.block(proc.body, trail, number))
        self.copies += 1
        name, params = f"{proc.name}_{self.copies}", (*proc.params, self.place)
        return replace(proc, name=name, params=params, body=body, instr=None)

    def block(self, block: Block, trail: Trail, number: int) -> Iterator[Stmt]:
        for s in block:
            here = (*trail, s)
            if isinstance(s, For) and (number == 0 or not _is_unrolled(s)):
                own = self.numbers[here] = len(self.numbers)
                mode = LoopMode.SEQ if s.mode is LoopMode.PAR else s.mode
                loop = replace(s, body=tuple(self.block(s.body, here, own)), mode=mode)
                yield from (self.mark(own), loop, self.mark(number))
            elif isinstance(s, Call) and not s.callee.instr:
                args = (*s.args, Read(self.place.name, (), Scalar.I64))
                yield replace(s, callee=self.marked(s.callee, here, number), args=args)
            else:
                for field, inner in () if isinstance(s, For) else blocks(s):
                    s = with_block(s, field, self.block(inner, trail, number))
                yield s

    def mark(self, number: int) -> Call:
        return Call(
            _mark._ir, (Read(self.place.name, (), Scalar.I64), build.as_expr(number)), False
        )


def _is_unrolled(loop: For) -> bool:
    """Whether it is a nest of a few trips, in which a store would be felt."""
    for s in walk_stmts([loop]):
        if isinstance(s, Call) and not s.callee.instr:
            return False
        if isinstance(s, For):
            trips = build.constant_value(build.sub(s.hi, s.lo))
            if trips is None or trips > _UNROLLED_TRIPS or s.mode is LoopMode.PAR:
                return False
    return True
