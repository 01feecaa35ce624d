"""Spellings that move values between x86's lanes.

Most shuffles stay within each 16-byte block of a register, so loads and stores move whole blocks.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from schedc.platforms.kit.idioms import moves_by_halves
from schedc.platforms.kit.operations import INTEGERS, Operation, c_type
from schedc.platforms.kit.shaped import INTERLEAVED
from schedc.platforms.kit.spelling import Calls, Function
from schedc.platforms.kit.typed import Spellings
from schedc.platforms.x86.intrinsics import Shape, load_bits, resized, store_bits


def spellings(v: Shape) -> Spellings:
    table: Spellings = {"slide": partial(_slide, v), "upper": partial(_upper, v)}
    if not v.is_full:
        return table
    if v.width == 256 and v.element >= 32:
        table["scan_step"] = partial(_scan_step, v)
        table |= {"carry": _carry(v)} if v.type in INTEGERS else {}
    for count in _halved_counts(v):
        table[f"load_interleaved_{count}_by_halves"] = partial(_load_by_halves, v, count)
        table[f"store_interleaved_{count}_by_halves"] = partial(_store_by_halves, v, count)
    table |= {"zip_low": v.op("unpacklo", "{a}", "{b}"), "zip_high": v.op("unpackhi", "{a}", "{b}")}
    for count in INTERLEAVED:  # a constant is ignored, but a function is spelled only when needed
        table[f"load_interleaved_{count}"] = partial(_load_interleaved, v, count)
        table[f"store_interleaved_{count}"] = partial(_store_interleaved, v, count)
    if _permutes_freely(v):
        table["load_every"] = partial(_load_every, v)
    if v.element in (8, 32):
        table["permute"] = partial(_permute, v)
    if v.type == "ui8":
        table["shuffle_bytes"] = v.op("shuffle", "{a}", "{b}")
        places = [f"{{src{block}}}" for block in range(v.width // 128)]
        table["load_blocks"] = partial(_load_blocks, v, places)
    return table


def operations(v: Shape) -> dict[str, Operation]:
    return {
        name: operation
        for count in _halved_counts(v)
        for name, operation in moves_by_halves(v.type, v.lanes, count).items()
    }


def _halved_counts(v: Shape) -> list[int]:
    """The sizes of record of which a block holds a whole number."""
    fits = v.width == 256 and v.is_full
    return [count for count in INTERLEAVED if fits and v.lanes // 2 % count == 0]


def _permutes_freely(v: Shape) -> bool:
    return v.width == 512 and (v.element > 8 or "avx512vbmi" in v.features)


def _slide(v: Shape, by: int) -> str:
    size, a, b = by * v.element // 8, v.to_bits("{a}"), v.to_bits("{b}")
    if v.width == 512 and size % 4 == 0:
        return v.from_bits(v.call("alignr_epi32", a, b, 16 - size // 4))
    if v.width == 512:
        below = v.call("alignr_epi32", a, b, 12)
    else:
        below = v.call("permute2x128_si256", a, b, 2)
    return v.from_bits(below if size == 16 else v.call("alignr_epi8", a, below, 16 - size))


def _scan_step(v: Shape, by: int) -> str:
    """Each block has its own totals until the last step, the only one that crosses blocks."""
    size, a, b = by * v.element // 8, v.to_bits("{a}"), v.to_bits("{b}")
    if size < 16:
        return v.from_bits(v.call("alignr_epi8", a, b, 16 - size))
    last = v.call("shuffle_epi32", a, "0xff" if v.element == 32 else "0xee")
    return v.from_bits(v.call("inserti128_si256", b, resized(last, 256, 128), 1))


def _carry(v: Shape) -> Calls:
    """A broadcast from memory needs no shuffle, and those are what a scan waits for."""
    steps = '__asm__("" : "+m"(s));', f"return {v.splat('s')};"
    name = f"schedc_avx2_carry_{v.type}"
    return Function(v.c_type, name, f"{c_type(v.type)} s", steps).of("{s}")


def _upper(v: Shape, start: int) -> str:
    """As its first `start` lanes, the next so many of `{a}`."""
    size, a = start * v.element // 8, v.to_bits("{a}")
    if size < 16:
        return v.from_bits(v.call("alignr_epi8", a, a, size))
    if v.width == 512:
        return v.from_bits(v.call("alignr_epi32", a, a, size // 4))
    return v.from_bits(v.call("permute2x128_si256", a, a, 1))


def _permute(v: Shape, entries: int) -> str | None:
    """The entries of `{table}` that `{a}` names, if one instruction reaches them all."""
    size = entries * v.element

    def loaded(count: int, width: int, start: int = 0) -> str:
        return load_bits(count, width, f"({{table}} + {start})")

    if v.element == 8 and entries == 16:
        spread = "broadcast_i32x4" if v.width == 512 else "broadcastsi128_si256"
        return v.op("shuffle", v.call(spread, loaded(128, 128)), "{a}")
    if v.width == 256:
        fits = v.element == 32 and size <= 256
        return (
            v.from_bits(v.call("permutevar8x32_epi32", loaded(size, 256), "{a}")) if fits else None
        )
    if not _permutes_freely(v) or size > 1024:
        return None
    if size <= 512:
        return v.from_bits(v.call(f"permutexvar_epi{v.element}", "{a}", loaded(size, 512)))
    low, high = loaded(512, 512), loaded(512, 512, v.lanes)
    return v.from_bits(v.call(f"permutex2var_epi{v.element}", low, "{a}", high))


def _load_blocks(v: Shape, pointers: Sequence[str], size: int = 16) -> str:
    first, *others = (load_bits(8 * size, 128, pointer) for pointer in pointers)
    value = resized(first, 128, v.width)
    for block, loaded in enumerate(others, 1):
        value = v.call(
            "inserti32x4" if v.width == 512 else "inserti128_si256", value, loaded, block
        )
    return value


def _picked(v: Shape, registers: Sequence[str], places: Sequence[tuple[int, int]]) -> str:
    """Each lane takes the lane of a register that `places` names. One joins at each step."""
    value = registers[0]
    for j, register in enumerate(registers[1:], 1):
        order = [
            v.lanes + lane if source == j else lane if j == 1 else k
            for k, (source, lane) in enumerate(places)
        ]
        value = v.call(
            f"permutex2var_epi{v.element}", value, v.constant(order, v.element), register
        )
    return value


def _whole(v: Shape, start: int) -> str:
    return load_bits(v.width, v.width, f"({{src}} + {start})")


def _load_every(v: Shape, step: int) -> str | None:
    """The last load is moved back, to end with the last element."""
    if step not in INTERLEAVED:
        return None
    starts = [j * v.lanes for j in range(step - 1)] + [(step - 1) * (v.lanes - 1)]
    places = [(at // v.lanes, at - starts[at // v.lanes]) for at in range(0, step * v.lanes, step)]
    return v.from_bits(_picked(v, [_whole(v, start) for start in starts], places))


class _Steps:
    """Statements on integer vectors with lanes like `v`'s, each of which acts within blocks."""

    def __init__(self, v: Shape) -> None:
        self.v, self.side = v.like(f"i{v.element}"), 128 // v.element
        self.lines: list[str] = []

    def let(self, value: str) -> str:
        name = f"schedc_v{len(self.lines)}"
        self.lines.append(f"{self.v.c_type} {name} = {value};")
        return name

    def block(self, *last: str) -> str:
        return "\n  ".join(["{", *self.lines, *last]) + "\n}"

    def shuffled(self, value: str, order: Sequence[int]) -> str:
        size = self.v.element // 8
        positions = [lane * size + byte for lane in order for byte in range(size)]
        constant = self.v.constant(positions * (self.v.width // 128), 8)
        return self.let(self.v.call("shuffle_epi8", value, constant))

    def blended(self, values: Sequence[str], choices: Sequence[int]) -> str:
        v, result = self.v, values[0]
        for j, value in enumerate(values[1:], 1):
            taken = [choices[lane % self.side] == j for lane in range(v.lanes)]
            if v.width == 512:
                mask = sum(bit << lane for lane, bit in enumerate(taken))
                result = v.op("mask_blend", f"{mask:#x}ull", result, value)
            elif v.element >= 32:
                mask = sum(taken[word * 32 // v.element] << word for word in range(8))
                result = v.call("blend_epi32", result, value, mask)
            else:
                ones = [((1 << v.element) - 1) * bit for bit in taken]
                result = v.call("blendv_epi8", result, value, v.constant(ones, v.element))
        return self.let(result)

    def zipped(self, a: str, b: str) -> list[str]:
        return [self.let(self.v.op(name, a, b)) for name in ("unpacklo", "unpackhi")]

    def unzipped(self, a: str, b: str) -> list[str]:
        if self.v.element == 32:
            floats = self.v.like("f32")
            a, b = floats.from_bits(a), floats.from_bits(b)
            return [self.let(floats.to_bits(floats.op("shuffle", a, b, m))) for m in (0x88, 0xDD)]
        if self.v.element < 32:
            evens_first = [*range(0, self.side, 2), *range(1, self.side, 2)]
            a, b = self.shuffled(a, evens_first), self.shuffled(b, evens_first)
        return [self.let(self.v.call(f"{name}_epi64", a, b)) for name in ("unpacklo", "unpackhi")]

    def separated(self, blocks: Sequence[str]) -> list[str]:
        """Of three, each result's elements lie in different lanes, so blends gather them."""
        if len(blocks) == 2:
            return self.unzipped(*blocks)
        if len(blocks) == 4 and self.v.element < 32:  # each member first gathers in one word
            order = [lane for member in range(4) for lane in range(member, self.side, 4)]
            words = _Steps(self.v.filled("i32", self.v.width))
            words.lines = self.lines
            return words.separated([self.shuffled(block, order) for block in blocks])
        if len(blocks) == 4:
            evens, odds = zip(self.unzipped(*blocks[:2]), self.unzipped(*blocks[2:]))
            return [r for pair in zip(self.unzipped(*evens), self.unzipped(*odds)) for r in pair]
        results = []
        for part in range(3):
            places = [divmod(3 * k + part, self.side) for k in range(self.side)]
            sources = [block for block, _ in sorted(places, key=lambda place: place[1])]
            results.append(self.shuffled(self.blended(blocks, sources), [at for _, at in places]))
        return results

    def joined(self, parts: Sequence[str]) -> list[str]:
        """The inverse of `separated`."""
        if len(parts) == 2:
            return self.zipped(*parts)
        if len(parts) == 4:
            pairs = zip(self.zipped(*parts[::2]), self.zipped(*parts[1::2]))
            return [block for pair in pairs for block in self.zipped(*pair)]
        lanes, moved = range(self.side), []
        for part, value in enumerate(parts):
            places = [(3 * k + part) % self.side for k in lanes]
            moved.append(self.shuffled(value, [places.index(lane) for lane in lanes]))
        return [self.blended(moved, [(j * self.side + k) % 3 for k in lanes]) for j in range(3)]


def _load_interleaved(v: Shape, count: int, _: int) -> str:
    steps, total = _Steps(v), count * v.lanes
    if _permutes_freely(v):
        loaded = [steps.let(_whole(v, start)) for start in range(0, total, v.lanes)]
        places = [divmod(at, v.lanes) for at in range(total)]
        parts = [_picked(v, loaded, places[j::count]) for j in range(count)]
    elif (v.width, count) == (256, 2):  # a load across the middle spares moves between blocks
        loaded = [steps.let(_whole(v, k * steps.side)) for k in range(3)]
        parts = steps.separated(
            [steps.let(v.call("blend_epi32", *loaded[k : k + 2], "0xf0")) for k in range(2)]
        )
    else:
        pointers = [f"({{src}} + {start})" for start in range(0, total, steps.side)]
        parts = steps.separated(
            [steps.let(_load_blocks(v, pointers[j::count])) for j in range(count)]
        )
    return steps.block(*_assignments(v, parts))


def _store_interleaved(v: Shape, count: int, _: int) -> str:
    steps, parts = _Steps(v), [v.to_bits(f"{{r{j}}}") for j in range(count)]
    if _permutes_freely(v):
        places = [(at % count, at // count) for at in range(count * v.lanes)]
        pieces = [_picked(v, parts, places[j * v.lanes :][: v.lanes]) for j in range(count)]
        return steps.block(*_stores(v, pieces, 512))
    joined = steps.joined(parts)
    blocks = [(register, block) for block in range(v.width // 128) for register in joined]
    if v.width == 512:
        pieces = [v.call("extracti32x4_epi32", *block) for block in blocks]
        return steps.block(*_stores(v, pieces, 128))
    pieces = [
        v.call("permute2x128_si256", a, b, low + (2 + high << 4))
        for (a, low), (b, high) in zip(blocks[::2], blocks[1::2])
    ]
    return steps.block(*_stores(v, pieces, 256))


def _assignments(v: Shape, parts: Sequence[str]) -> list[str]:
    return [f"{{r{j}}} = {v.from_bits(part)};" for j, part in enumerate(parts)]


def _stores(v: Shape, pieces: Sequence[str], width: int) -> list[str]:
    return [
        store_bits(width, piece, width, f"({{dst}} + {k * width // v.element})") + ";"
        for k, piece in enumerate(pieces)
    ]


def _load_by_halves(v: Shape, count: int, _: int) -> str:
    steps = _Steps(v)
    parts = steps.separated([steps.let(_whole(v, j * v.lanes)) for j in range(count)])
    return steps.block(*_assignments(v, parts))


def _store_by_halves(v: Shape, count: int, _: int) -> str:
    steps = _Steps(v)
    pieces = steps.joined([v.to_bits(f"{{r{j}}}") for j in range(count)])
    return steps.block(*_stores(v, pieces, v.width))
