"""Measure the error of every math form on all 2^32 floats, and fail if one breaks its contract.

    python tools/sweep_math.py [--step N] [--targets c native] [exp2 tanh ...]

Each target is measured as scalar code and, if it has vectors, as vector code. The reference is
NumPy or SciPy in a wider precision. `pow` takes every base, each with one exponent. The tests use
the same measure on samples.
"""

from __future__ import annotations

import argparse
import math
import sys
from functools import cache

import ml_dtypes
import numpy as np
import scipy.special

from schedc import platforms, proc_from_source
from schedc.ir import math_functions
from schedc.ir.operators import OPERATORS
from schedc.ir.scalars import Scalar
from schedc.stdlib.scheduling import vectorize

CHUNK = 1 << 15  # its temporaries fit the cache
TABLE = {name: f for name, f in math_functions.MATH_FUNCTIONS.items() if f.domain}
MATH_FUNCTIONS = tuple(name for name, f in TABLE.items() if f.arity == 1)


def erf(x):
    """SciPy has none for long doubles. This series has no negative term, so nothing cancels."""
    if x.dtype == np.float64:
        return scipy.special.erf(x)
    term = total = within = np.clip(x, -7, 7)
    for k in range(3, 300, 2):
        term = term * (2 * within * within / k)
        total = total + term
    return total * np.exp(-within * within) / np.sqrt(np.arctan(np.longdouble(1)))


def reference(function, *operands):
    wide = [x.astype(np.longdouble if x.dtype == np.float64 else np.float64) for x in operands]
    others = {"rsqrt": lambda x: 1 / np.sqrt(x), "erf": erf, "pow": np.power}
    return (others.get(function) or getattr(np, function))(*wide)


def exponents_for(x, seed=0):
    """For `pow`: results spread over the whole range and past it. A quarter are whole numbers."""
    limits = ml_dtypes.finfo(x.dtype)
    reach = np.random.default_rng(seed).uniform(-1.2, 1.05, len(x)) * limits.maxexp
    exponents = reach / np.log2(np.abs(x.astype(float)))
    exponents[seed % 4 :: 4] = np.round(exponents[seed % 4 :: 4])
    return exponents.astype(x.dtype)


def approximate_domain(function, dtype):
    """The inputs on which `approx=True` promises its bound."""
    form = (Scalar.F64 if dtype == np.float64 else Scalar.F32).format
    low, high = TABLE[function].domain(form)
    return (-math.inf, math.inf) if low == -form.greatest else (low, high)


def binade(size):
    """The greatest power of two that is at most each normal number."""
    if size.dtype == np.float64:  # many times quicker
        return (size.view(np.int64) & 0x7FF << 52).view(np.float64)
    return np.ldexp(np.ones_like(size), np.frexp(size)[1] - 1)


class Judge:
    """The right answers for some inputs, against which results are measured in ULP."""

    def __init__(self, function, x, *others):
        self.function, self.x, self.others = function, x, others
        self.limits = ml_dtypes.finfo(x.dtype)
        self.exact = reference(function, x, *others)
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
            for other in self.others:
                errors[~np.isfinite(other)] = 0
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
    """Row 2k of `y` is function k of `x`, and row 2k + 1 is its approximate form.

    A function of two operands takes its second from `w`.
    """
    operands = {name: ", ".join(["x[i]", "w[i]"][: TABLE[name].arity]) for name in functions}
    calls = [f"{f}({operands[f]}, approx={approx})" for f in functions for approx in (False, True)]
    arrays = [f"x: {precision}[n]", f"y: {precision}[{len(calls)}, n]"]
    arrays += [f"w: {precision}[n]"] * any(TABLE[name].arity == 2 for name in functions)
    lines = [f"def forms(n: size, {', '.join(arrays)}):"]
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
        more = {"w": exponents_for(x, start >> 15)} if TABLE[function].arity == 2 else {}
        judge, judged = Judge(function, x, *more.values()), {False: [], True: []}
        for label, kernel in compiled.items():
            y = np.empty((2, CHUNK), np.float32)
            kernel(x=x, y=y, **more)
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
    parser.add_argument("functions", nargs="*", metavar="FUNCTION", help="default: all")
    parser.add_argument("--targets", nargs="+", default=["c", "native"])
    parser.add_argument("--step", type=int, default=1, help="take every Nth float")
    options = parser.parse_args(arguments)
    if not 0 < options.step <= CHUNK or not set(options.functions) <= set(TABLE):
        parser.error(f"the step is from 1 to {CHUNK}; the functions are {' '.join(TABLE)}")
    broken = False
    for function in options.functions or TABLE:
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
