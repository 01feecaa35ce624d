"""The checked call. C, Python and the interpreter must accept and refuse the same things."""

from __future__ import annotations

import array
import multiprocessing
import pickle
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import nullcontext
from random import Random

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

from schedc import ConfigState, SchedcError, config, instr, proc
from schedc.libs.memories import DRAM_STATIC  # noqa: F401
from schedc.runtime.signature import Signature
from tests.support.guard_pages import guarded


@proc
def axpy(n: size, alpha: f32, x: f32[n], y: [f32][n]):
    for i in seq(0, n):
        y[i] += alpha * x[i]


@proc
def lookup(
    blocks: size, bags: size, skip: index, at: i32[bags + 1], q: [i8][32 * blocks], out: i8[bags]
):
    assert all(0 <= at[b] <= at[b + 1] < 32 * blocks for b in seq(0, bags))
    assert stride(q, 0) == 1 and aligned(q, 4)
    assert 3 * skip % 7 == 2
    for b in seq(0, bags):
        out[b] = q[at[b]]


@proc
def mark(m: size, n: size, on: bool, value: i16, x: [i16][m, n], y: [i16][m, n]):
    for i in seq(0, m):
        for j in seq(0, n):
            if on:
                y[i, j] = x[i, j] + value


@proc
def widen(n: size, a: bf16[n], b: [f8e4m3][n], out: bf16[n]):
    for i in seq(0, n):
        out[i] = f32(a[i]) * f32(b[i])


@pytest.fixture(params=["compiled", "interpreted"])
def way(request):
    return lambda p: p if request.param == "compiled" else p.interpret


@pytest.fixture
def python_checks(monkeypatch):
    """The calls that were checked in Python."""
    seen, bind = [], Signature.bind
    monkeypatch.setattr(Signature, "bind", lambda *args: seen.append(args) or bind(*args))
    return seen


def floats(n):
    return np.arange(1, n + 1, dtype=np.float32)


def lookup_arguments(**changes):
    q = np.arange(64, dtype=np.int8)
    return dict(skip=-4, at=np.int32([3, 3, 40, 63]), q=q, out=np.zeros(3, np.int8)) | changes


def test_ordinary_calls_are_checked_in_c_alone(python_checks):
    x, y = guarded(floats(5)), guarded(np.zeros(5, np.float32))
    axpy(5, 2, x, y)
    axpy(y=y[::-1], x=pickle.loads(pickle.dumps(x)), alpha=0.5)
    axpy.compile()(5, np.float32([1]), **{"".join("x"): x, "y": y})
    assert (y == 3 * x + x[::-1] / 2).all()
    arguments = lookup_arguments()
    lookup(**arguments)
    assert arguments["out"].tolist() == [3, 3, 40]
    assert not python_checks


def test_unusual_but_valid_calls_work(way):
    both = floats(8)
    way(axpy)(np.int64(4), np.float32(2), array.array("f", range(4)), both[1::2])
    assert both.tolist() == [1, 2, 3, 6, 5, 10, 7, 14]
    grid = np.arange(24, dtype=np.int16).reshape(4, 6)
    way(mark)(on=np.True_, value=-100, x=grid[:, 0::2], y=grid[:, 1::2])
    assert (grid[:, 1::2] == grid[:, 0::2] - 100).all()
    way(mark)(4, 6, True, 0, np.broadcast_to(np.int16(7), (4, 6)), grid)
    assert (grid == 7).all()


def test_a_dimension_of_one_element_has_whatever_stride_is_asserted(way):
    @proc
    def first(n: size, x: [f32][n], y: f32):
        assert stride(x, 0) == 1
        y = x[0]

    y = np.zeros((), np.float32)
    way(first)(x=floats(6).reshape(1, 6)[:, 3], y=y)
    assert y == 4


def read_only(values):
    values.flags.writeable = False
    return values


SHARED = floats(6)
BAD_AXPY = [
    (dict(x=np.ones(4)), TypeError, "must hold float32, not float64"),
    (dict(y=np.ones(4, ">f4")), TypeError, "byte order"),
    (dict(y=[0.0] * 4), TypeError, "must be an array"),
    (dict(y=floats(5)), ValueError, r"shape \(4,\), not \(5,\), since n = 4"),
    (dict(y=floats(4).reshape(2, 2)), ValueError, "rank 1"),
    (dict(x=floats(8)[::2]), ValueError, "dense"),
    (dict(x=np.zeros(17, np.uint8)[1:].view(np.float32)), ValueError, "aligned"),
    (dict(y=read_only(floats(4))), ValueError, "read-only"),
    (dict(y=as_strided(floats(1), (4,), (0,))), ValueError, "overlap one another"),
    (dict(x=SHARED[:4], y=SHARED[:1:-1]), ValueError, "`x` and `y` overlap"),
    (dict(alpha=SHARED[3:4], y=SHARED[:4]), ValueError, "`alpha` and `y` overlap"),
    (dict(x=floats(0), y=floats(0)), ValueError, "at least 1"),
    (dict(n=4.0), TypeError, "integer"),
    (dict(n=True), TypeError, "integer"),
    (dict(n=1 << 70), ValueError, "range"),
    (dict(alpha="1"), TypeError, "number"),
    (dict(alpah=1), TypeError, "did you mean `alpha`"),
]


