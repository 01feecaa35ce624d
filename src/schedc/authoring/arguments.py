"""More kinds of argument for `sched_op`, beside those in `schedc.authoring.primitives`."""

from schedc.rewrites.arguments import AnyA, ForCursorA, IfCursorA, PosIntA

__all__ = ["AnyA", "ForCursorA", "IfCursorA", "PosIntA"]
