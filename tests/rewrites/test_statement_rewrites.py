from __future__ import annotations

import pytest

from schedc import SchedcWarning, SchedulingError, config
from schedc.libs.externs import relu
from schedc.stdlib.scheduling import *
from tests.support.comparison import assert_same, define


@config
class State:
    at: index
    gain: f32


fill = define("def fill(v: [f32][2]):\n    v[0] = 9.0")
read = define("def read(s: f32, out: f32):\n    out = s")


def body(*lines, params="n: size, x: f32[8], y: f32[8], s: f32"):
    text = "\n".join([f"def f({params}):", *(f"    {line}" for line in lines)])
    return define(text, State=State, fill=fill, read=read, relu=relu)


def lines(p):
    return [line.strip() for line in str(p).split("):\n", 1)[1].splitlines()]


def last_two(p):
    return p.body()[-2:]


@pytest.mark.parametrize(
    "code",
    [
        ["x[0] = 1.0", "y[0] = x[1]"],
        ["x[0] += y[0]", "x[0] += y[1]"],
        ["a = x[0:2]", "b = x[2:4]", "fill(a)", "b[0] = b[1]"],
        ["for i in seq(0, 4):", "  x[2 * i] = s", "for i in seq(0, 4):", "  y[i] = x[2 * i + 1]"],
    ],
)
def test_reorder_stmts(code):
    p = body(*code)
    q = reorder_stmts(p, last_two(p))
    assert q.forward(p.body()[-1]) == q.body()[-2]
    assert_same(p, q)


@pytest.mark.parametrize(
    "code",
    [
        ["x[0] = 1.0", "y[0] = x[0]"],
        ["x[0] += 1.0", "x[0] = 2.0"],
        ["a = x[1:7]", "b = a[2:4]", "fill(b)", "y[0] = x[3]"],
        ["x[0] = 1.0", "y[0] = relu(x[0])"],
        ["State.gain = 2.0", "x[0] = State.gain"],
        ["t: f32", "t = 1.0"],
        ["w = x[0:2]", "w[0] = 1.0"],
    ],
)
def test_reorder_stmts_refuses(code):
    p = body(*code)
    with pytest.raises(SchedulingError):
        reorder_stmts(p, last_two(p))


def test_reorder_stmts_sees_past_hints():
    p = body("x[0] = 1.0", "noop(x[0], y[0])", "y[0] = 2.0")
    assert lines(reorder_stmts(p, p.body())) == ["y[0] = 2.0", "noop(x[0], y[0])", "x[0] = 1.0"]
    p = body("t: f32", "noop(t)", "y[0] = 2.0")
    assert lines(reorder_stmts(p, p.body())) == ["y[0] = 2.0", "t: f32 @ DRAM", "noop(t)"]


def test_reorder_stmts_drops_a_hint_that_it_strands():
    p = body("t: f32", "noop(t)")
    with pytest.warns(SchedcWarning, match="`t` is not in scope"):
        assert lines(reorder_stmts(p, p.body())) == ["t: f32 @ DRAM"]
    p = body("t: f32", "noop(t, required=True)")
    with pytest.raises(SchedulingError, match="required no-op"):
        reorder_stmts(p, p.body())


def test_reorder_stmts_needs_two():
    with pytest.raises(ValueError, match="block of 2"):
        reorder_stmts(body("x[0] = 1.0"), "x = _")


@pytest.mark.parametrize(
    ("code", "result"),
    [
        (["x[0] += s", "x[0] = y[1]"], ["x[0] = y[1]"]),
        (["x[0] = s", "x[0] += y[1]"], ["x[0] = s + y[1]"]),
        (["x[0] += s", "x[1 - 1] += x[1]"], ["x[0] += s + x[1]"]),
        (["x[0] = s", "noop(x[0])", "x[0] += 2.0"], ["noop(x[0])", "x[0] = s + 2.0"]),
    ],
)
def test_merge_writes(code, result):
    p = body(*code)
    q = merge_writes(p, p.body()[0].expand(0, 1))
    assert lines(q) == result
    assert_same(p, q)


