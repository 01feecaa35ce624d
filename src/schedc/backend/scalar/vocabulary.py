"""Plain C as a target of the shared sequences: one lane wide."""

from __future__ import annotations

from schedc.backend.scalar.c_types import c_type
from schedc.ir.scalars import Scalar

QUALIFIER = "SCHEDC_INLINE"
LANE_TYPES = (Scalar.F32, Scalar.F64)

_INFIX = {"add": "+", "sub": "-", "mul": "*", "div": "/", "less": "<", "add_bits": "+"}
_INFIX |= {"sub_bits": "-", "and": "&", "or": "|", "shift_left": "<<", "shift_right": ">>"}
_INFIX |= {"xor": "^", "equal": "=="}


def sequence_routine(kind: Scalar, sequence: str, name: str) -> str | None:
    """The C function `name`, which runs a shared sequence on one of the lane types."""
    from schedc.sequences import Vocabulary, define  # most C needs none

    bits = kind.bits
    words = {word: f"({{0}} {symbol} {{1}})" for word, symbol in _INFIX.items()} | {
        "splat": "{0}",
        "splat_bits": "{0}",
        "mad": f"schedc_mad_{kind}({{0}}, {{1}}, {{2}})",
        "fma": f"schedc_fused_{kind}({{0}}, {{1}}, {{2}})",
        "neg": "(-{0})",
        "lanes": "1",
        "any": "{0}",
        "load": "*{0}",
        "store": "*{0} = {1}",
        "sqrt": f"schedc_sqrt_{kind}({{0}})",
        "as_bits": f"schedc_{kind}_as_ui{bits}({{0}})",
        "as_floats": f"schedc_ui{bits}_as_{kind}({{0}})",
        "less_bits": f"((int{bits}_t){{0}} < (int{bits}_t){{1}})",
        "select": f"schedc_select_{kind}({{0}}, {{1}}, {{2}})",
        "select_bits": f"schedc_select_ui{bits}({{0}}, {{1}}, {{2}})",
    }
    vocabulary = Vocabulary(
        f"schedc_{{}}_{kind}", bits, c_type(kind), f"uint{bits}_t", words, qualifier=QUALIFIER
    )
    return define(vocabulary, sequence, name)
