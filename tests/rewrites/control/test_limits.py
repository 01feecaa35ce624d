import pytest

from schedc import LimitError
from schedc.stdlib.scheduling import *
from tests.support.bodies import procedure


@pytest.mark.parametrize(
    "module, rewrite",
    [
        ("tiling", lambda p: divide_loop(p, "i", 4, ["o", "j"], tail="cut")),
        ("ranges", lambda p: cut_loop(p, "i", 1)),
        ("ranges", lambda p: unroll_loop(p, "i")),
        ("branches", lambda p: specialize(p, "for i in _: _", "n == 1")),
        ("interchange", lambda p: lift_scope(p, "if m > 1: _")),
    ],
)
def test_a_result_too_large_is_refused_before_it_is_built(monkeypatch, module, rewrite):
    p = procedure("if n > 1; > if m > 1; >> t = 1.0; else; > for i in seq(0, 2); >> x[i] = t")
    monkeypatch.setattr("schedc.ir.limits.MAX_STATEMENTS", 5)
    monkeypatch.setattr(f"schedc.rewrites.control.{module}.clone", pytest.fail)
    with pytest.raises(LimitError, match="the limit is 5"):
        rewrite(p)