@pytest.mark.parametrize(
    ("params", "merged"),
    [
        ("a: f32, b: f32, t: i32", "t = i32(a) + i32(b)"),
        ("a: f64, b: f32, t: f32", "t = f32(a) + b"),
        ("a: i8, b: i8, t: i8", "t = a + b"),
        ("a: i32, b: i32, t: i8", "t = a + b"),
        ("a: i32, b: i32, t: i64", "t = i64(a) + i64(b)"),
    ],
)
def test_merge_writes_keeps_each_conversion(params, merged):
    p = body("t = a", "t += b", params=params)
    q = merge_writes(p, p.body())
    assert lines(q) == [merged]
    assert_same(p, q, trials=30, rough=True)


@pytest.mark.parametrize(
    "code",
    [
        ["x[0] = s", "x[1] += s"],
        ["x[0] = s", "x[0] += x[0]"],
        ["x[0] = s", "x[0] = max(x[0], y[0])"],
        ["w = x[2:4]", "x[2] = s", "x[2] += w[0]"],
    ],
)
def test_merge_writes_refuses(code):
    p = body(*code)
    with pytest.raises(SchedulingError):
        merge_writes(p, last_two(p))


def test_merge_writes_needs_writes():
    p = body("x[0] = s", "fill(x[0:2])")
    with pytest.raises(ValueError):
        merge_writes(p, p.body())


@pytest.mark.parametrize("sign", ["=", "+="])
def test_split_write(sign):
    p = body(f"x[0] {sign} x[0] * s + x[1]")
    q = split_write(p, p.body()[0])
    assert lines(q) == [f"x[0] {sign} x[0] * s", "x[0] += x[1]"]
    assert_same(p, q)
    assert len(q.forward(p.body())) == 2


def test_split_write_of_wrapping_integers():
    p = body("t = a * a + b", params="a: i8, b: i8, t: i8")
    assert_same(p, split_write(p, "t = _"), trials=30, rough=True)


@pytest.mark.parametrize(
    ("code", "params"),
    [
        (["t = a * b"], "a: f32, b: f32, t: f32"),
        (["t = a + 2.0 * t"], "a: f32, t: f32"),
        (["w = t[1:2]", "t[1] += a + w[0]"], "a: f32, t: f32[2]"),
        (["t = a + b"], "a: f32, b: f32, t: i32"),
        (["t = a + b"], "a: f64, b: f64, t: f32"),
        (["t = a + b"], "a: i32, b: i32, t: i64"),
    ],
)
def test_split_write_refuses(code, params):
    p = body(*code, params=params)
    with pytest.raises(SchedulingError):
        split_write(p, p.body()[-1])


def test_fold_into_reduce():
    p = body("x[0] = x[0] + x[0] * s")
    q = fold_into_reduce(p, "x = _")
    assert lines(q) == ["x[0] += x[0] * s"]
    assert_same(p, q, rough=True)


@pytest.mark.parametrize(
    ("code", "params"),
    [
        ("t[0] = t[1] + a", "a: f32, t: f32[2]"),
        ("t = 1.0 + t", "t: f32"),
        ("t = t * a", "a: f32, t: f32"),
        ("t = t + a", "a: f64, t: f32"),
    ],
)
def test_fold_into_reduce_refuses(code, params):
    with pytest.raises(SchedulingError):
        fold_into_reduce(body(code, params=params), "t = _")


