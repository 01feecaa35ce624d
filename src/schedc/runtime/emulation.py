"""Running a kernel in another process, under an emulator or not, through harness.c."""

from __future__ import annotations

import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from schedc.errors import ToolchainError
from schedc.ir.node import Sym
from schedc.runtime import arrays, threads
from schedc.runtime.arrays import Array
from schedc.runtime.building import build
from schedc.runtime.conditions import Arguments
from schedc.runtime.program import Program, shipped_source
from schedc.runtime.tools import find_compiler, find_program

if TYPE_CHECKING:
    from schedc.runtime.runners import Emulator

_IMAGE_ALIGNMENT = 4096  # as in harness.c
_MARGIN = 256  # bytes between buffers, at least
_FILLER = 0xFF  # NaN in every float format, so that a stray read shows too
_FAILURES = {
    90: "could not read its arguments",
    91: "has too little memory for the arguments",
    92: "could not write its results",
}
_SHOWN_CHARACTERS = 4000


class EmulatedFunction:
    def __init__(self, program: Program, emulator: Emulator) -> None:
        self.program, self.emulator = program, emulator
        self.command = [*emulator.command, str(_executable(program, emulator))]

    def __call__(self, /, *args: Any, **kwargs: Any) -> None:
        program = self.program
        arguments = program.signature.bind(args, kwargs)
        image = _Image(arguments)
        words = program.layout.pack(arguments, image.offsets)
        addresses = [program.layout.first_word[name] for name in image.offsets]
        header = [len(words), len(addresses), len(image.bytes), *words, *addresses]
        message = np.array(header, "<i8").tobytes() + image.bytes.tobytes()
        answer = _run(self, message)
        if len(answer) != 8 * len(words) + len(image.bytes):
            raise ToolchainError(f"{program.description} stopped before it gave its results")
        written = [name for name in arguments.arrays if name in program.signature.written]
        if not image.receive(np.frombuffer(answer, np.uint8, offset=8 * len(words)), written):
            raise ToolchainError(
                f"{program.description} wrote outside its outputs",
                hint="the C of an instruction or a memory does more than its body says",
            )
        program.layout.unpack_configs(np.frombuffer(answer, "<i8", len(words)).tolist(), arguments)


def _executable(program: Program, emulator: Emulator) -> Path:
    """The program, built with the harness."""
    defines = "#define SCHEDC_FREESTANDING\n" if emulator.freestanding else ""
    sources = {"kernel": program.source, "harness": defines + shipped_source("harness.c")}
    if emulator.support:
        sources["support"] = emulator.support
    if not emulator.linkers:
        return program.build(sources, emulator.link_flags, ".elf")
    linker = find_compiler(emulator.linkers, f"linking {program.description}")
    objects = [str(program.build({stem: text}, ["-c"], ".o")) for stem, text in sources.items()]
    return build(linker, [*objects, *emulator.link_flags], {}, ".elf", program.description)


class _Image:
    """A call's buffers in one block, each with the strides and the alignment that it has here."""

    def __init__(self, call: Arguments) -> None:
        self.call = call
        self.offsets: dict[Sym, int] = {}
        end = 0
        for name, array in call.arrays.items():
            before, span = arrays.reach(array.shape, arrays.element_strides(array))
            first = end + _MARGIN + before * array.itemsize
            self.offsets[name] = first + (arrays.address(array) - first) % _IMAGE_ALIGNMENT
            end = self.offsets[name] + (span - before) * array.itemsize
        self.bytes = np.full(end + _MARGIN + -end % 8, _FILLER, np.uint8)
        for name, array in call.arrays.items():
            self._view(self.bytes, name)[...] = arrays.bits_of(array)

    def _view(self, block: Array, name: Sym) -> Array:
        bits = arrays.bits_of(self.call.arrays[name])
        return np.ndarray(bits.shape, bits.dtype, block.data, self.offsets[name], bits.strides)

    def receive(self, block: Array, outputs: list[Sym]) -> bool:
        """Copy the outputs to the caller's arrays, provided that nothing else has changed."""
        for name in outputs:
            self._view(self.bytes, name)[...] = self._view(block, name)
        if not np.array_equal(self.bytes, block):
            return False
        for name in outputs:
            arrays.bits_of(self.call.arrays[name])[...] = self._view(block, name)
        return True


def _run(function: EmulatedFunction, message: bytes) -> bytes:
    program, emulator, command = function.program, function.emulator, [*function.command]
    command[0] = find_program(command[0]) or command[0]
    with tempfile.TemporaryDirectory(prefix="schedc-") as folder:
        if not emulator.freestanding:
            Path(folder, "input.bin").write_bytes(message)
        try:
            done = subprocess.run(
                command,
                cwd=folder,
                env=threads.environment(),
                input=message if emulator.freestanding else b"",
                capture_output=True,
                timeout=emulator.timeout,
            )
        except subprocess.TimeoutExpired:
            raise ToolchainError(
                f"{program.description} was stopped after {emulator.timeout:g} s",
                hint="use smaller arguments, or an Emulator with a longer `timeout`",
            ) from None
        except OSError as error:
            raise ToolchainError(f"`{command[0]}` cannot be run: {error.strerror}") from None
        log = done.stderr.decode(errors="replace")
        if done.returncode:
            failure = _failure(done.returncode)
            raise ToolchainError(
                f"{program.description} {failure}\n{log[:_SHOWN_CHARACTERS]}".strip()
            )
        sys.stderr.write(log)
        if emulator.freestanding:
            return done.stdout
        sys.stdout.write(done.stdout.decode(errors="replace"))
        output = Path(folder, "output.bin")
        return output.read_bytes() if output.exists() else b""


def _failure(status: int) -> str:
    if status < 0:
        return f"was stopped by signal {-status} ({signal.strsignal(-status)})"
    return _FAILURES.get(status, f"ended with status {status}")
