from __future__ import annotations

import numpy as np
import pytest
from ml_dtypes import bfloat16

from schedc import *
from schedc.libs.memories import DRAM_STACK, Memory
from schedc.platforms import get, native
from schedc.stdlib.blocking import block_product, register_block, tensorize
from schedc.stdlib.scheduling import *
from tests.support.snippets import snippet

SIZES = [(1, 1, 1), (4, 8, 4), (7, 19, 21), (13, 33, 10)]
NUMPY = {"f32": "f4", "i32": "i4", "i16": "i2", "i8": "i1", "ui8": "u1", "bf16": bfloat16}


class TILE(Memory):
    """Storage that only instructions can touch."""

    @classmethod
    def alloc(cls, new_name, prim_type, shape, srcinfo):
        return f"{prim_type} {new_name}[{' * '.join(shape)}];"

    @classmethod
    def free(cls, new_name, prim_type, shape, srcinfo):
        return ""

    @classmethod
    def window(cls, basetyp, baseptr, indices, strides, srcinfo):
        return f"{baseptr}[{' + '.join(f'({i}) * ({s})' for i, s in zip(indices, strides))}]"


def unit(name, signature, loops, statement, c):
    """An instruction whose C is the same loops, over `{x}(row, column)`."""
    head = "".join(f"{' ' * (k + 1)}for {v} in seq(0, {n}):\n" for k, (v, n) in enumerate(loops))
    source = f"def {name}({signature}):\n{head}{' ' * (len(loops) + 1)}{statement}\n"
    nest = "".join(
        f"for (int {v} = 0; {v} < {n if isinstance(n, int) else f'{{{n}}}'}; {v}++) "
        for v, n in loops
    )
    return instr_from_source(source, nest + c, names={"TILE": TILE})


def at(name, row, column):
    return f"(&{{{name}_data}})[({row}) * {{{name}:stride0}} + ({column}) * {{{name}:stride1}}]"


def tile_product(memory=""):
    """As AMX's: `b` holds each column's terms in pairs."""
    shapes = f"c: [i32][3, 4]{memory}, a: [i8][3, 4]{memory}, b: [i8][2, 8]{memory}"
    statement = "c[i, j] += i32(a[i, 2 * g + k]) * i32(b[g, 2 * j + k])"
    c = f"{at('c', 'i', 'j')} += {at('a', 'i', '2 * g + k')} * {at('b', 'g', '2 * j + k')};"
    return unit("multiply", shapes, [("i", 3), ("g", 2), ("j", 4), ("k", 2)], statement, c)


def tile_moves():
    def copy(name, kind, rows, columns, to, source):
        shapes = f"d: [{kind}][{rows}, {columns}]{to}, s: [{kind}][{rows}, {columns}]{source}"
        c = f"{at('d', 'i', 'j')} = {at('s', 'i', 'j')};"
        return unit(name, shapes, [("i", rows), ("j", columns)], "d[i, j] = s[i, j]", c)

    loops, cleared = [("i", 3), ("j", 4)], f"{at('d', 'i', 'j')} = 0;"
    return [
        copy("load_a", "i8", 3, 4, " @ TILE", ""),
        copy("load_b", "i8", 2, 8, " @ TILE", ""),
        copy("store", "i32", 3, 4, "", " @ TILE"),
        unit("clear", "d: [i32][3, 4] @ TILE", loops, "d[i, j] = 0", cleared),
    ]


def product(a="i8", b="i8", c="i32", term="i32(A[i, k]) * i32(B[k, j])", order="ijk"):
    shape = "N, K" if "B[j, k]" in term else "K, N"
    loops = "".join(
        f"{' ' * d}for {v} in seq(0, {'MNK'['ijk'.index(v)]}):\n" for d, v in enumerate(order)
    )
    arrays = f"A: {a}[M, K], B: {b}[{shape}], C: {c}[M, N]"
    return snippet(f"M: size, N: size, K: size, {arrays}", f"{loops}   C[i, j] += {term}")


def check_product(p, target="native", sizes=SIZES, opt="-O3"):
    kinds = [NUMPY[arg.type().spelling()] for arg in p.args()[3:]]
    kernel, rng = p.compile(target, opt=opt), np.random.default_rng(0)
    for m, n, k in sizes:
        A, B, C = (
            rng.integers(-128, 128, s).astype(t) for s, t in zip([(m, k), (k, n), (m, n)], kinds)
        )
        wanted = C + A.astype("i8") @ B.astype("i8")
        is_turned = str(p.args()[4].shape()[0]) == "N"
        kernel(A=A, B=B.T.copy() if is_turned else B, C=C)
        assert (wanted == C).all(), (m, n, k)


def is_all_in_calls(p):
    """Whether no plain statement still multiplies."""
    return "] * " not in str(p) and ") * " not in str(p)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "term, order", [("i32(A[i, k]) * i32(B[k, j])", "ijk"), ("B[j, k] * A[i, k]", "kji")]
)
def test_a_product_reaches_a_unit_with_a_memory_of_its_own(term, order):
    multiply, p = tile_product(" @ TILE"), product(term=term, order=order)
    q, made = tensorize(p, order[0], multiply, moves=tile_moves(), rc=True)
    assert made.call.subproc() == multiply and made.block == q.body()
    assert is_all_in_calls(q)
    check_product(q)


