"""A hardware loop as C: a narrow counter from zero, moving pointers, and counts that run down."""

from __future__ import annotations

from collections.abc import Iterator

from schedc.analysis.context import Context
from schedc.backend import cexpr, cstmt
from schedc.backend.expressions import pinned, value
from schedc.backend.frame import BlockEmitter, Frame
from schedc.backend.hardware_loops import checks
from schedc.backend.hardware_loops.pointers import Pointers
from schedc.backend.hardware_loops.rules import Countdown, HardwareLoops
from schedc.backend.hardware_loops.templates import Templates
from schedc.backend.motion import LoopScope
from schedc.ir.binding import substitute_expr
from schedc.ir.build import conjunction, op, sub
from schedc.ir.nodes import Call, Expr, For
from schedc.ir.sums import expr_of, sum_of

_MOST_ELEMENTS = 2**31 - 1


def hardware_loop(
    rules: HardwareLoops, frame: Frame, loop: For, emit_block: BlockEmitter
) -> list[cstmt.Stmt]:
    checks.check_body(rules, loop)
    limited = checks.within_address_space(rules, frame)
    trips = expr_of(sum_of(sub(loop.hi, loop.lo)))
    checks.check_trips(rules, limited, loop, trips)

    setup: list[cstmt.Stmt] = []
    lo, end = pinned(frame, loop.lo, f"{loop.name}_start", setup), _end(rules, frame, loop, trips)
    if not isinstance(end, cexpr.Integer):
        name = frame.names.declare(f"{loop.name}_trips")
        setup.append(cstmt.Declaration(name, f"const {rules.counter} {name} = {end};"))
        end = cexpr.Expr(name)
    templates = Templates()
    pointers = Pointers(rules, frame, loop, templates)
    setup += pointers.setup
    steps = pointers.steps + _count_down(rules, frame, limited, loop, templates, setup)

    with frame.names.scope():
        counter = cexpr.Expr(frame.names.declare(loop.name.text))
        frame.variables[loop.name] = cexpr.add(cexpr.cast("int64_t", counter), lo)
        stmts = tuple(map(templates.applied, pointers.rewritten(loop.body)))
        body = emit_block(frame, stmts, frame.facts.inside(loop).after_all(pointers.windows))
    checks.check_no_library_call(rules, loop, "\n".join(cstmt.lines_of(body, 0)))
    test = cexpr.Binary("<", counter, end)
    c_loop = cstmt.For(f"{rules.counter} {counter} = 0", test, f"{counter}++", [*body, *steps])
    return [*setup, cstmt.Text(rules.pragma), c_loop]


def _end(rules: HardwareLoops, frame: Frame, loop: For, trips: Expr) -> cexpr.Expr:
    """The number of trips. A loop that data bounds may end before it starts."""
    if not frame.facts.proves(op("<=", loop.lo, loop.hi)):
        trips = op("max", 0, trips)
    count = value(frame, trips)
    return count if isinstance(count, cexpr.Integer) else cexpr.cast(rules.counter, count)


def _count_down(
    rules: HardwareLoops,
    frame: Frame,
    facts: Context,
    loop: For,
    templates: Templates,
    setup: list[cstmt.Stmt],
) -> list[cstmt.Stmt]:
    """Give the masks their counts, declared in `setup`. The result lowers them after a trip."""
    shared: dict[cexpr.Expr, str] = {}
    steps: list[cstmt.Stmt] = []
    for call, form, parameter, count in _masks(rules, loop, templates):
        first = expr_of(sum_of(substitute_expr(count, {loop.name: loop.lo})))
        if not _runs_out(facts, loop, count, first, form.lanes):
            continue
        start = value(frame, first)
        name = None if form.post_updates else shared.get(start)
        if name is None:
            name = frame.names.declare("left")
            narrowed = cexpr.cast("uint32_t", start)
            setup.append(cstmt.Declaration(name, f"uint32_t {name} = {narrowed};"))
            if not form.post_updates:
                shared[start] = name
                steps.append(cstmt.Text(f"{name} -= {form.lanes};"))
        templates.use(call, form, parameter, name, str(form.lanes))
    return steps


def _masks(
    rules: HardwareLoops, loop: For, templates: Templates
) -> Iterator[tuple[Call, Countdown, str, Expr]]:
    """The sizes that fall by a vector on each trip, and that have a form for it."""
    scope = LoopScope(loop)
    forms = [form for form in rules.forms if isinstance(form, Countdown)]
    for call in (s for s in loop.body if isinstance(s, Call)):
        for param, arg in zip(call.callee.params, call.args):
            for form in forms if param.type.is_index else ():
                motion, name = scope.motion(arg), param.name.text
                falls = motion.step == -form.lanes and not motion.rest.terms
                if falls and templates.fits(call, form, name):
                    yield call, form, name, arg


def _runs_out(facts: Context, loop: For, count: Expr, first: Expr, lanes: int) -> bool:
    """Whether it fits its register, and the last trip is the one that exhausts it.

    A tail-predicated loop ends when its count does, whatever the C says about its trips.
    """
    last = substitute_expr(count, {loop.name: sub(loop.hi, 1)})
    claims = [op("<=", first, _MOST_ELEMENTS), op("<", 0, last), op("<=", last, lanes)]
    return facts.assuming(op("<", loop.lo, loop.hi)).proves(conjunction(claims))