@pytest.mark.parametrize(("changes", "error", "message"), BAD_AXPY)
def test_a_bad_argument_is_refused_before_anything_runs(way, changes, error, message):
    arguments = dict(alpha=1.0, x=floats(4), y=floats(4)) | changes
    before = np.array(arguments["y"])
    with pytest.raises(error, match=message) as caught:
        way(axpy)(**arguments)
    assert isinstance(caught.value, SchedcError) and __file__ in str(caught.value)
    assert (arguments["y"] == before).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (dict(at=np.int32([3, 2, 40, 63])), r"at\[b\] = 3, b = 0, at\[b \+ 1\] = 2"),
        (dict(at=np.int32([3, 3, 40, 64])), "= 64"),
        (dict(at=np.int32([-1, 3, 40, 63])), "= -1"),
        (dict(q=np.zeros(65, np.int8)), r"65, which is not `32 \* blocks`"),
        (dict(q=np.zeros(128, np.int8)[::2]), r"stride\(q, 0\) = 2"),
        (dict(q=np.zeros(66, np.int8)[2:]), "2 bytes past a 4-byte boundary"),
        (dict(skip=4), "skip = 4"),
        (dict(skip=(1 << 64) // 3 + 6), "skip = "),  # the assert holds modulo 2**64
        (dict(blocks=(1 << 59) + 2), "must have shape"),  # and so does the shape
    ],
)
def test_a_broken_assert_is_refused_with_the_values(way, changes, message):
    with pytest.raises(ValueError, match=message):
        way(lookup)(**lookup_arguments(**changes))


def test_c_and_python_agree_on_range_asserts(python_checks):
    @proc
    def ranged(n: size, m: size, lo: index, a: [i16][n, 2], b: ui8[m], y: f32):
        assert all(lo <= a[i, 0] and m > a[i, 0] >= 0 for i in seq(0, n))
        assert all(b[a[i, 0]] < 7 for i in seq(0, n))
        assert all(all(a[i, j] + b[0] <= 8 or a[i, j] == 7 for j in seq(0, 2)) for i in seq(1, n))
        y = 1.0

    rng, verdicts = np.random.default_rng(0), set()
    for _ in range(400):
        a = rng.integers(-1, 8, (2, rng.integers(1, 4))).astype(np.int16).T
        b, lo = guarded(rng.integers(0, 8, 6).astype(np.uint8)), int(rng.integers(-2, 2))
        is_valid = all(max(lo, 0) <= i < 6 and b[i] < 7 for i in a[:, 0])
        is_valid &= bool(((a[1:] + b[0] <= 8) | (a[1:] == 7)).all())
        verdicts.add(is_valid)
        python_checks.clear()
        with nullcontext() if is_valid else pytest.raises(ValueError, match="break `assert"):
            ranged(lo=lo, a=a, b=b, y=np.zeros((), np.float32))
        assert bool(python_checks) != is_valid
    assert verdicts == {True, False}


def test_missing_and_repeated_arguments_are_explained(way):
    x, y = floats(2), floats(2)
    with pytest.raises(TypeError, match="by keyword"):
        way(axpy)(1.0, x, y)
    with pytest.raises(TypeError, match="given twice"):
        way(axpy)(2, 1.0, x, y, x=x)
    with pytest.raises(TypeError, match="5 arguments"):
        way(axpy)(2, 1.0, x, y, y)
    with pytest.raises(TypeError, match="no shape determines"):
        way(lookup)(**{k: v for k, v in lookup_arguments().items() if k != "skip"})


@pytest.mark.parametrize("value", [32768, -32769, 1.0])
def test_a_number_is_never_cut_to_fit_an_integer_scalar(way, value):
    x, y = np.zeros((2, 1, 1), np.int16)
    with pytest.raises(SchedcError, match="`value`"):
        way(mark)(1, 1, True, value, x, y)


def test_overlap_is_judged_exactly_on_random_views():
    random, verdicts = Random(0), set()
    for _ in range(1500):
        memory = np.arange(100, dtype=np.int16)
        shape = random.randint(1, 3), random.randint(1, 3)
        x, y = (
            as_strided(
                memory[random.randint(40, 60) :], shape, [2 * random.randint(-8, 8) for _ in shape]
            )
            for _ in range(2)
        )
        read, written = set(x.flat), set(y.flat)  # each element holds its own position
        is_valid, expected = len(written) == y.size and not read & written, x + 100
        verdicts.add(is_valid)
        if is_valid:
            mark(*shape, True, 100, x, y)
            assert (y == expected).all()
        else:
            with pytest.raises(ValueError, match="overlap"):
                mark(*shape, True, 100, x, y)
    assert verdicts == {True, False}


