"""A plain product reaches each matrix unit, and gives NumPy's result."""

from __future__ import annotations

import pytest

from schedc import *
from schedc.platforms import get
from schedc.stdlib.auto import autoschedule
from schedc.stdlib.scheduling import *
from tests.stdlib.test_tensorize import check_product, product
from tests.support.counting import count_calls
from tests.support.toolchains import need_target

pytestmark = pytest.mark.filterwarnings("error")
SIZES = [(1, 1, 1), (33, 47, 70), (64, 64, 128), (130, 150, 20)]
AS_STORED, TURNED = "A[i, k] * B[k, j]", "B[j, k] * A[i, k]"


def uses_unit(p, name, **sizes):
    """How many products, and how many configurations, a call makes."""
    counts, unit = count_calls(p, **sizes), get(name).matrix_unit
    settings = [each for each in unit.moves if not any(a.is_tensor() for a in each.args())]
    return [sum(counts[each.name()] for each in group) for group in (unit.products, settings)]


@pytest.mark.parametrize(
    "name, left, right, term, order",
    [
        ("amx", "i8", "i8", AS_STORED, "ijk"),
        ("amx", "ui8", "i8", "i32(B[j, k]) * i32(A[i, k])", "kji"),
        ("amx", "bf16", "bf16", "f32(A[i, k]) * f32(B[k, j])", "ikj"),
        ("sme", "f32", "f32", AS_STORED, "ijk"),
        ("sme", "f32", "f32", TURNED, "jik"),
        ("sme", "i8", "i8", AS_STORED, "ikj"),
        ("sme", "i8", "ui8", "i32(A[i, k]) * i32(B[j, k])", "ijk"),
    ],
)
def test_a_plain_product_reaches_the_unit(name, left, right, term, order):
    need_target(name)
    p = product(left, right, "f32" if "f" in left else "i32", term, order)
    q = autoschedule(p, get(name), flush_subnormals=left == "bf16")
    assert "tensorize(" in q.history().script()
    (few, settings), (many, same) = (uses_unit(q, name, M=n, N=n, K=n) for n in (128, 256))
    assert many == 8 * few > 0 and settings == same > 0
    check_product(q, name, SIZES)
