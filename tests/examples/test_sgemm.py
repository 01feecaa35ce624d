import numpy as np
import pytest

from examples import sgemm
from schedc.platforms import get, native
from tests.support.guard_pages import guarded

SHAPES = [(1, 1, 1), (6, 16, 8), (5, 7, 3), (13, 127, 9), (64, 64, 64), (23, 301, 515), (7, 9, 99)]
# With a few columns past the last whole vector:
SHAPES += [(61, 67, 63), (3, 17, 16), (4, 36, 64), (99, 130, 601), (101, 1, 40)]


@pytest.mark.parametrize(
    ("platform", "options"),
    [(native(), {}), (native(), {"threads": True, "rows": 4}), (get("c"), {"rows": 2})],
    ids=["native", "threads", "portable"],
)
def test_it_equals_numpy_at_any_size_and_stays_within_its_arrays(platform, options):
    kernel = sgemm.schedule(platform, **options).compile(target=platform, opt="-O1")
    rng = np.random.default_rng(0)
    for m, n, k in SHAPES:
        # Small whole numbers sum exactly in any order.
        a, b, c = (
            guarded(rng.integers(-4, 5, shape).astype(np.float32))
            for shape in ((m, k), (k, n), (m, n))
        )
        wanted = c + a @ b
        kernel(A=a, B=b, C=c)
        np.testing.assert_array_equal(c, wanted)
