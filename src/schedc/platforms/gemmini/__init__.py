"""Gemmini, a systolic array of 16 by 16 `i8` products, under Exo's names.

It has run only on a host model of Gemmini's C interface.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from schedc import DRAM, config, instr, proc
from schedc.compat.exo.gemmini import FUNCTIONS as _FUNCTIONS
from schedc.libs.externs import relu, select
from schedc.libs.memories import GEMM_ACCUM, GEMM_SCRATCH
from schedc.platforms.gemmini.configs import CONFIGS as _CONFIGS
from schedc.platforms.gemmini.instructions import INSTRUCTIONS as _INSTRUCTIONS
from schedc.platforms.gemmini.instructions import ld_i8_prototype
from schedc.platforms.gemmini.scaling import acc_scale, clamp
from schedc.stdlib import scheduling as _scheduling

_SCHEDULING = {name: value for name, value in vars(_scheduling).items() if name[0] != "_"}
_GATHERED = {**_SCHEDULING, **_FUNCTIONS, **_CONFIGS, **_INSTRUCTIONS}
globals().update(_GATHERED)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...


__all__ = ["DRAM", "GEMM_ACCUM", "GEMM_SCRATCH", "config", "instr", "proc", "relu", "select"]
__all__ += ["acc_scale", "clamp", "ld_i8_prototype", *_GATHERED]
