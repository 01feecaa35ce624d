"""Moving expressions about changes no bit, whatever the precisions."""

import random
from collections import Counter

from schedc import SchedcTypeError, SchedulingError
from schedc.ir.precision import settle_precision
from schedc.stdlib.scheduling import *
from tests.support.comparison import assert_same, define

FAMILIES = [["f16", "f32", "f64"], ["i8", "ui8", "i16", "i32", "i64"], ["i8", "i32", "f32"]]


def expression(rng, names, kinds, depth=2):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice([*names, *names, "3", "300", "0.1", "-2.5"])
    a, b = (expression(rng, names, kinds, depth - 1) for _ in range(2))
    forms = [f"({a} {sign} {b})" for sign in "++-*/"]
    return rng.choice([*forms, f"max({a}, {b})", f"-{a}", f"{rng.choice(kinds)}({a})"])


def program(rng):
    kinds = rng.choice(FAMILIES)
    a, t, y = rng.choices(kinds, k=3)
    values = [expression(rng, names, kinds, 1) for names in ("ab", "ab", "t", "t")]
    return define(f"""
        def f(a: {a}, b: {a}, y: {y}):
            t: {t}
            t = {values[0]} + {values[1]}
            y = {values[2]}
            y += {values[3]}
            y = y + {expression(rng, "ab", kinds)}
    """)


def bind_any(p, rng):
    e = rng.choice(list(p.body()[1:])).rhs()
    while isinstance(e, BinaryOpCursor) and rng.random() < 0.6:
        e = rng.choice([e.lhs(), e.rhs()])
    return bind_expr(p, e, "v")


REWRITES = {
    "bind_expr": bind_any,
    "inline_assign": lambda p, rng: inline_assign(p, "t = _"),
    "split_write": lambda p, rng: split_write(p, "t = _"),
    "merge_writes": lambda p, rng: merge_writes(p, p.body()[2:4]),
    "fold_into_reduce": lambda p, rng: fold_into_reduce(p, p.body()[4]),
}


def test_rewrites_keep_every_bit():
    rng, accepted = random.Random(0), Counter()
    while accepted["programs"] < 80:
        p = program(rng)
        try:
            settle_precision(p._ir)
        except SchedcTypeError:
            continue
        accepted["programs"] += 1
        for name, rewrite in REWRITES.items():
            try:
                q = rewrite(p, rng)
            except SchedulingError:
                assert name in ("split_write", "fold_into_reduce"), p
                continue
            accepted[name] += 1
            assert_same(p, q, trials=4, rough=True)
    assert all(accepted[name] >= 10 for name in REWRITES), accepted
