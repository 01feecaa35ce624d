"""All of the model's arithmetic, as plain loops.

Each function here fixes some constants, and applies `define` to the algorithm: `proc`, or a `jit`.
A product's rows are padded to whole panels, so the procedures that read them take their length `m`.
"""

from __future__ import annotations

import math


def float_product(define, layout):
    P = layout.panel

    @define
    def product(
        n: size,
        panels: size,
        depth: size,
        codes: {layout.code}[panels, depth, P],
        x: f32[n, depth],
        y: f32[n, P * panels],
    ):
        """`y = x @ weights.T`."""
        for p in range(panels):
            for t in range(n):
                for j in range(P):
                    total: f32 = 0.0
                    for b in range(depth):
                        total += x[t, b] * f32(codes[p, b, j])
                    y[t, P * p + j] = total

    return product


def quantized_product(define, layout):
    P, B, G, S, STEPS = layout.panel, layout.block, layout.group, layout.streams, layout.steps

    @define
    def product(
        n: size,
        panels: size,
        blocks: size,
        codes: {layout.code}[S, panels, blocks, STEPS, G * P],
        scales: {layout.scale}[panels, blocks, P],
        x: f32[n, B * blocks],
        y: f32[n, P * panels],
    ):
        """`y = x @ weights.T`, with each block of `x` rounded to multiples of one unit."""
        q: {layout.factor}[n, blocks, B]
        unit: f32[n, blocks]
        bias: i32[n, blocks]  # cancels the offset of the codes
        for r in range(n):
            for b in range(blocks):
                peak: f32 = 1e-30
                for i in range(B):
                    peak = max(peak, abs(x[r, B * b + i]))
                unit[r, b] = peak * (1.0 / layout.top)
                inverse = layout.top / peak
                count: i32 = 0
                for i in range(B):
                    whole = i32(round(x[r, B * b + i] * inverse))
                    q[r, b, i] = whole
                    count += whole
                bias[r, b] = -layout.offset * count

        for p in range(panels):
            for t in range(n):
                for j in range(P):
                    total: f32 = 0.0
                    for b in range(blocks):
                        dot: i32 = 0
                        if layout.offset > 0:
                            dot = bias[t, b]
                        for s in range(STEPS):
                            for c in range(S):
                                for k in range(G):
                                    w, a = G * j + k, G * (S * s + c) + k
                                    if layout.nibbles:
                                        dot += (i32(codes[c, p, b, s, w]) & 15) * i32(
                                            q[t, b, a]
                                        ) + (i32(codes[c, p, b, s, w]) >> 4) * i32(
                                            q[t, b, a + B // 2]
                                        )
                                    else:
                                        dot += i32(codes[c, p, b, s, w]) * i32(q[t, b, a])
                        total += f32(dot) * (f32(scales[p, b, j]) * unit[t, b])
                    y[t, P * p + j] = total

    return product


def float_rows(define, layout):
    P = layout.panel

    @define
    def rows(
        n: size,
        panels: size,
        depth: size,
        codes: {layout.code}[panels, depth, P],
        tokens: i32[n],
        x: f32[n, depth],
    ):
        """`x = weights[tokens]`."""
        assert all(0 <= tokens[t] < P * panels for t in range(n))
        for t in range(n):
            for b in range(depth):
                x[t, b] = codes[tokens[t] // P, b, tokens[t] % P]

    return rows


def quantized_rows(define, layout):
    P, B, G, S, STEPS = layout.panel, layout.block, layout.group, layout.streams, layout.steps

    @define
    def rows(
        n: size,
        panels: size,
        blocks: size,
        codes: {layout.code}[S, panels, blocks, STEPS, G * P],
        scales: {layout.scale}[panels, blocks, P],
        tokens: i32[n],
        x: f32[n, B * blocks],
    ):
        """`x = weights[tokens]`."""
        assert all(0 <= tokens[t] < P * panels for t in range(n))
        for t in range(n):
            p, j = tokens[t] // P, tokens[t] % P
            for b in range(blocks):
                scale = f32(scales[p, b, j])
                for i in range(G * S * STEPS):
                    code = i32(codes[i // G % S, p, b, i // G // S, G * j + i % G])
                    if layout.nibbles:
                        x[t, B * b + B // 2 + i] = f32((code >> 4) - layout.offset) * scale
                        code &= 15
                    x[t, B * b + i] = f32(code - layout.offset) * scale

    return rows


def add_and_normalize(define):
    @define
    def add_and_normalize(
        n: size,
        width: size,
        m: size,
        change: f32[n, m],
        x: f32[n, width],
        gain: f32[width],
        epsilon: f32,
        y: f32[n, width],
    ):
        """`x += change`, and `y` is its RMSNorm."""
        assert width <= m
        for t in range(n):
            squares: f32 = 0.0
            for i in range(width):
                x[t, i] += change[t, i]
                squares += x[t, i] * x[t, i]
            scale = 1.0 / sqrt(squares / f32(width) + epsilon)
            for i in range(width):
                y[t, i] = x[t, i] * scale * gain[i]

    return add_and_normalize


def swiglu(define):
    @define
    def swiglu(n: size, width: size, m: size, both: f32[n, m], y: f32[n, width]):
        """A row of `both` holds the gates, and then the values."""
        assert 2 * width <= m
        for t in range(n):
            for i in range(width):
                y[t, i] = both[t, i] * both[t, width + i] / (1.0 + exp(-both[t, i]))

    return swiglu


def rotations(define):
    @define
    def rotations(n: size, pairs: size, start: index, rates: f32[pairs], turns: f32[n, 2, pairs]):
        for t in range(n):
            for i in range(pairs):
                angle = f32(start + t) * rates[i]
                turns[t, 0, i] = cos(angle)
                turns[t, 1, i] = sin(angle)

    return rotations


def attention(define, shape):
    """`GROUP` heads of queries share each of `HEADS` heads of keys and values.

    The cache holds keys transposed, `PAGE` at a time, so that a vector's lanes are positions.
    """
    HEADS, GROUP, D, PAGE, SPAN = shape
    KEYS, VALUES = HEADS * GROUP * D, HEADS * (GROUP + 1) * D  # where they start in `qkv`
    SCALE, SPANS = math.log2(math.e) / math.sqrt(D), -(-D // SPAN)

    @define
    def attention(
        n: size,
        m: size,
        pages: size,
        start: index,
        qkv: f32[n, m],
        turns: f32[n, 2, D // 2],
        keys: f16[HEADS, pages, D, PAGE],
        values: f16[HEADS, PAGE * pages, SPAN * SPANS],
        y: f32[n, HEADS * GROUP * D],
    ):
        """Cache the keys and values of `n` tokens, and let each attend to all up to itself."""
        assert start >= 0 and start + n <= PAGE * pages and m >= VALUES + HEADS * D
        for r in range(n):
            for h in range(HEADS * (GROUP + 1)):
                for i in range(D // 2):
                    even, odd = qkv[r, D * h + 2 * i], qkv[r, D * h + 2 * i + 1]
                    qkv[r, D * h + 2 * i] = even * turns[r, 0, i] - odd * turns[r, 1, i]
                    qkv[r, D * h + 2 * i + 1] = even * turns[r, 1, i] + odd * turns[r, 0, i]
            for h in range(HEADS):
                key: f16[D]
                for i in range(D):
                    key[i] = qkv[r, KEYS + D * h + i]
                    values[h, start + r, i] = qkv[r, VALUES + D * h + i]
                for d in range(D):
                    keys[h, (start + r) // PAGE, d, (start + r) % PAGE] = key[d]

        for job in range(HEADS * n):
            t, h = job // HEADS, job % HEADS
            score: f32[GROUP, PAGE * ((start + t) // PAGE + 1)]
            mixed: f32[GROUP, SPAN * SPANS]
            for page in range((start + t) // PAGE + 1):
                for g in range(GROUP):
                    for j in range(PAGE):
                        dot: f32 = 0.0
                        for d in range(D):
                            dot += qkv[t, D * (GROUP * h + g) + d] * f32(keys[h, page, d, j])
                        score[g, PAGE * page + j] = dot * SCALE
            share: f32[GROUP]
            for head in range(GROUP):
                peak: f32 = -inf
                for i in range(start + t + 1):
                    peak = max(peak, score[head, i])
                total: f32 = 0.0
                for i in range(start + t + 1):
                    score[head, i] = exp2(score[head, i] - peak, approx=True)
                    total += score[head, i]
                share[head] = 1.0 / total
            for span in range(SPANS):
                for g in range(GROUP):
                    for j in range(SPAN):
                        mix: f32 = 0.0
                        for at in range(start + t + 1):
                            mix += score[g, at] * f32(values[h, at, SPAN * span + j])
                        mixed[g, SPAN * span + j] = mix
            for head in range(GROUP):
                for i in range(D):
                    y[t, D * (GROUP * h + head) + i] = mixed[head, i] * share[head]

    return attention
