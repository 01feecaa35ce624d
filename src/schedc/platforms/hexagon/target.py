"""Building for Hexagon with no C library, and running under qemu-hexagon."""

from __future__ import annotations

from pathlib import Path

from schedc import Compiler, Dialect, Emulator, HardwareLoops, Target

_FOLDER = Path(__file__).parent
_DIVIDED = ("i32", "ui32", "i64", "ui64", "index", "f64")
_ROOTED = ("f16", "bf16", "f32", "f64")


class HexagonC(Dialect):
    includes = ("stdalign.h", "stddef.h")
    float_test = "SCHEDC_TESTED({})"
    pointers_wrap = True
    # `loop0` goes to the innermost loop, marked or not, and `loop1` to the one round it.
    hardware_loops = HardwareLoops(
        counter="int32_t",
        depth=2,
        branches=True,
        plain_loops=True,
        barred_operators=(
            *(f"/ on {kind}" for kind in _DIVIDED),
            *(
                f"{name} on {kind}"
                for name in ("sqrt", "rsqrt", "approx_rsqrt")
                for kind in _ROOTED
            ),
            *("% on index", "fma on f64", "sin", "cos"),
            *(f"{form}{name} on f64" for name in ("tanh", "pow") for form in ("", "approx_")),
        ),
        barred_words=("noinline",),  # a routine that stays a call
        address_bits=32,
        pragma="#pragma clang loop unroll(disable)",
        evidence=r":endloop[01]",
    )

    def prelude(self) -> str:
        return "void *aligned_alloc(size_t, size_t), *malloc(size_t), free(void *), abort(void);"


TARGET = Target(
    name="hexagon",
    compilers=(Compiler("clang", "clang-19", ("--target=hexagon-unknown-linux-musl",)),),
    flags=(
        *("-mv67", "-mhvx", "-mhvx-length=128b"),
        *("-ffreestanding", "-nostdlibinc", "-fno-strict-overflow"),
        # Under QEMU 7.2, a load in the packet of a store to its address can get the old value.
        *("-mllvm", "-slot1-store-slot0-load=false"),
        # clang 19's search for polynomial products can take hours on a loop of shifts and xors.
        *("-mllvm", "-hlir-simplify-limit=0"),
    ),
    features=("hvx",),
    dialect=HexagonC(),
    runner=Emulator(
        command=("qemu-hexagon",),
        package="qemu-user",
        needs=(("ld.lld", "lld-19"),),
        link_flags=("-nostdlib", "-static", "-fuse-ld=lld"),
        support="\n".join(
            (_FOLDER / name).read_text(encoding="utf-8") for name in ("system.c", "arithmetic.c")
        ),
        freestanding=True,
    ),
    thread_flags=(),
)
