"""An index that is computed from data is proved in bounds, with wrapping taken into account."""

import pickle
from textwrap import indent

import numpy as np
import pytest

from schedc import SchedcError, SchedcTypeError, proc_from_source
from schedc.platforms import get
from schedc.stdlib import scheduling as s
from tests.support.comparison import assert_same, inputs, run
from tests.support.snippets import snippet

SIGNATURE = "n: size, q: ui8[n], a: i32[n], u: ui64[n], x: f32[n], t: f32[16], y: f32[n]"


def looped(body, before=""):
    return snippet(SIGNATURE, f"{before}\nfor i in range(n):\n{indent(body, ' ')}".lstrip(), np=np)


SAFE = [
    "y[i] = t[q[i] & 15] + t[q[i] >> 4]",
    "y[i] = t[(a[i] >> 28) + 8]",
    "y[i] = t[(a[i] * a[i]) % 16] + t[u[i] >> 60]",
    "y[i] = t[(a[i] & 5) | (a[i] & 10)] + t[(q[i] & 3) * (q[i] >> 6)]",
    "y[i] = t[min(max(a[i] ^ 1, 0), 15)]",
    "y[i] = t[int(min(max(x[i], 0.0), 15.0))]",
    "y[i] = t[8 * (i % 2) + (q[i] & 7)]",
    "y[i] = x[a[i] % n]",
    "b = a[i] & 15\nt[b] += x[i]",
    "b = a[i] * 3\nif 0 <= b < n:\n y[b] = x[i]",
    "b = a[i]\ny[i] = t[b] if 0 <= b and b < 16 else 0.0",
    "b = a[i]\nif b < 0:\n b = 0\nelif b > 15:\n b = 15\ny[i] = t[b]",
    "b = a[i]\nif 0 <= b < 16:\n y[i] = t[b] * np.float32(b)",
    "if 0 <= a[i] and a[i] < 16:\n b = a[i]\n y[i] = t[b]",
    "b = a[i]\nif 0 <= b < 15:\n y[i] = t[b] + t[b + 1]",
    "b = q[i]\nc = q[n - 1 - i]\nif b < c < 16:\n y[i] = t[b]",
    "b = u[i]\nif b < n:\n y[i] = x[b]",
    "a[i] += 1\nif 0 <= a[i] < n:\n y[i] = x[a[i]]",
    "b = q[i] & 7\nfor j in range(b, b + 8):\n y[i] += t[j]",
    "b = q[i] >> 5\nrow = t[b:b + 4]\ny[i] = row[3]",
    ("if x[i] > 0.0:\n y[k] = x[i]\n k += 1", "k = 0"),
    ("y[i] = x[best]\nif x[i] > x[best]:\n best = i", "best = 0"),
    ("y[i] = t[state]\nstate = (state * 5 + q[i]) & 15", "state = 0"),
    ("y[k] = x[i]\nk -= 1", "k = n - 1"),
    "lo, hi = 0, n\nfor _ in range(8):\n if lo < hi:\n  mid = (lo + hi) // 2\n"
    "  if x[mid] < y[i]:\n   lo = mid + 1\n  else:\n   hi = mid\ny[i] = lo",
]

UNSAFE = [
    "y[i] = t[q[i] & 31]",
    "y[i] = t[q[i] >> 3]",
    "y[i] = t[a[i] >> 28]",
    "y[i] = t[min(abs(a[i]), 15)]",  # the least value is its own `abs`
    "y[i] = t[min(max(a[i], 0) * 2 | 0, 15)]",
    "y[i] = t[(a[i] & 15) | 16]",
    "y[i] = t[int(min(x[i], 15.0))]",
    "y[i] = x[(a[i] ^ 1) % a[i]]",
    "b = a[i]\nif b < 16:\n y[i] = t[b]",
    "b = a[i]\nif b >= 0 and b + 1 < 16:\n y[i] = t[b]",
    "b = a[i] & 15\nb += 1\ny[i] = t[b]",
    "b: i8 = q[i]\nif q[i] >= 0:\n y[i] = t[min(b, 15)]",
    "b = u[i]\nif b > 0:\n y[i] = t[min(i64(b), 15)]",
    "if 0 <= a[i] < n:\n a[0] = 99\n y[i] = x[a[i]]",
    "b = a[i] & 15\nfor j in range(2):\n y[i] = t[b]\n b += 1",
    "b: i32\nif x[i] > 0.0:\n b = 3\ny[i] = t[b]",
    "b = q[i] & 31\nif i < 0:\n b = (b & i) * (b << i)\ny[i] = t[b]",
    ("k += 1\ny[k] = x[i]", "k = 0"),
    ("y[k] = x[i]\nk += 1", "k: i8 = 0"),
    ("y[k] = x[i]\nk += 2", "k = 0"),
]


def define(case):
    return looped(*case) if isinstance(case, tuple) else looped(case)


@pytest.mark.parametrize("case", SAFE, ids=range(len(SAFE)))
def test_a_safe_index_is_proved_and_means_what_it_means_in_python(case):
    p = define(case)
    assert proc_from_source(str(p)) == p == pickle.loads(pickle.dumps(p))
    body, before = case if isinstance(case, tuple) else (case, "")
    python, kernel = f"{before}\nfor i in range(n):\n{indent(body, ' ')}", p.compile(opt="-O0")
    for rough in True, False:
        args = next(inputs(p, rough, n=7))
        wanted = {a.name(): np.copy(v) if np.ndim(v) else v for a, v in zip(p.args(), args)}
        with np.errstate(all="ignore"):
            exec(python, {"np": np}, wanted)
        interpreted = run(p, args)
        kernel(*args)
        for name, first, second in zip(wanted, interpreted, args):
            np.testing.assert_array_equal(first, wanted[name], err_msg=name)
            np.testing.assert_array_equal(second, wanted[name], err_msg=name)


