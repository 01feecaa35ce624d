"""The `Memory` protocol, and the memories that the compiler itself knows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import ClassVar

from schedc.errors import MemGenError, entry_point

ARRAY_ALIGNMENT = 64  # a cache line, and the widest x86 vector
_MOST_STACK_ELEMENTS = 256


@dataclass(frozen=True)
class ElementType:
    """A precision, as a memory sees it."""

    spelling: str
    c_type: str

    def ctype(self) -> str:
        return self.c_type

    def __str__(self) -> str:
        return self.spelling


@dataclass(frozen=True)
class BufferType:
    """What `Memory.window` is told about a buffer."""

    element: ElementType
    extents: tuple[str, ...]
    in_struct: bool

    def is_win(self) -> bool:
        """Whether the buffer's C name is a window struct, and not a pointer or an array."""
        return self.in_struct

    def basetype(self) -> ElementType:
        return self.element

    def shape(self) -> list[str]:
        return list(self.extents)


@dataclass(frozen=True)
class Store:
    """What `Memory.write` and `Memory.reduce` are told about a statement."""

    name: str
    srcinfo: object


def _grouped(text: str) -> str:
    return text if text.replace("_", "").isalnum() else f"({text})"


@entry_point
def generate_offset(indices: Sequence[str], strides: Sequence[str]) -> str:
    """C for the sum of each index times its stride."""
    terms = [
        _grouped(index) if stride == "1" else f"{_grouped(index)} * {_grouped(stride)}"
        for index, stride in zip(indices, strides)
        if index != "0"
    ]
    return " + ".join(terms) or "0"


@entry_point
def constant_size(shape: Sequence[str]) -> int | None:
    """The number of elements, if every extent is a literal."""
    return prod(map(int, shape)) if all(extent.isdecimal() for extent in shape) else None


def defining_class(memory: type, method: str) -> type:
    """The class from which a memory takes a method."""
    return next(base for base in memory.__mro__ if method in vars(base))


class Memory:
    """Where a buffer lives. Subclass it; it is never instantiated.

    The methods return C text, or raise `MemGenError`. In each, `shape` lists the extents as C
    (decimal if constant, none for a scalar) and `srcinfo` is a printable location.
    """

    # Each window of its last dimension is a C variable whose first bytes are the lanes, in order.
    has_packed_lanes: ClassVar[bool] = False
    # The target features that code which uses it needs, as for an instruction.
    needed_features: ClassVar[tuple[str, ...]] = ()
    # Each thread has its own, and C names none of another's.
    is_per_thread: ClassVar[bool] = False
    # How many elements it holds. Buffers that are live together, in callees too, must fit.
    most_live_elements: ClassVar[int | None] = None
    # Copies to and from it run behind the host's back, and this C waits for them all.
    copy_fence: ClassVar[str] = ""
    # What C needs before the definition of a function that allocates here.
    function_attributes: ClassVar[str] = ""

    def __init_subclass__(cls) -> None:
        # A promise about one allocator says nothing about another that overrides it.
        if not issubclass(defining_class(cls, "alignment"), defining_class(cls, "alloc")):
            cls.alignment = vars(Memory)["alignment"]  # type: ignore[method-assign]

    @classmethod
    def name(cls) -> str:
        return cls.__name__

    @classmethod
    def global_(cls) -> str:
        """File-level C, emitted once in each file that uses the memory."""
        return ""

    @classmethod
    def can_read(cls) -> bool:
        """Whether code outside instructions may read it."""
        return False

    @classmethod
    def has_address(cls) -> bool:
        """Whether a buffer here can be passed to a C function. Registers cannot."""
        return True

    @classmethod
    def is_register(cls) -> bool:
        """Whether it holds vectors, whose spare lanes may be read along with the others."""
        return not (cls.has_address() and cls.can_read())

    @classmethod
    def is_shared(cls) -> bool:
        """Whether all threads share its storage or its allocator, so that only one may run."""
        return False

    @classmethod
    def alignment(cls) -> int:
        """The boundary, in bytes, on which `alloc` is sure to start every array."""
        return 1

    @classmethod
    def alloc(cls, new_name: str, prim_type: str, shape: list[str], srcinfo: object) -> str:
        """Declare `new_name`. Called once for each allocation, in program order."""
        raise MemGenError(f"{cls.name()} cannot allocate `{new_name}`", hint="define its `alloc`")

    @classmethod
    def free(cls, new_name: str, prim_type: str, shape: list[str], srcinfo: object) -> str:
        """Release `new_name`, right after the last statement that uses it."""
        return ""

    @classmethod
    def window(
        cls,
        basetyp: BufferType,
        baseptr: str,
        indices: list[str],
        strides: list[str],
        srcinfo: object,
    ) -> str:
        """An lvalue for the start of a window, given the start and stride of every dimension."""
        data = f"{baseptr}.data" if basetyp.is_win() else baseptr
        return f"{data}[{generate_offset(indices, strides)}]"

    @classmethod
    def write(cls, s: Store, lhs: str, rhs: str) -> str:
        raise _untouchable(cls, "write to", s)

    @classmethod
    def reduce(cls, s: Store, lhs: str, rhs: str) -> str:
        raise _untouchable(cls, "reduce into", s)


