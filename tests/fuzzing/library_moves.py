"""Random arguments for what is not a primitive: changes of contract, and library schedules."""

from __future__ import annotations

from schedc import Procedure, platforms
from schedc.ir.nodes import *
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import walk_exprs
from schedc.stdlib import blocking, prefetch, stdlib
from tests.fuzzing.moves import PRIMITIVES, generator
from tests.fuzzing.scenes import NoPlace, cursor

_AVX2 = platforms.get("avx2")

CONTRACTS = {
    "partial_eval": lambda p, values: p.partial_eval(**values),
    "transpose": Procedure.transpose,
    "add_assertion": Procedure.add_assertion,
}
COMPOSITES = {
    name: getattr(module, name)
    for module, names in {
        stdlib: """cleanup cse auto_stage_mem binary_specialize cut_loop_and_unroll
            fission_into_singles hoist_from_loop interleave_loop parallelize_all_reductions
            replace_all round_loop stage_compute tile_loops unroll_and_jam""",
        blocking: "strip_mine",
        prefetch: "prefetch_ahead",
    }.items()
    for name in names.split()
}
COMPOSITES["vectorize"] = lambda p, loop, options: stdlib.vectorize(p, loop, _AVX2, **options)
OPERATIONS = PRIMITIVES | CONTRACTS | COMPOSITES
ARGUMENT_NAMES = OPERATIONS | {"AVX2_PLATFORM": _AVX2}


@generator(0.24)
def partial_eval(scene):
    options = {"n": (1, 2, 3, 4, 4, 5), "k": (-1, 0, 1, 2), "on": (True, False)}
    names = [p.name.text for p in scene.ir.params if p.type.is_control]
    return repr({name: scene.pick(*options[name]) for name in [scene.pick(*names) for _ in "12"]})


@generator(0.48)
def transpose(scene):
    positions = [k for k, p in enumerate(scene.ir.params) if len(p.shape) == 2]
    return f"p.args()[{scene.pick(*positions)}]"


@generator(0.24)
def add_assertion(scene):
    conditions = ["n % 2 == 0", "n > 1", "k < n", "0 <= k and k < 2", "on", "on or k == 1"]
    conditions += ["stride(y, 0) == 1", "stride(a, 1) == 1", "stride(a, 0) == 4", "n > 9"]
    return repr(scene.pick(*conditions, "all(at[e] < 3 for e in seq(0, 2))"))


@generator(1.2)
def vectorize(scene):
    """Not over `exp2`, whose vector forms the C oracle cannot hold to their bound."""

    def is_apt(path, s):
        has_math = any(isinstance(e, Op) and "exp2" in e.op for e in walk_exprs(s.body))
        return not has_math and not any(isinstance(inner, For) for _, inner in scene.inside(path))

    options = {"interleave": scene.pick(1, 1, 2), "tail": scene.pick("mask", "predicate")}
    return f"{scene.at(For, is_apt)}, {options | {'fma': scene.pick(True, False)}}"


def _loop_and_factor(scene):
    return f"{scene.at(For)}, {scene.pick(2, 2, 3)}"


generator(0.09, "cleanup")(lambda scene: "")
generator(0.12, "replace_all")(lambda scene: "[add_pair, copy, axpy]")
generator(0.15, "fission_into_singles", "hoist_from_loop")(lambda scene: scene.at(For))
generator(0.15, "cut_loop_and_unroll", "interleave_loop", "round_loop")(_loop_and_factor)
generator(0.15, "parallelize_all_reductions", "strip_mine")(_loop_and_factor)


@generator(0.15, "cse", "stage_compute")
def _staging_in_f32(scene):
    """They convert to the precision given, so only where that changes nothing."""
    _, stmts, block = scene.block()
    if {e.type for e in walk_exprs(stmts) if e.type.is_data} - {Scalar.F32, Scalar.LITERAL}:
        raise NoPlace
    return f"{block}, 'f32'"


def _nest(scene):
    return scene.stmt(For, lambda _, s: isinstance(s.body[-1], For))[0]


generator(0.48, "unroll_and_jam")(lambda scene: f"{cursor(_nest(scene))}, 2")


@generator(1)
def tile_loops(scene):
    outer = scene.at(For, lambda _, s: [*map(type, s.body)] == [For])
    return f"[({outer}, {scene.pick(2, 3)}), ({outer}.body()[-1], 2)]"


@generator(0.12)
def auto_stage_mem(scene):
    path, loop = scene.stmt(For)
    names = [e.name.text for e in walk_exprs(loop.body) if isinstance(e, Read) and e.idx]
    return f"{cursor(path)}, {scene.pick(*names)!r}, 'tile'"


@generator(0.09)
def binary_specialize(scene):
    return f"{scene.at()}, {scene.pick('n', 'k + 2')!r}, [1, 2, 3, 4]"


@generator(0.18)
def prefetch_ahead(scene):
    loop = scene.stmt(For)[0]
    inside = {path for path, _ in scene.inside(loop)}
    reads = [c for p, e, c in scene.exprs if p in inside and isinstance(e, Read) and e.idx]
    return f"{scene.pick(*reads)}, {cursor(loop)}, {scene.pick(1, 16)}, AVX2_PLATFORM"
