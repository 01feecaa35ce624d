"""Targets for 64-bit Arm and RISC-V. Their code runs in this process if it can, else in QEMU."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from schedc import (
    Compiler,
    Emulator,
    InProcess,
    Target,
    ToolchainError,
    cpu_features,
    instr_from_source,
    proc_from_source,
)
from schedc.platforms.kit.scalable import LEAST_BITS, ScalableRegisters

_TRUNCATES = re.compile(r"\bschedc_u?i\d+_from_f\d+\(")
_LACKS_C_LIBRARY = re.compile(r"\b(?:bits/[\w-]+|std\w+)\.h\b|cannot find (?:\S*crt|-l[cm]\b)")


@dataclass(frozen=True, kw_only=True)
class QemuUser(Emulator):
    c_library: str

    def load(self, program: Any) -> Any:
        if "rvv" in program.target.features and _TRUNCATES.search(program.source):
            # QEMU 7.2 crashes on `vfcvt.rtz`, which the compiler would make of a loop of these.
            program.flags += ("-fno-tree-vectorize", "-fno-tree-slp-vectorize")
        try:
            return super().load(program)
        except ToolchainError as error:
            if _LACKS_C_LIBRARY.search(str(error)):  # which the compiler only recommends
                error.hint = f"install {self.c_library}"
            raise


_QemuUser = QemuUser  # as stored kernels name it


@dataclass(frozen=True)
class Architecture:
    """`cross` and `native` are its compilers, best first. Across, gcc always does the linking."""

    name: str
    c_library: str
    cross: tuple[Compiler, ...]
    native: tuple[Compiler, ...]

    def emulated(
        self, name: str, flags: tuple[str, ...], features: tuple[str, ...], cpu: str
    ) -> Target:
        """`cpu` is QEMU's. A `par` loop runs in order, as clang has no OpenMP to link across."""
        runner = QemuUser(
            command=(f"qemu-{self.name}", "-cpu", cpu),
            package="qemu-user",
            linkers=(_gcc(self.name),),
            c_library=self.c_library,
        )
        return Target(
            name=name,
            compilers=self.cross,
            flags=flags,
            features=features,
            runner=runner,
            thread_flags=(),
        )

    def best(self, emulated: Target, runner: InProcess) -> Target:
        """The same code in this process, if the host has the features that `runner` needs."""
        if not cpu_features().issuperset(runner.cpu_features):
            return emulated
        return Target(
            name=emulated.name,
            compilers=self.native,
            flags=emulated.flags,
            features=emulated.features,
            runner=runner,
            fallback=emulated,
        )


def _gcc(name: str) -> Compiler:
    return Compiler(f"{name}-linux-gnu-gcc", f"gcc-{name}-linux-gnu")


def _clang(name: str) -> Compiler:
    return Compiler("clang", "clang-19", (f"--target={name}-linux-gnu",))


_CLANG = Compiler("clang", "clang-19")
# Scheduling before it allocates registers makes gcc spill a tile that fits.
_KEEP_ORDER = ("-fno-schedule-insns",)
AARCH64 = Architecture(
    "aarch64",
    "libc6-dev-arm64-cross",
    (replace(_gcc("aarch64"), flags=_KEEP_ORDER), _clang("aarch64")),
    (Compiler("gcc", "gcc", _KEEP_ORDER), _CLANG),
)
# gcc has RVV's intrinsics from version 14 on.
_RISCV_GCC = Compiler("riscv64-linux-gnu-gcc-14", "gcc-14-riscv64-linux-gnu")
RISCV64 = Architecture(
    "riscv64", "libc6-dev-riscv64-cross", (_clang("riscv64"), _RISCV_GCC), (_CLANG, _RISCV_GCC)
)


@dataclass(frozen=True, kw_only=True)
class LongEnough(InProcess):
    """For scalable registers. On a host with shorter ones than `bits`, the fallback runs."""

    bits: int
    memory: type[ScalableRegisters]
    probe: Target  # with the compilers and flags that can read the length

    def obstacle(self) -> str | None:
        if (lacking := super().obstacle()) or self.bits == LEAST_BITS:
            return lacking
        found = _host_bits(self.memory.header, self.memory.length, self.probe)
        return f"this CPU's vectors have only {found} bits" if found < self.bits else None


@cache
def _host_bits(header: str, c: str, target: Target) -> int:
    import numpy as np

    source = "def length(bits: i64):\n    bits = 0\n"
    length = instr_from_source(source, f"*{{bits}} = {c};", header)
    probe = proc_from_source("def probe(bits: i64):\n    length(bits)\n", {"length": length})
    bits = np.zeros((), np.int64)
    probe.compile(target)(bits)
    return int(bits)


def scalable_target(
    architecture: Architecture, emulated: Target, memory: type[ScalableRegisters], bits: int
) -> Target:
    """The best way to run code that needs registers of at least `bits` bits."""
    needs = tuple(sorted(emulated.features))
    probe = replace(emulated, compilers=architecture.native, runner=InProcess())
    runner = LongEnough(cpu_features=needs, bits=bits, memory=memory, probe=probe)
    return architecture.best(emulated, runner)
