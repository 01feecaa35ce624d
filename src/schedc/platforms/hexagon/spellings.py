"""HVX instructions, on 32 lanes of 32 bits.

Float lanes are loaded, stored, widened and scaled by integer instructions. All other float work
goes through the scalar unit, a lane at a time.
"""

from __future__ import annotations

from pathlib import Path

from schedc.libs.memories import PackedRegisters
from schedc.platforms.kit import BY_LANE, Calls, Function, Registers, Spelling
from schedc.platforms.kit.operations import NARROW_INTEGERS, SMALL_FLOATS, bits
from schedc.platforms.kit.scaling import SCALING
from schedc.platforms.kit.standard import COMPARISONS
from schedc.sequences import MATH

Spellings = dict[str, Spelling]

LANES = 32
HEADER = Path(__file__).with_name("hvx.h").read_text(encoding="utf-8")
_VECTOR, _UNSIGNED = "schedc_hvx_i32", "schedc_hvx_ui32"
_POSITIONS = f"({_VECTOR}){{ {', '.join(map(str, range(LANES)))} }}"


class HVX(PackedRegisters):
    """1024-bit vectors of f32, i32 or ui32."""

    _header = HEADER
    vector_types = {(element, LANES): _VECTOR for element in ("float", "int32_t", "uint32_t")}


def _common(kind: str) -> Spellings:
    count = f"({{n}} < {LANES} ? (int32_t){{n}} : {LANES})"
    return {
        "mask": f"({_POSITIONS} < {count})",
        "blend": "schedc_hvx_select({mask}, {a}, {b})",
        "load": "(*(const schedc_hvx_unaligned *){src})",
        "load_zeroing": f"(schedc_hvx_bytes({{src}}, 4 * {count}) & {{mask}})",
        "store": "(*(schedc_hvx_unaligned *){dst} = {src})",
        **{f"view_{other}": "{a}" for other in ("f32", "i32", "ui32") if other != kind},
    }


def _by_lane(name: str, operands: str, value: str, result: str = "f32") -> Calls:
    """`value` is C for one lane, over the unions named in `operands` and the position `k`."""
    unions = "".join(f"{operand} = {{ {operand}_bits }}, " for operand in operands)
    steps = (
        f"schedc_hvx_lanes {unions}y; {BY_LANE}",
        f"for (int k = 0; k < {LANES}; k++) y.{result}[k] = {value};",
        "return y.bits;",
    )
    parameters = ", ".join(f"{_VECTOR} {operand}_bits" for operand in operands)
    arguments = ", ".join(f"{{{operand}}}" for operand in operands)
    returned = f"__attribute__((noinline)) {_VECTOR}"  # or a large kernel takes minutes to build
    return Function(returned, f"schedc_hvx_{name}_by_lane", parameters, steps).of(arguments)


def _floats() -> Spellings:
    a, b, c = (f"{operand}.f32[k]" for operand in "abc")
    table: Spellings = {
        "broadcast": "schedc_hvx_splat((int32_t)schedc_f32_as_ui32({s}))",
        "neg": "({a} ^ INT32_MIN)",
        "abs": "({a} & INT32_MAX)",
        "scale_e8m0": "schedc_hvx_scale({a}, {s})",
        "decode_f16": "schedc_hvx_widen({a}, 16, 10, 15, 0x7c00)",
        "decode_f8e4m3": "schedc_hvx_widen({a}, 8, 3, 7, 0x7f)",
        "decode_f8e5m2": "schedc_hvx_widen({a}, 8, 2, 15, 0x7c)",
        "decode_bf16": f"({_VECTOR})(({_UNSIGNED}){{a}} << 16)",
        "decode_e8m0": _DECODE_E8M0.of("{a}"),
        "fma": _by_lane("fma", "abc", f"schedc_fma_f32({a}, {b}, {c})"),
        "from_i32": _by_lane("from_i32", "a", "(float)a.i32[k]"),
        "from_ui32": _by_lane("from_ui32", "a", "(float)(uint32_t)a.i32[k]"),
    }
    for name, symbol in {"add": "+", "sub": "-", "mul": "*", "div": "/"}.items():
        table[name] = _by_lane(name, "ab", f"{a} {symbol} {b}")
    for name, symbol in COMPARISONS.items():
        table[name] = _by_lane(name, "ab", f"-({a} {symbol} {b})", "i32")
    for name, arity in {"sqrt": 1, **MATH}.items():
        value = f"schedc_{name}_f32({', '.join((a, b)[:arity])})"
        table[name] = _by_lane(name, "ab"[:arity], value)
    return table | {f"encode_{kind}": _encode(kind) for kind in (*SMALL_FLOATS, *NARROW_INTEGERS)}


