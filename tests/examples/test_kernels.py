"""Softmax, mx_dequant, attention and blur against NumPy, at odd sizes and between guard pages."""

import re

import ml_dtypes
import numpy as np
import pytest

from examples import attention, blur, mx_dequant, softmax
from schedc.platforms import get
from tests.support.guard_pages import guarded
from tests.support.numbers import assert_same, quietly

on_each_platform = pytest.mark.parametrize("name", ["avx2", "avx512", "c"])


def built(example, name, **options):
    return example.schedule(get(name), **options).compile(target=name, opt="-O1")


def unset(shape, dtype=np.float32):
    return guarded(np.full(shape, 7, dtype))


def plain_softmax(x):
    weights = np.exp(x - x.max(axis=-1, keepdims=True), dtype=np.float64)
    return weights / weights.sum(axis=-1, keepdims=True)


@on_each_platform
def test_softmax(name):
    kernel, rng = built(softmax, name), np.random.default_rng(0)
    for cols in (1, 7, 8, 33, 64, 95, 1003):
        x = rng.normal([[0], [-1e4], [1e4], [0]], [[1], [1], [1], [100]], (4, cols))
        x[:, 1::3] = -np.inf
        x, y = guarded(x.astype(np.float32)), unset(x.shape)
        kernel(x=x, y=y)
        np.testing.assert_allclose(y, plain_softmax(x), rtol=2e-6, atol=2.0**-126)
        assert not y[:, 1::3].any()


@on_each_platform
@quietly
def test_mx_dequant_is_exact_for_every_pair_of_bytes(name):
    kernel, codes = built(mx_dequant, name), np.arange(256, dtype=np.uint8)
    for rows, blocks in (256, 8), (3, 1), (5, 3):
        q = guarded(np.resize(codes, (rows, 32 * blocks)).view(ml_dtypes.float8_e4m3fn))
        scale = guarded(codes[:rows, None].repeat(blocks, axis=1).view(ml_dtypes.float8_e8m0fnu))
        y = unset(q.shape)
        kernel(q=q, scale=scale, y=y)
        wanted = q.astype(np.float32) * scale.astype(np.float32).repeat(32, axis=1)
        assert_same(y.ravel(), wanted.ravel(), name)


@pytest.mark.parametrize(
    ("name", "options"), [("avx2", {"threads": True}), ("avx512", {"rows": 2}), ("c", {"rows": 3})]
)
def test_attention(name, options):
    kernel, rng = built(attention, name, **options), np.random.default_rng(0)
    # With the greatest spread, scores pass the range of exp and the peak rises from block to block.
    for n, spread in (1, 1), (5, 1), (64, 1), (99, 1), (196, 1), (194, 8):
        q, k, v = (guarded(rng.normal(0, s, (2, n, 64)).astype("f")) for s in (spread, spread, 1))
        o = unset(q.shape)
        kernel(q=q, k=k, v=v, o=o)
        wanted = plain_softmax(q.astype(np.float64) @ k.swapaxes(1, 2) / 8) @ v
        np.testing.assert_allclose(o, wanted, atol=3e-6 * spread**2)


def test_attention_keeps_its_sums_in_registers_on_avx512():
    assembly = attention.schedule(get("avx512")).compile(target="avx512").assembly()
    blocks = re.split(r"^\.L\w+:|^\tj\w+\t.*", assembly, flags=re.MULTILINE)
    full_tiles = [block for block in blocks if block.count("vfmadd231ps") == 24]
    assert len(full_tiles) >= 2
    assert not [tile for tile in full_tiles if re.search(r"zmm\d+, -?\d*\(%r[sb]p\)", tile)]


@on_each_platform
def test_blur(name):
    kernel, rng = built(blur, name), np.random.default_rng(0)
    for height, width in (1, 1), (9, 15), (3, 16), (8, 34), (7, 61), (19, 131), (11, 1025):
        image = guarded(rng.integers(0, 1 << 16, (height + 2, width + 2), np.uint16))
        out = unset((height, width), np.uint16)
        kernel(image=image, out=out)
        across = (image[:, :-2] + image[:, 1:-1] + image[:, 2:]) // 3
        np.testing.assert_array_equal(out, (across[:-2] + across[1:-1] + across[2:]) // 3)
