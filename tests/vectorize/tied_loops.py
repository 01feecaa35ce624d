"""Loops whose lanes depend on each other or part ways, as people write them.

Each is a signature, after `n: size`, and a body. The loop named `i` is the one that is vectorized.
"""

LOOP = "for i in range(n):"
X, XY, INTS = "x: f32[n]", "x: f32[n], y: f32[n]", "x: i32[n], y: i32[n]"


def contest(kind, test, score="x[i]", place="i32"):
    signature = f"x: {kind}[n], best: {kind}, at: {place}"
    return signature, f"{LOOP}\n if {test}: best = {score}; at = i"


WINNERS = {
    "first_greatest": contest("f32", "x[i] > best"),
    "last_greatest": contest("f32", "best <= x[i]"),
    "first_least_double": contest("f64", "x[i] < best", place="i64"),
    "last_least_integer": contest("i32", "x[i] <= best"),
    "greatest_byte": contest("ui8", "x[i] > best"),
    "greatest_magnitude": contest("f32", "abs(x[i]) > best", "abs(x[i])"),
    "nearest": contest("f32", "(x[i] - 1.0) * (x[i] - 1.0) < best", "(x[i] - 1.0) * (x[i] - 1.0)"),
    "from_the_first": (
        f"{X}, at: i64[2]",
        "m = x[0]\nat[1] = 0\nfor i in range(1, n):\n v = x[i]\n if m < v: at[1] = i; m = v",
    ),
    "backwards": (
        f"{X}, best: f32, at: i32",
        "for i in range(n - 1, -1, -1):\n if x[i] > best: best = x[i]; at = i",
    ),
    "masked_with_a_partner": (
        f"{XY}, on: i32[n], best: f32, partner: f32",
        f"{LOOP}\n if on[i] == 0: continue\n if x[i] > best and y[i] < 2.0:\n"
        "  best = x[i]; partner = y[i]",
    ),
    "by_conditional": (
        f"{X}, best: f32, at: i32",
        f"{LOOP}\n at = i if x[i] > best else at\n best = max(best, x[i])",
    ),
    "by_select": (
        f"{X}, best: f32, at: f32",
        f"{LOOP}\n at = select(x[i], best, f32(i), at)\n best = select(x[i], best, x[i], best)",
    ),
    "both_ends_and_other_work": (
        f"{XY}, lo: f32, hi: f32, at: i32[2], count: i32",
        f"{LOOP}\n y[i] = x[i] + 1.0\n if y[i] < lo: lo = y[i]; at[0] = i\n"
        " if x[i] > hi: hi = x[i]; at[1] = i\n count += 1",
    ),
    "nearest_column": (
        "x: f32[3, n], best: f32, at: i32",
        f"{LOOP}\n d = 0.0\n for k in range(3): d += abs(x[k, i])\n if d < best: best = d; at = i",
    ),
    "by_its_place": (f"{X}, at: i64", f"k = 0\n{LOOP}\n if abs(x[i]) > abs(x[k]): k = i\nat = k"),
    "last_match": ("x: i32[n], at: i32", f"{LOOP}\n if x[i] == 3: at = i"),
}

SEARCHES = {
    "first_match": ("x: i32[n], at: i32", f"{LOOP}\n if x[i] == 7: at = i; break"),
    "first_difference": (
        "x: ui8[n], y: ui8[n], at: i64",
        f"{LOOP}\n if x[i] > y[i] and y[i] == 0: at = i; return\nat = -1",
    ),
    "any_nan": ("x: f64[n], found: i32", f"{LOOP}\n if isnan(x[i]): found = 1; break"),
    "copy_until": (
        f"{INTS}, count: i32",
        f"{LOOP}\n if x[i] == 7: break\n y[i] = x[i]; count += 1",
    ),
    "sampling": (
        "x: i32[n], s: i32, at: i32",
        f"{LOOP}\n s += x[i] & 3\n if s > 200: at = i; break",
    ),
    "steep_drop": (
        "x: i32[n], last: i32, at: i32",
        f"{LOOP}\n if x[i] < last - 12: at = i; break\n last = x[i]",
    ),
    "argmax_taking_nan": contest("f32", "not x[i] <= best"),
    "argmax_stopping_at_nan": (
        f"{X}, best: f32, at: i32",
        f"{LOOP}\n if isnan(x[i]): at = i; break\n if x[i] > best: best = x[i]; at = i",
    ),
    "record_that_wraps": contest("i8", "abs(x[i]) > best", "abs(x[i])"),
    "record_of_another_value": contest("f32", "x[i] > best", "x[i] - 1.0"),
    "records_counted": (
        f"{X}, best: f32, count: i32",
        f"{LOOP}\n if x[i] > best: best = x[i]; count += 1",
    ),
    "top_two": (
        f"{X}, a: f32, b: f32",
        f"{LOOP}\n if x[i] > a: b = a; a = x[i]\n elif x[i] > b: b = x[i]",
    ),
    "top_five": (
        f"{X}, top: f32[5], at: i32[5]",
        f"{LOOP}\n if x[i] > top[4]:\n  top[4] = x[i]; at[4] = i\n  for j in range(4, 0, -1):\n"
        "   if top[j] <= top[j - 1]: break\n   top[j], top[j - 1] = top[j - 1], top[j]\n"
        "   at[j], at[j - 1] = at[j - 1], at[j]",
    ),
}

