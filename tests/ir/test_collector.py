import gc

import pytest

from schedc import SchedcError, proc_from_source
from schedc.ir.collector import CollectorPause
from schedc.stdlib.scheduling import divide_loop

SOURCE = "def f(n: size, x: f32[n]):\n for i in seq(0, n):\n  x[i] = 0.0"


@pytest.mark.parametrize("is_enabled", [True, False])
def test_the_collector_is_left_as_the_user_set_it(is_enabled):
    (gc.enable if is_enabled else gc.disable)()
    try:
        p = proc_from_source(SOURCE)
        divide_loop(p, "i", 4, ["io", "ii"]).c_code_str()
        with pytest.raises(SchedcError):
            divide_loop(p, "i", 4, ["io", "ii"], perfect=True)
        with pytest.raises(SchedcError):
            proc_from_source(SOURCE.replace("x[i]", "x[i + 1]"))
        assert gc.isenabled() is is_enabled
    finally:
        gc.enable()


def test_a_pause_that_begins_as_another_ends_leaves_it_on(monkeypatch):
    first, second, is_enabled = CollectorPause(), CollectorPause(), gc.isenabled

    def with_a_switch_of_threads():
        answer = is_enabled()
        first.__exit__()
        return answer

    first.__enter__()
    monkeypatch.setattr(gc, "isenabled", with_a_switch_of_threads)
    with second:
        pass
    is_on = is_enabled()
    gc.enable()
    assert is_on
