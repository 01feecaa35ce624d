"""Small loops of the kinds that image, signal and inference code is made of, as plain as can be.

In each, `n` is the number of trips, `i` the loop to vectorize, and `s` a total.
"""

from __future__ import annotations

from schedc import proc

# Dot products, and sums of narrow numbers.


@proc
def dot_u8_i8(n: size, x: ui8[n], y: i8[n], s: i32[1]):
    for i in range(n):
        s[0] += i32(x[i]) * i32(y[i])


@proc
def dot_i8(n: size, x: i8[n], y: i8[n], s: i32[1]):
    for i in range(n):
        s[0] += x[i] * y[i]


@proc
def dot_i16(n: size, x: i16[n], y: i16[n], s: i32[1]):
    for i in range(n):
        s[0] = x[i] * y[i] + s[0]


@proc
def energy_i64(n: size, x: i16[n], s: i64[1]):
    for i in range(n):
        s[0] += x[i] * x[i]


@proc
def dot_nibbles(n: size, q: ui8[n], x: i8[n], y: i8[n], s: i32[1]):
    for i in range(n):
        s[0] += (q[i] & 15) * x[i]
        s[0] += (q[i] >> 4) * y[i]


@proc
def dot_bf16(n: size, x: bf16[n], y: bf16[n], s: f32[1]):
    for i in range(n):
        s[0] += f32(x[i]) * f32(y[i])


@proc
def sum_bytes(n: size, x: ui8[n], s: ui32[1]):
    for i in range(n):
        s[0] += x[i]


@proc
def absolute_differences(n: size, x: ui8[n], y: ui8[n], s: i32[1]):
    for i in range(n):
        d = x[i] - y[i]
        if d < 0:
            d = -d
        s[0] += d


@proc
def squared_differences(n: size, x: ui8[n], y: ui8[n], s: i32[1]):
    for i in range(n):
        d = x[i] - y[i]
        s[0] += d * d


@proc
def count_bright(n: size, x: ui8[n], s: i32[1]):
    for i in range(n):
        if x[i] > 200:
            s[0] += 1


@proc
def fir_q15(n: size, h: i16[16], x: i16[n + 15], y: i16[n]):
    for i in range(n):
        acc: i32 = 0
        for k in range(16):
            acc += h[k] * x[i + k]
        y[i] = max(min(acc >> 15, 32767), -32768)


# Interleaved loads and stores.


@proc
def rgb_to_gray(n: size, rgb: ui8[n, 3], gray: ui8[n]):
    for i in range(n):
        gray[i] = (9798 * rgb[i, 0] + 19235 * rgb[i, 1] + 3735 * rgb[i, 2] + 16384) >> 15


@proc
def rgba_to_gray(n: size, rgba: ui8[4 * n], gray: ui8[n]):
    for i in range(n):
        gray[i] = (77 * rgba[4 * i] + 150 * rgba[4 * i + 1] + 29 * rgba[4 * i + 2]) // 256


@proc
def planes_to_rgb(n: size, r: ui8[n], g: ui8[n], b: ui8[n], rgb: ui8[n, 3]):
    for i in range(n):
        rgb[i, 0] = r[i]
        rgb[i, 1] = g[i]
        rgb[i, 2] = b[i]


@proc
def premultiply(n: size, rgba: ui8[n, 4]):
    for i in range(n):
        for c in range(3):
            rgba[i, c] = (rgba[i, c] * rgba[i, 3] + 127) / 255


@proc
def normalize_pixels(n: size, rgb: ui8[n, 3], mean: f32[3], planes: f32[3, n]):
    for i in range(n):
        for c in range(3):
            planes[c, i] = f32(rgb[i, c]) * 0.017 - mean[c]


@proc
def stereo_to_mono(n: size, x: i16[2 * n], y: i16[n]):
    for i in range(n):
        y[i] = (x[2 * i] + x[2 * i + 1]) >> 1


@proc
def complex_mul(n: size, x: f32[n, 2], y: f32[n, 2], z: f32[n, 2]):
    for i in range(n):
        z[i, 0] = x[i, 0] * y[i, 0] - x[i, 1] * y[i, 1]
        z[i, 1] = x[i, 0] * y[i, 1] + x[i, 1] * y[i, 0]


@proc
def squared_lengths(n: size, v: f32[n, 3], y: f32[n]):
    for i in range(n):
        y[i] = v[i, 0] * v[i, 0] + v[i, 1] * v[i, 1] + v[i, 2] * v[i, 2]


@proc
def decimate(n: size, x: f32[2 * n], y: f32[n]):
    for i in range(n):
        y[i] = x[2 * i]


# Saturating, averaging and widening arithmetic, and the high half of a product.


@proc
def saturating_add(n: size, x: ui8[n], y: ui8[n], z: ui8[n]):
    for i in range(n):
        z[i] = min(x[i] + y[i], 255)


@proc
def saturating_sub(n: size, x: i16[n], y: i16[n], z: i16[n]):
    for i in range(n):
        d = x[i] - y[i]
        if d > 32767:
            d = 32767
        elif d < -32768:
            d = -32768
        z[i] = d


@proc
def average(n: size, x: ui8[n], y: ui8[n], z: ui8[n]):
    for i in range(n):
        z[i] = (1 + x[i] + y[i]) / 2


@proc
def threshold(n: size, x: ui8[n], level: ui8, y: ui8[n]):
    for i in range(n):
        y[i] = 255 if x[i] >= level else 0


@proc
def blur(n: size, x: ui8[n + 4], y: ui8[n]):
    for i in range(n):
        y[i] = (x[i] + 4 * x[i + 1] + 6 * x[i + 2] + 4 * x[i + 3] + x[i + 4] + 8) >> 4


