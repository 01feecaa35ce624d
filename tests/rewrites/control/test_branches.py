import pytest

from schedc import SchedcWarning
from schedc.stdlib.scheduling import *
from tests.support.bodies import accepted, body, check, procedure, refused

pytestmark = pytest.mark.filterwarnings("error")


def eliminate(p):
    return eliminate_dead_code(p, p.body()[-1])


def test_specialize():
    p = procedure("noop(t); t += 1.0")
    q = check(
        p,
        specialize(p, p.body(), ["n == 1", "m > 2 and k < 0"]),
        "if n == 1; > noop(t); > t += 1.0; else; > if m > 2 and k < 0; >> noop(t); >> t += 1.0;"
        "> else; >> noop(t); >> t += 1.0",
    )
    with pytest.raises(InvalidCursorError):
        q.forward(p.body()[1])
    assert q.forward(p.body()) == q.body()


def test_a_condition_may_rely_on_those_before_it():
    accepted("t += 1.0", lambda p: specialize(p, p.body(), ["n > 1", "at[n] == 2"]))
    refused("t += 1.0", lambda p: specialize(p, p.body(), "at[n] == 2"), "stays within")


def test_specialize_refuses():
    refused("v: f32; v = t", lambda p: specialize(p, "v: _", "n == 1"), "not in scope")
    refused("t = 1.0", lambda p: specialize(p, p.body(), []), "empty", ValueError)


def test_eliminate_dead_code():
    p = procedure("if n > 0; > t += 1.0; else; > t += 2.0")
    q = check(p, eliminate(p), "t += 1.0")
    assert q.forward(p.find("t += 1.0")) == q.body()[0]
    with pytest.raises(InvalidCursorError):
        q.forward(p.body()[0])
    accepted("if n < 0; > t += 1.0; else; > t += 2.0", eliminate, "t += 2.0")
    accepted("if n < 0; > t += 1.0", eliminate, "pass")
    accepted("for i in seq(n, n); > t += 1.0", eliminate, "pass")
    accepted("for i in seq(3, at[0]); > t += 1.0", eliminate, "pass")
    accepted("Cfg.on = False; if Cfg.on; > t += 1.0", eliminate, "Cfg.on = False")


@pytest.mark.parametrize(
    "text, message",
    [
        ("if n > 1; > t += 1.0", "always holds"),
        ("if t > 0.0; > t += 1.0", "always holds"),
        ("Cfg.on = False; if n > 1; > Cfg.on = True; if Cfg.on; > t = 1.0", "always holds"),
        ("for i in seq(1, n); > t += 1.0", "never runs"),
        ("if n < 0; > noop(required=True)", "required no-op"),
    ],
)
def test_live_code_stays(text, message):
    refused(text, eliminate, message)


def test_a_hint_in_dead_code_goes_with_a_warning():
    with pytest.warns(SchedcWarning, match="noop"):
        assert body(eliminate(procedure("if n < 0; > noop(t)"))) == "pass"


def test_add_unsafe_guard():
    accepted(
        "for i in seq(0, n); > noop(t); > t = 1.0; > x[i] = t",
        lambda p: add_unsafe_guard(p, p.find_loop("i").body(), "i == 0"),
        "for i in seq(0, n); > noop(t); > if i == 0; >> t = 1.0; > x[i] = t",
    )
    refused("t = 1.0", lambda p: add_unsafe_guard(p, "t = _", "at[n] == 0"), "stays within")
