"""Sequences as C functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from schedc.errors import entry_point
from schedc.sequences.conversions import NARROWINGS, WIDENINGS
from schedc.sequences.functions import FUNCTIONS
from schedc.sequences.lanes import Bits, Code, Floats, MissingWord, Value, Vocabulary, bare

_Entry = tuple[Callable[[Code, Any], Value], type[Value], type[Value]]
"""A sequence, what it takes and what it gives."""

_MATH: dict[str, _Entry] = {name: (f, Floats, Floats) for name, f in FUNCTIONS.items()}
_BY_LANE_BITS: dict[int, dict[str, _Entry]] = {
    32: {
        **_MATH,
        **{name: (f, Bits, Floats) for name, f in WIDENINGS.items()},
        **{name: (f, Floats, Bits) for name, f in NARROWINGS.items()},
    },
    64: _MATH,
}


@entry_point
def define(vocabulary: Vocabulary, sequence: str, c_name: str) -> str | None:
    """The C definition of a sequence, or None if there is no such sequence for this target."""
    entry = _BY_LANE_BITS[vocabulary.lane_bits].get(sequence)
    if entry is None:
        return None
    function, takes, gives = entry
    code = Code(vocabulary)
    if fast_path := vocabulary.fast_paths.get(sequence):
        result = fast_path.format("x")
    else:
        try:
            result = function(code, takes(code, "x")).text
        except MissingWord:
            return None
    parameters = ", ".join(filter(None, [f"{code.c_type(takes)} x", vocabulary.extra_parameters]))
    head = f"{vocabulary.qualifier} {code.c_type(gives)} {c_name}({parameters})"
    body = "".join(f"  {line}\n" for line in [*code.lines, f"return {bare(result)};"])
    return f"{head} {{\n{body}}}"