def test_a_unit_is_the_kernel_of_a_blocked_product():
    options = dict(tile=(2, 2), blocks={"j": 16, "k": 8}, moves=tile_moves())
    kernel = tile_product(" @ TILE")
    q = block_product(product(), "C[_] += _", "i", "i", "j", get("c"), kernel=kernel, **options)
    assert is_all_in_calls(q)
    check_product(q)


def test_copies_that_no_instruction_does_stay_as_loops():
    with pytest.warns(SchedcWarning, match="give one in `moves`"):
        q = tensorize(product(), "i", tile_product(" @ TILE"))
    check_product(set_memories(q))


def set_memories(p):
    p = inline(p, "multiply(_)")
    for alloc in p.find_all("_: _"):
        p = set_memory(p, alloc, DRAM_STACK) if alloc.mem() is TILE else p
    return p


def test_sizes_take_the_edges_and_operands_stay_where_they_lie():
    shapes = "n: size, m: size, d: size, c: [f32][n, m], a: [f32][n, d], b: [f32][d, m]"
    body = "for i in seq(0, n):\n for j in seq(0, m):\n  for k in seq(0, d):\n"
    body += "   c[i, j] += a[i, k] * b[k, j]"
    small = snippet(shapes, f"assert n <= 4 and m <= 8 and d <= 4\n{body}")
    q = tensorize(product("f32", "f32", "f32", "A[i, k] * B[k, j]"), "i", rename(small, "small"))
    assert is_all_in_calls(q) and "packed" not in str(q) and "tile" not in str(q)
    check_product(q)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["ui8_i8", "i16_left_shared", "i8_ui8_right_shared"])
def test_a_platforms_dot_products_need_no_moves(name):
    q = tensorize(product("ui8"), "i", native().instruction(f"dot_into_{name}", "i32"))
    assert is_all_in_calls(q)
    check_product(q)


def test_register_block_takes_a_kernel():
    p, kernel = product("ui8"), "dot_into_ui8_i8_left_shared"
    q, made = register_block(p, "i", native(), 3, 2, kernel=kernel)
    assert made.reductions and made.strips.is_ancestor_of(made.reductions[0])
    check_product(q)


@pytest.mark.filterwarnings("error")
def test_one_long_sum_gets_a_total_for_each_lane():
    p = snippet(
        "n: size, x: ui8[n], y: ui8[n], s: i32", "for i in seq(0, n):\n s += abs(x[i] - y[i])"
    )
    q = tensorize(p, "i", native().instruction("sad_into_ui8", "i32"))
    x, y = np.random.default_rng(0).integers(0, 256, (2, 203), np.uint8)
    q(x=x, y=y, s=(s := np.array(5, np.int32)))
    assert s == 5 + abs(x.astype(int) - y).sum()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "operation, statement",
    [
        ("transpose", "y[j, i] = x[i, j]"),
        ("mul", "y[j, i] = x[i, j] * (x[i, j] + 1.0)"),
        ("fma_into", "y[j, i] += x[i, j] * x[0, j]"),
    ],
)
def test_nests_that_sum_nothing(operation, statement):
    loops = "for i in seq(0, m):\n for j in seq(0, n):\n  "
    p = snippet("m: size, n: size, x: f32[m, n], y: f32[n, m]", loops + statement)
    q = tensorize(p, "i", native().instruction(operation, "f32"))
    x = np.arange(19 * 35, dtype=np.float32).reshape(19, 35) % 31
    got, wanted = np.ones((2, 35, 19), np.float32)
    q(x=x, y=got), p.interpret(x=x, y=wanted)
    assert (got == wanted).all()


def test_a_layer_with_a_local_total_and_zero_padding():
    p = snippet(
        "n: size, C: size, O: size, x: i8[n, C], w: i8[3, C, O], bias: i32[O], y: i8[n, O]",
        """
        for t in range(n):
            for o in range(O):
                total = bias[o]
                for d in range(3):
                    if 0 <= t + d - 1 < n:
                        for c in range(C):
                            total += x[t + d - 1, c] * w[d, c, o]
                y[t, o] = min(max(total >> 8, 0), 127)
        """,
    )
    q = tensorize(p, "t", tile_product())
    assert is_all_in_calls(q)
    check_equivalent(p, q)


@pytest.mark.parametrize(
    "p, message",
    [
        (product("ui8"), "i8 holds"),
        (product(term="i32(A[i, k]) + i32(B[k, j])"), "does not have the arithmetic"),
        (product(c="i16", term="A[i, k] * B[k, j]"), "does not have the arithmetic"),
        (product(term="i32(A[i, k]) * C[i, 0]"), "same value|swapped|arithmetic"),
    ],
)
def test_what_does_not_fit_is_refused(p, message):
    with pytest.raises(SchedulingError, match=message):
        tensorize(p, "i", tile_product())


def test_bad_arguments():
    with pytest.raises(SchedcError, match="expected an instruction"):
        tensorize(product(), "i", "multiply")
    with pytest.raises(SchedcError, match="instructions or a Platform"):
        tensorize(product(), "i", tile_product(), moves=["load"])
    with pytest.raises(SchedulingError, match="not a perfect nest"):
        tensorize(product(), "i", snippet("x: f32", "x = 0.0"))
