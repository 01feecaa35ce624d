"""Callees for `replace`: a block of the procedure itself, often with a small change."""

from __future__ import annotations

import re
from random import Random

from schedc import proc_from_source
from schedc.API_scheduling import extract_subproc
from tests.fuzzing.library import NAMES, callees
from tests.fuzzing.oracle.numbers import FLOATS, INTEGERS

_KINDS = [*FLOATS, *FLOATS, *INTEGERS]
_KIND = rf"\b(?:{'|'.join(_KINDS)})\b"
_WRITE = r"^( +(\w+)(?:\[.*?\])? \+?= )(.*)$"


def lookalike(p, block, seed):
    rng = Random(seed)
    _, callee = extract_subproc(p, block, f"like{seed}", False, rng.random() < 0.5)
    text = str(callee)
    for change in rng.choices(_CHANGES, k=rng.choice((0, 1, 1, 1, 2))):
        text = change(text, rng)
    return proc_from_source(text, NAMES | {each.name(): each for each in callees(callee)})


def _once(pattern, text, rng, change):
    matches = list(re.finditer(pattern, text, re.M))
    if not matches:
        return text
    match = rng.choice(matches)
    return text[: match.start()] + change(match) + text[match.end() :]


def _swap_type_everywhere(text, rng):
    old = rng.choice(re.findall(_KIND, text) or _KINDS)
    return re.sub(rf"\b{old}\b", rng.choice(_KINDS), text)


def _swap_one_type(text, rng):
    return _once(_KIND, text, rng, lambda match: rng.choice(_KINDS))


def _convert_a_result(text, rng):
    """Half the time, its target is of the new type too."""
    kind, (_, target, _) = rng.choice(_KINDS), rng.choice(re.findall(_WRITE, text, re.M) or ["___"])
    if rng.random() < 0.5:
        text = re.sub(rf"(\b{target}: \[?){_KIND}", rf"\g<1>{kind}", text)
    return re.sub(
        _WRITE, lambda m: f"{m[1]}{kind}({m[3]})" if m[2] == target else m[0], text, flags=re.M
    )


def _drop_a_conversion(text, rng):
    return _once(_KIND + r"(?=\()", text, rng, lambda match: "")


def _swap_an_operator(text, rng):
    swaps = {" + ": " - ", " * ": " + ", " += ": " = ", " < ": " <= ", "max(": "min("}
    return _once("|".join(map(re.escape, swaps)), text, rng, lambda match: swaps[match[0]])


def _nudge_a_literal(text, rng):
    def nudged(match):
        value = float(match[0])
        return repr(rng.choice((-value, value + 2.0**-30, value + 256, value + 0.5)))

    return _once(r"(?<![\w.])\d+\.\d+\b", text, rng, nudged)


_CHANGES = [_swap_type_everywhere, _swap_one_type, _convert_a_result, _convert_a_result]
_CHANGES += [_drop_a_conversion, _swap_an_operator, _nudge_a_literal]