@proc
def sharpen(n: size, x: ui8[n + 2], y: ui8[n]):
    for i in range(n):
        y[i] = max(0, min(3 * x[i + 1] - x[i] - x[i + 2], 255))


@proc
def alpha_blend(n: size, x: ui8[n], y: ui8[n], a: ui8[n], z: ui8[n]):
    for i in range(n):
        z[i] = (x[i] * a[i] + y[i] * (255 - a[i]) + 128) >> 8


@proc
def widening_product(n: size, x: i16[n], y: i16[n], z: i32[n]):
    for i in range(n):
        z[i] = x[i] * y[i]


@proc
def high_half(n: size, x: ui16[n], y: ui16[n], z: ui16[n]):
    for i in range(n):
        z[i] = ui32(x[i]) * ui32(y[i]) >> 16


@proc
def high_half_i32(n: size, x: i32[n], y: i32[n], z: i32[n]):
    for i in range(n):
        z[i] = i64(x[i]) * i64(y[i]) >> 32


@proc
def product_q15(n: size, x: i16[n], y: i16[n], z: i16[n]):
    for i in range(n):
        z[i] = (x[i] * y[i] + (1 << 14)) >> 15


@proc
def requantize(n: size, x: i32[n], y: i8[n]):
    for i in range(n):
        y[i] = min(max((x[i] >> 20) + 3, -128), 127)


@proc
def quantize(n: size, x: f32[n], y: i8[n]):
    for i in range(n):
        y[i] = round(x[i] * 100.0)


# Look-ups in small tables, and nibbles.


@proc
def hex_digits(n: size, digits: ui8[16], x: ui8[n], text: ui8[2 * n]):
    for i in range(n):
        text[2 * i] = digits[x[i] >> 4]
        text[2 * i + 1] = digits[x[i] & 15]


@proc
def byte_table(n: size, table: ui8[256], x: ui8[n], y: ui8[n]):
    for i in range(n):
        y[i] = table[x[i]]


@proc
def codebook(n: size, table: f32[16], q: ui8[n], y: f32[n, 2]):
    for i in range(n):
        y[i, 0] = table[q[i] % 16]
        y[i, 1] = table[q[i] // 16]


@proc
def unpack_nibbles(n: size, q: ui8[n], y: i8[2, n]):
    for i in range(n):
        y[0, i] = (q[i] & 15) - 8
        y[1, i] = (q[i] >> 4) - 8


# Argmax, and searches.


@proc
def argmax(n: size, x: f32[n], at: i64[1]):
    best = x[0]
    at[0] = 0
    for i in range(n):
        if x[i] > best:
            best = x[i]
            at[0] = i


@proc
def last_argmin_i16(n: size, x: i16[n], at: i32[1]):
    best: i16 = 32767
    for i in range(n):
        if x[i] <= best:
            best = x[i]
            at[0] = i


@proc
def argmax_of_rows(n: size, x: f32[n], at: i32[n]):
    for row in range(n // 24):
        best = -inf
        for i in range(24):
            if x[24 * row + i] > best:
                best = x[24 * row + i]
                at[row] = i


@proc
def top_eight(n: size, x: f32[n], top: f32[8]):
    for j in range(8):
        top[j] = -inf
    for i in range(n):
        if x[i] > top[7]:
            top[7] = x[i]
            for j in range(7, 0, -1):
                if top[j] <= top[j - 1]:
                    break
                top[j], top[j - 1] = top[j - 1], top[j]


@proc
def find_pair(n: size, x: ui8[n + 2], at: i64[1]):
    at[0] = -1
    for i in range(n):
        if x[i] == 13 and x[i + 1] == 10 and x[i + 2] == 13:
            at[0] = i
            break


# Scans, and totals by other operators than a sum.


@proc
def prefix_sum(n: size, x: i32[n], y: i32[n]):
    total: i32 = 0
    for i in range(n):
        total += x[i]
        y[i] = total


@proc
def offsets_i64(n: size, x: i64[n], y: i64[n]):
    total: i64 = 0
    for i in range(n):
        y[i] = total
        total += x[i]


@proc
def cumulative_f32(n: size, x: f32[n], y: f32[n + 1]):
    y[0] = 0.0
    for i in range(n):
        y[i + 1] = y[i] + x[i]


@proc
def running_peak(n: size, x: i16[n], y: i16[n]):
    peak = x[0]
    for i in range(n):
        peak = max(peak, x[i])
        y[i] = peak


@proc
def delta_decode(n: size, x: ui8[n], y: ui8[n]):
    value: ui8 = 0
    for i in range(n):
        value += x[i]
        y[i] = value


@proc
def bit_totals(n: size, x: ui32[n], s: ui32[3]):
    for i in range(n):
        s[0] &= x[i]
        s[1] |= x[i]
        s[2] ^= x[i]


@proc
def product(n: size, x: i32[n], s: i32[1]):
    for i in range(n):
        s[0] *= x[i] | 1


# Inner loops that each lane leaves in its own time.


@proc
def halvings(n: size, x: ui32[n], count: i32[n]):
    for i in range(n):
        v, steps = x[i], i32(0)
        for _ in range(32):
            if v == 0:
                break
            v >>= 1
            steps += 1
        count[i] = steps


@proc
def newton_roots(n: size, x: f32[n], y: f32[n]):
    for i in range(n):
        a, root = abs(x[i]), f32(1.0)
        for _ in range(50):
            better = 0.5 * (root + a / root)
            if abs(better - root) < 1e-6:
                break
            root = better
        y[i] = root
