"""Every instruction on the host model against its body, and what `replace` makes of them."""

from __future__ import annotations

import numpy as np
import pytest

from schedc import proc_from_source
from schedc.platforms import gemmini
from schedc.platforms.gemmini import *
from schedc.platforms.gemmini.counting import count_instructions
from schedc.platforms.gemmini.instructions import INSTRUCTIONS
from schedc.platforms.gemmini.platform import MOVES, PRODUCTS, SETTERS

OPERATIONS = [name for name in INSTRUCTIONS if not name.startswith("config_")]
SIGNATURE = """
def trial(n: size, m: size, k: size, q: size, scale: f32, act: bool, x: i8[32, 70], y: i32[16, 19],
          narrow: i8[{count}, 64, 21], wide: i32[{count}, 16, 17]):
    assert n <= 16 and m <= 16 and k <= 16 and q <= 4
    u: i8[4, 16, 16] @ GEMM_SCRATCH
    v: i8[4, 16, 16] @ GEMM_SCRATCH
    p: i8[4, n, 16] @ GEMM_SCRATCH
    sums: i32[2, 16, 16] @ GEMM_ACCUM
    ld_i8_block(16, 4, x[16:32, 3:67], u)
"""


def setting_for(name):
    channel = name[-4:] if "_id" in name else ""
    choices = {
        "matmul": "config_matmul()",
        "product": "config_matmul()",
        "zero": "config_zero()",
        "i32_vector": "config_ld_acc_i32_vector(True)",
        "vector": "config_ld_i8(1)",
        "st_acc_i8": "config_st_acc_i8(scale, stride(narrow, 1), act)",
        "st_acc_i32": "config_st_acc_i32(4 * stride(wide, 1))",
        "i32": "config_ld_i8(4 * stride(y, 0))",
        "s2": "config_ld_i8_s2_id1(stride(x, 0))",
        "ld": f"config_ld_i8{channel}(stride(x, 0))",
    }
    return next(call for word, call in choices.items() if word in name)


def trial_of(name, at):
    """Statements that call it among rows of known content, and then show those rows."""
    is_packed, is_vector = name in ("ld_i8_block_id2", "zero_block_id2"), "vector" in name
    in_sums = "acc" in name or "matmul" in name or "product" in name
    tile = "sums[1, 0:n, :]" if in_sums else "v[1, 0:n, :]"
    source = "y[0:n, 1:1 + m]" if "i32" in name else "x[0:n, 1:1 + m]"
    args = dict(n="n", m="m", N="n", M="m", K="k", scale="scale", act="act", src=source, dst=tile)
    args |= dict(A="u[1, 0:n, :]", B="u[2, 0:k, :]", C=tile)
    if "st_" in name:
        args["src"], args["dst"] = tile, f"{'wide' if 'i32' in name else 'narrow'}[{at}, 0:n, 0:m]"
    elif "block" in name:
        args |= dict(m="q", src="x[0:n, 1:1 + 16 * q]", dst=f"{'vp'[is_packed]}[0:q, 0:n, :]")
    elif is_vector:
        args |= dict(src="y[2:3, 1:17]") if in_sums else dict(src="x[2, 1:17]", dst="v[1, 3, :]")
    elif name.endswith(("s2", "s2_id1")):
        args["src"] = "x[0:2 * n - 1, 1:1 + m]"
    yield (
        "ld_acc_i32(16, 16, y[:, 3:], sums[1])" if in_sums else "ld_i8_block(16, 4, x[:16, :64], v)"
    )
    yield from ("config_ld_i8_id1(5)", "config_ld_i8_id2(7)")
    if name.startswith("do_"):
        yield setting_for(name)
    yield f"{name}({', '.join(args[p.name()] for p in INSTRUCTIONS[name].args())})"
    if "st_" in name:
        return
    if in_sums:
        yield f"st_acc_i32(16, 16, sums[1], wide[{at}, :, 0:16])"
    else:
        count, rows, held = ("q", "n", "p") if is_packed else (4, 16, "v")
        yield f"for j in seq(0, {count}):"
        yield f"    st_i8({rows}, 16, {held}[j], narrow[{at}, 16 * j:16 * j + {rows}, 0:16])"


@pytest.fixture(scope="module")
def trial():
    lines = [line for at, name in enumerate(OPERATIONS) for line in trial_of(name, at)]
    source = SIGNATURE.format(count=len(OPERATIONS)) + "".join(f"    {s}\n" for s in lines)
    p = proc_from_source(source, vars(gemmini))
    return p, p.compile("gemmini", opt="-O0")


