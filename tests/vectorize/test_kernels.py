"""Every kind of loop, vectorized and compiled, against the interpreter on the plain loop."""

import textwrap
from functools import cache

import numpy as np
import pytest

from schedc import platforms, proc_from_source
from schedc.API_cursors import AssignCursor, ReduceCursor
from schedc.libs import externs
from schedc.stdlib.scheduling import vectorize
from schedc.stdlib.traversal import walk_stmts
from tests.support.comparison import inputs, run
from tests.support.guard_pages import guarded
from tests.support.numbers import assert_same
from tests.vectorize.kernels import KERNELS, TWICE

SETTINGS = {
    "avx2": ("avx2", {}),
    "avx512-predicated": ("avx512", {"tail": "predicate"}),
    "c-interleaved": ("c", {"interleave": 2}),
}
LENGTHS = (1, 16, 39, 77)


@cache
def plain(name):
    signature, body = KERNELS[name]
    source = f"def {name}(n: size, {signature}):\n{textwrap.indent(body, '    ')}"
    return proc_from_source(source, vars(externs) | {"twice": proc_from_source(TWICE.strip())})


@cache
def vectorized(name, setting):
    platform, options = SETTINGS[setting]
    return vectorize(plain(name), "i", platforms.get(platform), **options)


@cache
def built(setting):
    """All the kernels in one build. Each call runs the one that `which` picks."""
    kernels = {name: vectorized(name, setting) for name in KERNELS}
    parameters, asserts, calls = [], [], []
    for number, (name, p) in enumerate(kernels.items()):
        names = [f"{name}_{a.name()}" for a in list(p.args())[1:]]
        parameters += [f"{name}_{a}" for a in list(p.args())[1:]]
        for line in KERNELS[name][1].splitlines():
            if line.startswith("assert"):
                asserts.append(line.replace("at[", f"{name}_at[").replace("ends[", f"{name}_ends["))
        calls.append(f"if which == {number}: {name}(n, {', '.join(names)})")
    body = textwrap.indent("\n".join(asserts + calls), "    ")
    source = f"def every_kernel(which: index, n: size, {', '.join(parameters)}):\n{body}"
    return proc_from_source(source, kernels).compile(target=SETTINGS[setting][0], opt="-O1")


@cache
def cases(n):
    """For each kernel, its arguments and what the plain loop leaves in them."""
    found = {}
    for name in KERNELS:
        args = next(inputs(plain(name), rough=name.startswith(("blur", "byte_")), seed=n, n=n))
        found[name] = args[1:], run(plain(name), args)[1:]
    return found


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("name", KERNELS)
def test_it_matches_the_plain_loop_and_touches_nothing_past_the_end(name, setting):
    for n in LENGTHS:
        given, wanted = cases(n)[name]
        got = [guarded(a) if isinstance(a, np.ndarray) else a for a in given]
        others = [a for each in KERNELS for a in (got if each == name else cases(n)[each][0])]
        built(setting)(list(KERNELS).index(name), n, *others)
        for ours, theirs in zip(got, wanted):
            if isinstance(ours, np.ndarray):
                assert_same(ours.ravel(), theirs.ravel(), f"{name} at n = {n}")


@pytest.mark.parametrize(
    "name", sorted(KERNELS.keys() - {"narrow_totals", "lanes_that_leave_early"})
)
def test_no_scalar_code_writes_an_array(name):
    for s in walk_stmts(vectorized(name, "avx2").body()):
        assert not isinstance(s, AssignCursor | ReduceCursor) or len(s.idx()) == 0, s.heading()
