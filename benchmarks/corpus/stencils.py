from __future__ import annotations

from corpus.case import case


def _heat(u):
    inner = u[1:-1, 1:-1, 1:-1]
    around = u[:-2, 1:-1, 1:-1] + u[2:, 1:-1, 1:-1] + u[1:-1, :-2, 1:-1] + u[1:-1, 2:, 1:-1]
    return 0.4 * inner + 0.1 * (around + u[1:-1, 1:-1, :-2] + u[1:-1, 1:-1, 2:])


@case({"n": 100}, _heat)
def heat3d(n: size, u: f32[n + 2, n + 2, n + 2], v: f32[n, n, n]):
    for z in range(n):
        for y in range(n):
            for x in range(n):
                v[z, y, x] = 0.4 * u[z + 1, y + 1, x + 1] + 0.1 * (
                    u[z, y + 1, x + 1]
                    + u[z + 2, y + 1, x + 1]
                    + u[z + 1, y, x + 1]
                    + u[z + 1, y + 2, x + 1]
                    + u[z + 1, y + 1, x]
                    + u[z + 1, y + 1, x + 2]
                )


def _fdtd(steps, ex, ey, hz):
    for _ in range(steps):
        ey[1:] -= 0.5 * (hz[1:] - hz[:-1])
        ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])
    return hz


@case({"steps": 8, "m": 1000, "n": 1200}, _fdtd)
def fdtd2d(steps: size, m: size, n: size, ex: f64[m, n], ey: f64[m, n], hz: f64[m, n]):
    for t in range(steps):
        for i in range(1, m):
            for j in range(n):
                ey[i, j] -= 0.5 * (hz[i, j] - hz[i - 1, j])
        for i in range(m):
            for j in range(1, n):
                ex[i, j] -= 0.5 * (hz[i, j] - hz[i, j - 1])
        for i in range(m - 1):
            for j in range(n - 1):
                hz[i, j] -= 0.7 * (ex[i, j + 1] - ex[i, j] + ey[i + 1, j] - ey[i, j])
