"""The `amx` platform: Intel's tile unit, beside the vectors of `avx512_vnni`.

Its instructions use whole tiles, so `tile_configure` gives all eight 16 rows of 64 bytes.
"""

from __future__ import annotations

from dataclasses import replace

from schedc import Procedure, config, instr_from_source
from schedc.libs.memories import AMX_TILE
from schedc.platforms.matrix_unit import MatrixUnit
from schedc.platforms.x86.platforms import AVX512_VNNI_PLATFORM

_BYTES = {"i8": 1, "ui8": 1, "bf16": 2, "i32": 4, "f32": 4}
_TOTALS = ("i32", "f32")
# Palette 1; from byte 16 each tile's bytes in a row, and from byte 48 its rows.
_WHOLE_TILES = """\
static const unsigned char schedc_whole_tiles[64] = {
  1, [16] = 64, 0, 64, 0, 64, 0, 64, 0, 64, 0, 64, 0, 64, 0, 64,
  [48] = 16, 16, 16, 16, 16, 16, 16, 16
};"""


@config(readwrite=False, per_thread=True, erases=[AMX_TILE])
class Tiles:
    """Whether every tile is configured as 16 rows of 64 bytes."""

    whole: bool


def _instr(source: str, c: str, feature: str = "amx-tile", c_global: str = "") -> Procedure:
    names = {"AMX_TILE": AMX_TILE, "Tiles": Tiles}
    return instr_from_source(source, c, c_global, names=names, requires=[feature])


def _shape(kind: str) -> str:
    return f"[{kind}][16, {64 // _BYTES[kind]}]"


def _move(name: str, kind: str, operands: str, value: str, c: str) -> Procedure:
    in_memory = {"load": "src", "store": "dst"}.get(name)
    source = f"""
def tile_{name}_{kind}({operands.format(_shape(kind))}):
    assert Tiles.whole{f" and stride({in_memory}, 1) == 1" if in_memory else ""}
    for i in seq(0, 16):
        for j in seq(0, {64 // _BYTES[kind]}):
            dst[i, j] = {value}
"""
    return _instr(source, c.replace("BYTES", str(_BYTES[kind])))


def _product(name: str, left: str, right: str, total: str) -> Procedure:
    """A row of `b` holds a group of terms for each column."""
    group = 4 // _BYTES[left]
    operands = f"c: {_shape(total)}", f"a: {_shape(left)}", f"b: {_shape(right)}"
    source = f"""
def t{name}({", ".join(f"{operand} @ AMX_TILE" for operand in operands)}):
    assert Tiles.whole
    for i in seq(0, 16):
        for g in seq(0, 16):
            for j in seq(0, 16):
                for k in seq(0, {group}):
                    c[i, j] += {total}(a[i, {group} * g + k]) * {total}(b[g, {group} * j + k])
"""
    c = f"_tile_{name}({{c_int}}, {{a_int}}, {{b_int}});"
    return _instr(source, c, "amx-bf16" if left == "bf16" else "amx-int8")


tile_configure = _instr(
    "def tile_configure():\n    Tiles.whole = True\n",
    "_tile_loadconfig(schedc_whole_tiles);",
    c_global=AMX_TILE.global_() + _WHOLE_TILES,
)
tile_release = _instr(
    "def tile_release():\n    Tiles.whole = False\n",
    "_tile_release();",
    c_global="#include <immintrin.h>",
)
tdpbssd = _product("dpbssd", "i8", "i8", "i32")
tdpbusd = _product("dpbusd", "ui8", "i8", "i32")
tdpbsud = _product("dpbsud", "i8", "ui8", "i32")
tdpbuud = _product("dpbuud", "ui8", "ui8", "i32")
tdpbf16ps = _product("dpbf16ps", "bf16", "bf16", "f32")

_LOAD = "_tile_loadd({dst_int}, &{src_data}, {src:stride0} * BYTES);"
_STORE = "_tile_stored({src_int}, &{dst_data}, {dst:stride0} * BYTES);"
_MOVES = [
    *(_move("load", k, "dst: {0} @ AMX_TILE, src: {0}", "src[i, j]", _LOAD) for k in _BYTES),
    *(_move("store", k, "dst: {0}, src: {0} @ AMX_TILE", "src[i, j]", _STORE) for k in _BYTES),
    *(_move("zero", k, "dst: {0} @ AMX_TILE", "0", "_tile_zero({dst_int});") for k in _TOTALS),
]
globals().update({move.name(): move for move in _MOVES})

_UNIT = MatrixUnit(
    [tdpbssd, tdpbusd, tdpbsud, tdpbuud, tdpbf16ps],
    [*_MOVES, tile_configure],
    tile=(2, 2),
    flushing=[tdpbf16ps],
    release=tile_release,
    cache=1 << 20,
)
PLATFORM = replace(AVX512_VNNI_PLATFORM, name="amx", target="amx", matrix_unit=_UNIT)

__all__ = ["AMX_TILE", "Tiles", "tile_release"]
__all__ += [each.name() for each in (*_UNIT.products, *_UNIT.moves)]