@pytest.mark.parametrize(
    ("code", "last"),
    [
        (
            ["t = x[0] - s", "y[0] = relu(t) + relu(-t)"],
            "y[0] = relu(x[0] - s) + relu(-(x[0] - s))",
        ),
        (["t = x[0]", "for i in seq(1, 8):", "  x[i] = t"], "x[i] = x[0]"),
        (["t = x[0]", "x[0] = t * t"], "x[0] = x[0] * x[0]"),
        (["t = x[0]", "if t < s:", "  y[0] = t"], "y[0] = x[0]"),
        (["t = x[0]", "y[0] = t", "noop(t)"], "noop(t)"),
    ],
)
def test_inline_assign(code, last):
    p = body("t: f32", *code)
    q = inline_assign(p, "t = _")
    assert lines(q)[-1] == last
    assert_same(p, q, rough=True)


@pytest.mark.parametrize(
    ("params", "kind", "value", "use", "result"),
    [
        ("a: f64, y: f64", "f32", "a", "t", "f32(a)"),
        ("a: f64, y: f32", "f32", "a", "t", "a"),
        ("a: f64, y: f64", "f32", "0.1", "t", "f32(0.1)"),
        ("a: f64, y: f64", "f32", "2.0", "t", "2.0"),
        ("a: i8, y: i32", "i8", "a * a", "t", "i8(a * a)"),
        ("a: i8, y: i8", "i8", "a * a", "t + a", "a * a + a"),
        ("a: i8, y: i8", "i8", "a * a", "t / 3", "i8(a * a) / 3"),
        ("a: i8, y: i32", "i32", "a", "t + y", "i32(a) + y"),
        ("a: f32, y: i32", "f32", "7", "t / 2 * 2", "f32(7) / 2 * 2"),
    ],
)
def test_inline_assign_keeps_the_conversion(params, kind, value, use, result):
    p = body(f"t: {kind}", f"t = {value}", f"y = {use}", params=params)
    q = inline_assign(p, "t = _")
    assert lines(q)[-1] == f"y = {result}"
    assert_same(p, q, trials=30, rough=True)


@pytest.mark.parametrize(
    "code",
    [
        ["w = x[2:6]", "t[0] = x[3]", "w[1] = 0.0", "y[0] = t[0]"],
        ["t[0] = x[0]", "fill(x[0:2])", "y[0] = t[0]"],
        ["t[0] = x[0]", "for i in seq(0, 8):", "  y[i] = t[0]", "  x[0] += 1.0"],
        ["t[0] = x[0]", "for i in seq(0, 8):", "  x[0] = max(t[0], y[i])"],
        ["t[0] = State.gain", "State.gain = 2.0", "y[0] = t[0]"],
        ["t[0] = s", "t[0] = x[0]", "y[0] = t[0]"],
        ["t[0] = s", "t[0] += x[0]", "y[0] = t[0]"],
        ["t[0] = s", "w = t[0:1]", "y[0] = w[0]"],
        ["t[0] = s", "read(t[0], y[0])"],
        ["if n > 1:", "  t[0] = s", "y[0] = t[0]"],
        ["for i in seq(0, 8):", "  y[i] = t[0]", "  t[0] = x[i]"],
        ["State.at = 0", "t[State.at] = s", "State.at = 1", "y[0] = t[State.at]"],
    ],
)
def test_inline_assign_refuses(code):
    with pytest.raises(SchedulingError):
        inline_assign(body("t: f32[2]", *code), "t = _")


def test_inline_assign_keeps_what_the_caller_sees():
    with pytest.raises(SchedulingError, match="later code reads it"):
        inline_assign(body("x[0] = s", "y[0] = x[0]"), "x = _")


def test_lift_reduce_constant():
    p = body(
        "y[0] = 0.0",
        "noop(x[0])",
        "for i in seq(0, 8):",
        "  y[0] += s * x[i]",
        "  if i < n:",
        "    y[0] += s * y[1]",
        "  fill(y[2:4])",
    )
    q = lift_reduce_constant(p, p.body()[0].expand(0, 1))
    assert (lines(q)[3], lines(q)[-1]) == ("y[0] += x[i]", "y[0] = s * y[0]")
    assert_same(p, q)


