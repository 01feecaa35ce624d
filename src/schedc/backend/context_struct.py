"""The struct that holds a library's configs, to which every function's first argument points."""

from __future__ import annotations

from collections.abc import Iterable

from schedc.backend.cstmt import INDENT
from schedc.backend.names import Names
from schedc.backend.scalar import c_type
from schedc.errors import SchedcTypeError
from schedc.ir.config import Config, ConfigField
from schedc.ir.nodes import Proc, ReadConfig, WriteConfig
from schedc.ir.traverse import exprs_in, parts_of, walk_stmts


def _configs_of(proc: Proc) -> list[Config]:
    signature = [*proc.asserts, *(extent for p in proc.params for extent in p.shape)]
    nodes = [*walk_stmts(proc.body), *exprs_in(proc.body), *parts_of(signature)]
    return [node.config for node in nodes if type(node) is ReadConfig or type(node) is WriteConfig]


class ContextStruct:
    def __init__(self, procs: Iterable[Proc], stem: str) -> None:
        by_name: dict[str, Config] = {}
        for config in (config for proc in procs for config in _configs_of(proc)):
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
