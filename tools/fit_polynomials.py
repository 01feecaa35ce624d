"""Fit the polynomials of the math sequences, and write src/schedc/sequences/coefficients.py.

Each fit minimises the largest relative error of the function that the polynomial serves. The
coefficients are rounded one at a time, lowest first, and the rest refitted to make up for it.
It needs a `long double` that is wider than a double, as on x86-64 and AArch64 Linux.
"""

from __future__ import annotations

import subprocess
from fractions import Fraction
from pathlib import Path

import mpmath
import numpy as np

OUTPUT = Path(__file__).parents[1] / "src/schedc/sequences/coefficients.py"
LN2 = np.log(np.longdouble(2))
TANH_SWITCH = 0.625
ERF_END = {32: 4.0, 64: 6.0}  # from where erf rounds to 1


def points(low, high):
    """Chebyshev points, none of them zero."""
    angles = (np.arange(2000, dtype=np.longdouble) + 0.5) * np.pi / 2000
    return (high + low) / 2 + (high - low) / 2 * np.cos(angles)


def minimax(basis, wanted):
    """Lawson's iteration: least squares, reweighted toward the points of largest error."""
    norms = np.abs(basis).max(axis=0)
    weights, solution = np.ones(len(wanted)), np.zeros(basis.shape[1], np.longdouble)
    for _ in range(150):
        root = np.sqrt(weights)
        matrix = (basis / norms * root[:, None]).astype(float)
        residual = ((wanted - basis @ solution) * root).astype(float)
        solution += np.linalg.lstsq(matrix, residual, rcond=None)[0] / norms
        error = np.abs(wanted - basis @ solution).astype(float)
        weights *= error / error.max() + 1e-3
        weights /= weights.max()
    return solution


def fit(x, part, whole, powers, precision):
    """Coefficients for which the sum of c * x^power is `part`, relative to `whole`."""
    basis, wanted = np.stack([x**p / whole for p in powers], axis=1), part / whole
    coefficients = []
    while basis.shape[1]:
        coefficients.append(precision(minimax(basis, wanted)[0]))
        basis, wanted = basis[:, 1:], wanted - basis[:, 0] * coefficients[-1]
    return [float(str(c)) for c in coefficients]


def exp2(degree, precision, low=-0.5, high=0.5):
    f = points(low, high)
    return fit(f, np.expm1(f * LN2), np.exp2(f), range(1, degree + 1), precision)


def exp(degree, precision, reach=0.347):
    r = points(-reach, reach)
    return fit(r, np.expm1(r), np.exp(r), range(1, degree + 1), precision)


def expm1(degree, precision):
    r = points(-0.347, 0.347)
    return fit(r, np.expm1(r) - r, np.expm1(r), range(2, degree + 1), precision)


def log2(degree, precision):
    f = points(0.5**0.5 - 1, 2**0.5 - 1)
    whole = np.log1p(f) / LN2
    return fit(f, whole - f, whole, range(1, degree + 1), precision)


def tanh(degree, precision):
    x = points(0, TANH_SWITCH)
    return fit(x, np.tanh(x) - x, np.tanh(x), range(3, degree + 1, 2), precision)


def log(degree, precision):
    f = points(0.5**0.5 - 1, 2**0.5 - 1)
    return fit(f, np.log1p(f) - f, np.log1p(f), range(2, degree + 1), precision)


def long_log(degree, precision):
    s = points(0, 0.3432)
    later = sum(s**k / (k * np.longdouble(2) ** (k - 1)) for k in range(5, 45, 2))
    twelfth = Fraction(1, 12) - Fraction(float(precision(1 / 12)))  # what rounding took from it
    return [float(precision(twelfth)), *fit(s, later, s, range(5, degree + 1, 2), precision)]


def sin(degree, precision):
    r = points(0, 0.8)
    return fit(r, np.sin(r) - r, np.sin(r), range(3, degree + 1, 2), precision)


def cos(degree, precision):
    r = points(0, 0.8)
    return fit(r, -2 * np.sin(r / 2) ** 2, np.cos(r), range(2, degree + 1, 2), precision)


def precisely(function, x):
    """A function of mpmath's, on long doubles."""
    with mpmath.workprec(100):
        exact = (mpmath.mpf(a) / b for a, b in map(np.longdouble.as_integer_ratio, x))
        return np.array([np.longdouble(str(function(each))) for each in exact])


def erf(degree, precision):
    x = points(0, 1)
    whole = precisely(mpmath.erf, x)
    return fit(x, whole - x, whole, range(1, degree + 1, 2), precision)


def log2_erfc(degree, precision):
    """An error counts as far as erfc does beside 1, but never for nothing."""
    t = points(0, ERF_END[np.finfo(precision).bits] - 1)
    erfc = precisely(mpmath.erfc, 1 + t)
    weight = erfc + 64 * np.finfo(precision).eps
    return fit(t, np.log2(erfc), 1 / weight, range(degree + 1), precision)


FITS = {  # name: the fit, its degree for f32 and for f64, and what it stands for
    "EXP2": (exp2, 6, 11, "2^f = 1 + f P(f)"),
    "SHORT_EXP2": (exp2, 5, 11, "2^f = 1 + f P(f)"),
    "SHORT_EXP": (exp, 5, 11, "e^r = 1 + r P(r)"),
    "EXPM1": (expm1, 6, 12, "e^r - 1 = r + r^2 P(r)"),
    "LOG2": (log2, 10, 22, "log2(1 + f) = f + f P(f)"),
    "SHORT_LOG2": (log2, 9, 21, "log2(1 + f) = f + f P(f)"),
    "TANH": (tanh, 11, 25, "tanh(x) = x + x^3 P(x^2), for |x| up to TANH_SWITCH"),
    "LOG": (log, 10, 21, "ln(1 + f) = f + f^2 P(f)"),
    "LONG_LOG": (long_log, 9, 17, "2 atanh(s / 2) = s + s^3 (1/12, rounded, + P(s^2))"),
    "SIN": (sin, 7, 13, "sin(r) = r + r^3 P(r^2), for |r| up to a little past pi / 4"),
    "COS": (cos, 8, 14, "cos(r) = 1 + r^2 P(r^2), for the same"),
    "ERF": (erf, 13, 23, "erf(x) = x + x P(x^2), for |x| up to 1"),
    "LOG2_ERFC": (log2_erfc, 6, 17, "log2(erfc(1 + t)) = P(t), for 1 + t up to ERF_END"),
}


def main():
    lines = [
        '"""Coefficients by lane width, lowest first. Written by tools/fit_polynomials.py."""',
        f"\nTANH_SWITCH = {TANH_SWITCH}",
        f"ERF_END = {ERF_END}",
    ]
    for name, (function, single, double, meaning) in FITS.items():
        table = {32: tuple(function(single, np.float32)), 64: tuple(function(double, np.float64))}
        lines.append(f"\n# {meaning}\n{name} = {table}")
    for name, series, meaning in (
        ("STEP_EXP2", exp2(2, np.float32, 0, 1 / 32), "2^f = 1 + f P(f), for f from 0 to 1/32"),
        ("STEP_EXP", exp(2, np.float32, 0.347 / 32), "e^r = 1 + r P(r), for |r| up to ln 2 / 64"),
    ):
        lines.append(f"\n# {meaning}, in f32\n{name} = {tuple(series)}")
    OUTPUT.write_text("\n".join(lines) + "\n")
    subprocess.run(["ruff", "format", "--quiet", OUTPUT], check=True)


if __name__ == "__main__":
    main()
