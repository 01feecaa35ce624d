"""Every conversion and operator as procedures, with inputs and answers that owe nothing to schedc.

To hold another target to them, call `check_conversions`, `check_operators` and `check_math` with
its name.
"""

from __future__ import annotations

import itertools
import re
from fractions import Fraction
from functools import cache

import ml_dtypes
import numpy as np

from schedc import platforms, proc_from_source
from schedc.stdlib.scheduling import vectorize
from tools import sweep_math

INTEGERS = {f"{u}i{bits}": np.dtype(f"{u}int{bits}") for u in ("", "u") for bits in (8, 16, 32, 64)}
FLOATS = {
    "f16": np.dtype(np.float16),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "f32": np.dtype(np.float32),
    "f64": np.dtype(np.float64),
}
DTYPES = {
    **INTEGERS,
    **FLOATS,
    "f8e4m3": np.dtype(ml_dtypes.float8_e4m3fn),
    "f8e5m2": np.dtype(ml_dtypes.float8_e5m2),
    "e8m0": np.dtype(ml_dtypes.float8_e8m0fnu),
}
SMALL_FLOATS = ("f16", "bf16", "f8e4m3", "f8e5m2", "e8m0")
quietly = np.errstate(all="ignore")


def bits_of(values):
    return values.view(f"u{values.itemsize}")


def is_subnormal(values):
    return (values != 0) & (abs(values) < np.finfo(np.float32).smallest_normal)


def every_value(kind):
    size = DTYPES[kind].itemsize
    return np.arange(256**size).astype(f"u{size}").view(DTYPES[kind])


def random_values(kind, count):
    return np.frombuffer(
        np.random.default_rng(5).bytes(count * DTYPES[kind].itemsize), DTYPES[kind]
    )


def widened(values):
    """Exactly: a long double holds every 64-bit integer."""
    return (values if values.dtype.kind in "iu" else values.astype(float)).astype(np.longdouble)


@cache
def midpoints(kind):
    """Entry k is halfway from code k to the next. The last is where overflow begins."""
    values = widened(every_value(kind))
    values = values[: np.argmin(np.isfinite(values))]
    beyond = 2 * values[-1] - (0 if kind == "e8m0" else values[-2])
    return (values + np.append(values[1:], beyond)) / 2


def nearest(x, kind):
    """Long doubles rounded once to a float type. ml_dtypes would round them twice."""
    dtype = DTYPES[kind]
    if kind not in SMALL_FLOATS:
        return x.astype(dtype)
    below, above = (np.searchsorted(midpoints(kind), abs(x), side) for side in ("left", "right"))
    if kind == "e8m0":
        return np.where(x > 0, above, 255).astype(np.uint8).view(dtype)
    codes = np.where(below % 2, above, below) | np.signbit(x) << 8 * dtype.itemsize - 1
    result = codes.astype(f"u{dtype.itemsize}").view(dtype)
    result[np.isnan(x)] = np.nan
    return result


@quietly
def converted(values, kind):
    if kind not in INTEGERS:
        return nearest(widened(values), kind)
    if values.dtype.kind in "iu":
        return values.astype(DTYPES[kind])
    limits = np.iinfo(DTYPES[kind])
    low, high = widened(np.array([limits.min, limits.max], DTYPES[kind]))
    return np.clip(np.nan_to_num(widened(values)), low, high).astype(DTYPES[kind])


