"""Measure the error of every math form on all 2^32 floats, and fail if one breaks its contract.

    python tools/sweep_math.py [--step N] [--targets c native] [exp2 tanh ...]

Each target is measured as scalar code and, if it has vectors, as vector code. The reference is
NumPy in a wider precision. The tests use the same measure on samples.
"""

from __future__ import annotations

import argparse
import math
import sys
from functools import cache

import ml_dtypes
import numpy as np

from schedc import platforms, proc_from_source
from schedc.ir.operators import MATH_FUNCTIONS, OPERATORS
from schedc.stdlib.scheduling import vectorize

CHUNK = 1 << 15  # its temporaries fit the cache


def reference(function, x):
    wide = x.astype(np.longdouble if x.dtype == np.float64 else np.float64)
    return 1 / np.sqrt(wide) if function == "rsqrt" else getattr(np, function)(wide)


def approximate_domain(function, dtype):
    """The inputs on which `approx=True` promises its bound."""
    limits = np.finfo(np.float64 if dtype == np.float64 else np.float32)
    exponents = limits.minexp, limits.maxexp - 1
    return {
        "exp2": exponents,
        "exp": tuple(exponent * math.log(2) for exponent in exponents),
        "tanh": (-math.inf, math.inf),
    }.get(function, (float(limits.smallest_normal), float(limits.max)))


def binade(size):
    """The greatest power of two that is at most each normal number."""
    if size.dtype == np.float64:  # many times quicker
        return (size.view(np.int64) & 0x7FF << 52).view(np.float64)
    return np.ldexp(np.ones_like(size), np.frexp(size)[1] - 1)


class Judge:
    """The right answers for some inputs, against which results are measured in ULP."""

    def __init__(self, function, x):
        self.function, self.x = function, x
        self.limits = ml_dtypes.finfo(x.dtype)
        self.exact = reference(function, x)
        size = np.maximum(np.abs(self.exact), float(self.limits.smallest_normal))
        self.ulp = binade(size) * 2.0**-self.limits.nmant
        rounded = self.exact.astype(x.dtype).astype(size.dtype)
        self.special = ~np.isfinite(rounded) | (self.exact == 0)
        self.special_values = rounded[self.special]

    def errors(self, y, approx):
        """The error at each input: infinite for a wrong special value, 0 where none is promised."""
        y = y.astype(self.exact.dtype)
        errors = np.abs(y - self.exact) / self.ulp
        got, wanted = y[self.special], self.special_values
        same = (got == wanted) & (np.signbit(got) == np.signbit(wanted))
        errors[self.special] = np.where(same | (np.isnan(got) & np.isnan(wanted)), 0, np.inf)
        errors[np.isnan(errors)] = np.inf
        if approx:
            x = self.x.astype(y.dtype)
            low, high = approximate_domain(self.function, self.x.dtype)
            errors[~((low <= x) & (x <= high))] = 0
            if self.function in ("exp2", "exp"):
                ceiling = np.where(
                    x == -np.inf, 0, 2.0 ** approximate_domain("exp2", self.x.dtype)[0]
                )
                errors[(x < low) & ~((y >= 0) & (y <= ceiling))] = np.inf
        return errors


def bound(function, approx):
    return OPERATORS[f"approx_{function}" if approx else function].ulps


@cache
def procedure(functions, precision, platform=None):
    """Row 2k of `y` is function k of `x`, and row 2k + 1 is its approximate form."""
    calls = [f"{name}(x[i], approx={approx})" for name in functions for approx in (False, True)]
    lines = [f"def forms(n: size, x: {precision}[n], y: {precision}[{len(calls)}, n]):"]
    for row, call in enumerate(calls):
        lines += ["    for i in seq(0, n):", f"        y[{row}, i] = {call}"]
    p = proc_from_source("\n".join(lines))
    for loop in p.body() if platform else ():
        p = vectorize(p, loop, platform)
    return p


def kernels(function, targets):
    for target in targets:
        yield f"{target}, scalar", procedure((function,), "f32").compile(target=target)
        if target != "c":
            vector = procedure((function,), "f32", platforms.get(target))
            yield f"{target}, vector", vector.compile(target=target)


def sweep(function, targets, step):
    """The worst error and its input, by whether the form is approximate and by kind of code."""
    compiled = dict(kernels(function, targets))
    worst = {(approx, label): (0.0, 0.0) for approx in (False, True) for label in compiled}
    offsets = np.arange(CHUNK, dtype=np.uint32) * np.uint32(step)
    for start in range(0, 1 << 32, CHUNK * step):
        x = (offsets + np.uint32(start)).view(np.float32)
        judge, judged = Judge(function, x), {False: [], True: []}
        for label, kernel in compiled.items():
            y = np.empty((2, CHUNK), np.float32)
            kernel(x=x, y=y)
            for approx, row in zip((False, True), y):
                bits = row.tobytes()  # most kinds of code agree on most chunks
                found = next((found for seen, found in judged[approx] if seen == bits), None)
                if found is None:
                    errors = judge.errors(row, approx)
                    found = float(errors.max()), float(x[errors.argmax()])
                    judged[approx].append((bits, found))
                worst[approx, label] = max(worst[approx, label], found)
    return worst


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("functions", nargs="*", metavar="FUNCTION", help="default: all five")
    parser.add_argument("--targets", nargs="+", default=["c", "native"])
    parser.add_argument("--step", type=int, default=1, help="take every Nth float")
    options = parser.parse_args(arguments)
    if not 0 < options.step <= CHUNK or not set(options.functions) <= set(MATH_FUNCTIONS):
        parser.error(f"the step is from 1 to {CHUNK}; the functions are {' '.join(MATH_FUNCTIONS)}")
    broken = False
    for function in options.functions or MATH_FUNCTIONS:
        with np.errstate(all="ignore"):
            worst = sweep(function, options.targets, options.step)
        for (approx, label), (error, x) in worst.items():
            limit = bound(function, approx)
            broken |= error > limit
            form = f"{function}{', approx' * approx}"
            print(f"{form:14}{label:16}{error:6.3f} ULP of {limit}, at {x:.9g}", flush=True)
    return int(broken)


if __name__ == "__main__":
    sys.exit(main())