def test_lift_reduce_constant_of_narrow_integers():
    p = body("t = 0", "for i in seq(0, 4):", "  t += c * x[i]", params="c: i8, x: i8[4], t: i32")
    q = lift_reduce_constant(p, p.body())
    assert lines(q)[-1] == "t = i32(c) * t"
    assert_same(p, q, rough=True)


@pytest.mark.parametrize(
    ("start", "inner"),
    [
        ("1.0", ["y[0] += s * x[i]"]),
        ("0.0", ["y[0] += x[i] * s"]),
        ("0.0", ["y[0] += x[i]"]),
        ("0.0", ["y[1] += s * x[i]"]),
        ("0.0", ["y[0] += s * x[i]", "y[0] += 2.0 * x[i]"]),
        ("0.0", ["y[0] += s * x[i]", "s += 1.0"]),
        ("0.0", ["y[0] += x[0] * s", "fill(x[0:2])"]),
        ("0.0", ["y[0] += s * x[i]", "x[i] = y[0]"]),
        ("0.0", ["y[0] += s * x[i]", "y[i] += 1.0"]),
        ("0.0", ["y[0] += s * y[0]"]),
        ("0.0", ["if n < 8:", "  y[0] += x[n] * s"]),
        ("0.0", ["y[0] += 0.1 * f64(x[i])"]),
    ],
)
def test_lift_reduce_constant_refuses(start, inner):
    p = body(f"y[0] = {start}", "for i in seq(0, 8):", *(f"  {line}" for line in inner))
    with pytest.raises(SchedulingError):
        lift_reduce_constant(p, p.body())


def test_commute_expr_takes_every_match():
    p = body("x[0] = s * (x[1] * y[0]) + y[1] * 2.0")
    q = commute_expr(p, "_ * _")
    assert lines(q) == ["x[0] = y[0] * x[1] * s + 2.0 * y[1]"]
    assert_same(p, q, rough=True)


def test_commute_expr_refuses():
    for pattern in "_ - _", "1 + 2":
        with pytest.raises(TypeError):
            commute_expr(body("x[1 + 2] = s - x[0]"), pattern)
    with pytest.raises(SchedulingError, match="one width"):
        commute_expr(body("y = a + b", params="a: f16, b: bf16, y: f32"), "_ + _")


def test_left_reassociate_expr():
    p = body("x[0] = s + (x[1] + y[0])")
    q = left_reassociate_expr(p, "_ + _")
    assert lines(q) == ["x[0] = s + x[1] + y[0]"]
    assert_same(p, q)
    with pytest.raises(TypeError):
        left_reassociate_expr(q, "_ + _")
    p = body("y = y + (a + a)", params="a: i8, y: i32")
    assert_same(p, left_reassociate_expr(p, "_ + _"), rough=True)


def test_rewrite_expr():
    p = body("assert n % 4 == 0 and n <= 8", "for i in seq(0, n / 4 * 4):", "  x[i] = s")
    q = rewrite_expr(p, p.find_loop("i").hi(), "n")
    assert str(q.forward(p.find_loop("i").hi())) == "n"
    assert_same(p, q)
    p = body("if n > 2:", "  x[0] = s")
    assert_same(p, rewrite_expr(p, "n > 2", "3 <= n"))


def test_rewrite_expr_refuses():
    p = body("assert n == 2", "for i in seq(0, 4):", "  x[2 * i] = s")
    with pytest.raises(SchedulingError, match="fails when"):
        rewrite_expr(p, "2 * i", "i")
    with pytest.raises(SchedulingError, match="affine"):
        rewrite_expr(p, p.find("2 * i").lhs(), "n")
    with pytest.raises(TypeError):
        rewrite_expr(p, "s", "s")
    p = body("x[0] = 1.0", params="k: i32[1], x: f32[1]")
    with pytest.raises(SchedulingError, match="stays within"):
        rewrite_expr(p, p.body()[0].idx()[0], "0 * k[5]")


