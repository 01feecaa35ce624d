"""The files that the command writes."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from schedc.backend.dispatch import Variant, emit_dispatched
from schedc.backend.library import emit_library
from schedc.command.loading import get_procs_from_module, procs_for_platform
from schedc.emission.text import dialect_for
from schedc.errors import SchedcValueError
from schedc.handles.compiling import irs_of
from schedc.ir.nodes import Proc
from schedc.ir.traverse import reachable_procs
from schedc.runtime.targets import Target, resolve_target

DISPATCH_ORDER = ("avx512", "avx2", "c")


class Source(NamedTuple):
    name: str
    text: str
    target: Target  # whose flags it needs

    def flags(self) -> str:
        return shlex.join([*self.target.flags, *self.target.exact_math_flags]) + "\n"


def library_files(
    modules: Sequence[ModuleType], stem: str, targets: Sequence[str]
) -> tuple[list[Source], str]:
    """The sources and the header. Several targets give a source for each, and a dispatcher."""
    if len(targets) > 1:
        return _dispatched_files(modules, stem, targets)
    if targets:
        target, procs = resolve_target(targets[0]), _procs(modules, targets[0])
    else:
        procs = irs_of(p for module in modules for p in get_procs_from_module(module))
        target = _least_target(procs)
    dialect = dialect_for(procs, target if targets else None)
    text, header = emit_library(procs, f"{stem}.h", dialect)
    return [Source(stem + dialect.suffix, text, target)], header


def _procs(modules: Sequence[ModuleType], target: str) -> list[Proc]:
    return irs_of(p for module in modules for p in procs_for_platform(module, target))


def _least_target(procs: list[Proc]) -> Target:
    """The plainest x86 target that has the instructions in use, or else portable C."""
    needed = {name for p in reachable_procs(procs) if p.instr for name in p.instr.requires}
    targets = [resolve_target(name) for name in reversed(DISPATCH_ORDER)]
    return next((target for target in targets if needed.issubset(target.features)), targets[0])


def _dispatched_files(
    modules: Sequence[ModuleType], stem: str, names: Sequence[str]
) -> tuple[list[Source], str]:
    if others := [name for name in names if name not in DISPATCH_ORDER]:
        raise SchedcValueError(
            f"a dispatcher cannot choose `{others[0]}` at run time",
            hint=f"it chooses among {', '.join(DISPATCH_ORDER)}; emit any other target by itself",
        )
    targets = {name: resolve_target(name) for name in DISPATCH_ORDER if name in names}
    variants = []
    for name, target in targets.items():
        procs = _procs(modules, name)
        dialect_for(procs, target)
        # Older compilers cannot test for F16C, which every CPU with AVX2 has.
        tests = [flag.removeprefix("-m") for flag in target.flags if flag != "-mf16c"]
        variants.append(Variant(name, procs, tests))
    header, dispatcher, texts = emit_dispatched(variants, f"{stem}.h")
    sources = [Source(f"{stem}.{name}.c", texts[name], target) for name, target in targets.items()]
    return [Source(f"{stem}.c", dispatcher, resolve_target("c")), *sources], header


def depfile(outputs: Iterable[Path], inputs: Iterable[str]) -> str:
    """One Make rule."""
    targets = " ".join(_make_word(str(path)) for path in outputs)
    return f"{targets} : " + " \\\n  ".join(map(_make_word, inputs)) + "\n"


def _make_word(path: str) -> str:
    return re.sub(r"([ #])", r"\\\1", path).replace("$", "$$")
