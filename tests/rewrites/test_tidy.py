import random

import pytest

from schedc.stdlib.scheduling import tidy
from tests.rewrites.test_simplify import NEST, random_index
from tests.support.bodies import accepted, procedure

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    "written, normal",
    [
        ("2 + d + 4 * b + 0", "4 * b + d + 2"),
        ("-(2 * m) + n - 1", "n - 2 * m - 1"),
        ("(d + n / 4 * 4) / 4", "n / 4"),
        ("(d + n / 4 * 4) % 4", "d"),
        ("(8 * n + m + 9) / 4", "2 * n + (m + 1) / 4 + 2"),
        ("n - n / 8 * 8", "n % 8"),
        ("n - (n - n % 8)", "n % 8"),
        ("(n % 16 + 1) % 8", "(n + 1) % 8"),
        ("n / 8 / 4", "n / 32"),
    ],
)
def test_indices(written, normal):
    accepted(f"{NEST}noop({written})", tidy, f"{NEST}noop({normal})")


@pytest.mark.parametrize("seed", range(4))
def test_random_indices_tests_and_loops_keep_their_meaning(seed):
    rng = random.Random(seed)

    def statement(row):
        a, b, c, d = (random_index(rng, depth) for depth in (1, 1, 2, 3))
        test = f"{a} < {b} {rng.choice(['and', 'or'])} {c} % 4 == {row % 4}"
        loop = f"for i in seq({c}, {c} + {a} % {rng.randint(1, 3)})".replace("at[0]", "m")
        return f"if {test}; >>>> {loop}; >>>>> a[{row}, ({d} + i) % 7] += x[{row}]"

    accepted(NEST + "; >>> ".join(map(statement, range(6))), tidy)


@pytest.mark.parametrize(
    "text, expected",
    [
        (
            "for i in seq(0, 4); > if i < 4 and i < n; >> t += 1.0",
            "for i in seq(0, 4); > if i < n; >> t += 1.0",
        ),
        ("if n > 3; > if n < 2; >> t = 1.0; > else; >> t = 2.0", "if n > 3; > t = 2.0"),
        ("if n % 4 == 0; > for i in seq(0, n % 4); >> t += 1.0", "pass"),
        ("if n % 16 == 0; > for i in seq(0, n % 4); >> t += 1.0", "pass"),
        ("if n < 3; > x[min(n, 8) + n / 4] = t", "if n < 3; > x[n] = t"),
        ("for i in seq(n, n + 1); > v: f32; > v = t; > x[i] = v", "v: f32; v = t; x[n] = v"),
        ("for i in seq(0, n % 2); > x[i] = t", None),
        ("for i in hwloop(0, 1); > x[i] = t", None),
        ("if t < 1.0; > t = 2.0; > if t < 1.0; >> x[0] = t", None),
        ("if n < 0; > noop(required=True)", None),
        ("for i in seq(0, 0); > noop(required=True)", None),
        ("if Cfg.n == 2; > for i in seq(Cfg.n, Cfg.n + 1); >> Cfg.n = 3; >> x[i] = t", None),
        ("if Cfg.on; > Cfg.on = False; > if Cfg.on; >> t = 1.0", "if Cfg.on; > Cfg.on = False"),
    ],
)
def test_statements(text, expected):
    accepted(text, tidy, expected or text)


def test_only_the_block_changes_and_cursors_into_a_single_trip_survive():
    p = procedure("x[0 + n] = t; for i in seq(0, 1); > y[1 + i + n] = t")
    loop, write = p.find_loop("i"), p.find("y[_] = _")
    q = tidy(p, loop)
    assert [s.heading() for s in q.body()] == ["x[0 + n] = t", "y[n + 1] = t"]
    assert q.forward(write) == q.body()[1]
    assert tidy(p, keep_loops=True).forward(loop).name() == "i"
