"""Building for a Cortex-M55, and running on QEMU's model of the MPS3 AN547 board."""

from __future__ import annotations

from pathlib import Path

from schedc import Compiler, Countdown, Dialect, Emulator, HardwareLoops, Target
from schedc.platforms.kit.operations import FLOATS, INTEGERS, SMALL_FLOATS

_FOLDER = Path(__file__).parent
_NEWLIB_HEADERS = "/usr/lib/arm-none-eabi/include"
_REALS, _LONGS = (*FLOATS, *SMALL_FLOATS), ("i64", "ui64")
_CALLS_OR_BRANCHES = (
    *(f"/ on {kind}" for kind in ("i32", *_LONGS, "index")),
    *("% on index", "fma on f16", "fma on bf16", "sin", "cos"),
    *(f"f64 to {kind}" for kind in INTEGERS),
    *(f"{a} to {b}" for real in _REALS for long in _LONGS for a, b in ((real, long), (long, real))),
)


class HeliumC(Dialect):
    pointers_wrap = True
    # C compilers make a low-overhead loop only of an innermost loop with a 32-bit counter.
    hardware_loops = HardwareLoops(
        counter="int32_t",
        depth=1,
        barred_words=("asm", "__asm", "__asm__"),
        barred_operators=_CALLS_OR_BRANCHES,
        address_bits=32,
        pragma="#pragma clang loop unroll(disable)",
        evidence=r"\t(le|letp)\t",
        forms=[Countdown(r"schedc_mve_first\(\{(?P<operand>\w+)\}\)", "vctp32q({register})", 4)],
    )


_CLANG = ("--target=thumbv8.1m.main-none-eabihf", "-isystem", _NEWLIB_HEADERS)

TARGET = Target(
    name="helium",
    compilers=(Compiler("clang", "clang-19", _CLANG),),
    # Without -fno-builtin, a loop that copies becomes a call.
    flags=("-mcpu=cortex-m55", "-fno-builtin", "-fno-strict-overflow"),
    features=("mve",),
    dialect=HeliumC(),
    runner=Emulator(
        command=("qemu-system-arm", "-M", "mps3-an547", "-nographic", "-semihosting", "-kernel"),
        package="qemu-system-arm",
        needs=((f"{_NEWLIB_HEADERS}/stdio.h", "libnewlib-arm-none-eabi"),),
        linkers=(Compiler("arm-none-eabi-gcc", "gcc-arm-none-eabi"),),
        link_flags=(
            *("-mcpu=cortex-m55", "-mfloat-abi=hard", "--specs=rdimon.specs", "-nostartfiles"),
            *(f"-T{_FOLDER / 'board.ld'}", "-Wl,--no-enum-size-warning,-z,noexecstack", "-lm"),
        ),
        support=(_FOLDER / "startup.c").read_text(encoding="utf-8"),
    ),
    # Vector arithmetic flushes subnormals and scalar arithmetic does not, so scalars must stay so.
    exact_math_flags=(
        *("-ffp-contract=off", "-fno-math-errno"),
        *("-fno-vectorize", "-fno-slp-vectorize"),
    ),
    thread_flags=(),
)
