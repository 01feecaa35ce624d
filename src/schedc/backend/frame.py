"""What emission works with: a `Spelling`, one `SourceFile`, and a `Frame` for each function."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, ClassVar

from schedc.backend.names import Names
from schedc.errors import HardwareLoopError, SchedcTypeError
from schedc.ir.memory import MemoryClass
from schedc.ir.node import LoopMode, Sym
from schedc.ir.nodes import Alloc, For, Proc
from schedc.ir.scalars import Scalar

if TYPE_CHECKING:
    from schedc.analysis.context import Context
    from schedc.backend import cexpr, cstmt
    from schedc.backend.buffers import View
    from schedc.backend.context_struct import ContextStruct
    from schedc.backend.hardware_loops.rules import HardwareLoops
    from schedc.backend.scalar import Form
    from schedc.backend.unwinding import Exit
    from schedc.ir.traverse import Block

BlockEmitter = Callable[["Frame", "Block", "Context"], "list[cstmt.Stmt]"]

# gcc ignores the standard pragma. Its own comes before every #include, so that the intrinsics
# have the same options as their callers and still inline.
_NO_CONTRACTION = """\
// A multiply and an add round twice, whatever flags this file is built with.
#if defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#elif defined(__GNUC__) && !defined(__NVCC__)
#pragma GCC optimize("fp-contract=off")
#endif"""


class Spelling:
    """What the emitters ask of a target's `Dialect`."""

    suffix: ClassVar[str] = ".c"
    restrict: ClassVar[str] = "restrict"
    unroll_pragma: ClassVar[str] = "#pragma GCC unroll {trips}"
    helper_specifiers: ClassVar[str] = "static inline"
    # Templates written for Exo use these without including them.
    includes: ClassVar[tuple[str, ...]] = ("stdalign.h", "stddef.h", "stdio.h", "stdlib.h")
    # Data operators that the target spells its own way, by name and operand type.
    operator_forms: ClassVar[Mapping[tuple[str, Scalar], Form]] = {}
    # What stands before every procedure's function, in its declaration too.
    function_attributes: ClassVar[str] = ""
    # The target is built with -fno-strict-overflow, so a pointer may be moved anywhere.
    pointers_wrap: ClassVar[bool] = False
    # The C round each comparison of floats.
    float_test: ClassVar[str] = "{}"
    hardware_loops: ClassVar[HardwareLoops | None] = None

    def preamble(self) -> str:
        """What a source file starts with, before any #include."""
        return _NO_CONTRACTION

    def prelude(self) -> str:
        """What follows the includes, before the C that memories and instructions bring."""
        return ""

    def pointer_qualifier(self, memory: MemoryClass) -> str:
        """What stands before the element type of a pointer into this memory."""
        return ""

    def specifiers(self, proc: Proc, is_exported: bool) -> str:
        """What stands before the `void` of a function that holds a procedure's body."""
        linkage = "" if is_exported else "static "
        inlining = "__attribute__((noinline)) " * proc.out_of_line
        return f"{linkage}{inlining}{self.function_attributes}".strip()

    def definitions(self, proc: Proc, function: cstmt.Function) -> list[cstmt.Function]:
        """The functions to emit for a procedure, given the one that holds its body."""
        return [function]

    def loop(self, frame: Frame, loop: For, emit_block: BlockEmitter) -> list[cstmt.Stmt]:
        """C for a loop that is not `seq`. A mode that is not handled is an error."""
        raise (HardwareLoopError if loop.mode is LoopMode.HARDWARE else SchedcTypeError)(
            f"this target has no `{loop.mode.value}` loops",
            at=loop,
            hint="pass a `target=` that has them, or leave the loop as `seq`",
        )


class Demands:
    """What running a procedure takes, with its callees."""

    def __init__(self) -> None:
        self.shared_buffers: list[Alloc] = []  # the allocations that all threads would share
        self.stack_bytes = 0  # of arrays
        self.elements = Counter[MemoryClass]()  # the most at once, in each that has a capacity
        self.may_fail = False  # for want of memory. Its function then returns whether it finished


class SourceFile:
    def __init__(self, dialect: Spelling, context_struct: ContextStruct) -> None:
        self.dialect = dialect
        self.context_struct = context_struct
        self.function_names: dict[Proc, str] = {}  # what a call of each calls
        self.captured: set[str] = set()  # variables that a memory turned out to spell too
        self.members: set[str] = set()  # the names that follow a `.` or a `->`
        self.window_structs: set[str] = set()  # their definitions
        self.demands: dict[Proc, Demands] = defaultdict(Demands)  # of each procedure emitted
        self.has_heap = True


class Frame:
    def __init__(
        self, file: SourceFile, proc: Proc, taken_names: Iterable[str], exit: Exit
    ) -> None:
        self.file = file
        self.dialect = file.dialect
        self.proc = proc
        self.names = Names(taken_names)
        self.context: Context | None = None  # the facts where emission now stands, if any hold
        self.variables: dict[Sym, cexpr.Expr] = {}
        self.views: dict[Sym, View] = {}
        self.own_trips: dict[Sym, tuple[cexpr.Expr, cexpr.Expr]] = {}  # of loops that parts share
        self.labels = 0
        self.demands = Demands()
        self.occupants: dict[Alloc, int] = {}  # live buffers that count against a capacity
        self.exit = exit
        self.register_indices: set[Sym] = set()  # variables that index an array of registers

    @property
    def facts(self) -> Context:
        """The context within a body, where there always is one."""
        assert self.context is not None
        return self.context
