"""`function`: the compiled call and the one in Python must give the same results and refusals."""

from __future__ import annotations

import copy
import gc
import inspect
import pickle
import sys

import ml_dtypes
import numpy as np
import pytest

from schedc import SchedcError, SchedcMemoryError, config, function, proc, proc_from_source
from schedc.functions import base
from schedc.libs.memories import DRAM_STATIC
from schedc.stdlib.scheduling import *

RNG = np.random.default_rng(0)
SCALED = """
def scaled(rows: natural, n: size, x: {x}[rows, n], w: {0}[n], gain: {0}, y: {0}[rows, n]):
    for r in range(rows):
        for i in range(n):
            y[r, i] = x[r, i] * w[i] + gain
"""


def variant(kind, x=None):
    return proc_from_source(SCALED.format(kind, x=x or kind))


KINDS = {"f32": np.float32, "f64": np.float64, "f16": np.float16, "bf16": ml_dtypes.bfloat16}
scaled = function([variant(kind) for kind in KINDS], outputs="y", batch="rows")
windowed = function(variant("f32", "[f32]"), outputs="y", batch="rows")


def values(*shape, dtype=np.float32):
    return RNG.integers(-8, 8, shape).astype(dtype)


def unaligned(array):
    room = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    room[...] = array
    return room


def both_ways(f, *args, **kwargs):
    """Its results from the call in Python, and then from the compiled one."""
    return f._slow_call(*args, **kwargs), f(*args, **kwargs)


@pytest.fixture
def compiled_only(monkeypatch):
    return lambda: monkeypatch.setattr(base, "Call", None)


LAYOUTS = {
    "no leading": values(5),
    "one": values(3, 5),
    "many": values(2, 1, 3, 2, 5),
    "transposed": values(5, 3).T,
    "leading transposed": values(2, 3, 5).transpose(1, 0, 2),
    "sliced": values(4, 6, 10)[::2, 1:4, ::2],
    "evenly sliced": values(2, 6, 10)[:, ::2, :5],
    "reversed": values(2, 3, 5)[::-1, ::-1, ::-1],
    "broadcast": np.broadcast_to(values(5), (2, 3, 5)),
    "unaligned": unaligned(values(3, 5)),
}


