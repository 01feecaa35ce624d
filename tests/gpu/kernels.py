"""Small kernels, each with the same arguments. The first table's are safe, and the second's not."""

SIGNATURE = "x: f32[3, 128], y: f32[3, 128]"

SAFE = {
    "reversed through shared memory": """
s: f32[128] @ SHARED
for t in threads(0, 128):
    s[t] = x[b, t]
barrier()
for t in threads(0, 128):
    y[b, t] = s[127 - t]""",
    "own elements need no barrier": """
s: f32[128] @ SHARED
for t in threads(0, 128):
    s[t] = x[b, t]
for w in threads(0, 4):
    for l in threads(0, 32):
        y[b, 32 * w + l] = s[32 * w + l] * 2.0""",
    "through global memory": """
for t in threads(0, 64):
    y[b, t] = x[b, t]
barrier()
for t in threads(64, 128):
    y[b, t] = y[b, 127 - t]""",
    "a barrier within the threads loop": """
s: f32[128] @ SHARED
for t in threads(0, 128):
    s[t] = x[b, t]
    barrier()
    if t > 0:
        y[b, t] = s[t - 1]""",
    "trips of a sequential loop": """
for k in seq(0, 4):
    s: f32[32] @ SHARED
    for t in threads(0, 32):
        s[t] = x[b, 32 * k + t]
    barrier()
    for t in threads(0, 64):
        y[b, t] += s[(t + 1) % 32]
    barrier()""",
    "two buffers and one barrier a trip": """
s: f32[2, 32] @ SHARED
for k in seq(0, 4):
    for t in threads(0, 32):
        s[k % 2, t] = x[b, 32 * k + t]
    barrier()
    for t in threads(0, 64):
        y[b, t] += s[k % 2, 31 - t % 32]""",
    "the first thread writes, and all read": """
s: f32 @ SHARED
r: f32
r = x[b, 5] * 3.0
s = r + x[b, 6]
barrier()
for t in threads(0, 128):
    y[b, t] = s - r""",
    "registers outlive their loop": """
r: f32[64, 2] @ REGISTER
for t in threads(0, 64):
    for k in seq(0, 2):
        r[t, k] = x[b, 2 * t + k]
for t in threads(0, 64):
    y[b, t] = r[t, 0] - r[t, 1]""",
    "a warp barrier": """
s: f32[128] @ SHARED
for t in threads(0, 128):
    s[t] = x[b, t]
warp_barrier()
for t in threads(0, 128):
    y[b, t] = s[t / 32 * 32 + 31 - t % 32]""",
    "a branch on data that all take alike": """
s: f32[64] @ SHARED
if x[b, 0] < 60.0:
    for t in threads(0, 64):
        s[t] = x[b, t]
    barrier()
    for t in threads(0, 64):
        y[b, t] = s[63 - t]""",
    "three dimensions, and a short loop": """
for i in threads(0, 2):
    y[b, 127 - i] = 5.0
    for j in threads(1, 4):
        for k in threads(0, 5 + b):
            y[b, 40 * i + 10 * j + k] = x[b, i + j + k]""",
}

SAFE_WITH_TEAMS = {
    "a range": """
s: f32[128] @ SHARED
for t in threads(0, 128):
    s[t] = x[b, t]
range_barrier(32, 96)
for t in threads(0, 128):
    if 32 <= t and t < 96:
        y[b, t] = s[127 - t]""",
    "a range for each half": """
s: f32[2, 64] @ SHARED
for h in threads(0, 2):
    for t in threads(0, 64):
        s[h, t] = x[b, 64 * h + t]
    range_barrier(64 * h, 64 * h + 64)
    for t in threads(0, 64):
        y[b, 64 * h + t] = s[h, 63 - t]""",
    "a predicate": """
s: f32[128] @ SHARED
for t in threads(0, 128):
    s[t] = x[b, t]
    predicate_barrier(t / 32 % 2 == 0)
    if 64 <= t and t < 96:
        y[b, t] = s[t - 64]""",
}

