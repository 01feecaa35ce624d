"""Loops over narrow integers that spell an idiom of `vectorize`, or just miss one."""

from __future__ import annotations

from schedc.platforms.kit.operations import limits

NARROW = ("i8", "ui8", "i16", "ui16")


def parameters(rng, kind):
    """Those that `idiom_loop` uses, besides `m`."""
    other, result = (rng.choice([kind] * 4 + [*NARROW, "i32"]) for _ in "12")
    return [
        f"pa: {kind}[4 * m + 4]",
        f"pb: {other if other in NARROW else kind}[m, 3]",
        f"pc: {result}[2 * m]",
        f"lut: {rng.choice([kind, 'ui8', 'f32'])}[{rng.choice([16, 17, 256])}]",
        f"tally: {rng.choice(['i32', 'i32', 'ui32', 'i64', 'ui64', 'i16'])}",
    ]


def idiom_loop(rng, kind):
    def near(number):
        return number + rng.choice([0] * 6 + [-1, 1])

    least, greatest = limits(kind)
    size = (greatest - least).bit_length()
    low, high = near(least), near(greatest)
    step = rng.choice([1, 1, 1, 2, 3, 4])
    a, b = f"pa[{step} * i]", f"pa[{step} * i + {rng.randrange(1, 4)}]"
    b = rng.choice([b, b, f"{kind}(pb[i, {rng.randrange(3)}])", f"{kind}({rng.choice([1, 77])})"])
    exact = rng.choice([f"{a} + {b}", f"{a} - {b}", f"3 * {a} - {b}", f"{a} * {b} >> {near(7)}"])
    value = rng.choice(
        [
            f"min(max({exact}, {low}), {high})",
            f"max({low}, min({high}, {exact}))",
            f"{high} if {exact} > {near(greatest)} else {exact}",
            f"({a} + {b} + {near(1)}) {rng.choice(['>> 1', '/ 2', '// 2'])}",
            f"({a} | {b}) - (({a} ^ {b}) >> {near(1)})",
            f"abs({a} - {b})",
            f"{a} - {b} if {a} {rng.choice(['>', '<=', '==', '!='])} {b} else {b} - {a}",
            f"{a} * {b}",
            f"{a} * {b} >> {near(size)}",
            f"({a} * {b} + {near(1 << 14)}) >> 15",
            f"({a} & {near(127)}) * i32(i8({b}))",
            f"({near(32767)} * {a} - {rng.choice([77, 32768])} * {b} + 128) >> {near(8)}",
            f"i32(lut[{a} & {rng.choice([7, 14, 15])}]) + {b} % {near(16)}",
            f"i32(lut[min(max(i32({a}), 0), 15)])",
        ]
    )
    body = rng.choice(
        [
            [f"pc[i] = {value}"],
            [f"tally += {value}"],
            [f"pc[2 * i + 1] = {value}", f"pc[2 * i] = {b}"],
            [f"pb[i, {rng.randrange(3)}] = {value}"],
            [f"v = {exact}", f"if v > {high}:", f"    v = {near(greatest)}", "pc[i] = v"],
            [f"if {a} > {b}:", f"    tally += {rng.choice([1, value])}"],
        ]
    )
    return ["for i in seq(0, m):", *(f"    {line}" for line in body)]
