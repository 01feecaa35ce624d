"""Lane-by-lane instructions on 64 f32 lanes. Each is a statement that writes its first operand."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from schedc.platforms.ascend.instructions import ALL
from schedc.platforms.ascend.memories import LANES, VREG
from schedc.platforms.kit import Calls, Function, Place, Registers, Spelling, standard_operations
from schedc.platforms.kit.sequences import math_operands
from schedc.platforms.kit.spelling import Routine, Unspelt
from schedc.sequences import MATH, Vocabulary, define

BLOCK_LANES = 8  # of 32 bytes, each of which E2B_B32 fills with one element
_INLINE = "static __aicore__ inline"
_FIRST_LANES = Function(
    "__aicore__ vector_bool",
    "schedc_first_lanes",
    "int64_t n",
    (f"uint32_t count = n < {LANES} ? n : {LANES};", "return plt_b32(count, POST_UPDATE);"),
)
_BITS = "(vector_u32 &){dst}"


def _op(name: str, dst: str, *operands: object, mask: str = ALL) -> str:
    return f"{name}({', '.join(map(str, (dst, *operands)))}, {mask}, MODE_ZEROING);"


def _loads(mask: str) -> dict[str, str]:
    # Code 0 is 2^-127, which is not zero, and code 255 is NaN, which is not infinity.
    e8m0 = (
        "vector_u32 codes, is_nan;",
        "vlds((vector_u8 &)codes, {src}, 0, UNPK4_B8);",
        _op("vadds", "is_nan", "codes", "1u"),
        _op("vshrs", "is_nan", "is_nan", 8),
        _op("vshls", "codes", "codes", 23),
        _op("vmaxs", "codes", "codes", "0x400000u"),
        _op("vor", _BITS, "codes", "is_nan", mask=mask),
    )
    e4m3 = (
        "vector_f8e4m3 codes;",
        "vlds((vector_u8 &)codes, {src}, 0, UNPK4_B8);",
        f"vcvt({{dst}}, codes, {mask}, PART_P0);",
    )
    cleared = [] if mask == ALL else [_op("vand", _BITS, _BITS, _BITS, mask=mask)]
    return {
        "load": "\n".join(["vlds({dst}, {src}, 0, NORM);", *cleared]),
        "load_e8m0": "\n".join(e8m0),
        "load_f8e4m3": "\n".join(e4m3),
    }


def _word(name: str, result: str, operands: str = "{0}, {1}") -> str:
    return f"schedc_{name}<vector_{result}>({ALL}, {operands})"


_WORDS = {
    "splat": _word("vdup", "f32", "{0}"),
    "splat_bits": _word("vdup", "u32", "{0}"),
    "sqrt": _word("vsqrt", "f32", "{0}"),
    **{name: _word(f"v{name}", "f32") for name in ("add", "sub", "mul", "div")},
    **{f"{name}_bits": _word(f"v{name}", "u32") for name in ("add", "sub")},
    **{name: _word(f"v{name}", "u32") for name in ("and", "or")},
    "shift_left": _word("vshls", "u32"),
    "shift_right": _word("vshrs", "u32"),
    "as_bits": "schedc_viewed<vector_u32>({0})",
    "as_floats": "schedc_viewed<vector_f32>({0})",
    "less": _word("less", "f32"),
    "less_bits": _word("less", "s32"),
    **dict.fromkeys(("select", "select_bits"), "schedc_vsel({0}, {1}, {2})"),
}
VOCABULARY = Vocabulary(
    "schedc_cce_{}",
    32,
    "vector_f32",
    "vector_u32",
    _WORDS,
    extra_parameters=f"vector_bool {ALL}",
    qualifier=_INLINE,
)


def _math(form: str) -> Calls:
    def routine() -> Routine:
        name = VOCABULARY.name_format.format(form)
        definition = define(VOCABULARY, form, name)
        if definition is None:
            raise Unspelt
        words = Path(__file__).with_name("words.hpp").read_text(encoding="utf-8")
        return Routine(name, f"{words}\n{definition}")

    return Calls(routine, f"{math_operands(form)}, {ALL}")


def _spellings() -> dict[str, Spelling]:
    groups = "vlds({dst}, {src}, 0, E2B_B32);"
    return {
        "mask": _FIRST_LANES.of("{n}"),
        **_loads(ALL),
        **{f"{name}_zeroing": c for name, c in _loads("{mask}").items()},
        "load_groups": lambda group: groups if group == BLOCK_LANES else None,
        "store": f"vsts({{src}}, {{dst}}, 0, NORM_B32, {ALL});",
        "store_masked": "vsts({src}, {dst}, 0, NORM_B32, {mask});",
        "broadcast": _op("vdup", "{dst}", "{s}"),
        "broadcast_element": "vlds({dst}, &{s}, 0, BRC_B32);",
        "zero": _op("vdup", "{dst}", "0.0f"),
        "copy": "{a}",
        "add_into": _op("vadd", "{dst}", "{dst}", "{a}"),
        **{name: _op(f"v{name}", "{dst}", "{a}", "{b}") for name in ("add", "sub", "mul", "div")},
        **{name: _op(f"v{name}", "{dst}", "{a}") for name in ("neg", "abs", "sqrt")},
        **{form: _math(form) for form in MATH},
    }


def registers() -> list[Registers]:
    """Each load and store but BRC_B32 asserts the alignment that it needs."""
    spellings, aligned = _spellings(), {}
    for name, operation in standard_operations("f32").items():
        for operand in operation.operands if name in spellings else ():
            if operand.place in (Place.MEMORY, Place.GROUPS):
                aligned[name] = replace(operation, asserts=(f"aligned({operand.name}, 32)",))
    return [Registers("f32", LANES, VREG, spellings, aligned)]
