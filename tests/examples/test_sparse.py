"""The examples that take indices from data, with every array against a guard page."""

import numpy as np
import pytest

from examples import csr_matvec, embedding_bag, gather
from schedc import SchedcError, platforms
from tests.support.guard_pages import guarded

PLATFORMS = pytest.mark.parametrize("name", ["c", platforms.native().name])
RNG = np.random.default_rng(0)


def whole_numbers(*shape):
    """They sum exactly in any order."""
    return guarded(RNG.integers(-4, 5, shape).astype(np.float32))


def unset(*shape):
    return guarded(np.full(shape, np.nan, np.float32))


def compiled(example, name, **options):
    return example.schedule(platforms.get(name), **options).compile(target=name, opt="-O1")


@PLATFORMS
def test_embedding_bag_at_any_width_with_empty_and_reversed_bags(name):
    kernel = compiled(embedding_bag, name)
    idx, offsets = guarded(RNG.integers(0, 11, 40, np.int32)), np.int32([0, 0, 1, 25, 9, 40, 40])
    for dim in 1, 7, 8, 21, 64, 127, 255:
        table, out = whole_numbers(11, dim), unset(6, dim)
        kernel(table=table, idx=idx, offsets=guarded(offsets), out=out)
        wanted = [table[idx[lo:hi]].sum(0) for lo, hi in zip(offsets, offsets[1:])]
        np.testing.assert_array_equal(out, wanted)


@pytest.mark.parametrize(
    ("idx", "offsets"), [([0, 3], [0, 2]), ([-1, 0], [0, 2]), ([0, 1], [0, 3])]
)
def test_embedding_bag_refuses_an_index_out_of_range(idx, offsets):
    out = unset(1, 4)
    with pytest.raises(SchedcError, match="assert all"):
        embedding_bag.algorithm(
            table=whole_numbers(3, 4), idx=np.int32(idx), offsets=np.int32(offsets), out=out
        )
    assert np.isnan(out).all()


@PLATFORMS
@pytest.mark.parametrize("distance", [0, 16])
def test_gather_evaluates_its_polynomial(name, distance):
    kernel = compiled(gather, name, distance=distance)
    for n, dim in (1, 1), (19, 16), (5, 37), (40, 64):
        table = guarded(RNG.uniform(-1, 1, (7, dim)).astype(np.float32))
        idx, out = guarded(RNG.integers(0, 7, n, np.int32)), unset(n, dim)
        kernel(table=table, idx=idx, out=out)
        wanted = np.polyval(gather.COEFFICIENTS[::-1], table[idx].astype(np.float64))
        np.testing.assert_allclose(out, wanted, rtol=1e-6)


@PLATFORMS
def test_csr_matvec_equals_scipy(name):
    sparse = pytest.importorskip("scipy.sparse")
    kernel = compiled(csr_matvec, name)
    for rows, cols, density in (1, 1, 1), (37, 23, 0.05), (13, 101, 0.6):
        a = sparse.random(rows, cols, density, "csr", np.float32, RNG)
        x, y = whole_numbers(cols), unset(rows)
        data, indices, indptr = map(guarded, (a.data, a.indices, a.indptr))
        kernel(data=data, indices=indices, indptr=indptr, x=x, y=y)
        np.testing.assert_allclose(y, a @ x, atol=1e-4)