@cache
@quietly
def samples(kind):
    """Every value of an 8- or 16-bit type. Of a wider one, edges, ties and their neighbours."""
    dtype = DTYPES[kind]
    if dtype.itemsize <= 2:
        return every_value(kind)
    powers = np.ldexp(np.longdouble(1), np.r_[-1074:-1070, -152:-122, -30:66, 126:130, 1023])
    factors = [1 + k * np.longdouble(2) ** -p for p in (1, 3, 4, 8, 11, 24, 53) for k in (1, 3)]
    ties = [midpoints(small) for small in SMALL_FLOATS]
    edges = np.concatenate(
        [np.outer(powers, [1, *factors]).ravel(), [0, np.inf, np.nan]]
        + [np.r_[t[:4], t[:: len(t) // 100], t[-4:]] for t in ties]
    )
    if kind in INTEGERS:
        edges = edges[edges <= np.iinfo(dtype).max]
    edges = bits_of(np.concatenate([edges.astype(dtype), -edges.astype(dtype)]))
    neighbours = np.unique(np.concatenate([edges - 1, edges, edges + 1])).view(dtype)
    return np.concatenate([neighbours, random_values(kind, 999)])


@quietly
def assert_same(got, wanted, label, *inputs):
    """Bit for bit, NaN payloads aside."""
    wrong = (bits_of(got) != bits_of(wanted)) & ~((got != got) & (wanted != wanted))
    k = wrong.argmax()
    assert not wrong.any(), (
        f"{label} on {[x[k] for x in inputs]} gives {got[k]!r}, not {wanted[k]!r}; "
        f"{wrong.sum()} of {len(got)} are wrong"
    )


def loops_procedure(name, parameters, loops, platform=None, left_scalar=()):
    """One loop for each (count, statement), vectorized if a platform is given."""
    lines = [f"def {name}({', '.join(parameters)}):"]
    for count, statement in loops:
        lines += [f"    for i in seq(0, {count}):", f"        {statement}"]
    p = proc_from_source("\n".join(lines))
    for loop, (_, statement) in zip(p.body(), loops) if platform else ():
        if statement not in left_scalar:
            p = vectorize(p, loop, platform, fma=False)
    return p


def runner(p, target, **options):
    return p.interpret if target == "interpreter" else p.compile(target=target, **options)


EVERY_PAIR = tuple(itertools.product(DTYPES, repeat=2))


@cache
def conversions_procedure(pairs=EVERY_PAIR, platform=None):
    sources = dict.fromkeys(source for source, _ in pairs)
    parameters = [f"n_{s}: size, x_{s}: {s}[n_{s}]" for s in sources]
    parameters += [f"{d}_from_{s}: {d}[n_{s}]" for s, d in pairs]
    loops = [(f"n_{s}", f"{d}_from_{s}[i] = {d}(x_{s}[i])") for s, d in pairs]
    return loops_procedure("convert", parameters, loops, platform)


@cache
def _converted_samples(source, destination):
    return converted(samples(source), destination)


def check_conversions(target, *, vector=False, pairs=EVERY_PAIR, step=1, **options):
    """`target` may be "interpreter". `step` thins the 16-bit values. `options` go to `compile`."""
    p = conversions_procedure(pairs, platforms.get(target) if vector else None)
    steps = {s: step if DTYPES[s].itemsize == 2 else 1 for s, _ in pairs}
    inputs = {s: samples(s)[:: steps[s]].copy() for s in steps}
    results = {f"{d}_from_{s}": np.zeros(len(inputs[s]), DTYPES[d]) for s, d in pairs}
    runner(p, target, **options)(**{f"x_{s}": x for s, x in inputs.items()}, **results)
    for s, d in pairs:
        wanted = _converted_samples(s, d)[:: steps[s]]
        assert_same(results[f"{d}_from_{s}"], wanted, f"{s} to {d}", inputs[s])


def _divide(a, b):
    return b and int(Fraction(a, b))


def _fused(a, b, c):
    """Rounded to odd in 62 bits or so, which leaves the last rounding to `nearest`."""
    if not np.isfinite([a, b, c]).all():
        return a * b + c
    a_, b_, c_ = (Fraction(float(x)) for x in (a, b, c))
    exact = a_ * b_ + c_
    if not exact:
        return a * b + c
    scale = 62 - abs(exact.numerator).bit_length() + exact.denominator.bit_length()
    whole, rest = divmod(exact * Fraction(2) ** scale, 1)
    return np.ldexp(np.longdouble(np.int64(whole | (rest != 0))), -scale)


_ON_ANY = {
    "a + b": lambda a, b, c: a + b,
    "a - b": lambda a, b, c: a - b,
    "a * b": lambda a, b, c: a * b,
    "-a": lambda a, b, c: -a,
    "abs(a)": lambda a, b, c: abs(a),
    "max(a, b)": lambda a, b, c: max(a, b),
    "min(a, b)": lambda a, b, c: min(a, b),
    "maximum(a, b)": lambda a, b, c: b if b != b else max(a, b),
    "minimum(a, b)": lambda a, b, c: b if b != b else min(a, b),
    "if a < b": lambda a, b, c: c if a < b else 0,
    "if a <= b": lambda a, b, c: c if a <= b else 0,
    "if a > b": lambda a, b, c: c if a > b else 0,
    "if a >= b": lambda a, b, c: c if a >= b else 0,
    "if a == b": lambda a, b, c: c if a == b else 0,
}
_ON_INTEGERS = _ON_ANY | {
    "a / b": lambda a, b, c: _divide(a, b),
    "a & b": lambda a, b, c: a & b,
    "a | b": lambda a, b, c: a | b,
    "a ^ b": lambda a, b, c: a ^ b,
    "a << b": lambda a, b, c: a * 2 ** (b if 0 <= b < 99 else 99),
    "a >> b": lambda a, b, c: a // 2 ** (b if 0 <= b < 99 else 99),
    "a - (b - c) * -a": lambda a, b, c: a - (b - c) * -a,
}
# The operands are NumPy's own scalars here, so each step rounds as NumPy or ml_dtypes rounds it.
_ON_FLOATS = _ON_ANY | {
    "a / b": lambda a, b, c: a / b,
    "sqrt(a)": lambda a, b, c: np.sqrt(a),
    "floor(a)": lambda a, b, c: np.floor(a),
    "ceil(a)": lambda a, b, c: np.ceil(a),
    "trunc(a)": lambda a, b, c: np.trunc(a),
    "round(a)": lambda a, b, c: np.rint(a),
    "a * b + c": lambda a, b, c: a * b + c,
    "a / (b * c)": lambda a, b, c: a / (b * c),
    "fma(a, b, c)": lambda *abc: _fused(*(np.longdouble(float(x)) for x in abc)),
}
ARITHMETIC_TYPES = ("i8", "ui16", "i32", "ui32", "i64", "ui64", *FLOATS)


def expressions(kind):
    return _ON_INTEGERS if kind in INTEGERS else _ON_FLOATS


@cache
@quietly
def operands(kind):
    """Rows a, b and c: each pair of edge values, then random ones."""
    dtype = DTYPES[kind]
    if kind in INTEGERS:
        limits = np.iinfo(dtype)
        small = np.array([0, 1, -1, 2, -3, 7, 31, 32, 33, 63, 64, 65]).astype(dtype)
        edges = np.concatenate([small, np.array([limits.min, limits.max], dtype)])
    else:
        limits = ml_dtypes.finfo(dtype)
        edges = [0, 1, 1.5, 1 + float(limits.eps), limits.max, limits.smallest_subnormal, np.inf]
        edges = np.array([*edges, *(-x for x in edges), np.nan], float).astype(dtype)
    triples = [(a, b, edges[k % 13]) for k, (a, b) in enumerate(itertools.product(edges, edges))]
    if kind in FLOATS:  # a product that is a tie, which only the addend breaks
        triples += [(edges[2], edges[3], c) for c in edges]
    ordinary = (np.random.default_rng(5).standard_normal((3, 200)) * 30).astype(dtype)
    if kind in INTEGERS:
        ordinary = np.random.default_rng(5).integers(-70, 70, (3, 200)).astype(dtype)
    wild = random_values(kind, 600).reshape(3, -1)
    return np.ascontiguousarray(np.hstack([np.array(triples, dtype).T, ordinary, wild]))


@cache
@quietly
def _answers(kind):
    functions = expressions(kind).values()
    if kind in INTEGERS:
        rows = [[f(*abc) % 2**64 for abc in operands(kind).T.tolist()] for f in functions]
        return np.array(rows, np.uint64).astype(DTYPES[kind])
    rows = [[f(*abc) for abc in operands(kind).T] for f in functions]
    wide = [[x if isinstance(x, np.longdouble) else float(x) for x in row] for row in rows]
    return nearest(np.array(wide, np.longdouble), kind)


def _statement(kind, text):
    result = f"y_{kind}[{list(expressions(kind)).index(text)}, i]"
    statement = f"{text}: {result} = c" if text.startswith("if") else f"{result} = {text}"
    return re.sub(r"\b[abc]\b", lambda name: f"x_{kind}[{'abc'.index(name[0])}, i]", statement)


_LEFT_SCALAR = {  # no vector form
    *(_statement(kind, "a / b") for kind in ("ui32", "i64", "ui64")),
    *(_statement(kind, "fma(a, b, c)") for kind in ("f16", "bf16")),
}


@cache
def operators_procedure(kinds=ARITHMETIC_TYPES, platform=None):
    parameters = [
        f"n_{k}: size, x_{k}: {k}[3, n_{k}], y_{k}: {k}[{len(expressions(k))}, n_{k}]"
        for k in kinds
    ]
    loops = [(f"n_{k}", _statement(k, text)) for k in kinds for text in expressions(k)]
    return loops_procedure("operate", parameters, loops, platform, _LEFT_SCALAR)


def check_operators(target, *, vector=False, kinds=ARITHMETIC_TYPES, **options):
    p = operators_procedure(kinds, platforms.get(target) if vector else None)
    results = {f"y_{kind}": np.zeros_like(_answers(kind)) for kind in kinds}
    runner(p, target, **options)(**{f"x_{kind}": operands(kind) for kind in kinds}, **results)
    for kind in kinds:
        for text, got, wanted in zip(expressions(kind), results[f"y_{kind}"], _answers(kind)):
            assert_same(got, wanted, f"{kind} `{text}`", *operands(kind))


@cache
@quietly
def _math_judges(kind, step):
    """The operands `x` and `w`, and a judge of each function. The hard cases escape `step`."""
    x, dtype = samples(kind), DTYPES[kind]
    edges = np.array([0, 0.5, 1, 2, 3, 1e30, np.inf, np.nan, ml_dtypes.finfo(dtype).max])
    edges = np.concatenate([edges, -edges]).astype(dtype)
    hard = np.zeros(0, dtype)
    if x.itemsize > 2:
        reach = 1100 if kind == "f64" else 160
        spread = [np.linspace(-end, end, 10_001) for end in (1.5, 25, reach)]
        ends = np.outer([1, np.log(2)], [-1075, -1023, -1022, -150, -127, -126, 127, 128, 1024])
        ends = np.append(
            ends, [-1, 1, 0.5**0.5, 2**0.5, 2**17, 2**26, *np.pi / 2 * 3.0 ** np.arange(20)]
        )
        near_ends = np.outer(ends, 1 + np.arange(-8, 9) * float(np.finfo(dtype).eps)).ravel()
        x = np.concatenate([x, random_values(kind, 9999), *spread, near_ends], dtype=dtype)
        hard = np.array(_NEAREST_TO_A_QUARTER_TURN[kind], dtype)
    x = np.concatenate([x[::step], hard])
    w = np.concatenate([sweep_math.exponents_for(x), np.tile(edges, len(edges))])
    x = np.concatenate([x, np.repeat(edges, len(edges))])
    table = sweep_math.TABLE
    return x, w, [sweep_math.Judge(name, *(x, w)[: f.arity]) for name, f in table.items()]


_NEAREST_TO_A_QUARTER_TURN = {
    "f32": [252.89821, 52516.434, 16367173 * 2.0**72],
    "f64": [45.553093477052, 14461176.67027838, 6381956970095103 * 2.0**797],
}


@quietly
def check_math(target, kind="f32", *, vector=False, step=1, flushes=False, without=(), **options):
    """With `flushes`, a subnormal input may give anything, and a subnormal result may be 0."""
    x, w, judges = _math_judges(kind, step)
    judges = [judge for judge in judges if judge.function not in without]
    platform = platforms.get(target) if vector else None
    p = sweep_math.procedure(tuple(judge.function for judge in judges), kind, platform)
    y = np.zeros((2 * len(judges), len(x)), x.dtype)
    runner(p, target, **options)(x=x, y=y, **({} if "pow" in without else {"w": w}))
    for row, (judge, approx) in zip(y, itertools.product(judges, (False, True))):
        errors = judge.errors(row, approx)
        if flushes:
            errors[is_subnormal(judge.exact) & (row == 0)] = 0
            for operand in (x, *judge.others):
                errors[is_subnormal(operand)] = 0
        if target == "interpreter":  # it has the C library's cos, and glibc's misses this one
            errors[x.astype(float) == _NEAREST_TO_A_QUARTER_TURN["f64"][-1]] = 0
        limit = sweep_math.bound(judge.function, approx) if x.itemsize > 2 else 1
        k = errors.argmax()
        operands = ", ".join(f"{kind}({each[k]})" for each in (x, *judge.others))
        call = f"{judge.function}({operands}, {approx=})"
        assert errors[k] <= limit, f"{call} gives {row[k]}, off by {errors[k]} ULP"
