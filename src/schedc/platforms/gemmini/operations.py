"""What each of Gemmini's operations means, what it needs, and its C."""

from __future__ import annotations

from schedc.platforms.gemmini.configs import MULTIPLYING, loading, repeating_a_row, storing
from schedc.platforms.gemmini.forms import Operation, nest

_HOMES = {"i8": "GEMM_SCRATCH", "i32": "GEMM_ACCUM"}
_MVIN = "gemmini_extended_mvin", "gemmini_extended_mvin2", "gemmini_extended_mvin3"
_SIZES = {"n": "size", "m": "size"}
_AT_MOST_A_TILE = "n <= 16", "m <= 16"
_ADD_BIT, _WIDE_BIT = " | 1u << 30", " | 1u << 29"  # of an address in the accumulator


def _tile(kind: str, rows: str = "n") -> str:
    return f"[{kind}][{rows}, 16] @ {_HOMES[kind]}"


def _dense(name: str, dim: int = 0) -> tuple[str, str]:
    return f"stride({name}, {dim}) == 16", f"stride({name}, {dim + 1}) == 1"


def _row(name: str, bit: str = "") -> str:
    address = f"(uint32_t)(uintptr_t)&{{{name}_data}}"
    return f"({address}{bit})" if bit else address


def _pitch(name: str, kind: str, step: int = 1) -> str:
    factor = step * (4 if kind == "i32" else 1)
    return f"{factor} * " * (factor > 1) + f"stride({name}, 0)"


def _mvin(channel: int, source: str, columns: str, rows: str) -> str:
    return f"{_MVIN[channel]}({source}, {_row('dst')}, {columns}, {rows});"


def load(channel: int, kind: str = "i8", step: int = 1) -> Operation:
    """A tile, from every `step`th row of DRAM."""
    rows, row = ("n", "i") if step == 1 else (f"n * {step} - {step - 1}", f"i * {step}")
    return Operation(
        {**_SIZES, "src": f"[{kind}][{rows}, m]", "dst": _tile(kind)},
        (*_AT_MOST_A_TILE, "stride(src, 1) == 1", *_dense("dst")),
        nest(f"dst[i, j] = src[{row}, j]", i="n", j="m"),
        _mvin(channel, "&{src_data}", "{m}", "{n}"),
        loading(channel, _pitch("src", kind, step)),
    )


def zero(kind: str) -> Operation:
    return Operation(
        {**_SIZES, "dst": _tile(kind)},
        (*_AT_MOST_A_TILE, *_dense("dst")),
        nest("dst[i, j] = 0.0", i="n", j="m"),
        _mvin(0, "0", "{m}", "{n}"),
        loading(0, "0"),
    )


def _with_option(op: Operation, option: str) -> Operation:
    """For a plain form that needs more than a pitch. It leaves the channel as its body says."""
    return op._replace(setting=op.setting._replace(c=option), c=f"{op.c}\n{op.setting.c}")


def widening_load() -> Operation:
    op = load(0)
    op = op._replace(params={**op.params, "dst": _tile("i32")})
    return _with_option(op, loading(0, "stride(src, 0)", narrow=True).c)


def load_blocks(channel: int, *, packed: bool = False, zeros: bool = False) -> Operation:
    """Up to four tiles side by side. They land 16 rows apart, or `n` if `packed`."""
    source = {} if zeros else {"src": "[i8][n, 16 * m]"}
    pitch, value = ("0", "0.0") if zeros else ("stride(src, 0)", "src[i, 16 * j + k]")
    op = Operation(
        {**_SIZES, **source, "dst": "[i8][m, n, 16] @ GEMM_SCRATCH"},
        (
            *("n <= 16", "m <= 4", *(f"stride({name}, 1) == 1" for name in source)),
            *_dense("dst", 1),
            f"m == 1 or stride(dst, 0) == {'16 * n' if packed else 256}",
        ),
        nest(f"dst[j, i, k] = {value}", i="n", j="m", k=16),
        _mvin(channel, "0" if zeros else "&{src_data}", "16 * {m}", "{n}"),
        loading(channel, pitch),
    )
    return _with_option(op, loading(channel, pitch, block_rows="{n}").c) if packed else op


def load_row(*, zeros: bool = False) -> Operation:
    params = {**({} if zeros else {"src": "[i8][16]"}), "dst": "[i8][16] @ GEMM_SCRATCH"}
    return Operation(
        params,
        [f"stride({name}, 0) == 1" for name in params],
        nest(f"dst[i] = {'0.0' if zeros else 'src[i]'}", i=16),
        _mvin(0, "0" if zeros else "&{src_data}", "16", "1"),
        loading(0, "0" if zeros else "1"),
    )


def load_bias() -> Operation:
    return Operation(
        {"n": "size", "src": "[i32][1, 16]", "dst": _tile("i32")},
        ("n <= 16", "stride(src, 1) == 1", *_dense("dst")),
        nest("dst[i, j] = src[0, j]", i="n", j=16),
        _mvin(0, "&{src_data}", "16", "{n}"),
        repeating_a_row("True"),
    )


def store(kind: str) -> Operation:
    row = _row("src", _WIDE_BIT * (kind == "i32"))
    return Operation(
        {**_SIZES, "src": _tile(kind), "dst": f"[{kind}][n, m]"},
        (*_AT_MOST_A_TILE, "stride(dst, 1) == 1", *_dense("src")),
        nest("dst[i, j] = src[i, j]", i="n", j="m"),
        f"gemmini_extended_mvout(&{{dst_data}}, {row}, {{m}}, {{n}});",
        storing(_pitch("dst", kind)),
    )


_SCALED = """\
src_tmp: i32
src_tmp = src[i, j]
tmp: f32
acc_scale(src_tmp, tmp, {owner}scale)
tmp2: i8
clamp(tmp, tmp2)
if {owner}act == True:
    tmp2 = relu(tmp2)
dst[i, j] = tmp2"""


def scaled_store(*, configured: bool = False) -> Operation:
    """Its scale and activation are parameters, unless it takes them as `configured`."""
    own = {} if configured else {"scale": "f32", "act": "bool"}
    return store("i8")._replace(
        params={**_SIZES, **own, "src": _tile("i32"), "dst": "[i8][n, m]"},
        body=nest(_SCALED.format(owner="ConfigStore." * configured), i="n", j="m"),
        setting=storing("stride(dst, 0)", scaled=True),
    )


_TERM = "a: i32\nb: i32\na = A[i, k]\nb = B[k, j]\nC[i, j] += a * b"


def product(*, adds: bool, term: str = _TERM) -> Operation:
    preload = f"{_row('B')}, {_row('C', _ADD_BIT * adds)}, {{M}}, {{K}}, {{M}}, {{N}}"
    return Operation(
        dict.fromkeys("NMK", "size")
        | {"A": _tile("i8", "N"), "B": _tile("i8", "K"), "C": _tile("i32", "N")},
        (*(f"{size} <= 16" for size in "NMK"), *(test for name in "ABC" for test in _dense(name))),
        nest("C[i, j] = 0.0\n" * (not adds) + nest(term, k="K"), i="N", j="M"),
        f"gemmini_extended_preload({preload});\n"
        f"gemmini_extended_compute_preloaded({_row('A')}, GARBAGE_ADDR, {{K}}, {{N}}, 16, 16);",
        MULTIPLYING,
    )
