"""`autoschedule`, and its stages. Each stage is a function of a procedure and a `Goal`."""

from schedc.stdlib.auto.contracting import block_products
from schedc.stdlib.auto.driver import STAGES, autoschedule
from schedc.stdlib.auto.fusing import fuse_nests
from schedc.stdlib.auto.goal import Goal
from schedc.stdlib.auto.locality import tile_for_caches
from schedc.stdlib.auto.memory import lift_buffers, prefetch_rows, spread_updates
from schedc.stdlib.auto.normalizing import normalize
from schedc.stdlib.auto.ordering import order_loops
from schedc.stdlib.auto.separating import separate_serial_work
from schedc.stdlib.auto.straightening import straighten_loops, unroll_short_loops
from schedc.stdlib.auto.threads import assign_threads
from schedc.stdlib.auto.transposing import transpose_operands, transpose_tiles
from schedc.stdlib.auto.vectorizing import vectorize_nests

__all__ = [
    "STAGES",
    "Goal",
    "assign_threads",
    "autoschedule",
    "block_products",
    "fuse_nests",
    "lift_buffers",
    "normalize",
    "order_loops",
    "prefetch_rows",
    "separate_serial_work",
    "spread_updates",
    "straighten_loops",
    "tile_for_caches",
    "transpose_operands",
    "transpose_tiles",
    "unroll_short_loops",
    "vectorize_nests",
]