@pytest.mark.parametrize("case", UNSAFE, ids=range(len(UNSAFE)))
def test_an_index_that_may_be_out_of_bounds_is_refused(case):
    with pytest.raises(SchedcTypeError, match="stays within"):
        define(case)


def test_a_local_keeps_what_an_assert_says_of_its_value():
    p = snippet(
        "n: size, m: size, ptr: i32[n + 1], v: f32[m], y: f32[n]",
        "assert all(0 <= ptr[k] <= m for k in seq(0, n + 1))\n"
        "for i in range(n):\n lo, hi = ptr[i], ptr[i + 1]\n"
        " for j in range(lo, hi):\n  y[i] += v[j]",
    )
    assert "lo" not in str(p)
    for each in p, s.vectorize(p, "j", get("c")):
        y = np.zeros(3, np.float32)
        each(ptr=np.int32([0, 2, 1, 4]), v=np.float32([1, 2, 4, 8]), y=y)
        assert y.tolist() == [3, 0, 14]


@pytest.mark.parametrize(
    "body",
    ["for j in range(b):\n b = 0", "row = t[b:16]\nb = 0\ny[i] = row[0]", "w: f32[b + 1]"],
)
def test_what_a_rewrite_could_evaluate_again_may_not_change(body):
    with pytest.raises(SchedcTypeError, match=r"is written while|not affine"):
        looped(f"b = q[i] & 7\n{body}")


def rewrites(p):
    """Many small rewrites, of which some are wrong for the procedure."""
    for statement in p.find("_ = _", many=True) + p.find("_ += _", many=True):
        yield lambda c=statement: s.reorder_stmts(p, c.expand(0, 1))
        yield lambda c=statement: s.inline_assign(p, c)
        yield lambda c=statement: s.merge_writes(p, c.expand(0, 1))
        yield lambda c=statement: s.fold_into_reduce(p, c)
        yield lambda c=statement: s.fission(p, c.after())
        yield lambda c=statement: s.bind_expr(p, [c.rhs()], "bound")
        yield lambda c=statement: s.extract_subproc(p, c, "part")[0]
        yield lambda c=statement: s.stage_mem(p, c, "t[0:8]", "staged")
        yield lambda c=statement: s.split_reduction(p, "i", c, 2)
    yield lambda: s.flatten_branch(p, "if _: _")
    yield lambda: s.eliminate_dead_code(p, "if _: _")
    yield lambda: s.stage_mem(p, "for i in _: _", "t[0:16]", "staged")
    yield lambda: s.lift_alloc(p, "b: _")
    yield lambda: s.divide_loop(p, "i", 4, ["io", "ii"], tail="cut")
    yield lambda: s.simplify(p)


@pytest.mark.parametrize(
    "body",
    [
        "b = q[i] >> 4\nt[b] += 1.0\nb = q[i] & 15\nt[b] += x[i]\ny[i] = t[b]",
        "b = q[i] >> 4\nt[b] = x[i]\nb = 15 - b\ny[i] = t[b]\nt[0] += 1.0",
        "b = a[i] * 3\nif 0 <= b < 16:\n y[i] = t[b]\n t[b] = t[b] + x[i]\ny[i] += t[q[i] >> 4]",
    ],
)
def test_a_rewrite_keeps_the_meaning_or_refuses(body):
    p, accepted = looped(body.replace("q[i]", "ui8(85 * q[i] + i)")), 0
    for rewrite in rewrites(p):
        try:
            q = rewrite()
        except SchedcError as error:
            assert "InternalError" not in type(error).__name__, error
            continue
        accepted += 1
        assert_same(p, q, trials=3, n=9)
    assert accepted >= 8


def test_a_new_precision_is_proved_again():
    p = looped("y[i] = t[q[i] >> 4]")
    with pytest.raises(SchedcError, match="stays within"):
        s.set_precision(p, "q", "i8")


def test_replace_fits_an_index_that_is_computed_alike():
    look_up = snippet(
        "table: [f32][16], code: [i32][4], out: [f32][4]",
        "for k in seq(0, 4):\n out[k] = table[code[k] & 15]",
    )
    text = "c: i32[4]\nfor j in seq(0, 4):\n c[j] = a[j] * 7\nfor j in seq(0, 4):\n y[j] = t[{}]"
    p = snippet("a: i32[4], t: f32[16], y: f32[4]", text.format("c[j] & 15"))
    assert_same(p, s.replace(p, p.body()[2], look_up), rough=True)
    p = snippet("a: i32[4], t: f32[16], y: f32[4]", text.format("c[j] & 7"))
    with pytest.raises(SchedcError, match="does not fit"):
        s.replace(p, p.body()[2], look_up)


@pytest.mark.parametrize("window", ["h[0:8]", "h[0:4]", "h[4]"])
def test_staging_a_buffer_that_gives_its_own_index(window):
    p = snippet("h: i32[8]", "for i in range(3):\n h[h[4] & 3] += i\n h[4] += 1")
    assert_same(p, s.stage_mem(p, "for i in _: _", window, "copy"))
