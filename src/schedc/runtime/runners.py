"""The ways in which built code is called. Each loads its machinery, and NumPy, on first use."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from schedc.errors import ToolchainError, entry_point
from schedc.runtime import cpu
from schedc.runtime.tools import Compiler, find_program, words

if TYPE_CHECKING:
    from schedc.runtime.program import Function, Program


class Runner(ABC):
    """How a target's kernels are called. Subclass it for a device that needs its own way."""

    def obstacle(self) -> str | None:
        """Why this host cannot run the target's code, if it cannot."""
        return None

    @abstractmethod
    def load(self, program: Program) -> Function:
        """Build the program, and give a function that checks its arguments and runs it."""


@entry_point
@dataclass(frozen=True, kw_only=True)
class InProcess(Runner):
    """Loads a shared library into this process, if the host has all of `cpu_features`."""

    cpu_features: tuple[str, ...] = ()
    link_flags: tuple[str, ...] = ("-lm",)

    def __post_init__(self) -> None:
        _freeze(self, "cpu_features", "link_flags")

    def obstacle(self) -> str | None:
        missing = [name for name in self.cpu_features if name not in cpu.cpu_features()]
        return f"this CPU lacks {', '.join(missing)}" if missing else None

    def load(self, program: Program) -> Function:
        from schedc.runtime.in_process import load

        return load(program, self.link_flags)


@entry_point
@dataclass(frozen=True, kw_only=True)
class Emulator(Runner):
    """Builds an executable, and runs it once for each call.

    command: the words before the executable's path. With none it runs directly.
    package: what provides the command.
    needs: other programs, or files by absolute path, each with the package that provides it.
    link_flags: what linking needs.
    linkers: compilers to link with, where the target's compiler cannot.
    support: C to build with the harness, such as start-up code.
    freestanding: there is no C library. `support` then starts `main`, and defines
        `long schedc_read(void *, long)` and `long schedc_write(const void *, long)` on standard
        input and output, and `void *schedc_allocate(long)`.
    timeout: the seconds after which a call is stopped.
    """

    command: tuple[str, ...] = ()
    package: str = ""
    needs: tuple[tuple[str, str], ...] = ()
    link_flags: tuple[str, ...] = ("-static", "-lm")
    linkers: tuple[Compiler, ...] = ()
    support: str = ""
    freestanding: bool = False
    timeout: float = 600.0

    def __post_init__(self) -> None:
        _freeze(self, "command", "link_flags")
        object.__setattr__(self, "linkers", tuple(self.linkers))

    def obstacle(self) -> str | None:
        if self.command and not find_program(self.command[0]):
            return f"`{self.command[0]}` is not installed (install {self.package or 'it'})"
        for name, package in self.needs:
            if not (os.path.exists(name) if os.path.isabs(name) else find_program(name)):
                return f"`{name}` is not installed (install {package})"
        return None

    def load(self, program: Program) -> Function:
        from schedc.runtime.emulation import EmulatedFunction

        return EmulatedFunction(program, self)


@entry_point
@dataclass(frozen=True, kw_only=True)
class Device(Runner):
    """Launches GPU kernels on device arrays, on the stream that their library is using.

    probe: gives the reason why there is no device, or None.
    link_flags: what makes a shared library.
    support: C that exports these, where a status of 0 is success:
        `int schedc_device_of(const void *)`, which is negative for memory on no device;
        `int schedc_swap_device(int)`, which selects a device and returns the one before;
        `int schedc_fetch(void *to, const void *from, size_t, void *stream)`, a copy that waits;
        `const char *schedc_error_text(int status)`.
    """

    probe: Callable[[], str | None]
    link_flags: tuple[str, ...]
    support: str

    def __post_init__(self) -> None:
        _freeze(self, "link_flags")

    def obstacle(self) -> str | None:
        return self.probe()

    def load(self, program: Program) -> Function:
        from schedc.runtime.device import DeviceFunction

        return DeviceFunction(program, self.support, self.link_flags)


@entry_point
@dataclass(frozen=True)
class CompileOnly(Runner):
    """For a target whose code can be read but not run, and why."""

    reason: str

    def obstacle(self) -> str | None:
        return self.reason

    def load(self, program: Program) -> Function:
        raise ToolchainError(self.reason)


def _freeze(runner: Runner, *fields: str) -> None:
    for name in fields:
        object.__setattr__(runner, name, words(getattr(runner, name), name))