@pytest.mark.parametrize(
    "sizes, scale, act, largest",
    [
        ((16, 16, 16, 4), 2.0**-24, False, None),
        ((1, 1, 1, 1), -3.0, True, None),
        ((5, 15, 3, 2), 0.5, False, 300),
        ((15, 7, 9, 3), 0.3, True, 500),
    ],
)
def test_each_instruction_does_what_its_body_says(trial, sizes, scale, act, largest):
    rng = np.random.default_rng(sizes)

    def spread(kind, shape):
        limits = np.iinfo(kind)
        values = rng.integers(limits.min, limits.max, shape, kind, endpoint=True)
        return np.where(
            rng.random(shape) < 0.3, rng.choice([limits.min, limits.max], shape), values
        )

    x, y = spread(np.int8, (32, 70)).astype(np.int8), spread(np.int32, (16, 19)).astype(np.int32)
    y = y % (2 * largest) - largest if largest else y
    results = []
    for run in trial[0].interpret, trial[1]:
        narrow = np.ones((len(OPERATIONS), 64, 21), np.int8)
        wide = np.ones((len(OPERATIONS), 16, 17), np.int32)
        run(*sizes, scale, act, x, y, narrow, wide)
        results.append([(a.tobytes(), b.tobytes()) for a, b in zip(narrow, wide)])
    assert [name for name, a, b in zip(OPERATIONS, *results) if a != b] == []


@pytest.mark.parametrize("name", [name for name in OPERATIONS if name.endswith("_v2")])
def test_a_v2_form_inlines_to_its_plain_form(name):
    """Their lineage is declared, so this is what it rests on."""
    whole, p = INSTRUCTIONS[name.removesuffix("_v2").removesuffix("_s2")], INSTRUCTIONS[name]
    assert p.is_eq(whole)
    p = inline(inline(p, p.body()[1]), p.body()[0])
    for window in [s for s in p.body() if isinstance(s, WindowStmtCursor)]:
        p = inline_window(p, window)
    text = [str(simplify(q)).partition("Config")[2] for q in (p, whole)]
    for field in "scale", "act":  # which the `do_` form reads where they were just written
        text = [each.replace(f"ConfigStore.{field}", field) for each in text]
    assert text[0] == text[1] != ""


@proc
def product(n: size, m: size, k: size, A: i8[n, k], B: i8[k, m], C: i32[n, m], D: i32[n, m]):
    assert n <= 16 and m <= 16 and k <= 16
    a: i8[16, 16] @ GEMM_SCRATCH
    b: i8[16, 16] @ GEMM_SCRATCH
    c: i32[2, 16, 16] @ GEMM_ACCUM
    for i in seq(0, n):
        for j in seq(0, k):
            a[i, j] = A[i, j]
    for i in seq(0, k):
        for j in seq(0, m):
            b[i, j] = B[i, j]
    for i in seq(0, n):
        for j in seq(0, m):
            c[0, i, j] = C[i, j]
    for i in seq(0, n):
        for j in seq(0, m):
            c[1, i, j] = 0
    for t in seq(0, 2):
        for i in seq(0, n):
            for j in seq(0, m):
                for r in seq(0, k):
                    c[t, i, j] += i32(a[i, r]) * i32(b[r, j])
    for i in seq(0, n):
        for j in seq(0, m):
            C[i, j] = c[0, i, j]
    for i in seq(0, n):
        for j in seq(0, m):
            D[i, j] = c[1, i, j]


def test_replace_finds_the_setter_of_each_move_and_product():
    p = product
    for instr in *MOVES[:4], *PRODUCTS, MOVES[4]:
        with pytest.raises(SchedulingError, match="Config"):
            replace(p, "for i in _: _", instr)
        p = replace(p, "for i in _: _", instr, setters=SETTERS)
    p = replace(p, "for i in _: _", MOVES[4])  # which is configured already
    p = hoist_config(p, "config_matmul()", p.body().before())
    rng = np.random.default_rng(0)
    A, B = (rng.integers(-128, 128, shape, np.int8) for shape in [(5, 7), (7, 3)])
    C, D = np.ones((2, 5, 3), np.int32)
    assert count_instructions(p, A=A, B=B, C=C, D=D) == (2, 4, 2, 6, 3)
    assert np.array_equal(D, A.astype(np.int32) @ B) and np.array_equal(C, D + 1)
