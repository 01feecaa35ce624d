"""Counting the buffers that are live together in a memory of fixed size."""

from __future__ import annotations

from schedc.backend.frame import Frame
from schedc.errors import MemGenError
from schedc.ir.memory import MemoryClass, defining_class
from schedc.ir.nodes import Alloc, Stmt


def occupy(frame: Frame, s: Alloc, count: int) -> None:
    """`count` is the most elements that it may have, or 0 if only its allocator will know."""
    require_room(frame, defining_class(s.mem, "most_live_elements"), count, s, s.name.text)
    frame.occupants[s] = count


def require_room(frame: Frame, memory: MemoryClass, count: int, s: Stmt, name: str) -> None:
    """For an allocation or a call. Subclasses share the memory that states the capacity."""
    live = {t: n for t, n in frame.occupants.items() if issubclass(t.mem, memory) and n}
    taken = sum(live.values())
    most = memory.most_live_elements
    if most is not None and taken + count > most:
        raise MemGenError(
            f"`{name}` needs up to {count} elements, which is past the capacity of "
            f"{memory.name()}: {most - taken} of {most} are free",
            culprits=[(s, ""), *((t, f"holds {n}") for t, n in live.items())],
            hint="use smaller tiles, or keep fewer buffers live at once",
        )
    frame.demands.elements[memory] = max(frame.demands.elements[memory], taken + count)
