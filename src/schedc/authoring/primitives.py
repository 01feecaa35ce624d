"""The scheduling primitives, and what it takes to declare an operation like them."""

# ruff: noqa: F403

from schedc.handles.fragments import FormattedExprStr as FormattedExprStr
from schedc.rewrites.arguments import ArgOrAllocCursorA as ArgOrAllocCursorA
from schedc.rewrites.arguments import BlockCursorA as BlockCursorA
from schedc.rewrites.arguments import BoolA as BoolA
from schedc.rewrites.arguments import ProcA as ProcA
from schedc.rewrites.catalog import *
from schedc.rewrites.operation import is_atomic_scheduling_op as is_atomic_scheduling_op
from schedc.rewrites.operation import sched_op as sched_op