class Exporter:
    """Shows nothing but DLPack, in its current or its older form."""

    def __init__(self, source, is_old=False):
        self.source, self.is_old = source, is_old

    def __dlpack__(self, **options):
        if self.is_old and options:
            raise TypeError("unexpected keyword")
        return self.source.__dlpack__(**options)


def test_dlpack_arrays_are_used_in_place_and_old_exports_only_read(way):
    y = np.zeros(8, np.float32)
    way(axpy)(4, 1, Exporter(floats(4), is_old=True), Exporter(y[::-2]))
    for output in Exporter(read_only(floats(4))), Exporter(y[::-2], is_old=True):
        with pytest.raises(ValueError, match="read-only"):
            way(axpy)(4, 1, floats(4), output)
    assert y.tolist() == [0, 4, 0, 3, 0, 2, 0, 1]


def test_a_mask_is_never_dropped(way):
    y, masked = floats(2), np.ma.array(floats(2), mask=[False, True])
    for bad in [
        {"x": masked},
        {"y": masked},
        {"alpha": np.ma.array(np.float32(2), mask=True)},
        {"n": np.ma.array(2, mask=True)},
    ]:
        with pytest.raises(ValueError, match=f"`{[*bad][0]}` has a mask"):
            way(axpy)(**{"n": 2, "alpha": 1, "x": floats(2), "y": y} | bad)
    way(axpy)(2, 1, np.ma.array(floats(2), mask=False), np.ma.array(y))
    assert y.tolist() == [2, 4]


@pytest.mark.filterwarnings("ignore:.*MaskedTensor")
def test_autograd_learns_of_writes_and_of_nothing_else(way):
    torch = pytest.importorskip("torch")
    for output in (lambda t: t, lambda t: t[::2], lambda t: t.detach(), torch.nn.Parameter):
        weights, saved = torch.ones(4, requires_grad=True), torch.ones(4)
        loss, y = (weights * saved).sum(), output(saved)
        with torch.no_grad():
            way(axpy)(4, 1, saved, floats(4))
            with pytest.raises(ValueError, match="shape"):
                way(axpy)(3, 1, floats(3), y)
        loss.backward(retain_graph=True)
        with torch.no_grad():
            way(axpy)(alpha=1, x=floats(len(y)), y=y)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
    with torch.inference_mode():
        way(axpy)(4, 1, floats(4), y := torch.ones(4))
    assert y.tolist() == [2, 3, 4, 5]
    with pytest.raises(ValueError, match="has a mask"):
        way(axpy)(4, 1, torch.masked.masked_tensor(saved, saved > 2), floats(4))


@proc
def ragged(n: size, row: i64[1], ends: i32[n + 1], x: f32[ends[n]], y: f32[ends[row[0]]]):
    assert 0 <= row[0] <= n
    assert ends[n] >= 1 and ends[row[0]] >= 1
    y[0] = x[0]


@pytest.mark.parametrize(
    ("n", "row"), [(1 << 50, 1), (-(1 << 50), 1), (2, 1 << 50), (2, -2), (2, 2**63 - 1), (2, 3)]
)
def test_checking_an_extent_never_reads_out_of_bounds(way, n, row):
    ends, y = np.int32([0, 2, 3]), np.zeros(2, np.float32)
    with pytest.raises(SchedcError):
        way(ragged)(n, np.int64([row]), ends, floats(3), y)
    assert not y.any()
    way(ragged)(row=np.int64([1]), ends=ends, x=floats(3), y=y)
    assert y[0] == 1


def test_a_failed_allocation_raises_and_is_then_forgotten():
    @instr('if ({n} > 9) SCHEDC_OUT_OF_MEMORY("tally");')
    def allocate(n: size):
        pass

    @proc
    def tally(n: size, calls: i32):
        calls += 1
        allocate(n)

    calls = np.zeros((), np.int32)
    for size in int, np.int64:  # checked in C, and in Python
        with pytest.raises(MemoryError, match="`tally` could not allocate") as caught:
            tally(size(10), calls)
        assert isinstance(caught.value, SchedcError)
        tally(size(9), calls)
    assert calls == 4


def test_ml_dtypes_arrays(way):
    a, b = floats(3).astype(ml_dtypes.bfloat16), floats(3).astype(ml_dtypes.float8_e4m3fn)
    out = np.zeros_like(a)
    way(widen)(a=a, b=b[::-1], out=out)
    assert out.tolist() == [3, 4, 3]
    with pytest.raises(TypeError, match="float8_e5m2"):
        way(widen)(a=a, b=b.view(ml_dtypes.float8_e5m2), out=out)


