"""Each example kernel's inputs, its peers, and the result that the kernel must give."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import halide as hl
import ml_dtypes
import numpy as np
import scipy.special
import torch
from scipy.linalg import blas


class Workload(NamedTuple):
    arguments: dict[str, np.ndarray]  # the output comes last
    expected: np.ndarray
    peers: dict[str, Callable]  # each returns its result; a label is `library` or `library: form`
    tolerance: dict[str, float] | None = None  # None: exact


def _normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def exp2(n):
    x = 8 * _normal(n)
    y = np.empty_like(x)
    peers = {
        "NumPy": partial(np.exp2, x, out=y),
        "PyTorch": partial(torch.exp2, torch.from_numpy(x), out=torch.from_numpy(y)),
    }
    return Workload({"x": x, "y": y}, np.exp2(x.astype(np.float64)), peers, {"rtol": 2**-21})


def to_half(n):
    x, y = _normal(n), np.empty(n, np.float16)

    def with_numpy():
        y[:] = x
        return y

    peers = {
        "NumPy": with_numpy,
        "PyTorch": partial(torch.from_numpy(y).copy_, torch.from_numpy(x)),
    }
    return Workload({"bits": x.view(np.uint32), "y": y}, x.astype(np.float16), peers)


def softmax(rows, cols):
    x = 4 * _normal(rows, cols)
    y = np.empty_like(x)
    peers = {"PyTorch": partial(torch.softmax, torch.from_numpy(x), 1, out=torch.from_numpy(y))}
    expected = scipy.special.softmax(x.astype(np.float64), axis=1)
    return Workload({"x": x, "y": y}, expected, peers, {"rtol": 1e-5})


def mx_dequant(rows, cols):
    blocks = cols // 32
    q = (64 * _normal(rows, cols)).clip(-448, 448).astype(ml_dtypes.float8_e4m3fn)
    scale = np.exp2(4 * _normal(rows, blocks, seed=1)).astype(ml_dtypes.float8_e8m0fnu)
    y = np.empty((rows, cols), np.float32)
    arrays = q.reshape(rows, blocks, 32), scale[..., None], y.reshape(rows, blocks, 32)
    tensors = (
        torch.from_numpy(arrays[0].view(np.uint8)).view(torch.float8_e4m3fn),
        torch.from_numpy(arrays[1].view(np.uint8)).view(torch.float8_e8m0fnu),
        torch.from_numpy(arrays[2]),
    )

    def with_ml_dtypes(codes, scales, out):
        out[:] = codes
        return np.multiply(out, scales.astype(np.float32), out=out)

    def with_torch(codes, scales, out):
        return out.copy_(codes).mul_(scales.float())

    peers = {
        "ml_dtypes": partial(with_ml_dtypes, *arrays),
        "PyTorch": partial(with_torch, *tensors),
    }
    expected = q.astype(np.float32) * scale.astype(np.float32).repeat(32, axis=1)
    return Workload({"q": q, "scale": scale, "y": y}, expected, peers)


def sgemm(m, n, k):
    """A peer may overwrite C or add to it, whichever it does faster."""
    a, b, c = _normal(m, k), _normal(k, n, seed=1), np.empty((m, n), np.float32)
    ta, tb, tc = map(torch.from_numpy, (a, b, c))
    add_transposes = partial(blas.sgemm, 1.0, b.T, a.T, 1.0, c.T, overwrite_c=True)
    peers = {
        "OpenBLAS: numpy.matmul": partial(np.matmul, a, b, out=c),
        "OpenBLAS: scipy's sgemm": lambda: add_transposes().T,
        "MKL: torch.mm": partial(torch.mm, ta, tb, out=tc),
        "MKL: torch.addmm_": partial(tc.addmm_, ta, tb),
    }
    expected = a.astype(np.float64) @ b
    return Workload({"A": a, "B": b, "C": c}, expected, peers, {"atol": 1e-6 * k})


def attention(heads, n):
    q, k, v = (_normal(heads, n, 64, seed=seed) for seed in range(3))
    batches = [torch.from_numpy(each)[None] for each in (q, k, v)]  # the fused form needs 4 axes
    peers = {"PyTorch": partial(torch.nn.functional.scaled_dot_product_attention, *batches)}
    expected = scipy.special.softmax(q.astype(np.float64) @ k.swapaxes(1, 2) / 8, axis=2) @ v
    arguments = {"q": q, "k": k, "v": v, "o": np.empty_like(q)}
    return Workload(arguments, expected, peers, {"atol": 1e-5})


@cache
def _halide_blur(form):
    image, x, y, row = hl.ImageParam(hl.UInt(16), 2), hl.Var(), hl.Var(), hl.Var()
    across, out = hl.Func(), hl.Func()
    across[x, y] = (image[x, y] + image[x + 1, y] + image[x + 2, y]) / 3
    out[x, y] = (across[x, y] + across[x, y + 1] + across[x, y + 2]) / 3
    target = hl.get_host_target()
    lanes = target.natural_vector_size(hl.UInt(16))
    out.vectorize(x, lanes if form == "six rows in registers" else 2 * lanes)
    match form:
        case "strips":
            out.split(y, y, row, 32)
            across.store_at(out, y).compute_at(out, row).vectorize(x, lanes)
        case "sliding rows":
            across.store_root().compute_at(out, y).vectorize(x, lanes).align_storage(x, lanes)
        case "sliding vectors":
            across.store_root().compute_at(out, x).vectorize(x, lanes)
        case "four rows in registers" | "six rows in registers":
            out.split(y, y, row, 4 if "four" in form else 6).reorder(row, x, y).unroll(row)
            across.compute_at(out, x).vectorize(x, lanes).unroll(x).unroll(y)
    return out.compile_to_callable([image], target)


def blur(width, height):
    image = np.random.default_rng(0).integers(0, 1 << 14, (height + 2, width + 2), np.uint16)
    out = np.empty((height, width), np.uint16)
    buffers = hl.Buffer(image), hl.Buffer(out)

    def with_halide(form):
        _halide_blur(form)(*buffers)
        return out

    forms = ("inline", "strips", "sliding rows", "sliding vectors")
    forms += ("four rows in registers", "six rows in registers")
    peers = {f"Halide: {form}": partial(with_halide, form) for form in forms}
    across = (image[:, :-2] + image[:, 1:-1] + image[:, 2:]) // 3
    expected = (across[:-2] + across[1:-1] + across[2:]) // 3
    return Workload({"image": image, "out": out}, expected, peers)
