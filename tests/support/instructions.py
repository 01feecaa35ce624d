"""Running instructions against their bodies, many to a build.

`check_platform(name)` holds a whole library to its bodies, so a new instruction is tested by being
declared.
"""

import re
from collections import Counter

import numpy as np

from schedc import DRAM, platforms, proc_from_source
from tests.support.numbers import DTYPES, INTEGERS, assert_same, is_subnormal, quietly
from tools import sweep_math

TRIALS = 8
_TABLE = 50  # the length of a buffer that an instruction may index as it likes
_STRIDE = 3
# Instructions that may differ from the interpreter: in rounding, by a bound, or in their order.
_INEXACT = re.compile(
    f"_({'|'.join(sweep_math.TABLE)}|sigmoid)|(dot_into|total)_bf16"
    r"|(reduce|scan)_(add|mul|min|max|fmaxf)(imum)?_(?!wide)"
)
_AS_BITS = re.compile(r"(?:store_bits|move_ui\d+_from|bitcast)_([bef][^_]+)")
_WIDENING = re.compile(r"(dot|sum|sad|tile)_into|total|_sat_|average|distance|mul_high|q15")
_FUSED = re.compile(r"mul_add|add_mul|mul_sub|sub_mul|fma_into|fmadd|fmacc|mla")


def substituted(text, values):
    return re.sub(
        r"\w+", lambda name: f"({values[name[0]]})" if name[0] in values else name[0], text
    )


def check_platform(name, part=slice(None), **options):
    """`part` picks some of the instructions. `options` go to `compile`."""
    platform = platforms.get(name)
    return check_instructions(platform.instructions[part], platform, **options)


def check_extension(name, base, **options):
    """Those instructions of a platform that the one it extends lacks, or has at another cost."""
    platform, plain = platforms.get(name), platforms.get(base).library
    chosen = []
    for kind, other in zip(platform.library.registers, plain.registers):
        for operation, meaning in kind.table.items():
            for constant in meaning.usual if meaning.has_constant else [None]:
                row = platform.library.row(kind, operation, constant)
                before = plain.row(other, operation, constant)
                if row and (not before or before.cost != row.cost):
                    chosen.append(row.instruction)
    assert chosen
    return check_instructions(chosen, platform, **options)


@quietly
def check_instructions(instructions, platform, flushes=False, **options):
    """Gives the compiled harness. With `flushes`, subnormal f32 inputs and results become 0."""
    harness = Harness(instructions, platform)
    wanted, got = harness.inputs(), harness.inputs()
    if flushes:
        _flush(wanted, got)
    harness.procedure.interpret(**wanted)
    kernel = harness.procedure.compile(target=platform, **options)
    kernel(**got)
    if flushes:
        _flush(wanted, got)
    for name, pool, columns in harness.slots:
        ours, theirs = got[pool][:, columns].ravel(), wanted[pool][:, columns].ravel()
        if small := _AS_BITS.search(name):  # so that one NaN is as good as another
            ours, theirs = (
                x.view(DTYPES[small[1]]) if x.dtype.kind in "iu" else x for x in (ours, theirs)
            )
        if _INEXACT.search(name) and ours.dtype.kind == "f":
            tolerance = 16 * np.finfo(ours.dtype).eps
            np.testing.assert_allclose(ours, theirs, rtol=tolerance, err_msg=name)
        else:
            assert_same(ours, theirs, name)
    return kernel


def _flush(*arguments):
    for pool in (each["pool_f32"] for each in arguments if "pool_f32" in each):
        pool[is_subnormal(pool)] *= 0


