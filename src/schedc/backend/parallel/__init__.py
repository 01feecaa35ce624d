"""`par` loops: proved, cut into parts where they reduce or allocate, and emitted."""

from schedc.analysis.context import Context
from schedc.ir import build
from schedc.ir.node import Sym
from schedc.ir.nodes import Proc

THREADS = Sym("threads")
"""A size that the procedure's function finds out when it starts."""


def entry_context(proc: Proc) -> Context:
    context = Context.entry(proc).over(build.loop(THREADS, 1, 2**20, ()))
    context.loops = ()  # it is no loop of the user's, for a refusal to show
    return context
