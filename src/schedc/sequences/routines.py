"""Sequences as C functions."""

from __future__ import annotations

from collections.abc import Callable

from schedc.errors import entry_point
from schedc.ir.math_functions import MATH_FUNCTIONS
from schedc.sequences import angles, exponentials, logarithms, roots, rounding
from schedc.sequences.conversions import NARROWINGS, WIDENINGS
from schedc.sequences.lanes import Bits, Code, Floats, MissingWord, Value, Vocabulary, bare

MATH = {form: f.arity for f in MATH_FUNCTIONS.values() for form in f.forms}
"""The number of operands of each math function and `approx_` form."""


def _written(form: str) -> Callable[..., Value]:
    """The function of this name. An `approx_` form that has none is the exact one."""
    names = (form, form.removeprefix("approx_"))
    modules = (angles, exponentials, logarithms, roots, rounding)
    found: list[Callable[..., Value]] = [vars(m)[n] for n in names for m in modules if n in vars(m)]
    return found[0]


@entry_point
def define(vocabulary: Vocabulary, sequence: str, c_name: str) -> str | None:
    """The C definition of a sequence, or None if there is no such sequence for this target."""
    conversions = WIDENINGS | NARROWINGS if vocabulary.lane_bits == 32 else {}
    function = _written(sequence) if sequence in MATH else conversions.get(sequence)
    if function is None:
        return None
    takes = Bits if sequence in WIDENINGS else Floats
    gives = Bits if sequence in NARROWINGS else Floats
    names = "xy"[: MATH.get(sequence, 1)]
    code = Code(vocabulary, names)
    if fast_path := vocabulary.fast_paths.get(sequence):
        result = fast_path.format(*names)
    else:
        try:
            result = function(code, *(takes(code, name) for name in names)).text
        except MissingWord:
            return None
    parameters = [*(f"{code.c_type(takes)} {name}" for name in names), vocabulary.extra_parameters]
    head = f"{code.c_type(gives)} {c_name}({', '.join(filter(None, parameters))})"
    body = "".join(f"  {line}\n" for line in [*code.lines, f"return {bare(result)};"])
    return f"{vocabulary.qualifier} {head} {{\n{body}}}"
