"""Compiled procedures."""

from __future__ import annotations

import os
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from schedc.backend.emit import Unit, emit_unit
from schedc.backend.hardware_loops.evidence import warn_of_plain_loops
from schedc.errors import SchedcTypeError, SchedcValueError, ToolchainError, entry_point
from schedc.forking import cached_property, lock_for
from schedc.ir.node import LoopMode
from schedc.ir.nodes import For, Proc
from schedc.ir.pickling import dump_proc, load_proc
from schedc.ir.traverse import reachable_procs, walk_stmts
from schedc.runtime.program import Function, Program
from schedc.runtime.targets import Target, check_features, resolve_target
from schedc.runtime.tools import chosen_compiler, find_compiler

OPTIMIZATION_LEVELS = ("-O0", "-O1", "-O2", "-O3", "-Os", "-Og")


def compile_kernel(
    proc: Proc,
    target: object = "native",
    cc: str | os.PathLike[str] | None = None,
    opt: str = "-O3",
) -> Kernel:
    resolved = resolve_target(target)
    if not isinstance(cc, str | os.PathLike | None) or cc == "":
        raise SchedcTypeError(f"`cc` must name a compiler, not {cc!r}", hint='such as `cc="clang"`')
    if not isinstance(opt, str) or opt not in OPTIMIZATION_LEVELS:
        changes_values = isinstance(opt, str) and "fast" in opt
        raise SchedcValueError(
            f"`opt` must be one of {', '.join(OPTIMIZATION_LEVELS)}, not {opt!r}",
            hint="fast-math changes results; for faster math write `exp2(x, approx=True)`"
            if changes_values
            else "other flags belong in a Target",
        )
    key = resolved, None if cc is None else os.fspath(cc), opt
    kernel: Kernel | None = proc.memo.get(key)
    if kernel is None:
        kernel = proc.memo[key] = Kernel(proc, *key)
    return kernel


class Kernel:
    """A procedure compiled for one target. Call it as the procedure itself is called.

    c_source: the C that was built, header included.
    target: the `Target` that it was built for.
    """

    def __init__(self, proc: Proc, target: Target, cc: str | None, opt: str) -> None:
        self._proc, self._cc, self._opt = proc, cc, opt
        self._unit = unit_for(proc, target)
        self.target = target
        self.c_source = self._unit.source
        if target.runner.obstacle() is None:
            self.function = target.runner.load(self._program(target))
            if rules := target.dialect.hardware_loops:
                warn_of_plain_loops(rules, proc, self.assembly)
        elif cc:  # the build waits for a call, since the code may be wanted only for reading
            chosen_compiler(cc, target.compilers)

    @cached_property
    def function(self) -> Function:
        """What a call runs, for a loop that cannot spare one attribute look-up."""
        obstacles = []
        target: Target | None = self.target
        while target is not None:
            if (obstacle := target.runner.obstacle()) is None:
                return target.runner.load(self._program(target))
            obstacles.append(obstacle)
            target = target.fallback
        raise ToolchainError(
            f"`{self._proc.name}` was compiled for `{self.target.name}`, which cannot run here: "
            + ", and ".join(obstacles),
            hint="`c_source` and `assembly()` still work, and so does the procedure's `interpret`",
        )

    if TYPE_CHECKING:

        def __call__(self, /, *args: Any, **kwargs: Any) -> None: ...

    else:
        __call__ = property(attrgetter("function"))  # a Python frame would double a call's cost

    @entry_point
    def assembly(self) -> str:
        """The compiler's assembly for `c_source`, with the flags that built it."""
        program = self._program(self.target)
        path = program.build({"kernel": self.c_source}, self.target.assembly_flags, ".s")
        return path.read_text(encoding="utf-8", errors="replace")

    def _program(self, target: Target) -> Program:
        return program_for(self._proc, self._unit, target, self._cc, self._opt)

    def __repr__(self) -> str:
        names = ", ".join(p.name.text for p in self._proc.params)
        return f"<kernel {self._proc.name}({names}) for {self.target.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # Wherever it is loaded, `native` means that machine.
        target = "native" if self.target is resolve_target("native") else self.target
        return _unpickle, (dump_proc(self._proc), target, self._cc, self._opt)


def unit_for(proc: Proc, target: Target) -> Unit:
    check_features(proc, target)
    with lock_for("emitting"):  # a memory may keep state between its allocations
        return emit_unit(proc, target.dialect)


def program_for(
    proc: Proc, unit: Unit, target: Target, cc: str | None = None, opt: str = "-O3"
) -> Program:
    if cc:
        compiler = chosen_compiler(cc, target.compilers)
    else:
        compiler = find_compiler(target.compilers, f"target `{target.name}`")
    flags = [opt, *target.flags, *target.exact_math_flags]
    if has_parallel_loop(proc):
        flags += target.thread_flags
    if target.dialect.suffix == ".c":
        flags.append("-Werror=implicit-function-declaration")
    return Program(proc, unit, target, compiler, flags)


def has_parallel_loop(proc: Proc) -> bool:
    return any(
        isinstance(s, For) and s.mode is LoopMode.PAR
        for callee in reachable_procs([proc])
        if callee.instr is None
        for s in walk_stmts(callee.body)
    )


def _unpickle(data: bytes, target: object, cc: str | None, opt: str) -> Kernel:
    return compile_kernel(load_proc(data), target, cc, opt)
