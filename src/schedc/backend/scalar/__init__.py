"""C for scalar data: types, literals, operators, conversions, and the routines that they call."""

from schedc.backend.scalar.c_types import c_type, type_definitions
from schedc.backend.scalar.forms import (
    Form,
    adds_in_place,
    bitcast_form,
    call_form,
    conversion_form,
    literal_form,
    operator_form,
)
from schedc.backend.scalar.support import conversion_routine, routines_named_in, support_code

__all__ = [
    "Form",
    "adds_in_place",
    "bitcast_form",
    "c_type",
    "call_form",
    "conversion_form",
    "conversion_routine",
    "literal_form",
    "operator_form",
    "routines_named_in",
    "support_code",
    "type_definitions",
]
