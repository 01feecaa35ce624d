"""Holding a hardware loop to its target's rules."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from schedc.analysis.context import Context
from schedc.analysis.effects import written_buffers
from schedc.arith.terms import at_most
from schedc.backend.ctext import called_names, identifiers, without_directives
from schedc.backend.frame import Frame
from schedc.backend.hardware_loops.rules import HardwareLoops
from schedc.backend.motion import LoopScope
from schedc.backend.names import is_library_function
from schedc.backend.scalar import c_type
from schedc.backend.signatures import fixed_strides
from schedc.errors import HardwareLoopError
from schedc.ir.build import constant_value
from schedc.ir.extents import may_be_zero
from schedc.ir.extern import extern_precision
from schedc.ir.node import LoopMode
from schedc.ir.nodes import Call, Cast, Expr, ExternCall, For, If, Op, Proc, Stmt
from schedc.ir.printing import expr_text
from schedc.ir.traverse import blocks, walk_exprs, walk_stmts

_LOOP_WORDS = frozenset({"for", "while", "goto"})
_BRANCH_WORDS = frozenset({"if", "switch"})


def broken(
    loop: For, rule: str, culprit: Stmt | Expr | None = None, label: str = "", hint: str = ""
) -> HardwareLoopError:
    return HardwareLoopError(
        f"`{loop.name}` cannot be a hardware loop on this target: {rule}",
        at=loop,
        culprits=[] if culprit is None else [(culprit, label)],
        hint=hint or "move that out of the loop, or leave the loop as `seq`",
    )


def check_body(rules: HardwareLoops, loop: For) -> None:
    for s in walk_stmts(loop.body):
        _check_statement(rules, loop, s)
    scope = LoopScope(loop)
    for e in walk_exprs(loop.body):
        if not (e.type.is_index and scope.is_fixed(e)):  # which is computed before the loop
            _check_expression(rules, loop, e)
    if (depth := _depth(loop)) > rules.depth:
        raise broken(
            loop,
            f"it has a nesting depth of {depth}, and the most is {rules.depth}",
            hint="mark only inner loops, or use mult_loops or unroll_loop",
        )


def check_no_library_call(
    rules: HardwareLoops, loop: For, c_text: str, culprit: Stmt | Expr | None = None
) -> None:
    called = sorted(filter(is_library_function, called_names(without_directives(c_text))))
    if called and not rules.calls:
        raise broken(loop, f"its body may not hold a call, and it calls `{called[0]}`", culprit)


def _check_statement(rules: HardwareLoops, loop: For, s: Stmt) -> None:
    match s:
        case If() if not rules.branches:
            hint = "use cut_loop or lift_scope, or vectorize it into a mask"
            raise broken(loop, "its body may not hold a branch (`if`)", s, hint=hint)
        case For() if s.mode is not LoopMode.HARDWARE and not rules.plain_loops:
            hint = "mark the inner loop, or unroll it"
            raise broken(loop, "its body may not hold a plain nested loop", s, hint=hint)
        case Call() if s.callee.instr is None and not rules.calls:
            raise broken(loop, "its body may not hold a call", s, hint="inline the call")
        case Call() if s.callee.instr is not None:
            words = _words_of(s.callee)
            for allowed, barred, what in (
                (rules.plain_loops, _LOOP_WORDS, "a plain nested loop"),
                (rules.branches, _BRANCH_WORDS, "a branch"),
                *((False, {word}, f"`{word}`") for word in sorted(rules.barred_words)),
            ):
                if words & barred and not allowed:
                    raise broken(loop, f"its body may not hold {what}", s, "has one in its C")
            check_no_library_call(rules, loop, s.callee.instr.c_global, s)


def _check_expression(rules: HardwareLoops, loop: For, e: Expr) -> None:
    match e:
        case ExternCall():
            check_no_library_call(
                rules, loop, e.function.globl(c_type(extern_precision(e.type))), e
            )
            name, full_name = e.function.name(), f"{e.function.name()} on {e.type}"
        case Op() if not _is_shift_or_mask(e):
            kind = e.args[0].type
            name, full_name = e.op, f"{e.op} on {'index' if kind.is_control else kind}"
        case Cast():
            name = full_name = f"{e.arg.type} to {e.type}"
        case _:
            return
    if name in rules.barred_operators or full_name in rules.barred_operators:
        raise broken(
            loop, f"its body may not hold `{full_name}`, which takes a call or a branch", e
        )


def _is_shift_or_mask(e: Op) -> bool:
    is_division = e.op in ("/", "%") and e.type.is_control
    return is_division and (constant_value(e.args[1]) or 0).bit_count() == 1


def _words_of(instruction: Proc) -> set[str]:
    assert instruction.instr is not None
    info = instruction.instr
    return identifiers(without_directives(f"{info.template}\n{info.c_global}"))


def _depth(s: Stmt) -> int:
    if isinstance(s, Call) and s.callee.instr is not None:
        return int(bool(_words_of(s.callee) & _LOOP_WORDS))
    inner = max((_depth(each) for _, block in blocks(s) for each in block), default=0)
    return inner + isinstance(s, For)


def within_address_space(rules: HardwareLoops, frame: Frame) -> Context:
    """The facts at the loop, and that no array is longer than C allows on this target."""
    facts, longest = frame.facts, (1 << rules.address_bits - 1) - 1
    for extent in _stored_extents(frame) if rules.address_bits < 64 else ():
        facts = facts.assuming(at_most(Context.signature(frame.proc).term(extent), longest))
    return facts


def _stored_extents(frame: Frame) -> Iterator[Expr]:
    """The parameters' extents along which each element is sure to take memory of its own."""
    proc = frame.proc
    written, strides = written_buffers(proc), fixed_strides(proc)
    # A window that another procedure passes may overhang its buffer.
    is_outermost = not _is_called(proc, list(frame.file.function_names))
    for param in proc.params:
        for dim, extent in enumerate(param.shape):
            is_spread = param.name in written or strides.get((param.name, dim), 0) != 0
            others = param.shape[:dim] + param.shape[dim + 1 :]
            if any(may_be_zero(proc, e) or constant_value(e) == 0 for e in others):
                continue
            if not param.is_window or (is_outermost and is_spread):
                yield extent


def _is_called(proc: Proc, procs: Sequence[Proc]) -> bool:
    stmts = (s for caller in procs for s in walk_stmts(caller.body))
    return any(isinstance(s, Call) and s.callee.name == proc.name for s in stmts)


def check_trips(rules: HardwareLoops, facts: Context, loop: For, trips: Expr) -> None:
    if rules.counter_bits == 64:
        return
    facts.require(
        at_most(facts.term(trips), rules.most_trips),
        f"the trip count of hardware loop `{loop.name}` fits this target's "
        f"{rules.counter_bits}-bit counter, which reaches {rules.most_trips}",
        culprits=[(loop, "")],
        hint=f"assert {expr_text(trips)} <= {rules.most_trips}, "
        "or use divide_loop and mark the inner loop",
        error=HardwareLoopError,
    )
