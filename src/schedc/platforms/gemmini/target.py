"""C for Gemmini, built for the host against a model of its interface."""

from __future__ import annotations

from pathlib import Path

from schedc import Emulator, Target, libs

_FOLDERS = Path(__file__).with_name("model"), Path(libs.__file__).parent
_SOURCES = "gemmini_model.c", "gemm_malloc.c", "gemm_acc_malloc.c"

TARGET = Target(
    name="gemmini",
    flags=tuple(f"-I{folder}" for folder in _FOLDERS),
    features=("gemmini",),
    runner=Emulator(
        link_flags=("-lm",), support="".join(f'#include "{name}"\n' for name in _SOURCES)
    ),
    thread_flags=(),
)
