"""Write src/schedc/ir/nodes.py from loop.asdl, so that mypy and editors see real classes."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import asdl

IR_FOLDER = Path(__file__).parent.parent / "src" / "schedc" / "ir"

EXPRESSION_TYPES = ("expr", "read", "window")
QUOTE = '"'
PYTHON_TYPES = {
    "string": "str",
    "int": "int",
    "bool": "bool",
    "memory": "MemoryClass",
}

PREAMBLE = '''\
"""The IR's node classes. Generated from loop.asdl by tools/generate_nodes.py: do not edit."""

# A constructor also sets the final fields of its base class.
# mypy: disable-error-code="misc"

from __future__ import annotations

from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Final

from schedc.errors import Span
from schedc.ir.config import Config
from schedc.ir.extern import Extern
from schedc.ir.memory import MemoryClass
from schedc.ir.node import InstrInfo, LoopMode, MemoNode, Node, Number, Sym, number_key
from schedc.ir.scalars import Scalar'''

NUMBER_EQUALITY = """
    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, {name})
            and self.type is other.type
            and number_key(self.value) == number_key(other.value)
        )

    def __hash__(self) -> int:
        return hash(number_key(self.value))"""

EQUALITY = """
    def __eq__(self, other: object) -> bool:
        return type(other) is {name} and {comparisons}

    def __hash__(self) -> int:
        return hash(({values}))"""


def class_name(asdl_name: str) -> str:
    return asdl_name.title().replace("_", "")


def field_type(field: Any) -> str:
    base = PYTHON_TYPES.get(field.type) or class_name(field.type)
    if field.seq:
        return f"tuple[{base}, ...]"
    return f"{base} | None" if field.opt and base != "bool" else base


def parameter(field: Any) -> str:
    is_flag = field.opt and field.type == "bool"
    return f"{field.name}: {field_type(field)}{' = False' if is_flag else ''}"


def operand_members(name: str, fields: list[Any]) -> list[str]:
    """How to get a node's expressions, and to make the node again with others."""
    children = [field for field in fields if field.type in EXPRESSION_TYPES]
    if not children:
        return []
    if children[0].seq:  # then it is the only one
        new = {children[0].name: "new"}
    else:
        new = {field.name: f"new[{k}]" for k, field in enumerate(children)}
    getter = f"attrgetter({', '.join(f'{QUOTE}{field.name}{QUOTE}' for field in children)})"
    if len(children) == 1 and not children[0].seq:
        getter = f"lambda self: (self.{children[0].name},)"
    values = ", ".join(new.get(field.name, f"self.{field.name}") for field in fields)
    return [
        "",
        f"    operands = property({getter})",
        "",
        f"    def rebuilt(self, new: tuple[Any, ...]) -> {name}:",
        f"        return {name}({values}, self.span, self.tag)",
    ]


def constructor(fields: list[Any], is_expr: bool) -> list[str]:
    parameters = ["self", *map(parameter, fields), "span: Span | None = None", "tag: object = None"]
    return [
        "",
        f"    def __init__({', '.join(parameters)}) -> None:",
        *(f"        self.{field.name} = {field.name}" for field in fields),
        "        self.span = span",
        "        self.tag = tag or object()",
        *([] if is_expr else ["        self.memo = {}"]),
    ]


def node_class(name: str, fields: list[Any], is_expr: bool) -> str:
    holds_number = any(field.type == "number" for field in fields)
    lines = [
        "@dataclass(init=False, repr=False, eq=False)",
        f"class {name}({'Node' if is_expr else 'MemoNode'}):",
        f"    __slots__ = {tuple(sorted(field.name for field in fields))}",
        *(f"    {field.name}: Final[{field_type(field)}]" for field in fields),
        *constructor(fields, is_expr),
    ]
    if name not in ("Proc", "Param"):
        lines += operand_members(name, fields)
    if holds_number:
        lines.append(NUMBER_EQUALITY.format(name=name))
    elif is_expr:
        comparisons = " and ".join(f"self.{field.name} == other.{field.name}" for field in fields)
        values = ", ".join(f"self.{field.name}" for field in fields)
        lines.append(EQUALITY.format(name=name, comparisons=comparisons, values=values))
    return "\n".join(lines)


def union(name: str, members: list[str]) -> str:
    return f"{name} = {' | '.join(members)}"


def generate() -> str:
    module = asdl.ASDLParser().parse((IR_FOLDER / "loop.asdl").read_text())
    parts = [PREAMBLE]
    for name, definition in module.types.items():
        if isinstance(definition, asdl.Product):
            parts.append(node_class(class_name(name), definition.fields, is_expr=False))
        else:
            parts += [node_class(c.name, c.fields, name == "expr") for c in definition.types]
            parts.append(union(class_name(name), [c.name for c in definition.types]))
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", IR_FOLDER / "nodes.py"]
    return subprocess.check_output(command, input="\n\n\n".join(parts), text=True)


if __name__ == "__main__":
    (IR_FOLDER / "nodes.py").write_text(generate())
