"""What a jitted kernel depends on, found with no proof and no compiler."""

from __future__ import annotations

import hashlib
import inspect
import marshal
import os
import sys
from functools import cache, partial
from pathlib import Path

from schedc.analysis.usage import read_fields, written_fields
from schedc.ir.memory import DRAM
from schedc.ir.nodes import Alloc, Call, ExternCall, Proc
from schedc.ir.printing import proc_text
from schedc.ir.traverse import exprs_in, reachable_procs, walk_stmts
from schedc.runtime import build_inputs
from schedc.runtime.cpu import cpu_identity
from schedc.version import __version__


@cache
def own_identity() -> str:
    """schedc's version, and its source: a checkout changes under one version."""
    digest = hashlib.sha256()
    for folder, subfolders, names in os.walk(Path(__file__).parents[1]):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
        for name in sorted(names):
            if name.endswith((".py", ".c", ".h")) and not name.startswith("."):
                with open(os.path.join(folder, name), "rb") as file:
                    digest.update(file.read())
    return f"{__version__} {digest.hexdigest()}"


def host_identity() -> list[str]:
    return [cpu_identity(), sys.version, sys.abiflags, *build_inputs.settings()]


def meaning(proc: Proc) -> list[str]:
    """The text of a procedure and of all that it calls. What they captured is there as literals."""
    numbers = {callee: number for number, callee in enumerate(reachable_procs([proc]))}
    parts: list[str] = []
    for each in numbers:
        callees = [numbers[s.callee] for s in walk_stmts(each.body) if isinstance(s, Call)]
        parts += proc_text(each), str(callees)  # two callees may have one name
    return parts


def schedule_identity(schedule: object) -> str:
    """Its code, the file that holds it, and the values that are bound to it."""
    if isinstance(schedule, partial):
        return repr([schedule_identity(schedule.func), schedule.args, schedule.keywords])
    function = inspect.unwrap(schedule)  # type: ignore[arg-type]
    if not inspect.isfunction(function):
        return repr(schedule)
    file, cells = Path(function.__code__.co_filename), function.__closure__ or ()
    bound = [function.__defaults__, function.__kwdefaults__, *(c.cell_contents for c in cells)]
    text = file.read_bytes() if file.is_file() else b""
    return repr([marshal.dumps(function.__code__, 2), text, bound])


def brings_its_own_c(proc: Proc) -> bool:
    """Whether it names an instruction, memory, extern or config, which text does not define."""
    procs = reachable_procs([proc])
    body = [s for each in procs for s in each.body]
    memories = {p.mem for each in procs for p in each.params}
    memories |= {s.mem for s in walk_stmts(body) if isinstance(s, Alloc)}
    return (
        any(each.instr for each in procs)
        or not memories <= {None, DRAM}
        or bool(read_fields(proc) or written_fields(proc))
        or any(isinstance(e, ExternCall) for e in exprs_in(body))
    )
