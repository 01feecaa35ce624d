"""Calls from Python on device arrays. Without a GPU, the device is a mock in host memory."""

import ctypes
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest

from examples import exp2
from schedc import SchedcError, ToolchainError
from tests.support.gpu import CUDA, kernel, platform_at

GATHER = kernel(
    "n: size, a: f32, idx: [i32][n], x: [bf16][8], y: f32[n]",
    "assert aligned(y, 16)\nassert all(0 <= idx[k] < 8 for k in seq(0, n))\n"
    "for b in blocks(0, n):\n    y[b] = a * f32(x[idx[b]])",
)


class CupyLike:
    def __init__(self, array, stream=1, **changes):
        self.array, self.dtype = array, array.dtype
        self.__cuda_array_interface__ = array.__array_interface__ | {"stream": stream} | changes


@cache
def mocked():
    return GATHER.compile(
        target=replace(
            CUDA.model,
            flags=(f"-I{Path(__file__).parent / 'mock'}", *CUDA.model.flags),
            runner=replace(CUDA.target.runner, probe=lambda: None, link_flags=("-shared", "-fPIC")),
        ),
        opt="-O0",
    )


def variable(name, kind=ctypes.c_void_p):
    return kind.in_dll(mocked().function._library, f"mock_{name}")


@pytest.fixture
def arrays():
    for name in "stream", "on_second_device", "on_no_device":
        variable(name).value = None
    variable("status", ctypes.c_int).value = 0
    x = np.arange(16).astype(ml_dtypes.bfloat16)[::-2]
    return {"idx": np.array([0, 9, 7, 9, 2], np.int32)[::2], "x": x, "y": np.zeros(3, np.float32)}


def call(arrays, stream=1, **others):
    mocked()(**{"a": 2.0} | {name: CupyLike(a, stream) for name, a in arrays.items()} | others)


@pytest.mark.parametrize("stream, used", [(1, None), (None, None), (2, 2), (2**40, 2**40)])
def test_array_interface_arrays_run_in_place_on_their_stream(arrays, stream, used):
    variable("stream").value, fetches = 5, variable("fetches", ctypes.c_int).value
    call(arrays, stream)
    assert arrays["y"].tolist() == [30, 2, 22] and variable("stream").value == used
    assert variable("fetches", ctypes.c_int).value == fetches + 1  # the indices, and nothing else


def test_tensors_run_in_place_on_the_current_stream(arrays, monkeypatch):
    torch = pytest.importorskip("torch")

    class OnGpu(torch.Tensor):
        is_cuda = True

    monkeypatch.setattr(torch.cuda, "current_stream", lambda _: SimpleNamespace(cuda_stream=77))
    idx, y = torch.tensor([0, 7, 2], dtype=torch.int32), torch.zeros(3)
    x = torch.arange(16, dtype=torch.bfloat16)[1::2]
    tensors = {name: t.as_subclass(OnGpu) for name, t in {"idx": idx, "x": x, "y": y}.items()}
    mocked()(a=2.0, **tensors)
    assert y.tolist() == [2, 30, 10] and variable("stream").value == 77
    for reason, wrong in {
        "requires gradients": torch.zeros(3, requires_grad=True).as_subclass(OnGpu),
        "a type that schedc lacks": torch.zeros(3, dtype=torch.bool).as_subclass(OnGpu),
        "must be an array on the GPU": y,
        "is on stream 77": CupyLike(arrays["y"], stream=78),
    }.items():
        with pytest.raises(SchedcError, match=reason):
            mocked()(a=2.0, **tensors | {"y": wrong})


def test_a_bad_call_is_refused_before_any_launch(arrays):
    variable("stream").value = 5
    y, data = arrays["y"], arrays["y"].ctypes.data
    for reason, change in {
        "must be an array on the GPU": {"y": y},
        "scalar that the host reads": {"a": CupyLike(np.zeros((), np.float32))},
        "must hold float32": {"y": CupyLike(np.zeros(3))},
        "must have shape": {"y": CupyLike(np.zeros(4, np.float32))},
        "dense and row-major": {"y": CupyLike(np.zeros(6, np.float32)[::2])},
        "read-only": {"y": CupyLike(y, data=(data, True))},
        "overlap": {"idx": CupyLike(y.view(np.int32))},
        "16-byte boundary": {"y": CupyLike(np.zeros(4, np.float32)[1:])},
        r"idx\[k\] = 8": {"idx": CupyLike(np.array([0, 8, 1], np.int32))},
        r"not \(0,\)": {"y": CupyLike(y[:0], data=(0, False))},
        "masked": {"y": CupyLike(y, mask=CupyLike(y))},
    }.items():
        with pytest.raises(SchedcError, match=reason):
            call(arrays, **change)
    assert variable("stream").value == 5 and not y.any()


def test_arrays_must_be_on_one_device(arrays):
    for name, reason in ("on_second_device", "`y` is on device 1"), ("on_no_device", "no memory"):
        variable(name).value = arrays["y"].ctypes.data
        with pytest.raises(SchedcError, match=reason):
            call(arrays)


def test_the_arrays_device_is_selected_and_then_restored(arrays):
    device = variable("device", ctypes.c_int)
    device.value = 1
    call(arrays)
    assert (variable("launch_device", ctypes.c_int).value, device.value) == (0, 1)


def test_a_launch_error_is_raised(arrays):
    variable("status", ctypes.c_int).value = 701
    with pytest.raises(ToolchainError, match=r"too many resources requested \(error 701\)"):
        call(arrays)


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_a_kernel_follows_the_work_on_the_current_stream_on_device(library):
    platform_at("on_device")
    xp, compiled = pytest.importorskip(library), exp2.schedule(CUDA).compile(target="cuda")
    where = {"device": "cuda"} if library == "torch" else {}
    stream = xp.cuda.Stream() if where else xp.cuda.Stream(non_blocking=True)
    with xp.cuda.stream(stream) if where else stream:
        x, y = (xp.zeros(1 << 26, dtype=xp.float32, **where) for _ in "xy")
        for _ in range(100):
            x += 1
        compiled(x=x, y=y)
        assert float(y.min()) == float(y.max()) == pytest.approx(2.0**100, rel=1e-6)


def test_an_extent_is_read_from_a_copy_and_never_from_the_device():
    p = kernel(
        "n: size, ends: i32[n + 1], y: f32[ends[n]]",
        "assert ends[n] >= 2\nfor b in blocks(0, 2):\n    y[b] = 1.0",
    )
    compiled, y = p.compile(mocked().target, opt="-O0"), np.zeros(3, np.float32)
    arguments = {"ends": CupyLike(np.int32([0, 3])), "y": CupyLike(y)}
    with pytest.raises(SchedcError, match="shape"):
        compiled(n=1 << 50, **arguments)
    compiled(**arguments)
    assert y.tolist() == [1, 1, 0]
    assert ctypes.c_int.in_dll(compiled.function._library, "mock_fetches").value >= 2


def test_an_empty_array_needs_no_memory_and_no_launch():
    p = kernel("n: natural, y: f32[n]", "for b in blocks(0, n):\n    y[b] = 1.0")
    compiled = p.compile(mocked().target, opt="-O0")
    ctypes.c_int.in_dll(compiled.function._library, "mock_status").value = 701  # for any launch
    compiled(y=CupyLike(np.zeros(0, np.float32), data=(0, False)))
    with pytest.raises(ToolchainError, match="701"):
        compiled(y=CupyLike(np.zeros(1, np.float32)))
