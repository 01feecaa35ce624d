"""One procedure's C, with the compiler and the flags that will build it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from schedc.ir.nodes import Proc
from schedc.runtime.building import build
from schedc.runtime.signature import Signature
from schedc.runtime.tools import Compiler
from schedc.runtime.words import WordLayout

if TYPE_CHECKING:
    from schedc.backend.emit import Unit

Function = Callable[..., None]


@cache
def shipped_source(name: str) -> str:
    return files("schedc.runtime").joinpath(name).read_text(encoding="utf-8")


class Program:
    """What a `Runner` is given.

    `source` ends with `schedc_entry(words)`. `signature.bind(args, kwargs)` checks a call, and
    `layout.pack` makes the words from what that gives.
    """

    def __init__(
        self, proc: Proc, unit: Unit, target: Any, compiler: Compiler, flags: Sequence[str]
    ) -> None:
        self.proc = proc
        self.unit = unit
        self.target = target  # a Target, which stands above this module since it holds a runner
        self.description = f"`{proc.name}` for target `{target.name}`"
        self.signature = Signature.of(proc)
        self.layout = WordLayout(proc, list(unit.config_fields))
        self.source = unit.source + self.layout.entry_source(unit)
        self.suffix = target.dialect.suffix
        self.compiler = compiler
        self.flags = tuple(flags)
        self.files_read: set[str] = set()  # by its builds so far

    def build(self, sources: Mapping[str, str], flags: Sequence[str], suffix: str) -> Path:
        """Compile sources, named without their suffix, into one cached file."""
        named = {stem + self.suffix: text for stem, text in sources.items()}
        flags = [*self.flags, *flags]
        return build(self.compiler, flags, named, suffix, self.description, self.files_read)
