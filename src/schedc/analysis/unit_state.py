"""The state of a hardware unit: each thread may have its own, and configuring may erase it."""

from __future__ import annotations

from collections.abc import Collection

from schedc.analysis.context import Context
from schedc.analysis.effects import Effects
from schedc.analysis.flow import find_exposed_read
from schedc.analysis.usage import read_fields, written_fields
from schedc.arith.terms import mentions
from schedc.errors import ConfigError, MemGenError
from schedc.ir.binding import free_symbols
from schedc.ir.config import ConfigField
from schedc.ir.node import LoopMode
from schedc.ir.nodes import Alloc, Call, For, Proc, WriteConfig
from schedc.ir.paths import Path, ancestors, block_around
from schedc.ir.printing import stmt_head
from schedc.ir.traverse import Block, walk_stmts


def on_own_thread(proc: Proc, path: Path, fields: Collection[ConfigField]) -> Context:
    """`Context.at`, but a trip of a `par` loop knows only what it has itself set per thread."""
    context = Context.entry(proc)
    for at, s in ancestors(proc, path):
        context = context.after_all(block_around(proc, at)[: at[-1][1]])
        context = context.inside(s, path[len(at)][0])
        if type(s) is For and s.mode is LoopMode.PAR:
            context = context.without_thread_state(fields)
    return context.after_all(block_around(proc, path)[: path[-1][1]])


def require_own_state(context: Context, loop: For) -> None:
    """A trip of a `par` loop may run on any thread, so it can rely on no state from outside it."""
    inner = context.on_any_trip(loop)
    for name in filter(context.is_buffer, free_symbols(loop.body)):
        memory = context.buffer(name).storage.mem
        if memory and memory.is_per_thread:
            raise MemGenError(
                f"each thread has its own {memory.name()}, so the trips of `{loop.name}` "
                f"cannot share `{name}`",
                at=loop,
                hint="allocate it inside the loop",
            )
    if not any(config.is_per_thread for config, _ in (*read_fields(loop), *written_fields(loop))):
        return
    if hazard := find_exposed_read(Effects.of(inner, loop.body).where(lambda a: a.is_per_thread)):
        hazard.refuse(
            f"each trip of loop `{loop.name}` configures its own thread",
            "put the configuration inside the loop",
            ConfigError,
        )
    # The thread that goes on afterwards has run some of the trips, but perhaps not the last.
    end = inner.after_all(loop.body)
    for config, field in written_fields(loop):
        if config.is_per_thread and mentions(end.field_value((config, field)), [loop.name]):
            raise ConfigError(
                f"the trips of loop `{loop.name}` may leave {config.name()}.{field} different, "
                "and each thread has its own",
                at=loop,
                hint="end each trip by giving it one value",
            )


def require_not_erased(alloc: Alloc, lifetime: Block) -> None:
    """`lifetime` runs from the allocation to the last statement that uses the buffer."""
    while lifetime and alloc.name not in free_symbols(lifetime[:1]):
        lifetime = lifetime[1:]
    for s in walk_stmts(lifetime):
        if isinstance(s, Call | WriteConfig) and any(
            issubclass(alloc.mem, c.erases) for c, _ in written_fields(s)
        ):
            culprit = s.callee.name if isinstance(s, Call) else stmt_head(s)
            raise MemGenError(
                f"`{culprit}` erases {alloc.mem.name()}, while `{alloc.name}` is there",
                culprits=[(s, "configures the unit"), (alloc, "is in use")],
                hint="use hoist_config to move it before the buffer's first use",
            )
