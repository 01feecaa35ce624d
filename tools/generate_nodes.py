"""Write src/schedc/ir/nodes.py from loop.asdl, so that mypy and editors see real classes."""

from pathlib import Path
from typing import Any

import asdl

IR_FOLDER = Path(__file__).parent.parent / "src" / "schedc" / "ir"

PYTHON_TYPES = {
    "string": "str",
    "int": "int",
    "bool": "bool",
    "memory": "MemoryClass",
}

PREAMBLE = '''\
"""The IR's node classes. Generated from loop.asdl by tools/generate_nodes.py: do not edit."""

from __future__ import annotations

from dataclasses import dataclass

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


def class_name(asdl_name: str) -> str:
    return asdl_name.title().replace("_", "")


def annotation(field: Any) -> str:
    base = PYTHON_TYPES.get(field.type) or class_name(field.type)
    if field.seq:
        return f"tuple[{base}, ...]"
    if field.opt and base == "bool":
        return "bool = False"
    return f"{base} | None" if field.opt else base


def node_class(name: str, fields: list[Any], is_expr: bool) -> str:
    holds_number = any(field.type == "number" for field in fields)
    lines = [
        f"@dataclass(frozen=True, slots=True, eq={is_expr and not holds_number})",
        f"class {name}({'Node' if is_expr else 'MemoNode'}):",
        *(f"    {field.name}: {annotation(field)}" for field in fields),
    ]
    if holds_number:
        lines.append(NUMBER_EQUALITY.format(name=name))
    return "\n".join(lines)


def union(name: str, members: list[str]) -> str:
    line = f"{name} = {' | '.join(members)}"
    return line if len(line) <= 100 else f"{name} = (\n    " + "\n    | ".join(members) + "\n)"


def generate() -> str:
    module = asdl.ASDLParser().parse((IR_FOLDER / "loop.asdl").read_text())
    parts = [PREAMBLE]
    for name, definition in module.types.items():
        if isinstance(definition, asdl.Product):
            parts.append(node_class(class_name(name), definition.fields, is_expr=False))
        else:
            parts += [node_class(c.name, c.fields, name == "expr") for c in definition.types]
            parts.append(union(class_name(name), [c.name for c in definition.types]))
    return "\n\n\n".join(parts) + "\n"


if __name__ == "__main__":
    (IR_FOLDER / "nodes.py").write_text(generate())