@pytest.mark.parametrize("f", [scaled, windowed], ids=["dense", "window"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_taken_in_compiled_code_and_left_as_it_was(f, layout, compiled_only):
    x, w = LAYOUTS[layout], values(10)[::2]
    before = x.copy()
    results = [f._slow_call(x, w, 2)]
    compiled_only()
    for y in *results, f(x, w, 2), f(gain=2.0, w=w, x=x), f(x, w, np.float32(2)):
        assert y.dtype == np.float32 and y.shape == x.shape and y.flags.c_contiguous
        assert (y == before * w + 2).all() and (x == before).all()


@pytest.mark.parametrize("shape", [(0, 5), (2, 0, 5), (0, 3, 5)])
def test_empty_batches(shape):
    for y in both_ways(scaled, values(*shape), values(5), 1.0):
        assert y.shape == shape


def test_a_numpy_scalar_is_a_batch_of_one():
    p = proc_from_source("def f(n: size, x: f32[n], y: f32[n]):\n for i in range(n): y[i] = -x[i]")
    for y in both_ways(function(p, outputs="y", batch="n"), np.float32(3)):
        assert y.shape == () and y == -3


@pytest.mark.parametrize("dtype", KINDS.values())
def test_the_arrays_choose_the_kernel(dtype, compiled_only):
    x, w = values(2, 5, dtype=dtype), values(5, dtype=dtype)
    scaled(x, w, 0.5)
    compiled_only()
    y = scaled(x, w, 0.5)
    assert y.dtype == dtype and (y == x * w + dtype(0.5)).all()


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_a_python_float_is_rounded_once_to_a_narrow_type(dtype):
    zero, eps = np.zeros(1, dtype), float(ml_dtypes.finfo(dtype).eps)
    ties = [1 + eps * k / 2 + nudge for k in (1, 3, 2 / eps - 1) for nudge in (-1e-12, 0, 1e-12)]
    edges = [0.0, 65504.0, 65520.0, 3.39e38, 1e300, 6.1e-5, 3e-8, 1e-40, 5e-324, np.inf]
    for gain in (sign * g for g in (*ties, *edges, *RNG.lognormal(0, 8, 40)) for sign in (1, -1)):
        slow, compiled = both_ways(scaled, zero, zero, float(gain))
        assert slow.tobytes() == compiled.tobytes()
    assert scaled(zero, zero, 1 + eps / 2 + 1e-12)[0] == 1 + eps


@pytest.mark.parametrize(
    "change, message",
    [
        ({"x": values(3, 5, dtype=np.int32)}, "`x` must hold float32 or float64 or .* not int32"),
        ({"w": values(5, dtype=np.float64)}, "`w` must hold float32 when `x` holds float32"),
        ({"x": values(3, 5, dtype=">f4")}, "`x` must hold float32, .* byte order"),
        ({"w": values(4)}, r"`w` must have shape \(5,\)"),
        ({"w": values(1, 5)}, "`w` must have rank 1"),
        ({"x": values()}, "`x` must have rank 1 or more"),
        ({"x": [1.0] * 5}, "`x` must be an array"),
        ({"x": values(3, 0), "w": values(0)}, "`n`.*natural"),
        ({"gain": "1"}, "`gain` must be a number"),
        ({"y": values(3, 5)}, "`y` is an output"),
        ({"n": 5}, "there is no argument `n`"),
    ],
)
def test_a_refusal_names_the_parameter(change, message):
    good = {"x": values(3, 5), "w": values(5), "gain": 1.0}
    scaled(**good)
    with pytest.raises(SchedcError, match=f"(?s)^scaled: .*{message}"):
        scaled(**good | change)


@proc
def moments(m: size, n: size, a: f32[m, n], b: f32[m, n], dot: f32[m], total: f32, seen: i32[m]):
    for i in range(m):
        seen[i] += 1
        for j in range(n):
            dot[i] += a[i, j] * b[i, j]
            total += a[i, j]


def test_outputs_that_are_added_to_start_as_zero_and_other_written_arrays_change_in_place():
    f = function(moments, outputs=("total", "dot"), batch="m")
    assert list(inspect.signature(f).parameters) == ["a", "b", "seen"]
    a, b, counts = values(2, 3, 4), values(2, 3, 4), np.zeros((3, 4), np.int32)
    for seen in counts[:, ::2].T, counts[:2, :3].copy():
        for _ in range(2):
            np.full((2, 3), np.nan, np.float32)  # for the allocator to hand out again
            total, dot = f(a, b, seen)
            assert total.shape == () and total == a.sum() and (dot == (a * b).sum(-1)).all()
        assert (seen == 2).all()
    assert counts.sum() == 12
    with pytest.raises(ValueError, match=r"`b` must have the leading dimensions of `a`, \(2, 3\)"):
        f(a, b.reshape(3, 2, 4), seen)
    with pytest.raises(ValueError, match="`seen` is written, but it is read-only"):
        f(a, b, np.broadcast_to(np.int32(0), (2, 3)))
    with pytest.raises(TypeError, match="lacks `b`, `seen`"):
        f(a)


@pytest.mark.parametrize(
    "body, is_zeroed",
    [
        ("for i in range(n): y[i] = x[i]", False),
        ("for i in range(n):\n    y[i] = 0.0\n    y[i] += x[i]", False),
        ("for i in range(n - 1): y[i] = x[i]", True),
        ("for i in range(n):\n    if x[i] > 0.0: y[i] = x[i]", True),
        ("for i in range(n): y[i] = max(y[i], x[i])", True),
    ],
)
def test_only_an_output_that_is_proved_overwritten_starts_unset(body, is_zeroed):
    from schedc.functions.building import outputs_to_zero

    p = proc_from_source(f"def f(n: size, x: f32[n], y: f32[n]):\n  {body}")
    p = divide_loop(p, "i", 4, ["io", "ii"], tail="guard")
    assert outputs_to_zero(p, ["y"]) == ["y"] * is_zeroed


def test_sizes_that_no_shape_fixes_are_arguments_and_extents_may_read_data():
    @proc
    def spread(n: size, k: size, ends: i32[n], flip: bool, y: i32[ends[n - 1], k]):
        assert ends[n - 1] >= 1
        assert k <= 1000000000000000
        for i in range(ends[n - 1]):
            if flip:
                y[i, k - 1] = 1

    f, ends = function(spread, outputs="y"), np.int32([1, 3])
    for y in *both_ways(f, ends, True, 2), f(ends, k=2, flip=True):
        assert y.tolist() == [[0, 1]] * 3
    with pytest.raises(ValueError, match="break `assert ends"):
        f(np.int32([1, -3]), True, 2)
    with pytest.raises(SchedcMemoryError, match="the output `y`"):
        f(ends, True, 10**15)


def test_arrays_are_copied_to_meet_asserts_on_strides_and_alignment():
    @proc
    def fussy(m: size, n: size, a: [f32][m, n], b: [f32][m, n], y: [f32][m, n]):
        assert stride(a, 1) == 1 and stride(b, 0) == 1 and stride(y, 0) == 1
        assert aligned(a, 128) and aligned(y, 256)
        for i in range(m):
            for j in range(n):
                y[i, j] = a[i, j] - b[i, j]

    f = function(fussy, outputs="y")
    for a, b in (values(3, 4), values(3, 4)), (values(4, 3).T, values(4, 3).T):
        for y in both_ways(f, a, b):
            assert (y == a - b).all() and y.flags.c_contiguous


def test_config_fields_and_shared_storage():
    @config
    class Scratch:
        last: f32

    @proc
    def kept(x: f32[2], y: f32[2]):
        y[0] = Scratch.last
        Scratch.last = x[1]
        y[1] = Scratch.last

    @proc
    def static(x: f32[2], y: f32[2]):
        t: f32[2] @ DRAM_STATIC
        kept(x, t)
        for i in range(2):
            y[i] = t[i]

    for p in kept, static:
        for y in both_ways(function(p, outputs="y"), np.float32([3, 4])):
            assert y.tolist() == [0, 4]


@pytest.mark.parametrize(
    "procs, options, message",
    [
        (len, {}, "takes a procedure"),
        ([], {}, "takes a procedure"),
        (moments, {"outputs": "dots"}, "`dots`, which is no parameter"),
        (moments, {"outputs": "a"}, "`a` is never written"),
        (moments, {"outputs": ["dot", "dot"]}, "twice"),
        (moments, {"outputs": 3}, "by strings"),
        (moments, {"batch": "n"}, "first extent of an input"),
        (moments, {"batch": ""}, "no parameter"),
        ([moments, moments], {}, "same types"),
        ([moments, variant("f32")], {}, "more than their element types"),
    ],
)
def test_bad_declarations(procs, options, message):
    with pytest.raises(SchedcError, match=message):
        function(procs, **options)


def test_it_pickles_copies_and_leaks_nothing():
    x, w = values(2, 3, 10)[..., ::2], values(5)
    assert (pickle.loads(pickle.dumps(windowed))(x, w, 1) == x * w + 1).all()
    assert copy.deepcopy(scaled) is scaled
    assert scaled.procedure_for(x, w, 1).args()[2].type().name == "F32"
    scaled(x, w, 1)
    gc.collect()
    before = sys.getrefcount(x), sys.getallocatedblocks()
    for _ in range(1000):
        scaled(x, w, np.float32(1))
    assert sys.getrefcount(x) == before[0] and sys.getallocatedblocks() < before[1] + 200
