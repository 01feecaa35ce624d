"""The `sme` platform: Arm's outer products into ZA, beside the vectors of `neon_dot`.

Its code is right wherever streaming vectors have 512 bits or more.
"""

from __future__ import annotations

from dataclasses import replace

from schedc import Procedure, config, instr_from_source
from schedc.platforms.kit.operations import arm_suffix
from schedc.platforms.matrix_unit import MatrixUnit
from schedc.platforms.neon.platform import NEON_DOT_PLATFORM
from schedc.platforms.sme.memories import HEADER, STREAMING, ZA
from schedc.platforms.sme.target import TARGET

_TOTALS = ("f32", "i32")
_CHECK = """
// Define this first to handle shorter vectors in your own way. It must not return.
#ifndef SCHEDC_NO_SME
#define SCHEDC_NO_SME() (fputs("this kernel needs SME with 512-bit vectors\\n", stderr), exit(1))
#endif"""


@config(readwrite=False, per_thread=True)
class Streaming:
    """Whether streaming vectors are known to be long enough."""

    ready: bool


def _instr(source: str, c: str, c_global: str = HEADER) -> Procedure:
    names = {"ZA": ZA, "STREAMING": STREAMING, "Streaming": Streaming}
    return instr_from_source(source, c, c_global, names=names, requires=["sme"])


def _lanes(kind: str) -> tuple[int, str]:
    """How many a vector has, and C for the predicate that picks them."""
    bits = 32 if kind in _TOTALS else 8
    return 512 // bits, f"svptrue_pat_b{bits}(SV_VL{512 // bits})"


def _load_vector(kind: str) -> Procedure:
    count, every = _lanes(kind)
    source = f"""
def sme_load_vector_{kind}(dst: [{kind}][{count}] @ STREAMING, src: [{kind}][{count}]):
    assert Streaming.ready and stride(dst, 0) == 1 and stride(src, 0) == 1
    for i in seq(0, {count}):
        dst[i] = src[i]
"""
    return _instr(source, f"{{dst_data}} = svld1_{arm_suffix(kind)}({every}, &{{src_data}});")


def _rows(name: str, kind: str, in_memory: str, c: str) -> Procedure:
    """Moves a tile's first `n` rows and `m` columns, a row at a time."""
    shapes = {"dst": "[16, 16] @ ZA", "src": "[16, 16] @ ZA", in_memory: "[n, m]"}
    source = f"""
def sme_{name}_{kind}(n: size, m: size, dst: [{kind}]{shapes["dst"]}, src: [{kind}]{shapes["src"]}):
    assert n <= 16
    assert m <= 16
    assert Streaming.ready and stride({in_memory}, 1) == 1
    for i in seq(0, n):
        for j in seq(0, m):
            dst[i, j] = src[i, j]
"""
    row = f"&{{{in_memory}_data}} + schedc_row * {{{in_memory}:stride0}}"
    c = c.replace("ROW", row).replace("FIRST", "svwhilelt_b32_s64(0, {m})")
    return _instr(source, f"for (int schedc_row = 0; schedc_row < {{n}}; schedc_row++)\n    {c}")


def _zero(kind: str) -> Procedure:
    source = f"""
def sme_zero_{kind}(dst: [{kind}][16, 16] @ ZA):
    assert Streaming.ready
    for i in seq(0, 16):
        for j in seq(0, 16):
            dst[i, j] = 0
"""
    return _instr(source, "svzero_mask_za(0x11 << {dst_int});")  # its two 64-bit tiles


def _product(name: str, intrinsic: str, left: str, right: str) -> Procedure:
    count, every = _lanes(left)
    total, body = "f32", "c[i, j] += a[i] * b[j]"
    if left != "f32":
        total, body = "i32", "for k in seq(0, 4): c[i, j] += i32(a[4 * i + k]) * i32(b[4 * j + k])"
    vectors = f"a: [{left}][{count}] @ STREAMING, b: [{right}][{count}] @ STREAMING"
    source = f"""
def {name}(c: [{total}][16, 16] @ ZA, {vectors}):
    assert Streaming.ready and stride(a, 0) == 1 and stride(b, 0) == 1
    for i in seq(0, 16):
        for j in seq(0, 16):
            {body}
"""
    operands = f"{{c_int}}, {every}, {every}, {{a_data}}, {{b_data}}"
    return _instr(source, f"{intrinsic}_za32_{arm_suffix(left)}_m({operands});")


sme_start = _instr(
    "def sme_start():\n    Streaming.ready = True\n",
    "if (svcntsb() < 64) SCHEDC_NO_SME();",
    HEADER + _CHECK,
)
# A load straight into ZA would clear the row's other columns.
_LOAD = "svwrite_hor_za32_m({dst_int}, schedc_row, FIRST, svld1(FIRST, ROW));"
_STORE = "svst1_hor_za32({src_int}, schedc_row, FIRST, ROW);"
_MOVES = [
    *(_load_vector(kind) for kind in ("f32", "i8", "ui8")),
    *(_rows("load", kind, "src", _LOAD) for kind in _TOTALS),
    *(_rows("store", kind, "dst", _STORE) for kind in _TOTALS),
    *map(_zero, _TOTALS),
]
globals().update({move.name(): move for move in _MOVES})
fmopa = _product("fmopa", "svmopa", "f32", "f32")
smopa = _product("smopa", "svmopa", "i8", "i8")
usmopa = _product("usmopa", "svusmopa", "ui8", "i8")
sumopa = _product("sumopa", "svsumopa", "i8", "ui8")
umopa = _product("umopa", "svmopa", "ui8", "ui8")

_UNIT = MatrixUnit(
    [fmopa, smopa, usmopa, sumopa, umopa], [*_MOVES, sme_start], tile=(2, 2), cache=8 << 20
)
PLATFORM = replace(NEON_DOT_PLATFORM, name="sme", target=TARGET, matrix_unit=_UNIT)

__all__ = ["STREAMING", "ZA", "Streaming"]
__all__ += [each.name() for each in (*_UNIT.products, *_UNIT.moves)]
