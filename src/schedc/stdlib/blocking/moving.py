"""Turning a nest that copies or fills a tile into instructions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from schedc import DRAM, ExoType, Memory, Procedure, SchedcError, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.cursors import (
    AllocCursor,
    CallCursor,
    ForCursor,
    ReadCursor,
    WindowExprCursor,
)
from schedc.authoring.memory import StaticMemory
from schedc.errors import warn
from schedc.platforms import Platform, get, names
from schedc.stdlib.blocking.configuring import is_setter
from schedc.stdlib.blocking.nest import Axis, Nest
from schedc.stdlib.blocking.units import Operand, Unit
from schedc.stdlib.replacing import check_call_mem_types
from schedc.stdlib.steps import with_separate_registers
from schedc.stdlib.traversal import Surroundings, stmts_in, unused_name

Moves = Platform | Sequence[Procedure] | None


def is_plain(memory: type[Memory]) -> bool:
    """Whether C can use its elements."""
    return issubclass(memory, DRAM)


def is_named(memory: type[Memory]) -> bool:
    """Whether an instruction takes one of its buffers by name, and so whole."""
    return issubclass(memory, StaticMemory) and not memory.has_address()


def owner(operand: Operand, moves: Moves) -> Platform | None:
    """A platform whose registers hold the operand."""
    if isinstance(moves, Platform):
        candidates: Iterator[Platform] = iter([moves])
    else:
        candidates = (get(name) for name in names()) if moves is None else iter(())
    wanted = operand.memory, operand.type.spelling()
    holds = (p for p in candidates if wanted in ((k.memory, k.type) for k in p.library.registers))
    return next(holds, None) if moves is not None or operand.memory.is_register() else None


def listed(moves: Moves) -> Sequence[Procedure]:
    """Those that were given, or else those of a platform's matrix unit."""
    if isinstance(moves, Platform):
        return moves.matrix_unit.moves if moves.matrix_unit else ()
    return moves or ()


def reloads(target: Operand, moves: Moves, in_part: bool) -> bool:
    """Whether there are instructions to load a tile of results and to store it, or part of one."""
    found = set()
    for instr in listed(moves):
        arrays = [arg for arg in instr.args() if arg.is_tensor()]
        memories = {arg.mem() for arg in arrays if arg.type() is target.type}
        if len(memories) == 2 and target.memory in memories:
            with suppress(SchedulingError):
                unit = Unit(instr)
                if not (in_part and any(lane.is_fixed for lane in unit.lanes)):
                    found.add(unit.target.memory)
    return len(found) > 1


def replaced(nest: Nest, axis: Axis, instr: Procedure, moves: Moves = None) -> Procedure:
    """`replace`, with the arguments in the instruction's own memories and precisions."""
    block, setters = nest[axis].as_block(), [*filter(is_setter, listed(moves))]
    result: Procedure = primitives.replace(nest.proc, block, instr, True, setters or None)
    calls = stmts_in(result.forward(block), CallCursor)
    call = next(s for s in calls if s.subproc() not in setters)
    pairs = zip(instr.args(), call.args())
    buffers = [(p, a) for p, a in pairs if isinstance(a, ReadCursor | WindowExprCursor)]
    is_typed = all(
        p.type().spelling() in ("R", a.type().spelling()) for p, a in buffers if p.is_tensor()
    )
    if not (is_typed and check_call_mem_types(call) and result.asserts() == nest.proc.asserts()):
        raise SchedulingError(f"the arrays are not as `{instr.name()}` takes them")
    return result


def moved(nest: Nest, operand: Operand, moves: Moves) -> bool:
    """The nest's innermost loops are the operand's lanes. Says whether they are now a call."""
    trial = Nest(nest.proc, nest.stmt, nest.axes)
    for dim in operand.dims:
        for lane in dim[1:]:
            trial.apply(primitives.mult_loops, dim[0], dim[0].name)
            trial.axes.remove(lane)
    axes = [dim[0] for dim in operand.dims if dim]
    if not axes:
        return False
    trial.shorten(axes)
    platform = owner(operand, moves)
    instrs = [*_own_moves(platform, operand)] if platform else _suited(nest.proc, moves, operand)
    for axis in axes[:1] if is_named(operand.memory) else axes:
        for instr in instrs:
            with suppress(SchedcError):
                nest.proc = replaced(trial, axis, instr, moves)
                return True
    return False


def _suited(proc: Procedure, moves: Moves, operand: Operand) -> list[Procedure]:
    """The least used first: where several do one thing, each may keep its own configuration."""
    calls = [s.subproc().name() for s in stmts_in(proc.body(), CallCursor)]
    kinds = operand.type, ExoType.R
    typed = (m for m in listed(moves) if any(a.is_tensor() and a.type() in kinds for a in m.args()))
    return sorted(typed, key=lambda instr: calls.count(instr.name()))


def _own_moves(platform: Platform, operand: Operand) -> Iterator[Procedure]:
    for kind in platform.library.registers:
        if (kind.memory, kind.type) == (operand.memory, operand.type.spelling()):
            for name in "load", "store", "zero", "broadcast":
                if instr := platform.library.instruction(kind, name):
                    yield instr


def move(nest: Nest, operand: Operand, moves: Moves) -> None:
    """`moved`, by way of a plain copy if need be. What nothing fits stays, with a warning."""
    if is_plain(operand.memory) or moved(nest, operand, moves):
        return
    lanes, stmt = operand.lanes, nest.stmt
    if lanes and stmt.buffer().mem() is operand.memory:
        trial = Nest(nest.proc, stmt, nest.axes)
        name = unused_name(trial.proc.body(), f"{operand.name}_near")
        trial.apply(primitives.precompute, stmt.rhs(), lanes[0], [nest[n] for n in lanes], name)
        trial.proc = merge_dims(trial.proc, trial.stmt.rhs().buffer(), operand)  # type: ignore[attr-defined]
        if moved(trial, operand, moves):
            nest.proc = trial.proc
            return
    warn(
        f"no instruction does `{stmt.heading()}` on {operand.memory.name()}, so it stays a loop: "
        "give one in `moves`, or replace the loop"
    )


def merge_dims(proc: Procedure, alloc: AllocCursor, operand: Operand) -> Procedure:
    """The buffer's last dimensions are the operand's lanes. Make them its dimensions."""
    position = len(proc.forward(alloc).shape()) - len(operand.lanes) if operand.lanes else 0
    for dim in operand.dims:
        for _ in dim[1:]:
            proc = primitives.mult_dim(proc, alloc, position, position + 1)
        position += bool(dim)
    return proc


def unroll_tiles(proc: Procedure, loop: ForCursor, platform: Platform) -> Procedure:
    """Those in the loop, for a target whose vector types cannot form arrays."""
    if platform.register_arrays:
        return proc
    place = Surroundings(proc.forward(loop))
    return with_separate_registers(proc, place, lambda memory: memory.is_register())
