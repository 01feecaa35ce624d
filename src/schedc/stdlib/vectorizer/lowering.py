"""From one prepared loop to vector instructions."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeGuard, cast

from schedc import Procedure, SchedcError, SchedulingError
from schedc.authoring.cursors import (
    AllocCursor,
    AssignCursor,
    BlockCursor,
    ForCursor,
    IfCursor,
    InvalidCursor,
    ReduceCursor,
    StmtCursor,
)
from schedc.authoring.primitives import (
    bind_operands,
    divide_loop,
    hoist_invariants,
    lockstep,
    replace,
    set_memory,
    spell_out_conversions,
    split_reduction,
    unroll_buffer,
    unroll_loop,
)
from schedc.errors import SchedcTypeError, UnificationError
from schedc.platforms import Platform
from schedc.platforms.kit import Place
from schedc.platforms.kit.operations import NARROW_INTEGERS, bits
from schedc.stdlib.traversal import walk_stmts
from schedc.stdlib.vectorizer.preparing import Surroundings, is_guarded_vector
from schedc.stdlib.vectorizer.refusing import refusal
from schedc.stdlib.vectorizer.selection import Binding, Missing, Selector
from schedc.stdlib.vectorizer.terms import (
    Lanes,
    Term,
    Trips,
    Write,
    is_control,
    tests_data,
)

ACCUMULATORS = 4  # enough to hide the latency of an addition on most CPUs


class Options(NamedTuple):
    platform: Platform
    interleave: int | None
    tail: str
    fma: bool


class Loops(NamedTuple):
    main: ForCursor | None
    remainder: ForCursor | None
    tail: IfCursor | None


def _computations(block: BlockCursor | InvalidCursor, reader: Lanes) -> Iterator[Write | IfCursor]:
    """The writes in a block. A choice between two values counts as one."""
    for s in block if isinstance(block, BlockCursor) else ():
        match s:
            case AssignCursor() | ReduceCursor():
                yield s
            case IfCursor() if tests_data(s.cond()) and reader.varies(s.cond()):
                yield s
            case IfCursor():
                yield from _computations(s.body(), reader)
                yield from _computations(s.orelse(), reader)
            case ForCursor():
                yield from _computations(s.body(), reader)


def _lane_types(term: Term) -> list[str]:
    """The types that vectors must hold. Scalar code computes a value that all lanes share."""
    is_shared = term.is_uniform and (bits(term.type) >= 32 or term.op != "cast")
    inner = [] if is_shared else [t for arg in term.args for t in _lane_types(arg)]
    return [term.type, *inner]


def layouts(proc: Procedure, loop: ForCursor, platform: Platform) -> list[tuple[int, str | None]]:
    """The numbers of lanes to try, most first, each with the narrow type to compute in, if any."""
    widths = {kind.type: platform.vector_width(kind.type) for kind in platform.library.registers}

    def types(narrow_to: str | None) -> set[str]:
        spelled = spell_out_conversions(proc, loop, narrow_to).forward(loop)
        reader = Trips(spelled, widths.get("f32", 1), ())
        terms = [t for s in _computations(spelled.body(), reader) for t in reader.statement(s)]
        return {precision for term in terms for precision in _lane_types(term)}

    used = types(None)
    found: list[tuple[int, str | None]] = []
    if used <= {*NARROW_INTEGERS, "i32"} and used != {"i32"}:
        for narrow in sorted(NARROW_INTEGERS, key=lambda kind: (bits(kind), kind not in used)):
            if narrow in widths and all(bits(kind) <= bits(narrow) for kind in types(narrow)):
                found.append((widths[narrow], narrow))
    wide = [widths[kind] for kind in used if kind in widths and bits(kind) >= 32]
    return [*found, (min(wide, default=widths.get("f32", 1)), None)]


@dataclass
class Lowering:
    proc: Procedure
    loop: ForCursor
    options: Options
    lanes: int
    narrow_to: str | None

    def __post_init__(self) -> None:
        platform = self.options.platform
        self.selector = Selector(platform, self.lanes, self.options.fma)
        self.registers = {kind.memory for kind in platform.library.registers}
        self.loop = self.proc.forward(self.loop)
        self.surroundings = Surroundings(self.loop)
        # Accumulators that no register holds are filled and combined a lane at a time.
        self.scalar_loops: list[ForCursor] = []
        self.is_guarded = is_guarded_vector(self.loop, self.lanes)
        self.is_one_vector = (self.loop.lo().constant(), self.loop.hi().constant()) == (
            0,
            self.lanes,
        )
        self.is_whole = not self.is_guarded and self.divides(self.loop, self.lanes)

    def run(self) -> tuple[Procedure, Loops]:
        reduces = self.split_reductions()
        self.split_operations()
        loops = self.divide(self.options.interleave or (ACCUMULATORS if reduces else 1))
        if not self.options.platform.register_arrays:
            self.separate_registers()
        return self.proc, loops

    def divides(self, loop: ForCursor, factor: int) -> bool:
        return loop.proves(f"(({loop.hi()}) - ({loop.lo()})) % {factor} == 0")

    def trips(self) -> Trips:
        return Trips(self.proc.forward(self.loop), self.lanes, self.registers)

    def split_reductions(self) -> bool:
        """Give each lane its own accumulator for whatever every trip writes."""
        reduces, reader = False, self.trips()
        for s in list(_computations(reader.loop.body(), reader)):
            s, reader = self.proc.forward(s), self.trips()
            if isinstance(s, IfCursor) or not (target := reader.access(s)).is_uniform:
                continue
            home = self.selector.home(target.type)
            try:
                self.proc = split_reduction(self.proc, self.loop, s, self.lanes, home)
            except SchedcTypeError:
                raise refusal(
                    s,
                    f"every lane would write `{target.text}`, and this is not a reduction",
                    "declare it inside the loop, or update it with `+=`, `max` or `min`",
                ) from None
            if home not in self.registers:
                loop = self.proc.forward(self.loop)
                self.scalar_loops += [cast(ForCursor, s) for s in (loop.prev(), loop.next())]
            reduces = True
        return reduces

    def split_operations(self) -> None:
        """Leave one instruction's work in each statement, with invariants before the loop."""
        original = self.proc
        for s in walk_stmts(self.proc.forward(self.loop).body()):
            if isinstance(s, AllocCursor):
                self.proc = set_memory(self.proc, s, self.selector.home(s.type().spelling()))
        self.proc = spell_out_conversions(self.proc, self.loop, self.narrow_to)
        reader = self.trips()
        bindings: list[Binding] = []
        for position, s in enumerate(_computations(reader.loop.body(), reader)):
            is_seen = isinstance(s, Write) and not reader.is_local(s)
            tail = "_masked" if is_seen and not self.is_whole else ""
            try:
                bindings += self.selector.bindings(*reader.statement(s), tail)
            except Missing as missing:
                written = Trips(original.forward(self.loop), self.lanes, ())
                as_written = list(_computations(written.loop.body(), written))[position]
                raise self.lacks(as_written, missing) from None
        exprs, memories = [e for e, _ in bindings], [memory for _, memory in bindings]
        self.proc = bind_operands(self.proc, self.loop, exprs, memories)
        if not self.is_one_vector:
            self.proc = hoist_invariants(self.proc, self.loop, self.lanes)

    def lacks(self, s: StmtCursor, missing: object) -> SchedulingError:
        return refusal(
            s,
            f"`{self.options.platform.name}` has no {self.lanes}-lane instruction {missing}",
            "fission that statement into a loop of its own, or add the instruction to a platform",
        )

    def divide(self, interleave: int) -> Loops:
        """Whole vectors `interleave` at a time, then one at a time, then one under a mask."""
        main = remainder = tail = None
        lane_loops, group = [self.loop], None
        name = self.loop.name()
        if not self.is_one_vector:
            cut = "guard" if self.options.tail == "predicate" else "cut_and_guard"
            main, tail = self.divided(self.loop, self.lanes, f"{name}i", self.is_whole, cut)
            vectors, lane_loops = [main], [tail.body()[0]] if tail else []
            count = main.hi().constant()
            interleave = interleave if count is None else min(interleave, count)
            if interleave > 1 and (self.options.interleave or cut != "guard"):
                is_even = self.divides(main, interleave)
                main, remainder = self.divided(main, interleave, f"{name}u", is_even, "cut")
                group = main.body()[0]
                self.interleave_reductions(main, group, interleave)
                vectors = [group, remainder] if remainder else [group]
            lane_loops += [self.proc.forward(loop).body()[0] for loop in vectors]
        for loop in lane_loops:
            self.proc = lockstep(self.proc, loop, self.lanes)
        self.replace_lane_loops()
        if group:
            self.proc = unroll_loop(self.proc, group)
        return Loops(main, remainder, tail)

    def divided(
        self, loop: ForCursor, factor: int, inner: str, perfect: bool, tail: str
    ) -> tuple[ForCursor, Any]:
        """The outer loop, and what follows it for the trips left over, if anything does."""
        names = [f"{self.loop.name()}o", inner]
        if perfect:
            self.proc = divide_loop(self.proc, loop, factor, names, perfect=True)
        else:
            self.proc = divide_loop(self.proc, loop, factor, names, tail=tail)
        outer = self.proc.forward(loop)
        return outer, None if perfect or tail == "guard" else outer.next()

    def interleave_reductions(self, main: ForCursor, group: ForCursor, parts: int) -> None:
        """Accumulators of their own let the vectors of one trip overlap in time."""
        reader = Lanes(group, self.lanes, self.registers)
        accumulators: dict[Any, Write] = {}
        made = list(self.surroundings.block(self.proc))
        for s in walk_stmts(group.body()):
            if isinstance(s, Write) and not reader.is_local(s) and s.buffer() in made:
                accumulators.setdefault(s.buffer(), s)
        for buffer, s in accumulators.items():
            with suppress(SchedcError):  # one that is updated in several steps stays shared
                self.proc = split_reduction(self.proc, main, s, parts, buffer.mem(), by=group)

    def replace_lane_loops(self) -> None:
        loops = [s for s in walk_stmts(self.surroundings.block(self.proc)) if _is_lane_loop(s)]
        scalar = [self.proc.forward(loop) for loop in self.scalar_loops]
        for loop in (loop for loop in loops if not any(s.is_ancestor_of(loop) for s in scalar)):
            s, tail = loop.body()[0], ""
            if isinstance(s, IfCursor) and is_control(s.cond()):
                s, tail = s.body()[0], "_zeroing" if s.orelse() else "_masked"
            target, value = Lanes(loop, self.lanes, self.registers).statement(s)
            try:
                self.replace(loop, target, value, tail)
            except Missing as missing:
                if any(term.place is Place.GROUPS for term in value.walk()):
                    hint = "cut_loop at the start of a group, and vectorize the second part"
                    raise refusal(s, "its groups may not start where vectors do", hint) from None
                raise self.lacks(s, missing) from None

    def replace(self, loop: ForCursor, target: Term, value: Term, tail: str) -> None:
        instruction = self.selector.instruction(target, value, tail)
        try:
            self.proc = replace(self.proc, loop, instruction, quiet=True)
        except (SchedulingError, UnificationError):
            strided = _strided(target), _strided(value)
            if strided == (target, value):
                raise Missing(target, value) from None
            self.replace(loop, *strided, tail)  # a window's last dimension need not be dense

    def separate_registers(self) -> None:
        """For a target whose vector types cannot form arrays."""
        for s in reversed(list(walk_stmts(self.surroundings.block(self.proc)))):
            if isinstance(s, ForCursor) and s.name() == "part":
                self.proc = unroll_loop(self.proc, s)
        for s in walk_stmts(self.surroundings.block(self.proc)):
            if isinstance(s, AllocCursor) and s.mem() in self.registers and len(s.shape()) > 1:
                self.proc = unroll_buffer(self.proc, s, 0)


def _is_lane_loop(s: StmtCursor) -> TypeGuard[ForCursor]:
    """Lockstep leaves every write of a vector in an innermost loop of its own."""
    if not isinstance(s, ForCursor):
        return False
    inside = list(walk_stmts(s.body()))
    is_innermost = not any(isinstance(each, ForCursor) for each in inside)
    return is_innermost and any(isinstance(each, Write) for each in inside)


def _strided(term: Term) -> Term:
    place = Place.STRIDED if term.place is Place.MEMORY else term.place
    return term._replace(place=place, args=tuple(map(_strided, term.args)))