SCANS = {
    "prefix_sum": (f"{INTS}, s: i32", f"{LOOP} s += x[i]; y[i] = s"),
    "offsets": (f"{INTS}, s: i32", f"{LOOP} y[i] = s; t = x[i] * 2; s = s + t + 1"),
    "offsets_in_place": ("x: i64[n], s: i64", f"{LOOP} t = x[i]; x[i] = s; s += t"),
    "starts_and_ends": (f"{INTS}, z: i32[n], s: i32", f"{LOOP} y[i] = s; s -= x[i]; z[i] = s"),
    "through_memory": (INTS, "y[0] = x[0]\nfor i in range(1, n): y[i] = y[i - 1] + x[i]"),
    "with_a_first_trip": (INTS, f"{LOOP} y[i] = x[i] if i == 0 else x[i] ^ y[i - 1]"),
    "suffixes_in_place": ("x: i32[n]", "for i in range(n - 2, -1, -1): x[i] += x[i + 1]"),
    "in_an_element": (f"{INTS}, s: i32[2]", f"{LOOP} s[1] *= x[i] | 1; y[i] = s[1]"),
    "running_maximum": (f"{XY}, m: f32", f"{LOOP}\n if x[i] > m: m = x[i]\n y[i] = m - x[i]"),
    "running_minimum": ("x: f64[n], y: f64[n], m: f64", f"{LOOP} y[i] = m; m = min(m, x[i])"),
    "float_sums": ("x: i8[n], y: f32[n]", f"s: f32 = 0.0\n{LOOP} s += x[i]; y[i] = s"),
    "byte_sums": ("x: ui8[n], y: ui8[n], s: ui8", f"{LOOP} s += x[i]; y[i] = s"),
    "ranks": (f"{X}, y: i32[n], s: i32", f"{LOOP}\n if x[i] > 0.0: s += 1; y[i] = s"),
    "depths": (
        f"{INTS}, s: i32",
        f"{LOOP}\n if x[i] == 1: s += 1\n elif x[i] == 2: s -= 1\n y[i] = s",
    ),
    "two_levels": (f"{INTS}, a: i32, b: i32", f"{LOOP} a += x[i]; b += a; y[i] = b"),
    "delays": (f"{XY}, a: f32, b: f32", f"{LOOP} y[i] = x[i] - a + b; b = a; a = x[i]"),
    "bit_totals": (
        "x: ui32[n], h: ui16[n], a: ui32, o: ui16, e: ui32, p: ui32",
        f"{LOOP} a &= x[i] | 240; o |= h[i] & 21; e ^= x[i]; p *= x[i] | 1",
    ),
}

EXITS = {
    "escape_time": (
        f"{X}, count: i32[n]",
        f"{LOOP}\n z: f32 = 0.0\n count[i] = 0\n for k in range(12):\n  if z * z > 4.0: break\n"
        "  z = z * z + 0.125 * x[i]\n  count[i] += 1",
    ),
    "first_row_that_fits": (
        "x: i32[5, n], at: i32[n], total: i32",
        f"{LOOP}\n for k in range(5):\n  if x[k, i] > 2: at[i] = k; break\n total += at[i]",
    ),
    "halving_some": (
        "x: f64[n], y: f64[n]",
        f"{LOOP}\n v = x[i]\n if v > 1.0:\n  for k in range(9):\n   v = 0.5 * v\n"
        "   if v < 1.0: break\n y[i] = v",
    ),
    "two_deep": (
        INTS,
        f"{LOOP}\n v = x[i] & 63\n for a in range(4):\n  for b in range(6):\n   v += b\n"
        "   if v & 3 == 0: break\n  if v > 40: break\n  v += 7\n y[i] = v",
    ),
}

TIED = WINNERS | SEARCHES | SCANS | EXITS
