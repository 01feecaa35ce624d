"""Compilers and emulators: naming them, finding them, and saying what to install."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from schedc.errors import SchedcTypeError, ToolchainError, entry_point


def words(values: Iterable[object], what: str) -> tuple[str, ...]:
    """Command-line words or feature names. One string would be taken letter by letter."""
    if isinstance(values, Iterable) and not isinstance(values, str):
        items = [os.fspath(v) if isinstance(v, os.PathLike) else v for v in values]
        if len(strings := [item for item in items if isinstance(item, str)]) == len(items):
            return tuple(strings)
    raise SchedcTypeError(f"`{what}` must be a sequence of strings, not {values!r}")


@entry_point
@dataclass(frozen=True)
class Compiler:
    """A program, the package that provides it, and the flags that only it needs.

    A command such as `clang` also finds the newest of `clang-19`, `clang-18`, and so on.
    """

    command: str
    package: str
    flags: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "flags", words(self.flags, "flags"))


HOST_COMPILERS = (Compiler("cc", "gcc"), Compiler("gcc", "gcc"), Compiler("clang", "clang"))


def find_program(command: str) -> str | None:
    import shutil

    if found := shutil.which(command):
        return os.path.abspath(found)
    versions = [
        (int(match[1]), os.path.join(folder, name))
        for folder in filter(os.path.isdir, os.get_exec_path())
        if os.access(folder, os.R_OK)
        for name in os.listdir(folder)
        if name.startswith(command) and (match := re.fullmatch(r"-(\d+)", name[len(command) :]))
    ]
    return max(versions)[1] if versions else None


def find_compiler(candidates: Sequence[Compiler], purpose: str) -> Compiler:
    """The first candidate that is installed, with its full path for a command."""
    for candidate in candidates:
        if path := find_program(candidate.command):
            return replace(candidate, command=path)
    packages = dict.fromkeys(c.package for c in candidates)
    raise ToolchainError(
        f"{purpose} needs a compiler, and none of these is installed: "
        + ", ".join(c.command for c in candidates),
        hint=f"install {' or '.join(packages)}, or name a compiler with `cc=`",
    )


def chosen_compiler(cc: str, candidates: Sequence[Compiler]) -> Compiler:
    """The compiler that the user named, with the flags of the candidate that it is a version of."""
    path = find_program(cc)
    if path is None:
        raise ToolchainError(
            f"the compiler `{cc}` is not installed",
            hint="`cc=` takes one program's name or path; flags belong in a Target"
            if " " in cc
            else f"leave `cc=` out, or install {candidates[0].package}",
        )
    flags = next((c.flags for c in candidates if _family(c.command) == _family(path)), ())
    return Compiler(path, cc, flags)


def _family(command: str) -> str:
    return re.sub(r"-[\d.]+$", "", os.path.basename(command))
