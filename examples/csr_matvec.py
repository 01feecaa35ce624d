"""y = A @ x for a matrix in compressed sparse rows, with the arrays that SciPy keeps for one."""

from __future__ import annotations

from schedc import *
from schedc.stdlib.scheduling import *


@proc
def csr_matvec(
    rows: size,
    cols: size,
    nnz: size,
    data: f32[nnz],
    indices: i32[nnz],
    indptr: i32[rows + 1],
    x: f32[cols],
    y: f32[rows],
):
    assert all(0 <= indices[k] < cols for k in seq(0, nnz))
    assert all(0 <= indptr[i] <= nnz for i in seq(0, rows + 1))
    for i in seq(0, rows):
        total: f32
        total = 0.0
        for k in seq(indptr[i], indptr[i + 1]):
            total += data[k] * x[indices[k]]
        y[i] = total


algorithm = csr_matvec


def schedule(platform):
    """A vector of a row at a time: a load of its entries, and a gather from `x`."""
    return vectorize(algorithm, "k", platform, interleave=1)


def main():
    import numpy as np
    import scipy.sparse

    from schedc.platforms import native

    rng = np.random.default_rng(0)
    matrix = scipy.sparse.random(2000, 3000, 0.02, "csr", np.float32, rng)
    x, y = rng.random(3000, np.float32), np.empty(2000, np.float32)
    kernel = schedule(native())
    kernel(data=matrix.data, indices=matrix.indices, indptr=matrix.indptr, x=x, y=y)
    np.testing.assert_allclose(y, matrix @ x, rtol=1e-5)
    print(f"{matrix.nnz:,} entries: the product agrees with SciPy's")


if __name__ == "__main__":
    main()
