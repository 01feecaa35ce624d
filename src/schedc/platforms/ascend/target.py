"""CCE C++ for the Ascend A5, built for the host against a model of its intrinsics."""

from __future__ import annotations

import sys
from pathlib import Path

from schedc import (
    Compiler,
    Countdown,
    Dialect,
    Emulator,
    HardwareLoops,
    Memory,
    PostUpdate,
    Target,
)
from schedc.platforms.ascend.memories import LANES, UB

_OUTSIDE_VECTOR_CODE = (
    *("__VEC_SCOPE__", "set_flag", "wait_flag", "pipe_barrier", "dcci"),
    *("copy_gm_to_ubuf_align_v2", "copy_ubuf_to_gm_align_v2"),
)

# These make the compiler call the model at each load and store, which is how it sees scalar code.
_WATCH = ("-fsanitize=kernel-address",) if sys.platform == "linux" else ()
_CLANG_OPTIONS = ("-asan-instrumentation-with-call-threshold=0", "-asan-stack=0", "-asan-globals=0")
_CLANG_WATCH = _WATCH and (*_WATCH, *(word for o in _CLANG_OPTIONS for word in ("-mllvm", o)))


class AscendC(Dialect):
    suffix = ".cpp"
    restrict = "__restrict__"
    helper_specifiers = "static __aicore__ inline"
    function_attributes = "__aicore__"
    hardware_loops = HardwareLoops(
        counter="uint16_t",
        depth=4,
        barred_operators=("max", "min", "select", "relu"),  # each is a `?:`
        barred_words=_OUTSIDE_VECTOR_CODE,
        forms=[
            PostUpdate(
                r"&\{(?P<operand>\w+)_data\}, 0, (?P<rest>[^;]*)\);",
                r"{register}, {step}, \g<rest>, POST_UPDATE);",
            ),
            Countdown(
                r"schedc_first_lanes\(\{(?P<operand>\w+)\}\)",
                "plt_b32({register}, POST_UPDATE)",
                LANES,
                post_updates=True,
            ),
        ],
    )

    def pointer_qualifier(self, memory: type[Memory]) -> str:
        return "__ubuf__" if issubclass(memory, UB) else "__gm__"


TARGET = Target(
    name="ascend",
    compilers=(
        Compiler("g++", "g++", _WATCH),
        Compiler("clang++", "clang", _CLANG_WATCH),
        Compiler("c++", "g++"),
    ),
    flags=(
        *("-std=gnu++17", "-fno-strict-aliasing", "-fno-strict-overflow"),
        *("-include", str(Path(__file__).with_name("model.hpp"))),
    ),
    features=("cce",),
    dialect=AscendC(),
    runner=Emulator(link_flags=("-lm",)),
    thread_flags=(),
)
