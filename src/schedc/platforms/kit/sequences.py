"""Spellings for the math functions and conversions that follow from a target's vocabulary."""

from __future__ import annotations

from functools import partial

from schedc.platforms.kit.operations import MATH, NARROW_INTEGERS, SMALL_FLOATS
from schedc.platforms.kit.spelling import Calls, Routine, Spelling, Unspelt
from schedc.sequences import Vocabulary, define


def _routine(vocabulary: Vocabulary, sequence: str) -> Routine:
    name = vocabulary.name_format.format(sequence)
    definition = define(vocabulary, sequence, name)
    if definition is None:
        raise Unspelt
    return Routine(name, definition)


def sequence_spellings(
    vocabulary: Vocabulary, arguments: str = "{a}"
) -> dict[str, dict[str, Spelling]]:
    """What to add to a target's tables, by type. `arguments` are those of each routine."""

    def calls(sequence: str) -> Calls:
        return Calls(partial(_routine, vocabulary, sequence), arguments)

    floats: dict[str, Spelling] = {
        form: calls(form) for name in MATH for form in (name, f"approx_{name}")
    }
    if vocabulary.lane_bits == 64:
        return {"f64": floats}
    floats |= {f"decode_{kind}": calls(f"f32_from_{kind}") for kind in SMALL_FLOATS}
    floats |= {f"encode_{k}": calls(f"{k}_from_f32") for k in (*SMALL_FLOATS, *NARROW_INTEGERS)}
    return {
        "f32": floats | {"from_ui32": calls("f32_from_ui32")},
        "i32": {"from_f32": calls("i32_from_f32")},
        "ui32": {"from_f32": calls("ui32_from_f32")},
    }
