"""Random arguments for library schedules, and for the changes of contract."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec

from schedc import Procedure, platforms
from tests.fuzzing.lookalikes import lookalike
from tests.fuzzing.moves import PRIMITIVES, generator, is_nest
from tests.fuzzing.scenes import WRITES, NoPlace, shape_of

CONTRACTS = {
    "partial_eval": lambda p, values: p.partial_eval(**values),
    "transpose": Procedure.transpose,
    "add_assertion": Procedure.add_assertion,
}
_MODULES = {
    "stdlib": """vectorize cleanup cse auto_stage_mem binary_specialize cut_loop_and_unroll
        fission_into_singles hoist_from_loop interleave_loop parallelize_all_reductions
        replace_all round_loop stage_compute tile_loops unroll_and_jam outline""",
    "blocking": """strip_mine block_loops pack register_block software_pipeline block_product
        block_dots""",
    "prefetch": "prefetch_ahead prefetch_offset_from_access insert_prefetch",
    "hardware_loops": "mark_hardware_loops",
    "gpu": "map_elements map_rows",
    "nests": "distribute fuse_loops jam lift_loop shrink_buffer split_borders",
    "auto": "autoschedule",
}
LIBRARY = {
    name: getattr(import_module(f"schedc.stdlib.{module}"), name)
    for module, names in _MODULES.items()
    if find_spec(f"schedc.stdlib.{module}")  # an older release can be fuzzed too
    for name in names.split()
    if hasattr(import_module(f"schedc.stdlib.{module}"), name)
}
OPERATIONS = PRIMITIVES | CONTRACTS | LIBRARY
ARGUMENT_NAMES = OPERATIONS | {"get": platforms.get, "lookalike": lookalike}


@generator(0.24)
def partial_eval(scene):
    options = {"n": (1, 2, 3, 4, 4, 5), "m": (1, 8, 19), "k": (-1, 0, 1, 2), "on": (True, False)}
    names = [name for name in options if name in scene.params]
    return repr({name: scene.pick(*options[name]) for name in [scene.pick(*names) for _ in "12"]})


@generator(0.48)
def transpose(scene):
    return scene.param(lambda arg: arg.type().is_numeric() and len(shape_of(arg)) == 2)


@generator(0.24)
def add_assertion(scene):
    conditions = ["n % 2 == 0", "n > 1", "k < n", "0 <= k and k < 2", "on", "on or k == 1"]
    conditions += ["stride(y, 0) == 1", "stride(a, 1) == 1", "stride(a, 0) == 4", "n > 9"]
    return repr(scene.pick(*conditions, "all(at[e] < 3 for e in seq(0, 2))"))


# For a platform


def _platform(scene, fits=lambda platform: not platform.is_gpu):
    if not fits(platforms.get(scene.platform)):
        raise NoPlace
    return f"get({scene.platform!r})"


def _is_scalar(s):
    calls = [inner.cursor for inner in s.inside if inner.kind == "Call"]
    return not any(call.subproc().is_instr() and not call.is_noop() for call in calls)


def _long_loop(scene):
    """Mostly an innermost loop over a long array, as the others fill no vector."""

    def is_apt(s):
        is_innermost = not any(inner.kind == "For" for inner in s.inside)
        is_long = "m" in {e.name for loop in (*s.loops, s) for e in loop.exprs}
        return _is_scalar(s) and (is_innermost or scene.rarely()) and (is_long or scene.rarely())

    return scene.stmt("For", where=is_apt)


@generator(5)
def vectorize(scene):
    options = f"interleave={scene.pick(1, 1, 1, 2, None)}, fma={scene.pick(True, False)}"
    tail = scene.pick("mask", "predicate")
    return f"{_long_loop(scene)}, {_platform(scene)}, tail={tail!r}, {options}"


@generator(0.6)
def autoschedule(scene):
    return f"{_platform(scene)}, threads={scene.pick(1, 1, 2)}"


@generator(3)
def mark_hardware_loops(scene):
    return _platform(scene, lambda platform: platform.hardware_loops)


@generator(2)
def map_elements(scene):
    gpu = _platform(scene, lambda platform: platform.is_gpu)
    return f"{_long_loop(scene)}, {gpu}, {scene.pick(2, 4)}, {scene.pick(1, 2)}"


@generator(1)
def map_rows(scene):
    gpu = _platform(scene, lambda platform: platform.is_gpu)
    return f"{scene.pick(*_long_loop(scene).loops[-1:])}, {gpu}, [(64, 1)]"


# Blocking

generator(0.6, "strip_mine")(lambda scene: f"{scene.stmt('For')}, {scene.pick(2, 3, 8, 16)}")


@generator(2)
def block_loops(scene):
    outer = scene.stmt("For", where=is_nest)
    names = [s.name for s in (outer, *outer.inside) if s.kind == "For"]
    chosen = scene.rng.sample(names, scene.pick(1, 2))
    return f"{outer}, { ({name: scene.pick(2, 3, 8) for name in chosen}) }"


def _array_access(scene, holder):
    accesses = [e for e in holder.accesses() if e.kind != "WindowExpr"]
    return scene.pick(*[e for e in accesses if len(e.cursor.idx()) or scene.rarely()])


@generator(0.7)
def pack(scene):
    loop = scene.stmt("For")
    access = _array_access(scene, loop)
    options = ["", f"panel={scene.pick(2, 4)}", "order=[1, 0]"][: 1 + len(access.cursor.idx())]
    platform = _platform(scene) if scene.rarely() else None
    return f"{loop}, {access.name!r}, {scene.name('packed')!r}, {platform}, {scene.pick(*options)}"


@generator(2)
def register_block(scene):
    def is_product(s):
        return is_nest(s) and _is_scalar(s) and [t.kind for t in s.inside].count("For") == 2

    shape = f"{scene.pick(1, 1, 2)}, {scene.pick(1, 1, 1, 2)}, prefetch={scene.rarely()}"
    return f"{scene.stmt('For', where=is_product)}, {_platform(scene)}, {shape}"


@generator(1, "block_product", "block_dots")
def block_product(scene):
    s = scene.stmt(*WRITES, where=lambda s: len(s.loops) > 2 and _is_scalar(s.loops[0]))
    rows, columns = scene.rng.sample(list(s.loops), 2)
    tile = scene.pick(1, 2, 3), scene.pick(1, 2)
    options = f"{_platform(scene)}, tile={tile}, packs={scene.pick(True, False)}"
    return f"{s}, {s.loops[0]}, {rows}, {columns}, {options}"


@generator(0.6)
def software_pipeline(scene):
    s = scene.stmt(where=lambda s: s.parent and s.parent.kind == "For" and s.next)
    return f"{s}.after(), {scene.pick(1, 1, 2)}"


# Whole nests

generator(0.6, "distribute")(lambda scene: scene.stmt(where=lambda s: s.parent and s.block[1:]))
generator(0.6, "jam")(lambda scene: f"{scene.stmt('For')}, {scene.pick(2, 3)}")
generator(0.6, "shrink_buffer")(lambda scene: scene.stmt("Alloc"))
generator(0.6, "split_borders")(lambda scene: scene.stmt("For"))


@generator(1)
def lift_loop(scene):
    loop = scene.stmt("For", where=lambda s: s.loops)
    return f"{loop}, {scene.pick(1, len(loop.loops))}"


@generator(1.5)
def fuse_loops(scene):
    first = scene.stmt("For")
    second = scene.pick(*[s for s in first.block[first.position + 1 :] if s.kind == "For"][:1])
    return f"[{first}, {second}], {scene.pick(None, [0, 1], [0, 2])}"


# Prefetching and outlining


@generator(0.9)
def prefetch_ahead(scene):
    loop = scene.stmt("For")
    distance = scene.pick(1, 16, -1, "n")
    return f"{_array_access(scene, loop)}, {loop}, {distance!r}, get({scene.platform!r})"


@generator(0.5)
def prefetch_offset_from_access(scene):
    access = _array_access(scene, scene.stmt(*WRITES))
    offsets = [scene.pick(0, 1, 64, -3, "n") for _ in access.cursor.idx()]
    return f"{access}, {offsets}, {scene.pick(0, 3)}, get({scene.platform!r}).prefetch"


@generator(0.2)
def insert_prefetch(scene):
    s, gap = scene.gap()
    index = scene.index(s)
    place = scene.pick(f"x[{index} + 64]", *[f"y[at[{index} + 2]]"] * ("at" in scene.params))
    return f"{gap}, {place!r}, 3, get({scene.platform!r}).prefetch"


@generator(1.2)
def outline(scene):
    def form(s):
        return [inner.kind for inner in (s, *s.inside)]

    model = scene.stmt("For", "Call", *WRITES)
    alike = [s for s in scene.stmts if s is not model and form(s) == form(model)]
    blocks = [model, *scene.rng.sample(alike, min(len(alike), scene.pick(0, 1)))]
    return f"[{', '.join(map(str, blocks))}], {scene.new_callee()!r}"


# Composite schedules


def _loop_and_factor(scene):
    return f"{scene.stmt('For')}, {scene.pick(2, 2, 3)}"


generator(0.1, "cleanup")(lambda scene: "")
generator(0.1, "replace_all")(lambda scene: "[add_pair, copy, axpy]")
generator(0.15, "fission_into_singles", "hoist_from_loop")(lambda scene: scene.stmt("For"))
generator(0.15, "cut_loop_and_unroll", "interleave_loop", "round_loop")(_loop_and_factor)
generator(0.3, "parallelize_all_reductions")(_loop_and_factor)
generator(0.5, "unroll_and_jam")(lambda scene: f"{scene.stmt('For', where=is_nest)}, 2")


@generator(0.3, "cse", "stage_compute")
def _staging_in_f32(scene):
    """They convert to the precision given, so only where that changes nothing."""
    stmts, block = scene.block()
    exprs = [e for top in stmts for s in (top, *top.inside) for e in s.exprs if e.is_data]
    exprs += [e for s in stmts for e in s.accesses()]
    if {e.cursor.type().spelling() for e in exprs} - {"f32", "R"}:
        raise NoPlace
    return f"{block}, 'f32'"


@generator(0.7)
def tile_loops(scene):
    outer = scene.stmt("For", where=is_nest)
    return f"[({outer}, {scene.pick(2, 3)}), ({outer.body[-1]}, 2)]"


@generator(0.2)
def auto_stage_mem(scene):
    loop = scene.stmt("For")
    return f"{loop}, {_array_access(scene, loop).name!r}, {scene.name('tile')!r}"


@generator(0.08)
def binary_specialize(scene):
    return f"{scene.stmt()}, {scene.pick('n', 'k + 2')!r}, [1, 2, 3, 4]"
