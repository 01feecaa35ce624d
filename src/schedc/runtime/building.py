"""Running a compiler, through the build cache."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from schedc.cache import cached
from schedc.errors import ToolchainError
from schedc.runtime import build_inputs
from schedc.runtime.cpu import cpu_identity, gpu_identity
from schedc.runtime.tools import Compiler

_SOURCE_SUFFIXES = (".c", ".cpp", ".cu", ".hip", ".S", ".s")
_UNLINKED_SUFFIXES = (".o", ".s")
_SHOWN_LINES = 40
_NATIVE_GPU = re.compile(r"(?:^| )(?:-arch|--gpu-architecture)[= ]native")
# Apple's clang has OpenMP but not its flag, nor its library, which Homebrew adds.
_APPLE_REFUSAL = re.compile(r"unsupported option .-fopenmp")
_APPLE_LIBOMP = ("/opt/homebrew/opt/libomp/lib", "/usr/local/opt/libomp/lib")


def build(
    compiler: Compiler,
    flags: Sequence[str],
    files: Mapping[str, str],
    suffix: str,
    what: str,
    files_read: set[str] | None = None,
) -> Path:
    """Compile the sources among `files`, written out in one folder, into one file in the cache.

    The flags follow the sources, so they may end with libraries. `files_read` gains the other
    files that the result depends on.
    """
    sources = [name for name in files if name.endswith(_SOURCE_SUFFIXES)]
    output = f"output{suffix}"
    command = [compiler.command, *compiler.flags, *sources, *flags, "-o", output]
    read: set[str] = set()

    def compile_now() -> bytes:
        with tempfile.TemporaryDirectory(prefix="schedc-") as folder:
            for name, text in files.items():
                Path(folder, name).write_text(text, encoding="utf-8")
            log = _compile(command, folder, what, links=suffix not in _UNLINKED_SUFFIXES)
            read.update(build_inputs.files_that_matter(command, folder, log))
            try:
                return Path(folder, output).read_bytes()
            except OSError:
                raise ToolchainError(
                    f"`{compiler.command}` wrote no output for {what}", hint="is it a C compiler?"
                ) from None

    settings = build_inputs.settings()
    ingredients = [
        *command,
        *(part for item in files.items() for part in item),
        *settings,
        cpu_identity(),
        gpu_identity() if _NATIVE_GPU.search(" ".join(command + settings)) else "",
    ]
    path = cached(ingredients, suffix, compile_now, read)
    if files_read is not None:
        files_read |= read
    return path


def _compile(command: list[str], folder: str, what: str, links: bool) -> str:
    """Run a compiler, and give what it printed."""
    failed, log = _run([*command, *build_inputs.LINKER_TRACE * links], folder)
    if failed and "-fopenmp" in command and _APPLE_REFUSAL.search(log):
        if "-Xpreprocessor" not in command:
            return _compile(_with_apple_openmp(command, links), folder, what, links)
    elif failed and links:  # the trace may be the cause, and would bury any other
        failed, log = _run(command, folder)
    if failed:
        log = "\n".join(log.splitlines()[:_SHOWN_LINES])
        needs_openmp = "-fopenmp" in command and re.search(r"-lg?omp|\b(lib)?g?omp\b|-fopenmp", log)
        raise ToolchainError(
            f"{what} did not build:\n$ {shlex.join(command)}\n{log}",
            hint="`par` loops need OpenMP: install libomp-dev (on a Mac, `brew install libomp`), "
            "or use gcc"
            if needs_openmp
            else "look at the C of your own instructions, externs and memories, "
            "and at the target's flags",
        )
    return log


def _with_apple_openmp(command: list[str], links: bool) -> list[str]:
    library = [*(f"-L{folder}" for folder in _APPLE_LIBOMP if os.path.isdir(folder)), "-lomp"]
    others = [word for word in command if word != "-fopenmp"]
    return [*others, "-Xpreprocessor", "-fopenmp", *library * links]


def _run(command: list[str], folder: str) -> tuple[bool, str]:
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=build_inputs.tracing_environment(folder),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
    except OSError as error:
        raise ToolchainError(f"`{command[0]}` cannot be run: {error.strerror}") from None
    return done.returncode != 0, done.stdout
