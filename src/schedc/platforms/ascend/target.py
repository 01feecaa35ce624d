"""CCE C++ for the Ascend A5, built for the host against a model of its intrinsics."""

from __future__ import annotations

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
    *("__VEC_SCOPE__", "set_flag", "wait_flag", "pipe_barrier"),
    *("copy_gm_to_ubuf_align_v2", "copy_ubuf_to_gm_align_v2"),
)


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
    compilers=(Compiler("c++", "g++"), Compiler("g++", "g++"), Compiler("clang++", "clang")),
    flags=(
        *("-std=gnu++17", "-fno-strict-aliasing", "-fno-strict-overflow"),
        *("-include", str(Path(__file__).with_name("model.hpp"))),
    ),
    features=("cce",),
    dialect=AscendC(),
    runner=Emulator(link_flags=("-lm",)),
    thread_flags=(),
)
