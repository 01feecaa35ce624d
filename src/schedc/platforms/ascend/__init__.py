"""The `ascend` platform: the vector core of an Ascend A5, run on a host model.

Its output has met neither the vendor's compiler nor a device.
"""

from schedc.platforms.ascend.counting import Counts, count_instructions
from schedc.platforms.ascend.instructions import copy_in, copy_out
from schedc.platforms.ascend.memories import UB, VREG
from schedc.platforms.ascend.platform import PLATFORM
from schedc.platforms.ascend.scaling import decode_scales, scale_by_groups
from schedc.platforms.ascend.staging import move_on_chip

__all__ = [
    "PLATFORM",
    "UB",
    "VREG",
    "Counts",
    "copy_in",
    "copy_out",
    "count_instructions",
    "decode_scales",
    "move_on_chip",
    "scale_by_groups",
]
