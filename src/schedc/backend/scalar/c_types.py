"""The C type of each scalar type."""

from __future__ import annotations

from collections.abc import Iterable

from schedc.ir.scalars import Scalar

_BUILT_IN = {Scalar.BOOL: "bool", Scalar.F16: "_Float16", Scalar.F32: "float", Scalar.F64: "double"}

# A struct, so that arithmetic on the bits of a half does not compile.
_FLOAT16_FALLBACK = """\
#if (!defined(__FLT16_MAX__) || defined(__CUDACC__)) && !defined(_Float16)
typedef struct { uint16_t bits; } schedc_f16;
#define _Float16 schedc_f16
#endif"""


def c_type(kind: Scalar) -> str:
    kind = kind.concrete
    if kind.is_index:
        return "int64_t"
    if kind.is_integer:
        return f"{'int' if kind.is_signed else 'uint'}{kind.bits}_t"
    return _BUILT_IN.get(kind) or f"schedc_{kind}"


def type_definitions(kinds: Iterable[Scalar]) -> str:
    """What a header needs before it names these types. It may be repeated in one C file."""
    wanted = set(kinds)
    lines = [_FLOAT16_FALLBACK] if Scalar.F16 in wanted else []
    lines += [
        f"typedef uint{kind.bits}_t {c_type(kind)};"
        for kind in Scalar
        if kind in wanted and kind.ml_dtype
    ]
    return "\n".join(lines)
