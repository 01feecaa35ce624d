"""The scheduling primitives, and what it takes to declare an operation like them.

Each module of primitives lists them in its `__all__`. It has a line here for editors and mypy, and
one in rewrites/catalog.py, which loads it when it is first used.
"""

# ruff: noqa: F401, F403

import typing as _typing

from schedc.handles.fragments import FormattedExprStr as FormattedExprStr
from schedc.rewrites.arguments import ArgOrAllocCursorA as ArgOrAllocCursorA
from schedc.rewrites.arguments import BlockCursorA as BlockCursorA
from schedc.rewrites.arguments import BoolA as BoolA
from schedc.rewrites.arguments import ProcA as ProcA
from schedc.rewrites.catalog import PRIMITIVES as _PRIMITIVES
from schedc.rewrites.operation import is_atomic_scheduling_op as is_atomic_scheduling_op
from schedc.rewrites.operation import sched_op as sched_op

if _typing.TYPE_CHECKING:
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
    from schedc.rewrites.control.ranges import *
    from schedc.rewrites.control.tiling import *
    from schedc.rewrites.expressions.bind_expr import *
    from schedc.rewrites.expressions.in_place import *
    from schedc.rewrites.extraction.primitives import *
    from schedc.rewrites.noops import *
    from schedc.rewrites.simplification.statements import *
    from schedc.rewrites.statements.motion import *
    from schedc.rewrites.statements.writes import *
    from schedc.rewrites.vectors.conversions import *
    from schedc.rewrites.vectors.lockstep import *
    from schedc.rewrites.vectors.operands import *
    from schedc.rewrites.vectors.partial_reductions import *
    from schedc.rewrites.vectors.predication import *
else:
    globals().update(_PRIMITIVES)