@pytest.mark.parametrize("wrap", [lambda tensor: tensor, Exporter], ids=["direct", "dlpack"])
def test_pytorch_tensors_are_used_in_place(wrap):
    torch = pytest.importorskip("torch")
    a, out = torch.tensor([1, 2, 3], dtype=torch.bfloat16), torch.zeros(3, dtype=torch.bfloat16)
    b = torch.arange(6.0).to(torch.float8_e4m3fn)[1::2]
    widen(a=wrap(a), b=wrap(b), out=wrap(out))
    assert out.tolist() == [1, 6, 15]
    weights, y = torch.nn.Parameter(torch.ones(3)), torch.zeros(3)
    with pytest.raises(ValueError, match="gradient"):
        axpy(3, 1, wrap(weights), wrap(y))
    with pytest.raises(ValueError, match="`x`"):
        axpy(3, 1, wrap(torch.ones(3, device="meta")), wrap(y))
    with torch.no_grad():
        axpy(3, torch.tensor(2.0), weights, wrap(y))
    assert y.tolist() == [2, 2, 2]


def test_a_tensor_is_held_to_the_same_rules_as_an_array(python_checks):
    torch = pytest.importorskip("torch")
    x, y = torch.arange(8.0), torch.zeros(4, 2)
    for _ in range(2):  # the first call teaches C to read tensors
        axpy(alpha=1, x=x[4:], y=y[:, 1])
    assert y.tolist() == [[0, 8], [0, 10], [0, 12], [0, 14]] and not python_checks
    for bad_x, bad_y, message in [
        (x[::2], y[:, 0], "dense"),
        (x[:4].int(), y[:, 0], "int32"),
        (x[:4], x[3:7], "overlap in memory"),
        (x[:4], y[0, :1].expand(4), "overlap one another"),
        (x[:4], torch.ones(4, dtype=torch.complex64).conj().imag, "negative bit"),
        (x[:4].to_sparse(), y[:, 0], "in place"),
    ]:
        with pytest.raises(SchedcError, match=message):
            axpy(4, 1, bad_x, bad_y)


def test_an_interrupt_while_an_argument_is_adapted_is_not_lost():
    class Interrupted(Exporter):
        def __dlpack__(self, **options):
            self.__class__ = Exporter
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        axpy(4, 1, Interrupted(floats(4)), floats(4))


@config
class Scale:
    factor: f16
    steps: size
    last: index


def test_config_state_goes_in_and_comes_out(way):
    @proc
    def scale(x: f16[4]):
        assert 0 <= Scale.steps <= 4
        for i in seq(0, Scale.steps):
            x[i] = x[i] * Scale.factor
        Scale.factor = x[0]
        Scale.last = -7

    state, x = ConfigState({(Scale, "factor"): -1.5, (Scale, "steps"): 2}), np.float16([2] * 4)
    way(scale)(state, x)
    assert x.tolist() == [-3, -3, 2, 2]
    assert dict(state) == {(Scale, "factor"): -3, (Scale, "steps"): 2, (Scale, "last"): -7}
    with pytest.raises(ValueError, match="ConfigState"):
        way(scale)(x)


@proc
def churn(n: size, x: f64[2]):
    x[0] = 1.0
    t: f64[1] @ DRAM_STATIC
    t[0] = x[1]
    for i in seq(0, n):
        t[0] = sqrt(t[0] * t[0])
        x[1] = t[0]
    x[0] = 2.0


def test_python_runs_while_a_long_kernel_does():
    @proc
    def wait(n: size, x: f64[2]):
        for i in seq(0, n):
            x[0] = sqrt(x[0]) + x[1]
        x[1] = -1.0

    x, started = np.ones(2), threading.Event()
    kernel = wait.compile()
    thread = threading.Thread(target=lambda: (started.set(), kernel(30_000_000, x)))
    thread.start()
    started.wait()
    time.sleep(0.02)  # were the GIL held, this would last until the kernel had ended
    seen = x[1]
    thread.join()
    assert (seen, x[1]) == (1, -1)


def test_threads_take_turns_at_a_kernel_with_static_memory():
    kernel, inputs = churn.compile(opt="-O0"), [np.array([0.0, 2.0**k]) for k in range(8)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda x: kernel(500_000, x), inputs))
    assert [x[1] for x in inputs] == [2.0**k for k in range(8)]


def test_a_kernel_runs_in_a_fresh_worker_process():
    kernel = axpy.compile()
    assert kernel is axpy.compile()
    program = "(kernel(alpha=3, x=x, y=y), y.tolist())[1]"
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        result = pool.submit(eval, program, dict(kernel=kernel, x=floats(2), y=floats(2)))
        assert result.result() == [4, 8]