MemoryClass = type[Memory]


def _untouchable(memory: MemoryClass, action: str, s: Store) -> MemGenError:
    return MemGenError(
        f"only an instruction can {action} `{s.name}`, which is in {memory.name()}",
        hint="replace this statement by an instruction, or use set_memory",
    )


class DRAM(Memory):
    """Ordinary memory: scalars and small arrays on the stack, other arrays on the heap."""

    @classmethod
    def can_read(cls) -> bool:
        return True

    @classmethod
    def alignment(cls) -> int:
        return ARRAY_ALIGNMENT

    @classmethod
    def alloc(cls, new_name: str, prim_type: str, shape: list[str], srcinfo: object) -> str:
        if _fits_on_stack(cls, shape):
            return fixed_declaration(cls, new_name, prim_type, shape)
        size = " * ".join([f"sizeof({prim_type})", *shape])
        rounded = f"({size} + {ARRAY_ALIGNMENT - 1}) / {ARRAY_ALIGNMENT} * {ARRAY_ALIGNMENT}"
        return (
            f"{prim_type} *{new_name} = ({prim_type} *)aligned_alloc({ARRAY_ALIGNMENT}, {rounded});"
            f"\nif (!{new_name}) abort();"
        )

    @classmethod
    def free(cls, new_name: str, prim_type: str, shape: list[str], srcinfo: object) -> str:
        return "" if _fits_on_stack(cls, shape) else f"free({new_name});"

    @classmethod
    def write(cls, s: Store, lhs: str, rhs: str) -> str:
        return f"{lhs} = {rhs};"

    @classmethod
    def reduce(cls, s: Store, lhs: str, rhs: str) -> str:
        return f"{lhs} += {rhs};"


def _fits_on_stack(memory: MemoryClass, shape: list[str]) -> bool:
    size = constant_size(shape)
    # A subclass that overrides `alloc` or `free` expects the other one to use the heap.
    is_stock = defining_class(memory, "alloc") is defining_class(memory, "free") is DRAM
    return not shape or (is_stock and size is not None and size <= _MOST_STACK_ELEMENTS)


@entry_point
def fixed_declaration(memory: MemoryClass, name: str, prim_type: str, shape: list[str]) -> str:
    """The C declaration of a scalar, or of an aligned array whose extents must be constants."""
    if not shape:
        return f"{prim_type} {name} = {{0}};"  # C does not allow reading an unset scalar
    size = constant_size(shape)
    if size is None:
        raise MemGenError(
            f"{memory.name()} needs constant extents, but `{name}` has [{', '.join(shape)}]",
            hint="bound the buffer with resize_dim, or use DRAM",
        )
    return f"alignas({ARRAY_ALIGNMENT}) {prim_type} {name}[{size}];"


class StaticMemory(Memory):
    """A base for a fixed set of slots, such as tile registers, handed out at compile time.

    A procedure that allocates here may call only instructions, since a callee would hand out the
    same slots again.
    """

    is_chunk_allocated: ClassVar[list[bool]] = []

    @classmethod
    def init_state(cls, size: int) -> None:
        cls.is_chunk_allocated = [False] * size

    @classmethod
    def find_free_chunk(cls) -> int:
        if all(cls.is_chunk_allocated):
            raise MemGenError(
                f"all {len(cls.is_chunk_allocated)} chunks of {cls.name()} are in use",
                hint="keep fewer buffers live at once, or call `init_state` with more",
            )
        return cls.is_chunk_allocated.index(False)

    @classmethod
    def mark(cls, idx: int) -> None:
        cls.is_chunk_allocated[idx] = True

    @classmethod
    def unmark(cls, idx: int) -> None:
        cls.is_chunk_allocated[idx] = False
