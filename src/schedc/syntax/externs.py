"""Asking a library's `Extern` whether it accepts its arguments."""

from __future__ import annotations

from dataclasses import dataclass

from schedc.errors import SchedcError, SchedcTypeError
from schedc.ir.nodes import ExternCall
from schedc.ir.printing import expr_text
from schedc.ir.scalars import Scalar


@dataclass(frozen=True)
class ArgumentType:
    """The `.type` of what `Extern.typecheck` is given: always that of a data scalar."""

    scalar: Scalar

    def is_real_scalar(self) -> bool:
        return True

    def is_numeric(self) -> bool:
        return True

    def is_tensor_or_window(self) -> bool:
        return False

    def is_indexable(self) -> bool:
        return False

    def is_bool(self) -> bool:
        return False

    def basetype(self) -> ArgumentType:
        return self

    def __str__(self) -> str:
        return str(Scalar.R if self.scalar is Scalar.LITERAL else self.scalar)


@dataclass(frozen=True)
class Argument:
    type: ArgumentType


def check_extern_call(call: ExternCall) -> None:
    name = call.function.name()
    try:
        result = call.function.typecheck([Argument(ArgumentType(a.type)) for a in call.args])
    except Exception as error:  # a library's check may also just index past too few arguments
        reason = error.message if isinstance(error, SchedcError) else error
        raise SchedcTypeError(f"`{expr_text(call)}` is ill-typed: {reason}", at=call) from error
    if not isinstance(result, ArgumentType):
        raise SchedcTypeError(
            f"`typecheck` of the extern `{name}` gave {result}, which is not a data scalar's type",
            at=call,
            hint="return the `.type` of one of the arguments",
        )
