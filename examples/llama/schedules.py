"""The hand schedules, and the layouts that suit them. Both follow from the platform."""

from __future__ import annotations

from typing import NamedTuple

from schedc.stdlib.blocking import register_tile
from schedc.stdlib.prefetch import prefetch_ahead
from schedc.stdlib.scheduling import *

AHEAD = 1024  # bytes by which a stream from memory is prefetched


class Layout(NamedTuple):
    """How a matrix is held: in panels of `panel` rows, whose codes lie side by side.

    A quantized weight is `(code - offset) * scale`, and `block` of them share the scale. The
    instruction `dot` multiplies `group` adjacent codes by as many activations of type `factor`.
    Such groups are dealt to `streams` arrays in turn, since a core reads a few faster than one.
    """

    panel: int
    code: str
    dot: str = ""
    factor: str = "i8"
    offset: int = 0
    block: int = 32
    scale: str = "f16"
    streams: int = 4

    @property
    def nibbles(self):
        """Whether a byte holds a code from each half of its block."""
        return self.dot == "dot_into_nibbles"

    @property
    def group(self):
        return 2 if self.factor == "i16" else 4

    @property
    def steps(self):
        """A block's groups in each stream."""
        return self.block // self.group // self.streams // (1 + self.nibbles)

    @property
    def top(self):
        return 32767.0 if self.factor == "i16" else 127.0


def layout_for(platform, kind):
    """For a tensor type. Bytes meet the dot product that costs least for each weight."""
    panel = max(16, 2 * platform.vector_width())
    if kind == "Q4_0":
        return Layout(panel, "ui8", "dot_into_nibbles", offset=8)
    if kind not in ("Q8_0", "Q6_K"):
        return Layout(panel, "f16" if kind == "Q4_1" else kind.lower())

    def cost(layout):
        return platform.library.row(platform.registers("i32"), layout.dot).cost / layout.group

    blocks = {"block": 16, "scale": "f32"} if kind == "Q6_K" else {}
    choices = (
        Layout(panel, "i8", "dot_into_i8_right_shared", **blocks),
        Layout(panel, "ui8", "dot_into_ui8_i8_right_shared", offset=128, **blocks),
        Layout(panel, "i8", "dot_into_i16_right_shared", "i16", **blocks),
    )
    return min(choices, key=cost)


class Heads(NamedTuple):
    count: int  # of keys and values
    group: int  # of queries, for each of those
    size: int
    page: int  # the columns of a tile of scores
    span: int  # and of a tile of values


def heads_for(platform, count, group, size):
    """A tile has a row for each query of a group, and takes up to 3/4 of the registers."""
    lanes, room = platform.vector_width(), platform.register_count * 3 // 4 // group
    page = lanes * (4 if room >= 4 else 2 if room >= 2 else 1)
    return Heads(count, group, size, page, min(page, -(-size // lanes) * lanes))


def unchanged(platform, threads, layout, p):
    """Copying a row for each token takes too little time to matter."""
    return p


def product(platform, threads, layout, p):
    """Tiles of tokens share each load of weights. The rest go alone, and are bound by memory."""
    p = _vectorize_rest(simplify(p), platform) if layout.dot else p
    rows = platform.register_count // 2 * platform.vector_width() // layout.panel
    p = divide_loop(p, "t", rows, ["to", "ti"], tail="cut")
    dot = platform.instruction(layout.dot, "i32") if layout.dot else None
    p = register_tile(p, "ti", platform, dot=dot)
    p = register_tile(p, "j", platform, dot=dot)
    streams = p.find_loop("c", many=True) if layout.dot else []
    row_bytes = layout.steps * layout.group if layout.dot else 2
    p = _stream(p, p.find_loop("b", many=True)[-1], "codes", row_bytes * layout.panel, platform)
    for loop in streams:
        p = unroll_loop(p, loop)
    return parallelize_loop(p, "p") if threads > 1 else p


def attention(platform, threads, heads, p):
    """Threads take the jobs in turn, since later tokens have more to attend to."""
    for tile in p.find_loop("g", many=True):
        p = register_tile(p, tile, platform)
    p = _stream(p, p.find_loop("d #1"), "keys", 2 * heads.page, platform)
    p = _stream(p, p.find_loop("at"), "values", 2 * heads.span, platform)
    p = _vectorize_rest(p, platform)
    if threads > 1:
        p = divide_loop(p, "job", threads, ["turn", "thread"])
        p = parallelize_loop(reorder_loops(p, "turn"), "thread")
    return p


def _vectorize_rest(p, platform):
    for loop in p.find_loop("i", many=True):
        p = vectorize(p, loop, platform)
    return p


def _stream(p, loop, array, bytes_each_trip, platform):
    trips = max(1, AHEAD // bytes_each_trip)
    return prefetch_ahead(p, loop.find(f"{array}[_]"), loop, trips, platform)
