"""The C compiler has the last word on a hardware loop, so its assembly is read for them."""

from __future__ import annotations

import re
from collections.abc import Callable

from schedc.backend.hardware_loops.rules import HardwareLoops
from schedc.errors import warn
from schedc.ir.build import constant_value, sub
from schedc.ir.node import LoopMode
from schedc.ir.nodes import For, Proc
from schedc.ir.traverse import reachable_procs, walk_stmts


def warn_of_plain_loops(rules: HardwareLoops, proc: Proc, assembly: Callable[[], str]) -> None:
    stmts = (s for p in reachable_procs([proc]) if p.instr is None for s in walk_stmts(p.body))
    loops = [s for s in stmts if isinstance(s, For) and s.mode is LoopMode.HARDWARE]
    marked = sum(constant_value(sub(loop.hi, loop.lo)) not in (0, 1) for loop in loops)
    if marked and rules.evidence and (made := len(re.findall(rules.evidence, assembly()))) < marked:
        warn(
            f"the C compiler made {made} hardware loops of the {marked} marked in `{proc.name}`: "
            "it makes none at -O0, and none of a body that is very long or that it can remove"
        )
