"""What the tests of the buffer primitives share: a few callees, and the two verdicts."""

from __future__ import annotations

import warnings
from dataclasses import replace

import pytest

from schedc import DRAM, Procedure, SchedcWarning, SchedulingError, config, proc_from_source
from schedc.ir.build import add
from schedc.ir.equivalence import same_stmts
from schedc.ir.hints import without_noops
from schedc.ir.nodes import Noop, Read, Window
from schedc.ir.traverse import map_stmts, operands, walk_expr
from tests.support.comparison import assert_same
from tests.support.snippets import snippet


@config
class Cfg:
    k: index


class Wide(DRAM):
    @classmethod
    def alignment(cls):
        return 4096


_CALLEES = {
    "copy(n: size, d: [R][n], s: [R][n])": "for i in seq(0, n): d[i] = s[i]",
    "copy2(d: [R][2, 2], s: [R][2, 2])": "for i in seq(0, 4): d[i / 2, i % 2] = s[i / 2, i % 2]",
    "dense(n: size, d: R[n])": "for i in seq(0, n): d[i] = 5.0",
    "bump(a: R)": "a += 1.0",
    "unit(v: [R][2])": "assert stride(v, 0) == 1\n v[0] = 1.0\n v[1] = 2.0",
    "by_stride(v: [R][2])": "v[0] = 3.0\n v[1] = 3.0\n if stride(v, 0) == 1: v[1] = 4.0",
    "told(s: stride, v: [R][2])": "assert stride(v, 0) == s\n v[0] = 1.0\n v[1] = 2.0",
    "on_page(v: R[4])": "assert aligned(v, 4096)\n v[0] = 1.0",
    "on_8(v: [R][1])": "assert aligned(v, 8)\n v[0] = 1.0",
}
NAMES = {"Cfg": Cfg, "Wide": Wide} | {
    head.partition("(")[0]: proc_from_source(f"def {head}:\n {body}")
    for head, body in _CALLEES.items()
}


def program(body, signature="n: size, x: f32[8], y: f32[8], m: f32[4, 4]"):
    return snippet(signature, body, **NAMES)


def lines(p):
    """The body as it prints, without indentation or the default memory."""
    text = str(p).replace(" @ DRAM", "").partition("):\n")[2]
    return [line.strip() for line in text.splitlines()]


def with_hints(p):
    """Before each statement, a hint on each buffer that it names: near, far and whole."""

    def hinted(s):
        uses = [e for o in operands(s) for e in walk_expr(o) if isinstance(e, Read | Window)]
        uses = [e for e in uses if e.type.is_data]
        far = [replace(e, idx=tuple(add(i, 101) for i in e.idx)) for e in uses if type(e) is Read]
        whole = [Read(e.name, (), e.type) for e in uses]
        return [*(Noop((e,), False) for e in (*uses, *far, *whole)), s]

    return Procedure(replace(p._ir, body=map_stmts(p._ir.body, hinted)))


def accepted(p, rewrite, **options):
    """The result, which computes the same, parses back, and is no different if `p` has hints."""
    text, q = str(p), rewrite(p)
    assert str(p) == text
    assert_same(p, q, **options)
    assert proc_from_source(str(q), NAMES | {"DRAM": DRAM}) == q
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SchedcWarning)
        hinted = rewrite(with_hints(p))
    assert same_stmts(without_noops(hinted._ir.body), without_noops(q._ir.body))
    return q


def refused(p, rewrite, match, error=SchedulingError):
    for version in p, with_hints(p):
        with pytest.raises(error, match=match):
            rewrite(version)
