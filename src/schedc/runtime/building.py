"""Running a compiler, through the build cache."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from schedc.cache import cached
from schedc.errors import ToolchainError
from schedc.runtime.cpu import cpu_identity
from schedc.runtime.tools import Compiler

_SEARCH_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH")
_SOURCE_SUFFIXES = (".c", ".cpp", ".cu", ".hip", ".S", ".s")
_SHOWN_LINES = 40


def build(
    compiler: Compiler, flags: Sequence[str], files: Mapping[str, str], suffix: str, what: str
) -> Path:
    """Compile the sources among `files`, written out in one folder, into one file in the cache.

    The flags follow the sources, so they may end with libraries.
    """
    sources = [name for name in files if name.endswith(_SOURCE_SUFFIXES)]
    output = f"output{suffix}"
    command = [compiler.command, *compiler.flags, *sources, *flags, "-o", output]

    def compile_now() -> bytes:
        with tempfile.TemporaryDirectory(prefix="schedc-") as folder:
            for name, text in files.items():
                Path(folder, name).write_text(text, encoding="utf-8")
            _run_compiler(command, folder, what)
            try:
                return Path(folder, output).read_bytes()
            except OSError:
                raise ToolchainError(
                    f"`{compiler.command}` wrote no output for {what}", hint="is it a C compiler?"
                ) from None

    ingredients = [
        *command,
        *(part for item in files.items() for part in item),
        *_stamps(command),
        *(os.environ.get(variable, "") for variable in _SEARCH_VARIABLES),
        cpu_identity(),
    ]
    return cached(ingredients, suffix, compile_now)


def _run_compiler(command: list[str], folder: str, what: str) -> None:
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
    except OSError as error:
        raise ToolchainError(f"`{command[0]}` cannot be run: {error.strerror}") from None
    if done.returncode:
        log = "\n".join(done.stdout.splitlines()[:_SHOWN_LINES])
        needs_openmp = "-fopenmp" in command and re.search(r"-lg?omp|libg?omp|omp\.h", log)
        raise ToolchainError(
            f"{what} did not build:\n$ {shlex.join(command)}\n{log}",
            hint="`par` loops need OpenMP: install libomp-dev, or use gcc"
            if needs_openmp
            else "look at the C of your own instructions, externs and memories, "
            "and at the target's flags",
        )


def _stamps(command: Sequence[str]) -> Iterator[str]:
    """The identity of each file that a command names: the compiler, headers, scripts, libraries."""
    for previous, word in zip(["", *command], command):
        path = re.sub(r"^-[IT]", "", word)
        if not os.path.isabs(path):
            continue
        is_include_folder = "-I" in (previous, word[:2])
        for file in sorted(Path(path).rglob("*.h*")) if is_include_folder else [Path(path)]:
            if file.is_file():
                status = file.stat()
                yield f"{file.resolve()} {status.st_size} {status.st_mtime_ns}"
