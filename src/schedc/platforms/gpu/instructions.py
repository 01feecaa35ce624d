"""Instructions for every GPU, written with the `schedc_gpu_` functions of each one's header."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

from schedc import Procedure, instr_from_source
from schedc.errors import SchedcValueError
from schedc.forking import cached_property
from schedc.platforms.gpu.memories import REGISTER, VECTOR_BYTES
from schedc.platforms.kit import Library, Operation, Registers
from schedc.platforms.kit.operations import TYPES, bits, c_type
from schedc.platforms.portable import prefetching


def _barrier(name: str, parameters: str, operand: str, c: str, scope: str) -> Procedure:
    source = f"def {name}({parameters}):\n    noop({operand}required=True)\n"
    requires = ["gpu", "team barriers"] if scope == "team" else ["gpu"]
    return instr_from_source(source, c, names={}, requires=requires, scope=scope)


_FOR_TEAM = "schedc_gpu_team_barrier(SCHEDC_TEAM_ID, SCHEDC_TEAM_SIZE);"

barrier = _barrier("barrier", "", "", "schedc_gpu_barrier();", "block")
warp_barrier = _barrier("warp_barrier", "", "", "schedc_gpu_warp_barrier();", "warp")
range_barrier = _barrier(
    "range_barrier", "lo: index, hi: index", "seq(lo, hi), ", _FOR_TEAM, "team"
)
predicate_barrier = _barrier("predicate_barrier", "member: bool", "member, ", _FOR_TEAM, "team")

prefetch = prefetching("prefetch", "schedc_gpu_prefetch(&{A_data}, {locality_hint});", "gpu")

# Copying the struct is one instruction; copying its lanes is none.
_VECTORS = """\
template <typename T, int N> struct alignas(N * sizeof(T)) schedc_gpu_vector { T lane[N]; };
template <int N, typename T> static __device__ inline void schedc_gpu_load(T *to, const T *from) {
    const schedc_gpu_vector<T, N> v = *(const schedc_gpu_vector<T, N> *)from;
    for (int i = 0; i < N; i++) to[i] = v.lane[i];
}
template <int N, typename T> static __device__ inline void schedc_gpu_store(T *to, const T *from) {
    schedc_gpu_vector<T, N> v;
    for (int i = 0; i < N; i++) v.lane[i] = from[i];
    schedc_gpu_put((schedc_gpu_vector<T, N> *)to, v);
}"""


class _Vector(Registers):
    """Loads and stores alone: a GPU's arithmetic is on single values, and needs no instruction."""

    @cached_property
    def table(self) -> Mapping[str, Operation]:
        return self.operations


def _vector(precision: str, lanes: int) -> Registers:
    size, copy = lanes * bits(precision) // 8, "dst[i] = src[i]"
    operations = {
        "load": Operation(
            f"dst: {precision}, src: {precision} memory", copy, (f"aligned(src, {size})",)
        ),
        "store": Operation(
            f"dst: {precision} memory, src: {precision}", copy, (f"aligned(dst, {size})",)
        ),
    }
    spellings = {
        "load": f"schedc_gpu_load<{lanes}>(&{{dst}}, {{src}});",
        "store": f"schedc_gpu_store<{lanes}>({{dst}}, &{{src}});",
    }
    return _Vector(precision, lanes, REGISTER, spellings, operations)


def _vectors() -> list[Registers]:
    kinds = [(t, lanes) for t in TYPES for lanes in (16, 8, 4, 2)]
    return [_vector(t, lanes) for t, lanes in kinds if lanes * bits(t) <= 8 * VECTOR_BYTES]


LIBRARY = Library("gpu", _vectors, _VECTORS, ["gpu"])

_SHUFFLED = [kind for kind in TYPES if bits(kind) >= 32]
_REDUCTIONS = {"add": "s += a[i]", "max": "s = max(s, a[i])", "min": "s = min(s, a[i])"}


def _collective(
    name: str, warp: int, parameters: str, lines: list[str], c: str, c_global: str = ""
) -> Procedure:
    *asserts, statement = lines
    body = "\n    ".join([*asserts, f"for i in seq(0, {warp}):", f"    {statement}"])
    source = f"def {name}({parameters}):\n    {body}\n"
    requires = ["gpu", f"warps of {warp}"]
    return instr_from_source(source, c, c_global, names={}, requires=requires, scope="warp")


def _require_choice(what: str, value: object, choices: list[str]) -> None:
    if value not in choices:
        raise SchedcValueError(f"{what} must be one of {', '.join(choices)}, not {value!r}")


@cache
def warp_reduction(warp: int, operation: str, precision: str) -> Procedure:
    _require_choice("a warp's reduction", operation, list(_REDUCTIONS))
    _require_choice("the precision of a warp's reduction", precision, _SHUFFLED)
    element, combine = c_type(precision), f"schedc_{operation}_{precision}"
    function, before, result = f"schedc_gpu_warp_{operation}_{precision}", "", "value"
    if operation != "add" and precision.startswith("f"):
        # A NaN is passed over, as in the sequential loop. Lane 0 settles the sign of a zero.
        identity = f"({element}){'-' * (operation == 'max')}__builtin_huge_val()"
        before = f"    value = {combine}({identity}, value);\n"
        result = "schedc_gpu_shuffle(value, 0)"
    c_global = (
        f"static __device__ inline {element} {function}({element} value) {{\n{before}"
        f"    for (int step = {warp // 2}; step > 0; step /= 2)\n"
        f"        value = {combine}(value, schedc_gpu_butterfly(value, step));\n"
        f"    return {result};\n}}"
    )
    return _collective(
        f"warp_{operation}_{precision}x{warp}",
        warp,
        f"s: {precision}, a: [{precision}][{warp}]",
        [_REDUCTIONS[operation]],
        f"*{{s}} = {combine}(*{{s}}, {function}({{a_data}}));",
        c_global,
    )


@cache
def shuffle(warp: int, pattern: str, precision: str, distance: int | None) -> Procedure:
    _require_choice("a shuffle", pattern, ["broadcast", "rotate", "butterfly"])
    _require_choice("the precision of a shuffle", precision, _SHUFFLED)
    parameters = f"dst: [{precision}][{warp}], src: [{precision}][{warp}]"
    name, asserts = f"shuffle_{pattern}{distance or ''}_{precision}x{warp}", []
    match pattern, distance:
        case "broadcast", None:
            parameters, asserts = f"{parameters}, k: index", [f"assert 0 <= k and k < {warp}"]
            source, c = "k", "schedc_gpu_shuffle({src_data}, (int){k})"
        case "rotate", int(by) if 0 < by < warp:
            source = f"(i + {by}) % {warp}"
            c = f"schedc_gpu_shuffle({{src_data}}, (schedc_gpu_lane() + {by}) % {warp})"
        case "butterfly", int(bit) if 0 < bit < warp and bit.bit_count() == 1:
            source = f"i + {bit} - {2 * bit} * (i / {bit} % 2)"
            c = f"schedc_gpu_butterfly({{src_data}}, {bit})"
        case _:
            raise SchedcValueError(
                f"a {pattern} shuffle cannot have the distance {distance!r}",
                hint=f"a broadcast has none; a rotation's is from 1 to {warp - 1}, "
                "and a butterfly's is a power of two among those",
            )
    lines = [*asserts, f"dst[i] = src[{source}]"]
    return _collective(name, warp, parameters, lines, f"{{dst_data}} = {c};")