def test_bind_expr():
    p = body("y[0] = x[0] * s", "y[1] = 1.0", "for i in seq(2, 8):", "  y[i] = x[0] * s")
    uses = p.find_all("x[0] * s")
    q = bind_expr(p, uses, "v")
    assert lines(q)[:3] == ["v: f32 @ DRAM", "v = x[0] * s", "y[0] = v"]
    assert [q.forward(use).name() for use in uses] == ["v", "v"]
    assert_same(p, q, rough=True)
    assert lines(bind_expr(p, "x[0] * s", "v"))[-1] == "y[i] = x[0] * s"


def test_bind_expr_under_a_name_in_use():
    p = body("y[0] = x[0] + s", "y[1] = s")
    assert_same(p, bind_expr(p, "x[0]", "s"))


@pytest.mark.parametrize(
    ("params", "code", "pattern", "kind"),
    [
        ("a: f32, y: f32", "y = 2.0 * a", "_ * _", "R"),
        ("a: f64, y: f64", "y = 0.1 * a", "_ * _", "f64"),
        ("a: f64, y: f64", "y = 0.1 * a", "0.1", "f64"),
        ("a: f16, y: f16", "y = 0.1 * a", "0.1", "f16"),
        ("a: i32, y: i32", "y = a / 3", "3", "i32"),
        ("a: i8, y: i8", "y = a * a + a", "_ * _", "i8"),
        ("a: i8, y: i32", "y = a * a", "_ * _", "i32"),
        ("a: i8, y: i8", "y = (a * a + a) / 3", "_ * _", "i32"),
    ],
)
def test_bind_expr_chooses_a_type_that_keeps_the_value(params, code, pattern, kind):
    p = body(code, params=params)
    q = bind_expr(p, pattern, "v")
    assert lines(q)[0] == f"v: {kind} @ DRAM"
    assert_same(p, q, trials=30, rough=True)


@pytest.mark.parametrize(
    ("code", "pattern"),
    [
        (["y[0] = x[0] * s", "fill(x[0:2])", "y[1] = x[0] * s"], "x[0] * s"),
        (["w = x[0:1]", "y[0] = x[0]", "w[0] = s", "y[1] = x[0]"], "x[0]"),
        (["y[0] = s", "for i in seq(0, 8):", "  s = max(s, x[i])"], "s"),
        (["y[0] = State.gain", "State.gain = 2.0", "y[1] = State.gain"], "State.gain"),
        (["if n < 8:", "  y[0] = x[n]", "if n < 4:", "  y[1] = x[n]"], "x[n]"),
        (["read(s, y[0])"], "y[0]"),
        (["y[0] = 0.1 * s", "y[1] = 0.1 * f64(s)"], "0.1"),
    ],
)
def test_bind_expr_refuses(code, pattern):
    p = body(*code)
    with pytest.raises(SchedulingError):
        bind_expr(p, p.find_all(pattern), "v")


@pytest.mark.parametrize(
    ("code", "pattern"), [("x[1] = s", "1"), ("fill(x[0:2])", "x[_]"), ("noop(x[99])", "x[_]")]
)
def test_bind_expr_takes_only_numbers(code, pattern):
    with pytest.raises(TypeError):
        bind_expr(body(code), pattern, "v")


def test_bind_expr_says_what_it_leaves_alone():
    p = body("y[0] = x[0] + x[1]")
    with pytest.warns(SchedcWarning, match="differ"):
        assert lines(bind_expr(p, p.find_all("x[_]"), "v"))[-1] == "y[0] = v + x[1]"


