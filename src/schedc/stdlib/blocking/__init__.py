"""Blocking for caches and registers, and overlapping the trips of a loop."""

from schedc.stdlib.blocking.configuring import hoist_configs
from schedc.stdlib.blocking.dots import block_dots
from schedc.stdlib.blocking.holding import register_tile
from schedc.stdlib.blocking.packing import pack
from schedc.stdlib.blocking.panels import block_product
from schedc.stdlib.blocking.pipelining import Pipelined, software_pipeline
from schedc.stdlib.blocking.registers import RegisterBlocked, register_block
from schedc.stdlib.blocking.tensorizing import Tensorized, tensorize
from schedc.stdlib.blocking.tiling import Blocked, block_loops
from schedc.stdlib.nests.strips import Strip, strip_mine
from schedc.stdlib.steps import Packed

__all__ = [
    "Blocked",
    "Packed",
    "Pipelined",
    "RegisterBlocked",
    "Strip",
    "Tensorized",
    "block_dots",
    "block_loops",
    "block_product",
    "hoist_configs",
    "pack",
    "register_block",
    "register_tile",
    "software_pipeline",
    "strip_mine",
    "tensorize",
]
