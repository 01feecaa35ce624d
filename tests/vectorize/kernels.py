"""Loops that `vectorize` must handle, one for each thing that real loops hold.

Each is a signature and a body. The loop named `i` is the one that is vectorized.
"""

XY = "x: f32[n], y: f32[n]"
LOOP = "for i in seq(0, n):"

KERNELS = {
    "saxpy": (f"a: f32, {XY}", f"{LOOP} y[i] += a * x[i]"),
    "open_precision": ("x: R[n], y: R[n]", f"{LOOP} y[i] = 2.0 * x[i] - y[i]"),
    "doubles": ("x: f64[n], y: f64[n]", f"{LOOP} y[i] = sqrt(abs(x[i])) / 3.0"),
    "fill": ("y: f32[n], z: f16[n], w: ui8[n]", f"{LOOP} y[i] = 0.0; z[i] = 1.5; w[i] = 7"),
    "lower_bound": ("x: f32[n + 3], y: f32[n + 3]", "for i in seq(3, n + 3): y[i] = -x[i - 2]"),
    "reads_ahead": ("x: f32[n + 1]", f"{LOOP} x[i] = x[i + 1] + x[i]"),
    "reads_far_behind": ("x: f32[n + 16]", f"{LOOP} x[i + 16] = x[i] + 1.0"),
    "horner": (XY, f"{LOOP} t: f32; t = x[i]; t = t * x[i] + 2.0; t = t * t; y[i] = t"),
    "scratch_outside": (XY, f"t: f32\n{LOOP} t = x[i] + 1.0; y[i] = t * t"),
    "dot": (f"{XY}, s: f32", f"{LOOP} s += x[i] * y[i]"),
    "sum_spelt_out": ("x: f32[n], s: f64[2]", f"{LOOP} s[1] = f64(x[i]) + s[1]"),
    "extremes": (
        "x: f32[n], lo: f32, hi: f32",
        f"{LOOP} hi = max(hi, x[i]); lo = min(x[i] + 9.0, lo)",
    ),
    "largest_by_branch": ("x: i32[n], m: i32", f"{LOOP}\n if x[i] > m: m = x[i]"),
    "largest_by_fmaxf": ("x: f32[n], m: f32[2]", f"{LOOP} m[1] = fmaxf(x[i], m[1])"),
    "extremes_by_select": (
        "x: f32[n], lo: f32, hi: f32",
        f"{LOOP} hi = select(hi, x[i], x[i], hi); lo = select(x[i], lo, x[i], lo)",
    ),
    "sums_in_other_words": (
        f"{XY}, s: f32, t: f32, left: ui32",
        f"{LOOP} s = x[i] + s - y[i] + 1.0; t = fma(x[i], y[i], t); left = left - 1",
    ),
    "narrow_totals": (
        "x: f32[n], h: f16[n], s: i16, m: f16",
        f"{LOOP} s += i16(x[i]); m = max(m, abs(h[i]))",
    ),
    "reversed": (XY, f"{LOOP} y[n - 1 - i] += x[n - 1 - i] - x[i]"),
    "reversed_bytes": ("x: ui8[n], y: ui8[n]", f"{LOOP} y[i] = x[n - 1 - i]"),
    "reversed_halves": ("x: f16[n], y: i16[n]", f"{LOOP} y[n - 1 - i] = x[n - 1 - i] * x[i]"),
    "byte_dot": ("x: i8[n], y: i8[n], s: i32", f"{LOOP} s += x[i] * y[i]"),
    "conditional_sum": (
        "x: f32[n], s: f32, count: i32, m: f32",
        f"{LOOP}\n if x[i] > 0.0: s += x[i]; count += 1\n else: m = min(m, x[i])",
    ),
    "conditional_chains": (
        f"{XY}, s: f32, m: f32",
        f"{LOOP}\n if x[i] > 0.0: s = s + x[i] - y[i]; m = max(y[i], m)\n if x[i] > m: m = x[i]",
    ),
    "products_and_bits": (
        "x: i32[n], b: ui8[n], p: i32, low: i32, odd: i32",
        f"{LOOP} p *= x[i] | 1; low &= x[i] | -4; odd ^= i32(b[i])",
    ),
    "conditionals": (
        f"m: index, {XY}, h: f16[n]",
        f"{LOOP}\n y[i] = (x[i + 1] if i + 1 < n else 0.0) + (x[i] if m > 0 else 2.0)\n"
        " h[i] = 1.0 if h[i] > 0.0 else -1.0 if h[i] != 0.0 else h[i]",
    ),
    "conditional_reductions": (
        "x: f32[n], s: f32, m: f32, count: i32",
        f"{LOOP}\n s = s + x[i] if x[i] > 0.0 else s\n m = m if m < x[i] else x[i]\n"
        " count += not x[i] > 1.0",
    ),
    "size_as_data": (XY, f"{LOOP} y[i] = x[i] / n"),
    "index_as_data": (
        "m: index, y: f32[n], down: i32[n], b: ui8[n]",
        f"{LOOP} y[i] += f32(2 * i + m); down[i] = n - i; b[i] = i + 250",
    ),
    "computed_bound": ("k: i32[1], y: f32[16]", "for i in range(k[0] & 15): y[i] += 1.0"),
    "floored": ("x: i32[n], y: i32[n]", f"{LOOP} y[i] = (x[i] - 2) // 3 + (y[i] - 9) % x[i]"),
    "lanes_that_leave_early": (
        XY,
        f"{LOOP}\n if x[i] < -4.0: continue\n u = x[i]\n for k in range(5):\n"
        "  if u > 4.0: break\n  u += 2.0\n y[i] = u",
    ),
    "externs": (XY, f"{LOOP} y[i] = select(x[i], y[i], relu(x[i]), fmaxf(y[i], 2.0))"),
    "one_sided_branch": (XY, f"{LOOP}\n if x[i] >= 1.0 and x[i] < 5.0: y[i] = x[i]"),
    "elif_chain": (
        XY,
        f"{LOOP}\n t: f32\n if x[i] < -2.0: t = -2.0\n elif x[i] == y[i] or x[i] > 6.0: t = 0.0\n"
        " else: t = x[i] * y[i]\n y[i] = t",
    ),
    "branch_on_bytes": (
        "x: ui8[n], y: ui8[n]",
        f"{LOOP}\n if x[i] > 1: y[i] = 255\n else: y[i] = x[i] - 1",
    ),
    "branch_on_doubles": ("x: f64[n], y: i32[n]", f"{LOOP}\n if x[i] < 1.0: y[i] = 3 - y[i]"),
    "shared_branches": (
        f"flag: bool, a: f32, {XY}",
        f"{LOOP}\n if flag: y[i] = x[i]\n if a > 0.0: y[i] += a",
    ),
    "tests_on_the_index": (
        f"m: index, {XY}",
        f"{LOOP}\n if i >= 1 and i <= m: y[i] = x[i - 1]\n else: y[i] = 0.0",
    ),
    "mixed_tests": (
        f"flag: bool, {XY}",
        f"{LOOP}\n if i + 9 < n and x[i] > 0.0: y[i] = 1.0\n if flag or x[i] > 2.0: y[i] += 1.0",
    ),
    "bytes_to_floats": ("x: ui8[n], y: f32[n]", f"{LOOP} y[i] = f32(x[i]) * 0.5"),
    "floats_to_bytes": ("x: f32[n], y: i8[n]", f"{LOOP} y[i] = x[i] * 20.0"),
    "halves": ("x: f16[n], y: bf16[n]", f"{LOOP} y[i] = x[i] * x[i] + 0.1"),
    "to_half": ("x: ui32[n], y: f16[n]", f"{LOOP} y[i] = f16(bitcast(f32, x[i] << 29))"),
    "weights": ("x: i16[n], y: f32[n]", f"{LOOP} y[i] = bitcast(bf16, i16(x[i] << 13))"),
    "blur": ("x: ui16[n + 2], y: ui16[n]", f"{LOOP} y[i] = (x[i] + x[i + 1] + x[i + 2]) / 3"),
    "blur_16_bit": (
        "x: ui16[n + 2], y: ui16[n]",
        f"{LOOP} y[i] = ui16(x[i] + x[i + 1] + x[i + 2]) / 3",
    ),
    "byte_mean": ("x: ui8[n], y: ui8[n]", f"{LOOP} y[i] = (x[i] + y[i] + 1) >> 1"),
    "hash": ("x: ui64[n]", f"{LOOP} x[i] = (x[i] ^ x[i] >> 1) * 6364136223846793005"),
    "scale_for_2": (f"{XY}, s: f32[(n + 1) / 2]", f"{LOOP} y[i] = x[i] * s[i / 2]"),
    "scale_for_4": (f"{XY}, s: e8m0[(n + 3) / 4]", f"{LOOP} y[i] = x[i] * f32(s[i / 4])"),
    "dequantize": (
        "q: f8e4m3[n], s: e8m0[(n + 31) / 32], y: f32[n]",
        f"{LOOP} y[i] = f32(q[i]) * f32(s[i / 32])",
    ),
    "columns": ("x: f32[n, 3], y: f32[n, 2]", f"{LOOP} y[i, 1] = x[i, 0] + x[i, 2]"),
    "half_the_loop": (f"m: index, {XY}", f"{LOOP}\n if 2 * i == m: y[i] = x[i]"),
    "column_window": ("x: f32[n, 3], y: f32[n]", f"w = x[0:n, 1]\n{LOOP} y[i] = w[i]"),
    "every_other": ("x: f32[3 * n], y: f32[2 * n]", f"{LOOP} y[2 * i] = x[3 * i + 2]"),
    "inner_loop": (
        "w: f32[3], x: f32[n + 2], y: f32[n]",
        f"{LOOP}\n t: f32\n t = 0.0\n for k in seq(0, 3): t += w[k] * x[i + k]\n y[i] = t",
    ),
    "indexed_rows": (
        "at: i32[3], x: f32[4, n], y: f32[n]",
        "assert all(0 <= at[k] < 4 for k in seq(0, 3))\n"
        f"for k in seq(0, 3):\n {LOOP} y[i] += x[at[k], i]",
    ),
    "gather": (
        "at: i32[n], x: f32[4], y: f32[n]",
        f"assert all(0 <= at[k] < 4 for k in seq(0, n))\n{LOOP} y[i] = x[at[i]]",
    ),
    **{
        f"gather_by_{index}": (
            f"at: {index}[n], x: f32[4], y: f32[n]",
            f"assert all(0 <= at[k] < 4 for k in seq(0, n))\n{LOOP} y[i] = x[at[i]]",
        )
        for index in ("i64", "ui8")
    },
    "sparse_row": (
        "ends: i32[2], at: i32[n + 3], v: f32[n + 3], x: f32[4], s: f32",
        "assert all(0 <= at[k] < 4 for k in seq(0, n + 3))\n"
        "assert all(0 <= ends[k] < 4 for k in seq(0, 2))\n"
        "for i in seq(ends[0], ends[1] + n - 1): s += v[i] * x[at[i]]",
    ),
    "call": (XY, f"{LOOP} twice(x[i:i + 1], y[i:i + 1])"),
    "hinted_now_and_then": (XY, f"{LOOP}\n if i % 16 == 0: noop(x[i + 64], 3)\n y[i] = x[i]"),
    "hinted": (XY, f"{LOOP} noop(x[i + 64], 3); y[i] = x[i]"),
}

TWICE = """
def twice(x: [f32][1], y: [f32][1]):
    y[0] = x[0] + x[0]
"""
