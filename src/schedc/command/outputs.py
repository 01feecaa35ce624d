"""The files that the command writes."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from schedc.backend.dispatch import Variant, emit_dispatched
from schedc.backend.emit import emit_library
from schedc.command.loading import get_procs_from_module, procs_for_platform
from schedc.emission.text import dialect_for
from schedc.errors import SchedcValueError, warn
from schedc.handles.compiling import irs_of
from schedc.ir.nodes import Proc
from schedc.ir.traverse import reachable_procs
from schedc.runtime.targets import Target, resolve_target

DISPATCH_ORDER = ("avx512_vnni", "avx512", "avx2", "c")

# What Make reads as syntax, before and after a rule's colon: first what a backslash tames, then
# what nothing does. That includes bytes that are no text, and the form `archive(member)`.
_SYNTAX = r"[\x00-\x1f\x7f\ud800-\udfff\\;=]|\)$"
_TARGET = re.compile(r"[ #:*?\[%]"), re.compile(rf"{_SYNTAX}|\||^~")
_PREREQUISITE = re.compile(r"[ #:*?\[|]"), re.compile(_SYNTAX)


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
        procs = _procs(modules, None)
        target = _least_target(procs)
    dialect = dialect_for(procs, target if targets else None)
    text, header = emit_library(procs, f"{stem}.h", dialect)
    return [Source(stem + dialect.suffix, text, target)], header


def _procs(modules: Sequence[ModuleType], target: str | None) -> list[Proc]:
    procs = []
    for module in modules:
        exported = procs_for_platform(module, target) if target else get_procs_from_module(module)
        if not exported:
            warn(f"{module.__file__} exports no procedure, so it adds nothing to the library")
        procs += exported
    return irs_of(procs)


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
    targets = [_make_word(str(path), *_TARGET) for path in outputs]
    prerequisites = [_make_word(path, *_PREREQUISITE) for path in inputs]
    return " ".join(targets) + " : " + " \\\n  ".join(prerequisites) + "\n"


def _make_word(path: str, escaped: re.Pattern[str], unspellable: re.Pattern[str]) -> str:
    if found := unspellable.search(path):
        shown = path if path.isprintable() else ascii(path)
        raise SchedcValueError(
            f"the depfile cannot name {shown}: Make has no spelling for its {found[0]!a}",
            hint="rename it, or pass --no-depfile",
        )
    return escaped.sub(r"\\\g<0>", path).replace("$", "$$")
