"""From an operation and its C to an instruction. Nothing is parsed until it is used."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Mapping, Sequence

from schedc import Memory, Procedure, instr_from_source, proc_from_source
from schedc.errors import entry_point
from schedc.libs import externs
from schedc.platforms.kit.operations import Operand, Operation, Place

_EXTERNS = {name: getattr(externs, name) for name in ("relu", "select", "expf", "fmaxf", "sigmoid")}
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def fill(c: str, values: Mapping[str, str]) -> str:
    """Put text in the place of each `{name}` given. Other braces are C's own, and stay."""
    return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), c)


def is_statement(c: str) -> bool:
    return c.rstrip("}\n ").endswith(";")


@entry_point
def make_instruction(
    name: str,
    operation: Operation,
    c: str | None,
    *,
    lanes: int,
    memory: type[Memory] | Mapping[str, type[Memory]],
    constant: int | None = None,
    c_global: str = "",
    requires: Sequence[str] = (),
    on_chip: type[Memory] | None = None,
) -> Procedure:
    """An instruction that runs `operation` on `lanes` lanes.

    `c` is the new value of the operand that is written, or else a statement. In it, `{x}` is a
    register, a pointer into memory, a scalar's value or a size, and `{x_stride}` is a stride. With
    no `c` the result is a plain procedure, which the back end compiles as it would any other.
    `memory` holds the register operands: one for all, or one for each type. `on_chip` holds the
    arrays, if they are not in DRAM.
    """
    numbers = {"W": lanes, "K": constant}
    scope: dict[str, object] = {**_EXTERNS, **numbers}
    parameters, asserts = [], []
    for operand in operation.operands:
        if not operand.shape:
            parameters.append(f"{operand.name}: {operand.type}")
            continue
        where, home = "", on_chip
        if operand.place is Place.REGISTER:
            home = memory[operand.type] if isinstance(memory, Mapping) else memory
        if home is not None:
            where = f" @ {home.__name__}"
            scope[home.__name__] = home
        parameters.append(f"{operand.name}: [{operand.type}][{', '.join(operand.shape)}]{where}")
        if operand.place not in (Place.STRIDED, Place.ELEMENT):
            asserts.append(f"stride({operand.name}, {len(operand.shape) - 1}) == 1")
    body = operation.statement
    for axis, trips in reversed(operation.axes.items()):
        body = f"for {axis} in seq(0, {trips}):\n{textwrap.indent(body, '    ')}"
    body = "\n".join([*(f"assert {test}" for test in (*asserts, *operation.asserts)), body])
    source = f"def {name}({', '.join(parameters)}):\n{textwrap.indent(body, '    ')}\n"
    if c is None:
        return proc_from_source(source, scope)
    template = _template(operation, fill(c, {name: str(n) for name, n in numbers.items()}))
    return instr_from_source(source, template, c_global, names=scope, requires=tuple(requires))


def as_format(c: str, values: Mapping[str, str]) -> str:
    """`c` as a format string: each `{name}` given becomes its value, which has the only fields."""
    pieces = re.split(r"(\{\w+\})", c)
    escapes = {ord("{"): "{{", ord("}"): "}}"}
    named = {f"{{{name}}}": value for name, value in values.items()}
    return "".join(named.get(piece) or piece.translate(escapes) for piece in pieces)


def _reference(operand: Operand) -> str:
    """How an instruction's template names the operand."""
    if operand.place is Place.SIZE:
        return f"{{{operand.name}}}"
    prefix = {Place.REGISTER: "", Place.ELEMENT: "", Place.SCALAR: "*"}.get(operand.place, "&")
    return f"{prefix}{{{operand.name}_data}}"


def as_statement(operation: Operation, c: str) -> str:
    """A spelling that is a value is given to the operand that the operation writes."""
    if is_statement(c):
        return c
    written = next(
        operand
        for operand in operation.operands
        if re.search(rf"\b{operand.name}(\[[^=]*\])? \+?= ", operation.statement)
    )
    gives_value = written.place in (Place.REGISTER, Place.SCALAR, Place.ELEMENT)
    return f"{{{written.name}}} = {c};" if gives_value else f"{c};"


def _template(operation: Operation, c: str) -> str:
    c = as_statement(operation, c)
    values = {operand.name: _reference(operand) for operand in operation.operands}
    return as_format(c, values | {f"{name}_stride": f"{{{name}}}.strides[0]" for name in values})