def test_use_approx():
    p = body("x[0] = exp2(tanh(s))", "y[0] = exp2(s) + sqrt(abs(s))")
    assert str(use_approx(p, "tanh(_)")).count("approx") == 1
    assert str(use_approx(p, p.body()[0])).count("approx") == 2
    q = use_approx(p, p.body())
    assert [call.is_approx() for call in q.find_all("exp2(_)")] == [True, True]
    with pytest.raises(SchedulingError, match="approximate form"):
        use_approx(p, "sqrt(_)")


ON_ENTRY = {(State, "gain"): 5.0, (State, "at"): 0}


def test_bind_config():
    p = body("x[0] = x[0] * s", "State.gain = 1.0", "y[0] = State.gain")
    q = bind_config(p, "s", State, "gain")
    assert lines(q)[:2] == ["State.gain = s", "x[0] = x[0] * State.gain"]
    assert_same(p, q, configs=ON_ENTRY)


@pytest.mark.parametrize(
    ("code", "field", "error"),
    [
        (["x[0] = s", "y[0] = State.gain"], "gain", SchedulingError),
        (["x[0] = s * State.gain"], "gain", SchedulingError),
        (["for i in seq(0, 8):", "  y[i] = State.gain", "  x[i] = s"], "gain", SchedulingError),
        (["read(x[0], s)"], "gain", SchedulingError),
        (["x[0] = s"], "at", TypeError),
        (["noop(s)"], "gain", TypeError),
        (["x[0] = s"], "loss", ValueError),
    ],
)
def test_bind_config_refuses(code, field, error):
    with pytest.raises(error):
        bind_config(body(*code), "s", State, field)


def test_write_config():
    p = body("State.at = 1", "x[State.at] = State.gain", "y[0] = s")
    for gap, field, value in [(2, "gain", "s"), (1, "at", 1), (0, "at", 7)]:
        q = write_config(p, p.body()[gap].before(), State, field, value)
        assert len(q.body()) == 4
        assert_same(p, q, configs=ON_ENTRY)
    for field, value in ("gain", "s"), ("at", 2):
        with pytest.raises(SchedulingError, match="no read sees"):
            write_config(p, p.body()[1].before(), State, field, value)
    with pytest.raises(TypeError):
        write_config(p, p.body().after(), State, "gain", "x[99]")


def test_delete_config():
    p = body("State.at = 0", "State.at = 1", "x[State.at] = s", "State.at = 1", "y[State.at] = s")
    for position in 0, 3:
        assert_same(p, delete_config(p, p.body()[position]), configs=ON_ENTRY)
    for position in 1, 2:
        with pytest.raises(SchedulingError):
            delete_config(p, p.body()[position])


@pytest.mark.parametrize(
    ("between", "is_safe"),
    [
        ("y[0] = State.gain", True),
        ("x[0] = 2.0", False),
        ("w[0] = 2.0", False),
        ("State.gain = s", False),
    ],
)
@pytest.mark.parametrize("in_loop", [False, True])
def test_delete_config_on_a_repeated_write_of_data(between, is_safe, in_loop):
    write, use = "State.gain = x[0]", "y[1] += State.gain"
    rest = [between, write, use]
    if in_loop:  # there the statement comes between one trip's write and the next
        rest = ["for i in seq(0, n):", *(f"    {line}" for line in (write, use, between))]
    p = body("w = x[0:2]", write, *rest)
    if is_safe:
        assert_same(p, delete_config(p, f"{write} #1"), configs=ON_ENTRY)
    else:
        with pytest.raises(SchedulingError, match="no read sees"):
            delete_config(p, f"{write} #1")


def test_lineage_tracks_the_fields_left_different():
    p = body("x[0] = s", "State.at = 1")
    hidden = write_config(p, p.body().before(), State, "at", 2)
    seen = write_config(hidden, p.body().before(), State, "gain", "s")
    later = rename(seen, "g")
    assert p._lineage.config_differences(hidden._lineage) == []
    assert p._lineage.config_differences(later._lineage) == [(State, "gain")]
    assert seen._lineage.config_differences(later._lineage) == []