def _encode(kind: str) -> Calls:
    routine = f"schedc_{'soft_' * (kind in SMALL_FLOATS)}{kind}_from_f32"
    return _by_lane(f"to_{kind}", "a", f"(int32_t){routine}(a.f32[k])", "i32")


_DECODE_E8M0 = Function(
    _VECTOR,
    "schedc_hvx_f32_from_e8m0",
    f"{_VECTOR} x",
    ("return schedc_hvx_max(x << 23, 1 << 22) | (x + 1) >> 8 << 22;",),
)


def _integers(kind: str) -> Spellings:
    own = _VECTOR if kind == "i32" else _UNSIGNED

    def infix(symbol: str, viewed_as: str) -> str:
        return f"({_VECTOR})(({viewed_as}){{a}} {symbol} ({viewed_as}){{b}})"

    wrapping = {"add": "+", "sub": "-", "mul": "*", "and": "&", "or": "|", "xor": "^"}
    table: Spellings = {
        "broadcast": "schedc_hvx_splat((int32_t){s})",
        "from_f32": _encode(kind),
        "shl": _shift("shl", _UNSIGNED, "<<"),
        "shr": _shift(f"shr_{kind}", own, ">>"),
        **{name: infix(symbol, _UNSIGNED) for name, symbol in wrapping.items()},
        **{name: infix(symbol, own) for name, symbol in COMPARISONS.items()},
    }
    for stored in NARROW_INTEGERS if kind == "i32" else ():
        value = f"schedc_hvx_bytes({{src}}, {LANES * bits(stored) // 8})"
        u = "u" * (stored[0] == "u")
        for narrow, wide in (("b", "h"), ("h", "w"))[bits(stored) == 16 :]:
            value = f"Q6_V_lo_W(Q6_W{u}{wide}_vunpack_V{u}{narrow}({value}))"
        table[f"load_{stored}"] = value
        table[f"store_{stored}"] = _store_narrow(bits(stored))
    return table


def _shift(name: str, viewed_as: str, symbol: str) -> Calls:
    """A count past 31 shifts by 31, and then by one more."""
    steps = (
        f"{_VECTOR} beyond = ({_UNSIGNED})b > 31;",
        f"{viewed_as} y = ({viewed_as})a {symbol} ({viewed_as})((b | beyond) & 31);",
        f"return ({_VECTOR})(y {symbol} ({viewed_as})(beyond & 1));",
    )
    function = Function(_VECTOR, f"schedc_hvx_{name}", f"{_VECTOR} a, {_VECTOR} b", steps)
    return function.of("{a}, {b}")


def _store_narrow(width: int) -> Calls:
    packs = ["a = Q6_Vh_vpacke_VwVw(a, a);", *["a = Q6_Vb_vpacke_VhVh(a, a);"] * (width == 8)]
    steps = (*packs, f"__builtin_memcpy(to, &a, {LANES * width // 8});")
    function = Function("void", f"schedc_hvx_store_{width}", f"void *to, {_VECTOR} a", steps)
    return function.of("{dst}, {src}")


def registers() -> list[Registers]:
    return [
        Registers("f32", LANES, HVX, _common("f32") | _floats(), SCALING),
        *(Registers(k, LANES, HVX, _common(k) | _integers(k)) for k in ("i32", "ui32")),
    ]
