"""The struct that holds a library's configs, to which every function's first argument points."""

from __future__ import annotations

from collections.abc import Iterable

from schedc.analysis.usage import read_fields, written_fields
from schedc.backend.cstmt import INDENT
from schedc.backend.names import Names
from schedc.backend.scalar import c_type
from schedc.errors import SchedcTypeError
from schedc.ir.config import Config, ConfigField
from schedc.ir.nodes import Proc


def fields_used(proc: Proc) -> list[ConfigField]:
    """The config fields that it or its callees name, in a fixed order."""
    fields = read_fields(proc).union(written_fields(proc))
    return sorted(fields, key=lambda key: (key[0].name(), key[1]))


class ContextStruct:
    def __init__(self, procs: Iterable[Proc], stem: str) -> None:
        by_name: dict[str, Config] = {}
        for config, _ in (key for proc in procs for key in fields_used(proc)):
            if by_name.setdefault(config.name(), config) is not config:
                raise SchedcTypeError(
                    f"two configs are named `{config.name()}`", hint="rename one of the classes"
                )
        self.type_name = f"{stem}_Context" if by_name else None
        self.pointer_type = f"{self.type_name or 'void'} *"
        self.members: dict[ConfigField, str] = {}  # each as C spells it: `Cfg.field`
        self._lines: list[str] = []
        names = Names()
        for _, config in sorted(by_name.items()):
            if config.is_allow_rw() and config.fields():
                self._add(config, names.declare(config.name()))

    def _add(self, config: Config, name: str) -> None:
        self._lines.append("struct {")
        names = Names()
        for field, kind in config.fields():
            member = names.declare(field)
            self.members[config, field] = f"{name}.{member}"
            self._lines.append(f"{INDENT}{c_type(kind)} {member};")
        self._lines.append(f"}} {name};")

    def definition(self) -> str:
        if self.type_name is None:
            return ""
        members = [INDENT + line for line in self._lines or ["char unused;"]]
        return "\n".join([f"typedef struct {self.type_name} {{", *members, f"}} {self.type_name};"])
