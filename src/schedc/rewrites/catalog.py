"""Every primitive. Each module lists its own in `__all__`."""

# ruff: noqa: F403

from importlib import import_module as _import_module

from schedc.rewrites.buffers.allocations import *
from schedc.rewrites.buffers.declarations import *
from schedc.rewrites.buffers.dimensions import *
from schedc.rewrites.buffers.staging import *
from schedc.rewrites.buffers.windows import *
from schedc.rewrites.calls.callees import *
from schedc.rewrites.calls.naming import *
from schedc.rewrites.calls.replacing import *
from schedc.rewrites.configs import *
from schedc.rewrites.control.branches import *
from schedc.rewrites.control.fission import *
from schedc.rewrites.control.fusion import *
from schedc.rewrites.control.interchange import *
from schedc.rewrites.control.modes import *
from schedc.rewrites.control.padding import *
from schedc.rewrites.control.ranges import *
from schedc.rewrites.control.tiling import *
from schedc.rewrites.expressions.bind_expr import *
from schedc.rewrites.expressions.in_place import *
from schedc.rewrites.expressions.precomputing import *
from schedc.rewrites.extraction.primitives import *
from schedc.rewrites.noops import *
from schedc.rewrites.simplification.statements import *
from schedc.rewrites.statements.motion import *
from schedc.rewrites.statements.writes import *
from schedc.rewrites.vectors.carries import *
from schedc.rewrites.vectors.conditionals import *
from schedc.rewrites.vectors.conversions import *
from schedc.rewrites.vectors.lockstep import *
from schedc.rewrites.vectors.operands import *
from schedc.rewrites.vectors.partial_reductions import *
from schedc.rewrites.vectors.predication import *
from schedc.rewrites.vectors.searches import *
from schedc.rewrites.vectors.winners import *


def _primitive(name: str) -> object:
    """Pickles of format 1 name a primitive through this function."""
    return getattr(_import_module("schedc.API_scheduling"), name)  # some are now the library's
