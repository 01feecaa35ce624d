"""Building for SME, and running under QEMU."""

from __future__ import annotations

import re
import subprocess
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from schedc.platforms.linux_targets import AARCH64, QemuUser

_EXTENSIONS = ("fp16", "dotprod", "i8mm", "bf16", "sme")
# Without FA64, as on Apple's cores, NEON in streaming mode is a fault.
_CPU = "max,sme512=on,sme-default-vector-length=64,sme_fa64=off"
# What older libgcc lacks of SME's run-time routines. The harness never leaves a save of ZA pending.
_RUNTIME = """\
void __arm_tpidr2_save(void) {}
void __arm_tpidr2_restore(void) {}
long __arm_get_current_vg(void) { return 8; }
__asm__(".globl __arm_sc_memset\\n"
        "__arm_sc_memset: cbz x2, 1f; sub x2, x2, 1; strb w1, [x0, x2]; b __arm_sc_memset; 1: ret");
"""


@cache
def _qemu_version(command: str) -> int:
    text = subprocess.run([command, "--version"], capture_output=True, text=True).stdout
    return int(found[1]) if (found := re.search(r"version (\d+)", text)) else 0


@dataclass(frozen=True, kw_only=True)
class _Qemu(QemuUser):
    def load(self, program: Any) -> Any:
        if re.search(r"mopa_za32_[su]8_m", program.source) and _qemu_version(self.command[0]) < 9:
            program.flags += ("-include", str(Path(__file__).with_name("byte_products.h")))
        return super().load(program)


_emulated = AARCH64.emulated(
    "sme", (f"-march=armv8.6-a+{'+'.join(_EXTENSIONS)}",), ("neon", *_EXTENSIONS), _CPU
)
TARGET = replace(
    _emulated,
    compilers=tuple(c for c in AARCH64.cross if c.command == "clang"),  # gcc has SME from 14 on
    runner=replace(_Qemu(**vars(_emulated.runner)), support=_RUNTIME),
)
