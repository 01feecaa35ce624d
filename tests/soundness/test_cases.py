"""Programs that a scheduling compiler is apt to get wrong. A file's prefix is a kind of fault.

A case defines `EXPECT`, `original()`, `inputs(rng)`, and perhaps `rewritten(p)` and
`reference(*args)`. `EXPECT` is one of:

    accept         everything must succeed and compute the same
    refuse         the rewrite, or emitting its C, must raise a SchedcError
    reject_source  the original, or emitting its C, must raise one
    either         the last step may be refused; if not, it must compute the same
"""

import runpy
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from schedc import SchedcError
from tests.support.sanitized import run_sanitized

CASES = sorted(path.stem for path in (Path(__file__).parent / "cases").glob("*.py"))


def emitted(p):
    p.c_code_str()
    str(p)
    return p


@cache
def outcome(name):
    """The case, the versions of its procedure that were accepted, and whether one was refused."""
    case = runpy.run_path(str(Path(__file__).parent / "cases" / f"{name}.py"))
    versions = [emitted(case["original"]())] if "rewritten" in case else []
    try:
        last = case["rewritten"](versions[0]) if versions else case["original"]()
        return case, [*versions, emitted(last)], False
    except SchedcError:
        return case, versions, True


def inputs(case):
    return [list(args) for args in case["inputs"](np.random.default_rng(0))]


def expected(case, original):
    calls = inputs(case)
    for args in calls:
        case.get("reference", original.interpret)(*args)
    return calls


@pytest.mark.parametrize("name", CASES)
def test_the_verdict_and_the_interpreted_result(name):
    case, versions, refused = outcome(name)
    assert case["EXPECT"] == "either" or refused == (case["EXPECT"] != "accept")
    for p in versions:
        calls = inputs(case)
        for args in calls:
            p.interpret(*args)
        np.testing.assert_equal(calls, expected(case, versions[0]))


def test_the_sanitized_c_of_every_accepted_version():
    runs = [
        (name, p, args, wanted)
        for name in CASES
        for case, versions, _ in [outcome(name)]
        for p in versions
        for args, wanted in zip(inputs(case), expected(case, versions[0]))
    ]
    run_sanitized([(p, args) for _, p, args, _ in runs], flags=("-O0",))
    for name, _, args, wanted in runs:
        np.testing.assert_equal(args, wanted, err_msg=name)
