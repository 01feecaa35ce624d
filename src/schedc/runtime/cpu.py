"""What the host's processors can run."""

from __future__ import annotations

import os
import re
import sys
from functools import cache

from schedc.errors import entry_point

# The kernel's and macOS's names for what compilers call otherwise.
_ALIASES = {
    "asimd": "neon",
    "advsimd": "neon",
    "asimdhp": "fp16",
    "asimddp": "dotprod",
    "avx512_vnni": "avx512vnni",
    "avx512_bf16": "avx512bf16",
    "avx_vnni": "avxvnni",
    "pni": "sse3",
    "sse4_1": "sse4.1",
    "sse4_2": "sse4.2",
    "avx1_0": "avx",
    "avx2_0": "avx2",
    "supplementalsse3": "ssse3",
}
AMX_FEATURES = ("amx-tile", "amx-int8", "amx-bf16")
_COMPUTE_CAPABILITY = (75, 76)  # the NVIDIA driver's attributes for its two numbers


def architecture() -> str:
    """`x86_64`, `aarch64`, `riscv64`, ..."""
    machine = os.uname().machine if hasattr(os, "uname") else "unknown"
    return {"arm64": "aarch64", "amd64": "x86_64"}.get(machine, machine)


@entry_point
@cache
def cpu_features() -> frozenset[str]:
    """The instruction sets that this host runs, such as `avx2`, `avx512f`, `neon` and `sve`."""
    found = _darwin_features() if sys.platform == "darwin" else parse_cpuinfo(_cpuinfo())
    if "amx_tile" in found and _is_amx_granted():
        found |= {name for name in AMX_FEATURES if name.replace("-", "_") in found}
    return frozenset(found | {_ALIASES[name] for name in found & _ALIASES.keys()})


def _is_amx_granted() -> bool:
    """Asks Linux for the tiles' state: `arch_prctl(ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA)`."""
    import ctypes

    return bool(ctypes.CDLL(None).syscall(*map(ctypes.c_long, (158, 0x1023, 18))) == 0)


@cache
def cpu_identity() -> str:
    """All that `-march=native` depends on: the features, and the model that it tunes for."""
    model = re.findall(r"^(?:model name|CPU part|uarch)\s*:.*", _cpuinfo(), re.MULTILINE)
    return " ".join([architecture(), *model, *sorted(cpu_features())])


def gpu_identity() -> str:
    """All that nvcc's `-arch=native` depends on: the compute capability of each visible GPU."""
    import ctypes

    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return ""

    def ask(function: str, *arguments: int) -> int:
        answer = ctypes.c_int()
        driver[function](ctypes.byref(answer), *arguments)
        return answer.value

    driver.cuInit(0)
    devices = [ask("cuDeviceGet", number) for number in range(ask("cuDeviceGetCount"))]
    kinds = {tuple(ask("cuDeviceGetAttribute", a, d) for a in _COMPUTE_CAPABILITY) for d in devices}
    return str(sorted(kinds))


def parse_cpuinfo(text: str) -> set[str]:
    if isa := re.search(r"^isa\s*:\s*rv\d+([a-z]*)", text, re.MULTILINE):
        return {"rvv"} if "v" in isa[1] else set()
    flags = re.search(r"^(?:flags|Features)\s*:(.*)", text, re.MULTILINE)
    return set(flags[1].split()) if flags else set()


@cache
def _cpuinfo() -> str:
    """The first processor's entry. Reading all of a large machine's takes tens of milliseconds."""
    try:
        with open("/proc/cpuinfo", encoding="ascii", errors="replace") as file:
            return "".join(iter(lambda: file.readline().lstrip("\n"), ""))
    except OSError:
        return ""


def _darwin_features() -> set[str]:
    import subprocess

    listing = subprocess.run(["/usr/sbin/sysctl", "hw.optional"], capture_output=True, text=True)
    names = re.findall(r"(?:\.|FEAT_)([A-Za-z0-9_]+): 1$", listing.stdout, re.MULTILINE)
    return {name.lower().removeprefix("feat_") for name in names}
