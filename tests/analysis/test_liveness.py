"""What rests on liveness, against the interpreter, on random programs of many writes and reads."""

import random
import warnings
from collections import Counter
from contextlib import suppress

import numpy as np

from schedc import InterpreterError, SchedulingError, proc_from_source
from schedc.stdlib.scheduling import resize_dim, reuse_buffer, sink_alloc

REWRITES = {
    "reuse": lambda p: reuse_buffer(p, "a", "b"),
    "sink": lambda p: sink_alloc(p, "b"),
    "fold": lambda p: resize_dim(p, "a", 0, 2, 0, fold=True),
}


def statements(rng, buffer, variables, count):
    """Each variable runs over 0 and 1."""
    lines = []
    for _ in range(count):
        u, v, own = rng.choice(variables), rng.choice(variables), f"i{len(variables)}"
        cell = f"{buffer}[{rng.choice([0, 1, u, u, f'{u} + 1', f'2 * {u} + {v}', f'1 - {u}'])}]"
        match rng.randrange(9 if len(variables) < 3 else 6):
            case 0 | 1 | 2:
                lines += [f"{cell} = x[{u}] + {rng.randrange(99)}.0"]
            case 3 | 4:
                lines += [f"x[{v}] += {cell}"]
            case 5:
                lines += [
                    f"if {u} == {rng.randrange(2)}:",
                    f" {cell} {rng.choice(['=', '+='])} x[{v}]",
                ]
            case 6:
                lines += [
                    f"for {own} in seq(0, {rng.randint(2, 4)}):",
                    f" {buffer}[{own}] = x[{u}]",
                ]
            case _:
                inner = statements(rng, buffer, [*variables, own], rng.randint(1, 3))
                lines += [f"for {own} in seq(0, 2):", *(" " + line for line in inner)]
    return lines


def program(rng):
    lines = ["a: f32[4]", *["for j in seq(0, 4):", " a[j] = x[0] + 1.0"] * rng.randrange(2)]
    lines += ["b: f32[4]", "for k in seq(0, 2):"]
    for buffer in rng.choice(["ab", "ab", "aba", "bb"]):
        fill = [f"for j in seq(0, {rng.choice([2, 3, 4, 4])}):", f" {buffer}[j] = x[k] * 2.0"]
        phase = fill + statements(rng, buffer, ["k"], rng.choice([1, 2, 8]))
        lines += [" " + line for line in phase]
    return "\n ".join(["def f(x: f32[2]):", *lines])


def result(p):
    with suppress(InterpreterError):
        p.interpret(x := np.float32([1, 3]))
        return x.tolist()


def test_warnings_and_rewrites_agree_with_the_interpreter(seeds=range(40)):
    seen = Counter()
    for seed in seeds:
        source = program(random.Random(seed))
        with warnings.catch_warnings(record=True, action="always") as caught:
            p = proc_from_source(source)
        expected = result(p)
        assert bool(caught) == (expected is None), source
        seen["unset"] += expected is None
        for name, rewrite in REWRITES.items() if expected else ():
            try:
                assert result(rewrite(p)) == expected, f"{name}\n{source}"
                seen[name] += 1
            except SchedulingError:
                seen[f"no {name}"] += 1
    assert len(+seen) == 1 + 2 * len(REWRITES), seen