UNORDERED, UNREACHED = "keeps two threads in order", "every thread that must reach"
REFUSED = {
    "blocks that meet": ("trips of loop `b`", "for t in threads(0, 8):\n    y[0, t] = x[b, t]"),
    "a sum over threads": (UNORDERED, "for t in threads(0, 8):\n    y[b, 0] += x[b, t]"),
    "a barrier that reverses the sequential order": (
        "no barrier would do",
        "for t in threads(0, 8):\n    y[b, t] = x[b, t]\n    barrier()\n"
        "    y[b, t + 9] = y[b, t + 1]",
    ),
    "a warp barrier between warps": (
        UNORDERED,
        SAFE["reversed through shared memory"].replace("barrier", "warp_barrier"),
    ),
    "a range that leaves a thread out": (
        UNORDERED,
        SAFE_WITH_TEAMS["a range"].replace("t < 96", "t < 97"),
    ),
    "two halves that do not wait for each other": (
        UNORDERED,
        SAFE_WITH_TEAMS["a range for each half"].replace("s[h, 63 - t]", "s[0, 63 - t]"),
    ),
    "a predicate that leaves a thread out": (
        UNORDERED,
        SAFE_WITH_TEAMS["a predicate"].replace("s[t - 64]", "s[t - 63]"),
    ),
    "a barrier that may be skipped": (
        UNORDERED,
        SAFE["reversed through shared memory"].replace("barrier()", "if b < 2:\n    barrier()"),
    ),
    "a barrier in a loop that may be empty": (
        UNORDERED,
        SAFE["through global memory"].replace("barrier()", "for k in seq(0, b):\n    barrier()"),
    ),
    "a barrier under a test on data": (
        UNORDERED,
        SAFE["through global memory"].replace("barrier()", "if x[b, 0] < 1.0:\n    barrier()"),
    ),
    "a test on data that another thread then changes": (
        UNORDERED,
        "if y[b, 0] < 1.0:\n    for t in threads(0, 8):\n        y[b, t] = 2.0",
    ),
    "through a window": (
        UNORDERED,
        "w = y[b, 1:9]\nfor t in threads(0, 8):\n    w[t] = y[b, t]",
    ),
    "a barrier for some threads": (
        UNREACHED,
        "for t in threads(0, 64):\n    if t < 32:\n        barrier()",
    ),
    "a barrier in a short loop": (
        UNREACHED,
        "for t in threads(0, 64):\n    y[b, t] = 0.0\nfor t in threads(0, 32):\n    barrier()",
    ),
    "a barrier under each thread's own data": (
        UNREACHED,
        "for t in threads(0, 64):\n    if x[b, t] < 0.0:\n        barrier()",
    ),
    "a barrier in loops of unlike length": (
        UNREACHED,
        "for t in threads(0, 64):\n    for k in seq(0, t):\n        barrier()",
    ),
    "a warp barrier for half a warp": (
        UNREACHED,
        "for t in threads(0, 64):\n    if t < 48:\n        warp_barrier()",
    ),
    "a range wider than those that come": (
        UNREACHED,
        "for t in threads(0, 128):\n    if t < 32:\n        range_barrier(0, 64)",
    ),
    "ranges that disagree": (
        "another range",
        "for w in threads(0, 2):\n    for t in threads(0, 32):\n"
        "        range_barrier(0, 64 - 32 * w)",
    ),
    "a range that is no whole warp": (
        "not whole warps",
        "for t in threads(0, 64):\n    range_barrier(0, 48)",
    ),
    "a range beyond the block": (
        "not whole warps",
        "for t in threads(0, 32):\n    range_barrier(0, 64)",
    ),
    "a range that differs by block": (
        "not known when the kernel is compiled",
        "for t in threads(0, 128):\n    range_barrier(0, 32 * b)",
    ),
    "too many teams": (
        "only 15 sets",
        "for w in threads(0, 16):\n    for t in threads(0, 32):\n"
        "        range_barrier(32 * w, 32 * w + 32)",
    ),
    "another thread's register": (
        "only its own values of `s`",
        SAFE["reversed through shared memory"].replace("SHARED", "REGISTER"),
    ),
    "a register that one thread wrote, read by all": (
        "only its own values of `r`",
        "r: f32 @ REGISTER\nfor t in threads(0, 1):\n    r = 1.0\n"
        "for t in threads(0, 8):\n    y[b, t] = r",
    ),
    "a sum over threads in a register": (
        "only its own values of `r`",
        "r: f32 @ REGISTER\nr = 0.0\nfor t in threads(0, 8):\n    r += x[b, t]\ny[b, 0] = r",
    ),
    "shared memory within a thread": (
        "declared within a `threads` loop",
        "for t in threads(0, 8):\n    s: f32 @ SHARED\n    s = x[b, t]\n    y[b, t] = s",
    ),
    "too much shared memory": ("49,152", "s: f32[8192] @ SHARED\nu: f32[4097] @ SHARED"),
    "shared memory of no fixed size": ("constant extents", "s: f32[b + 1] @ SHARED"),
    "too many threads": (
        "1024 threads of a block",
        "for i in threads(0, 33):\n    for j in threads(0, 32):\n        pass",
    ),
    "blocks within threads": (
        "cannot stand within a kernel",
        "for t in threads(0, 2):\n    for c in blocks(0, 2):\n        pass",
    ),
    "a grid that is no box": ("a grid is a box", "for c in blocks(0, b):\n    y[b, c] = 0.0"),
    "an unreplaced barrier": ("has not been replaced", "noop(required=True)"),
}