class Harness:
    """One procedure that calls each instruction on its own columns of a pool of each type."""

    def __init__(self, instructions, platform):
        self.platform = platform
        self.names, self.lines, self.slots = {}, [], []
        self.widths = Counter()
        for instruction in instructions:
            self._add(instruction)
        pools = [f"pool_{kind}: {kind}[{TRIALS}, {width}]" for kind, width in self.widths.items()]
        arrays = [*pools, *(f"at_{kind}: {kind}[64]" for kind in INTEGERS)]
        in_range = f"    assert all(0 <= at_{{}}[k] < {_TABLE} for k in seq(0, 64))"
        head = [f"def harness({', '.join(arrays)}):", *map(in_range.format, INTEGERS)]
        self.procedure = proc_from_source("\n".join(head + self.lines), self.names)

    def _named(self, value):
        self.names[value.name()] = value
        return value.name()

    def _columns(self, instruction, kind, count):
        start = self.widths[kind]
        self.widths[kind] += count
        self.slots.append((instruction.name(), f"pool_{kind}", slice(start, start + count)))
        return start

    def _add(self, instruction):
        text = str(instruction)
        lanes = instruction.body()[0].hi().constant() or 7  # else an operand gives the count
        # Counts from 1 to just past the number of lanes, as far as the asserts allow.
        count = f"t * {lanes + 1} / {TRIALS - 1} + 1"
        sizes = {a.name(): count for a in instruction.args() if not a.type().is_numeric()}
        if "start" in sizes:  # of either sign, up to 2^40
            sizes["start"] = "(t % 4 / 2 - t / 6) * 1099511627777 + t * 16777217 - 33554437"
        if "m" in sizes:
            sizes["m"] = str(_TABLE)
        before, arguments, after = [], [], []
        for a in instruction.args():
            name = a.name()
            if name in sizes:
                arguments.append(sizes[name])
                continue
            kind = a.type().spelling()
            if not a.is_tensor():
                arguments.append(f"pool_{kind}[t, {self._columns(instruction, kind, 1)}]")
                continue
            extent, known = substituted(str(a.shape()[0]), sizes), a.shape()[0].constant()
            if len(a.shape()) == 2:  # a tile, whose rows are longer than it is
                start = self._columns(instruction, kind, known * (known + 1))
                cells = f"for j in seq(0, {known}):\n{' ' * 16}for k in seq(0, {known + 1}): "
                cell, spot = f"t_{name}[j, k]", f"pool_{kind}[t, {start} + {known + 1} * j + k]"
                before += [f"t_{name}: {kind}[{known}, {known + 1}]", f"{cells}{cell} = {spot}"]
                after.append(f"{cells}{spot} = {cell}")
                arguments.append(f"t_{name}[0:{known}, 0:{known}]")
            elif f"[{name}[i]]" in text and name == "idx":
                arguments.append(f"at_{kind}[t:t + {extent}]")
            elif f"stride({name}, 0)" not in text:
                columns = [self._columns(instruction, kind, 1) for _ in range(_STRIDE)]
                before.append(f"column: {kind}[{known}, {_STRIDE}]")
                spot = f"pool_{kind}[(t + k) % {TRIALS}, {columns[0]}]"
                before.append(f"for k in seq(0, {known}): column[k, 1] = {spot}")
                start = self._columns(instruction, kind, known)
                after.append(
                    f"for k in seq(0, {known}): pool_{kind}[t, {start} + k] = column[k, 1]"
                )
                arguments.append(f"column[0:{known}, 1]")
            else:
                start = self._columns(instruction, kind, known or max(_TABLE, lanes + 2))
                window = f"pool_{kind}[t, {start}:{start} + {extent}]"
                if a.mem() is not DRAM:
                    load, store = (self._moves(verb, kind, known) for verb in ("load", "store"))
                    before += [f"r_{name}: {kind}[{known}] @ {self._named(a.mem())}"]
                    before += [f"{load}(r_{name}, {window})"]
                    if re.search(rf"\b{name}\[[^\]]+\] \+?= ", text):
                        after.append(f"{store}({window}, r_{name})")
                arguments.append(window if a.mem() is DRAM else f"r_{name}")
        limits = re.findall(r"assert (\w+ <=? \d+)", text)
        guard = " and ".join(substituted(limit, sizes) for limit in limits) or "True"
        call = f"{self._named(instruction)}({', '.join(arguments)})"
        self.lines += [f"    for t in seq(0, {TRIALS}):", f"        if {guard}:"]
        self.lines += [" " * 12 + line for line in (*before, call, *after)]

    def _moves(self, verb, kind, lanes):
        return self._named(self.platform.instruction(verb, kind, lanes=lanes))

    def inputs(self):
        rng = np.random.default_rng(0)
        pools = {f"pool_{k}": _values(rng, k, (TRIALS, width)) for k, width in self.widths.items()}
        for position, (name, pool, columns) in enumerate(self.slots):
            block = pools[pool][:, columns]
            if pool[5:] in INTEGERS and _WIDENING.search(name):
                limits = np.iinfo(block.dtype)
                for trial in range(4):  # neighbouring operands meet at each pair of their limits
                    block[trial] = limits.max if trial >> position % 2 & 1 else limits.min
            if pool[5:] not in INTEGERS and (_FUSED.search(name) or _INEXACT.search(name)):
                least = 1 if "approx" in name else -16  # an approximation has a domain
                block[...] = rng.integers(least, 17, block.shape) / 4  # exact in any order
        return pools | {f"at_{k}": rng.integers(0, _TABLE, 64, DTYPES[k]) for k in INTEGERS}


def _values(rng, kind, shape):
    """A mixture of any bits at all, small numbers that often tie, and edge values."""
    dtype = DTYPES[kind]
    wild = np.frombuffer(rng.bytes(int(np.prod(shape)) * dtype.itemsize), dtype).reshape(shape)
    if kind in INTEGERS:
        limits = np.iinfo(dtype)
        edges = np.array([limits.min, limits.max, limits.max // 2 + 1, 0, 31, 32, 64], dtype)
        small = rng.integers(-4, 9, shape).astype(dtype)
    else:
        edges = [0.0, -0.0, np.inf, -np.inf, np.nan, 2.0**31, -(2.0**31), 2.0**32, 255.5, 1e-40]
        edges = np.array(edges).astype(dtype)
        small = (rng.integers(-6, 7, shape) / 2).astype(dtype)
    sorts = rng.integers(0, 3, shape)
    return np.where(sorts == 0, wild, np.where(sorts == 1, small, rng.choice(edges, shape)))
