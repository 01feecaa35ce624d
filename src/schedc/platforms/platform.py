"""What a schedule needs to know about a target."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Literal, SupportsIndex

from schedc import ExoType, HardwareLoops, Memory, Procedure, Target
from schedc.authoring.cursors import ForCursor
from schedc.errors import SchedcValueError, SchedulingError, entry_point
from schedc.forking import cached_property
from schedc.platforms import portable, registry
from schedc.platforms.kit import Library, Registers
from schedc.platforms.kit.operations import NARROW_INTEGERS, SMALL_FLOATS
from schedc.platforms.matrix_unit import MatrixUnit


def _spelling(precision: str | ExoType) -> str:
    name = precision.name.lower() if isinstance(precision, ExoType) else precision
    return "f32" if name in ("R", "r") else name


@entry_point
@dataclass(frozen=True, eq=False, repr=False)
class Platform:
    """A target's vector library, and the facts by which one schedule serves many targets.

    `target` is how its code is built and run. `tail` says how `vectorize` ends a loop by default:
    with one masked vector after whole ones, or, where masks are free, by masking every vector.
    `register_arrays` is false where C cannot make an array of the vector type. `matrix_unit` is
    what multiplies tiles, if anything does.
    """

    is_gpu: ClassVar[bool] = False

    name: str
    target: Target | str
    library: Library
    _: KW_ONLY
    register_count: int = 16
    cache_line: int = 64
    tail: Literal["mask", "predicate"] = "mask"
    register_arrays: bool = True
    prefetch: Procedure = field(default_factory=lambda: portable.prefetch)
    matrix_unit: MatrixUnit | None = None

    def __repr__(self) -> str:
        return f"<Platform {self.name}>"

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """One that `get` knows goes by its name, in a pickle or a script."""
        if self.name in registry.names() and registry.get(self.name) is self:
            return registry.get, (self.name,)
        return super().__reduce_ex__(protocol)

    def registers(self, precision: str | ExoType = "f32", lanes: int | None = None) -> Registers:
        """The kind of register that holds this type: the widest, unless `lanes` is given."""
        name = _spelling(precision)
        kinds = [k for k in self.library.registers if k.type == name and lanes in (None, k.lanes)]
        kinds = kinds or [k for k in self.library.bundles if (k.type, k.lanes) == (name, lanes)]
        if not kinds:
            held = dict.fromkeys(f"{k.lanes} {k.type}" for k in self.library.registers)
            wanted = name if lanes is None else f"{lanes} {name}"
            raise SchedcValueError(
                f"`{self.name}` has no vectors of {wanted}",
                hint=f"its registers hold {', '.join(held) or 'nothing'}",
            )
        return max(kinds, key=lambda kind: kind.lanes)

    def vector_width(self, precision: str | ExoType = "f32") -> int:
        """How many elements of this type a vector holds.

        A narrow type with no registers of its own is widened as it loads, and so counts as f32.
        """
        name = _spelling(precision)
        is_held = any(kind.type == name for kind in self.library.registers)
        if not is_held and name in (*SMALL_FLOATS, *NARROW_INTEGERS):
            precision = "f32"
        return self.registers(precision).lanes

    @property
    def memory(self) -> type[Memory]:
        """The memory of the vector registers."""
        return self.library.registers[0].memory

    def before_vectorizing(self, proc: Procedure, loop: ForCursor) -> tuple[Procedure, ForCursor]:
        """Bring a loop's data within reach of the vector unit, and give the loop that uses it."""
        return proc, loop

    @property
    def hardware_loops(self) -> HardwareLoops | None:
        """The rules of its hardware loops, if it has any."""
        return None if isinstance(self.target, str) else self.target.dialect.hardware_loops

    @cached_property
    def instructions(self) -> list[Procedure]:
        """The whole library, as `replace_all` takes it."""
        library = self.library
        return [made for kind in library.registers for made in library.instructions(kind)]

    def instruction(
        self,
        operation: str,
        precision: str | ExoType = "f32",
        *,
        constant: int | None = None,
        lanes: int | None = None,
    ) -> Procedure:
        """One instruction, by the name of its operation: `instruction("fma_into", "f32")`."""
        kind = self.registers(precision, lanes)
        found = self.library.instruction(kind, operation, constant)
        if found is None:
            from difflib import get_close_matches

            if operation not in kind.table:
                hint = f"similar: {', '.join(get_close_matches(operation, kind.table)) or 'none'}"
            elif kind.table[operation].has_constant == (constant is None):
                hint = "give `constant=`" if constant is None else "it takes no constant"
            else:
                hint = ""
            raise SchedulingError(
                f"`{self.name}` has no instruction `{operation}` for {kind.lanes} {kind.type}",
                hint=hint,
            )
        return found
