"""The text of random programs. Each has a random set of features."""

from __future__ import annotations

from tests.fuzzing.oracle.numbers import FLOATS, INTEGERS, STORAGE
from tests.fuzzing.writing import idioms, motifs, python_forms  # noqa: F401  (some only register)
from tests.fuzzing.writing.blocks import block, indented
from tests.fuzzing.writing.lanes import long_loop, over_rows
from tests.fuzzing.writing.names import with_colliding_names
from tests.fuzzing.writing.scopes import LARGEST_N, Buffer, Index, N, Scope, fixed

FEATURES = {
    **{"config": 0.25, "calls": 0.3, "gather": 0.2, "strides": 0.2, "windows": 0.4},
    **{"precisions": 0.75, "limits": 0.5, "functions": 0.3, "noops": 0.2, "par": 0.12},
    **{
        "long": 0.4,
        "matrices": 0.1,
        "far": 0.06,
        "names": 0.5,
        "python": 0.45,
        "expressions": 0.45,
    },
}
"""The share of programs that have each."""

_KINDS = [*FLOATS, *INTEGERS, "f64"] * 3 + [*STORAGE]


def random_source(rng, without=()):
    """A few are out of bounds, or have no type. They must be refused."""
    features = frozenset(name for name, share in FEATURES.items() if rng.random() < share)
    features -= set(without)
    kinds = [rng.choice(_KINDS) if "precisions" in features else "f32" for _ in "12"]
    buffers = _buffers(rng, features, kinds)
    indices = {"n": Index("n", 1, N), "k": Index("k", -1, fixed(2))}
    shuffled = rng.sample(list(buffers.values()), len(buffers))
    scope = Scope(rng, indices, {b.name: b for b in shuffled}, features)
    signature, body = ["n: size", "k: index", "on: bool", *buffers], []
    asserts = [f"assert n <= {LARGEST_N} and -1 <= k and k <= 2"]
    if "g" in scope.buffers:
        signature.insert(
            1, f"m: {'natural' if 'python' in features and scope.chance(0.4) else 'size'}"
        )
    if "far" in features:
        signature.append(f"far: {rng.choice(('i64', 'ui64', 'ui32', 'i8'))}[2]")
    if "gather" in features:
        extent = "m + 4" if "long" in features else "4"
        signature.append(f"at: {rng.choice(('i32', 'i32', *INTEGERS))}[{extent}]")
        asserts.append(f"assert all(0 <= at[e] and at[e] < 4 for e in seq(0, {extent}))")
    if "matrices" in features:
        top = rng.choice([kinds[0], "f32"])
        out = "f32" if top in STORAGE else rng.choice([top, "f32"])
        signature += [f"top: {top}[3, m]", f"out: {out}[n, m]"]
        body += over_rows(scope, top, out)
    if "long" in features and kinds[0] in idioms.NARROW and scope.chance(0.6):
        signature += idioms.parameters(rng, kinds[0])
        body += idioms.idiom_loop(rng, kinds[0])
    elif "long" in features:
        body += long_loop(scope)
    if not body or scope.chance(0.3):
        body += block(scope, depth=2, count=rng.choice((1, 1, 2, 2)))
    source = "\n".join([f"def kernel({', '.join(signature)}):", *indented(asserts + body), ""])
    return with_colliding_names(source, rng) if "names" in features else source


def _buffers(rng, features, kinds):
    """The arguments that any statement may use, by their declarations."""
    found = {
        "x: f32[n + 5]": Buffer("x", "f32", (N.plus(5),)),
        "y: [f32][6]": Buffer("y", "f32", (fixed(6),), is_dense=False),
        "s: f32": Buffer("s", "f32"),
    }
    if rng.random() < 0.4:
        kind = rng.choice(("f32", "f32", "[f32]"))
        found[f"a: {kind}[n + 3, 4]"] = Buffer("a", "f32", (N.plus(3), fixed(4)), 0, kind == "f32")
    for name, kind in zip("cd" * ("precisions" in features), kinds):
        found[f"{name}: {kind}[6]"] = Buffer(name, kind, (fixed(6),))
    if features & {"long", "matrices"}:
        g, h, o = (rng.choice([kinds[0]] * 4 + [kinds[1], "f32"]) for _ in "123")
        found[f"g: {g}[2 * m + 4]"] = Buffer("g", g, (fixed(4),))
        found[f"h: {h}[m + 4]"] = Buffer("h", h, (fixed(4),))
        found[f"o: {o}"] = Buffer("o", o)
    return found
