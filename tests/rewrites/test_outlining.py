"""Outlined code gives the same bits whatever a C compiler makes of its qualifiers."""

import numpy as np
import pytest

from schedc import proc_from_source
from schedc.libs.memories import DRAM_STACK, DRAM_STATIC
from schedc.platforms.portable import prefetch
from schedc.stdlib.scheduling import *
from tests.support.comparison import assert_same
from tests.support.sanitized import COMPILERS, run_sanitized
from tests.support.snippets import snippet

# Each is the corner of the result, then those of the two factors. All are tiles of one array, so
# a `restrict` or an alignment that does not hold has something to break.
SITES = [
    ((0, 0), (32, 0), (32, 32)),
    ((0, 32), (0, 0), (0, 0)),
    ((32, 33), (0, 32), (31, 1)),
]


def tile_products(m, n, k):
    nests = [
        f" for i in seq(0, {m}):\n  for k in seq(0, {k}):\n   for j in seq(0, {n}):\n"
        "    T[b, i + {}, j + {}] += T[b, i + {}, k + {}] * T[b, k + {}, j + {}]\n".format(
            *c, *a, *b
        )
        for c, a, b in (SITES if n < 32 else SITES[:2])
    ]
    body = "assert aligned(T, 64)\nfor b in seq(0, batch):\n" + "".join(nests)
    return outline(snippet("batch: size, T: f32[batch, 64, 64]", body), "for i in _: _", "product")


def expected(tiles, m, n, k):
    """In f32, a step of `k` at a time, which is the order of the procedure."""
    tiles = tiles.copy()
    for (ci, cj), (ai, ak), (bk, bj) in SITES if n < 32 else SITES[:2]:
        for step in range(k):
            column, row = tiles[:, ai : ai + m, ak + step], tiles[:, bk + step, bj : bj + n]
            tiles[:, ci : ci + m, cj : cj + n] += column[:, :, None] * row[:, None, :]
    return tiles


@pytest.fixture(scope="module")
def outlined():
    return {shape: tile_products(*shape) for shape in [(32, 32, 32), (7, 31, 5), (2, 3, 17)]}


@pytest.mark.parametrize("cc", COMPILERS)
@pytest.mark.parametrize("opt", ["-O0", "-O1", "-O2", "-O3"])
def test_results_are_bit_identical_at_every_level(outlined, cc, opt):
    start = np.random.default_rng(0).uniform(-1, 1, (3, 64, 64)).astype(np.float32)
    results = {shape: start.copy() for shape in outlined}
    calls = [(p, [3, results[shape]]) for shape, (p, _) in outlined.items()]
    run_sanitized(calls, cc, flags=[opt, "-march=native"], sanitizers=[])
    for shape, result in results.items():
        assert result.tobytes() == expected(start, *shape).tobytes()


def test_qualifiers_are_those_that_hold_at_every_site(outlined):
    for shape, aligned in ((32, 32, 32), 3), ((7, 31, 5), 1):
        code = outlined[shape][0].c_code_str()
        function = code[code.index("void product(") :].partition("\n}")[0]
        assert function.count("const float *restrict") == 2
        assert function.count("*restrict") == 3
        assert function.count("__builtin_assume_aligned") == aligned


def test_being_out_of_line_is_shown_compared_and_kept(outlined):
    _, product = outlined[2, 3, 17]
    assert "# kept out of line" in str(product)
    assert rename(unroll_loop(product, "j"), "other").is_out_of_line()
    reread = proc_from_source(str(product))
    assert reread.is_out_of_line() and reread == product
    assert "noinline" in reread.c_code_str()
    inlinable = proc_from_source(str(product).replace("# kept out of line", "# a remark"))
    assert not inlinable.is_out_of_line() and inlinable != product


@pytest.mark.parametrize(("second", "shared"), [(72, True), (99, False)])
def test_hints_do_not_stand_in_the_way(second, shared):
    loop = "for i in seq(0, 8):\n prefetch(x[i + {}], 3)\n y[i + {at}] += x[i + {at}]\n"
    body = loop.format(64, at=0) + loop.format(second, at=8)
    p = snippet("x: f32[16], y: f32[16]", body, prefetch=prefetch)
    q, add = outline(p, "for i in _: _", "add")
    assert len(add.args()) == 2
    assert (str(add).count("prefetch"), str(q).count("prefetch")) == ((1, 0) if shared else (0, 2))
    assert_same(p, q)


@pytest.mark.parametrize("cc", COMPILERS)
def test_arguments_that_start_together_and_touch_different_elements(cc):
    spread = snippet(
        "src: f32[8], dst: f32[8]", "for i in seq(0, 4):\n dst[2 * i + 1] = src[2 * i]"
    )
    x = np.arange(8, dtype=np.float32)
    p = snippet("x: f32[8]", "spread(x, x)", spread=rename(spread, "spread"))
    run_sanitized([(p, [x])], cc, flags=["-O3"], sanitizers=[])
    assert x.tolist() == [0, 0, 2, 2, 4, 4, 6, 6]


def test_sites_must_agree_in_precision_but_not_in_the_kind_of_dram():
    def outlined_with(first, second):
        body = (
            f"t: {first}\nu: {second}\nfor i in seq(0, 4):\n t[i] = x[i]\n"
            "for i in seq(0, 4):\n u[i] = t[i]\nfor i in seq(0, 4):\n y[i] = u[i]"
        )
        p = snippet("x: f32[4], y: f32[4]", body, STACK=DRAM_STACK, STATIC=DRAM_STATIC)
        return outline(p, "for i in _: _", "copy")[0]

    x, y = np.float32([1, 2, 3, 4]), np.zeros(4, np.float32)
    outlined_with("f32[4] @ STACK", "f32[4] @ STATIC")(x, y)
    assert y.tolist() == x.tolist()
    with pytest.raises(SchedulingError, match="differ in precision"):
        outlined_with("f32[4]", "f64[4]")
