"""The `Memory` protocol, and the default memory."""

from __future__ import annotations


class Memory:
    """Where a buffer lives. Subclass it; it is never instantiated."""

    @classmethod
    def name(cls) -> str:
        return cls.__name__

    @classmethod
    def alignment(cls) -> int:
        """The boundary, in bytes, on which `alloc` is sure to start every array."""
        return 1


class DRAM(Memory):
    """Ordinary memory: arrays on the heap, scalars on the stack."""


MemoryClass = type[Memory]
