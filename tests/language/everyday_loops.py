"""Loops from many fields, in plain Python. Each runs as it stands, and as a procedure."""

from __future__ import annotations

import math

import numpy as np


def edit_distance(m: natural, n: natural, a: ui8[m], b: ui8[n], d: i32[m + 1, n + 1]):
    for i in range(m + 1):
        d[i, 0] = i
    for j in range(n + 1):
        d[0, j] = j
    for i in range(1, m + 1):
        for j in range(1, n + 1):
            cost = 0 if a[i - 1] == b[j - 1] else 1
            d[i, j] = min(d[i - 1, j] + 1, d[i, j - 1] + 1, d[i - 1, j - 1] + cost)


def crc32(n: natural, message: ui8[n], out: ui32[1]):
    crc = np.uint32(0xFFFFFFFF)
    for i in range(n):
        crc ^= message[i]
        for _ in range(8):
            if crc & 1:
                crc = (crc >> 1) ^ 0xEDB88320
            else:
                crc >>= 1
    out[0] = crc ^ 0xFFFFFFFF


def tridiagonal_solve(n: size, lower: f64[n], diagonal: f64[n], upper: f64[n], x: f64[n]):
    for i in range(1, n):
        w = lower[i] / (diagonal[i - 1] + 4.0)
        diagonal[i] -= w * upper[i - 1]
        x[i] -= w * x[i - 1]
    x[n - 1] /= diagonal[n - 1] + 4.0
    for i in range(n - 2, -1, -1):
        x[i] = (x[i] - upper[i] * x[i + 1]) / (diagonal[i] + 4.0)


def haversine(n: size, lat: f64[n], lon: f64[n], out: f64[n]):
    to_radians = math.pi / 180
    for i in range(n):
        phi, lam = lat[i] * to_radians, lon[i] * to_radians
        out[i] = math.sin(phi / 2) ** 2 + math.cos(phi) * math.sin(lam / 2) ** 2


def running_variance(n: size, x: f64[n], out: f64[2]):
    mean = m2 = 0.0
    count = 0
    for i in range(n):
        if np.isnan(x[i]):
            continue
        count += 1
        delta = x[i] - mean
        mean += delta / count
        m2 += delta * (x[i] - mean)
    out[0], out[1] = mean, m2 / count if count > 0 else 0.0


def greatest_drawdown(n: size, price: f32[n], out: f32[1], when: i64[1]):
    peak = price[0]
    worst, at = 0.0, -1
    for t in range(1, n):
        peak = max(peak, price[t])
        if peak - price[t] > worst:
            worst = peak - price[t]
            at = t
    out[0] = worst
    when[0] = at


def game_of_life(h: size, w: size, old: ui8[h, w], new: ui8[h, w]):
    for y in range(1, h - 1):
        for x in range(1, w - 1):
            alive = 0
            for dy in range(-1, 2):
                for dx in range(-1, 2):
                    if dy == 0 and dx == 0:
                        continue
                    alive += old[y + dy, x + dx] & 1
            new[y, x] = 1 if alive == 3 or (alive == 2 and old[y, x] & 1 != 0) else 0


def bubble_sort(n: natural, a: i32[n]):
    for done in range(n):
        swapped = False
        for j in range(n - 1 - done):
            if a[j] > a[j + 1]:
                a[j], a[j + 1] = a[j + 1], a[j]
                swapped = True
        if not swapped:
            break


def nearest_centre(n: size, k: size, points: f32[n, 3], centres: f32[k, 3], label: i32[n]):
    for i in range(n):
        best = np.inf
        for c in range(k):
            distance = 0.0
            for axis in range(3):
                distance += (points[i, axis] - centres[c, axis]) ** 2
            if distance < best:
                best = distance
                label[i] = c


def greatest_common_divisor(n: size, x: ui32[n], y: ui32[n], out: ui32[n]):
    for i in range(n):
        a, b = x[i], y[i]
        for _ in range(64):
            if b == 0:
                break
            a, b = b, a % b
        out[i] = a


def biquad(n: natural, x: f32[n], y: f32[n]):
    b0, b1, b2, a1, a2 = 0.25, 0.5, 0.25, -0.5, 0.125
    z1 = 0.0
    z2 = 0.0
    for t in range(n):
        out = b0 * x[t] + z1
        z1 = b1 * x[t] - a1 * out + z2
        z2 = b2 * x[t] - a2 * out
        y[t] = out


def shortest_paths(n: size, length: ui8[n, n], d: i32[n, n]):
    for i in range(n):
        for j in range(n):
            d[i, j] = length[i, j] if i != j else 0
    for k in range(n):
        for i in range(n):
            for j in range(n):
                through = d[i, k] + d[k, j]
                if through < d[i, j]:
                    d[i, j] = through


def base64_encode(n: natural, raw: ui8[3 * n], alphabet: ui8[64], text: ui8[4 * n]):
    for g in range(n):
        i, o = 3 * g, 4 * g
        text[o] = alphabet[raw[i] >> 2]
        text[o + 1] = alphabet[(raw[i] & 3) << 4 | raw[i + 1] >> 4]
        text[o + 2] = alphabet[(raw[i + 1] & 15) << 2 | raw[i + 2] >> 6]
        text[o + 3] = alphabet[raw[i + 2] & 63]


def log_loss(n: size, logit: f64[n], label: ui8[n], out: f64[1]):
    total = 0.0
    for i in range(n):
        z = logit[i]
        if label[i] > 127:
            loss = math.log1p(math.exp(-z))
        else:
            loss = math.log1p(math.exp(z))
        total += loss
    out[0] = total / n


def find_substring(n: natural, m: natural, text: ui8[n], word: ui8[m], where: i64[1]):
    where[0] = -1
    for start in range(n - m + 1):
        matches = True
        for k in range(m):
            if text[start + k] & 1 != word[k] & 1:
                matches = False
                break
        if matches:
            where[0] = start
            return


def run_lengths(n: size, x: ui8[n], lengths: i32[n], count: i32[1]):
    runs = 0
    length = 1
    for i in range(1, n):
        if x[i] >> 7 == x[i - 1] >> 7:
            length += 1
            continue
        if 0 <= runs < n:
            lengths[runs] = length
        runs += 1
        length = 1
    count[0] = runs


def leapfrog(n: size, steps: natural, q: f64[n], p: f64[n]):
    dt = 0.01
    for _ in range(steps):
        for i in range(n):
            left = q[i - 1] if i > 0 else 0.0
            right = q[i + 1] if i + 1 < n else 0.0
            p[i] -= dt * (2 * q[i] - left - right)
        for i in range(n):
            q[i] += dt * p[i]


def bin_values(n: natural, x: f32[n], counts: i64[10]):
    for i in range(n):
        b = int(math.floor((x[i] + 1.0) * 5.0))
        counts[min(max(b, 0), 9)] += 1


def cholesky(n: size, a: f64[n, n], low: f64[n, n]):
    for i in range(n):
        for j in range(i + 1):
            s = a[i, j] + (2.0 * n if i == j else 0.0)
            for k in range(j):
                s -= low[i, k] * low[j, k]
            low[i, j] = math.sqrt(s) if i == j else s / low[j, j]


def sieve(n: size, is_prime: ui8[n], count: i32[1]):
    count[0] = 0
    for i in range(n):
        is_prime[i] = i == 2 or (i > 2 and i % 2 == 1)
    for i in range(3, n, 2):
        for d in range(3, i, 2):
            if d * d > i:
                break
            if i % d == 0:
                is_prime[i] = 0
                break
        count[0] += is_prime[i]
