"""`extract_subproc` and `outline`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import TypeVar

from schedc.analysis.checks import check_proc
from schedc.analysis.context import Context
from schedc.analysis.normal_form import normalized
from schedc.analysis.usage import index_reads
from schedc.errors import SchedcError, SchedcValueError, SchedulingError, UnificationError, warn
from schedc.handles.cursors import BlockCursor
from schedc.handles.procedure import Procedure
from schedc.handles.upkeep import as_refusal
from schedc.ir.build import or_pass
from schedc.ir.hints import is_hint
from schedc.ir.memory import DRAM
from schedc.ir.nodes import Aligned, Alloc, Call, Expr, Param, Proc, ReadConfig, Stmt
from schedc.ir.paths import Path, Region, splice
from schedc.ir.printing import expr_text
from schedc.ir.traverse import Block, map_stmts, parts_of, same_nodes, walk_stmts
from schedc.rewrites.calls.replacing import require_valid_call
from schedc.rewrites.editing import edit, finish
from schedc.rewrites.extraction.closure import Closure, Site
from schedc.rewrites.extraction.narrowing import narrowed
from schedc.rewrites.unification.fitting import Fit, fit
from schedc.rewrites.unification.obligations import names_place

T = TypeVar("T")
Model = TypeVar("Model")


def extract_subproc(
    proc: Procedure, block: BlockCursor, subproc_name: str, include_asserts: bool, windows: bool
) -> tuple[Procedure, Procedure]:
    context = Context.at(proc._ir, block._path)

    def extracted(closure: Closure) -> tuple[Closure, Call]:
        callee = closure._replace(asserts=_strongest(closure.asserts)).procedure(subproc_name)
        call = Call(callee, closure.args, False, span=block._stmts[0].span)
        require_sound(call.callee)
        require_valid_call(context, call)
        if not same_nodes(closure.body, block._stmts):  # restated, so prove it the same
            fit(context, block._stmts, call.callee, call.args)
        return closure, call

    closure, call = _first_success(
        extracted, _closures(proc._ir, block._path, block._stmts, windows)
    )
    if not include_asserts:
        closure, call = extracted(_with_fewest_asserts(closure))
        if closure.asserts:
            kept = ", ".join(f"`{expr_text(assertion)}`" for assertion in closure.asserts)
            warn(f"`{subproc_name}` is unsafe without asserting {kept}, so it does")
    region = Region(block._path, len(block))
    return edit(proc, region, [call], merges_noops=True), Procedure(call.callee)


def outline(proc: Procedure, blocks: list[BlockCursor], name: str) -> tuple[Procedure, Procedure]:
    blocks = _in_order(blocks)
    sites = [(Context.at(proc._ir, block._path), block._stmts) for block in blocks]

    def shared(model: tuple[Path, Closure]) -> tuple[Proc, list[list[Stmt]]]:
        origin, closure = model
        draft = closure.procedure(name)
        fits = [
            (context, _fit(context, stmts, draft, closure.args if block._path == origin else None))
            for block, (context, stmts) in zip(blocks, sites)
        ]
        holds = [
            all(context.proves(context.callee(call).formula(a)) for context, (call, _) in fits)
            for a in draft.asserts
        ]
        asserts = _strongest([a for a, keep in zip(draft.asserts, holds) if keep])
        params = tuple(
            [
                _shared_param(param, [(context, call.args[k]) for context, (call, _) in fits])
                for k, param in enumerate(draft.params)
            ]
        )
        callee = replace(draft, params=params, asserts=asserts, out_of_line=True)
        require_sound(callee)
        replacements: list[list[Stmt]] = []
        for context, (call, hints) in fits:
            call = replace(call, callee=callee, args=tuple(map(normalized, call.args)))
            require_valid_call(context, call)
            replacements.append([*hints, call])
        return callee, replacements

    # One block may use a buffer twice where another uses two, so each gets a turn as the model.
    # Hints that differ between blocks cannot be shared, and so go before the calls.
    models = [(block._path, block._stmts) for block in blocks]
    hinted = [(path, stmts) for path, stmts in models if any(map(is_hint, walk_stmts(stmts)))]
    models += [(path, _without_hints(stmts)) for path, stmts in hinted]
    candidates = ((at, c) for at, stmts in models for c in _closures(proc._ir, at, stmts, True))
    callee, replacements = _first_success(shared, candidates)
    new = proc._ir
    for block, stmts in zip(blocks[::-1], replacements[::-1]):
        new = splice(new, Region(block._path, len(block)), stmts)
    return finish(proc, new, merges_noops=True), Procedure(callee)


def _fit(context: Context, stmts: Block, callee: Proc, known: tuple[Expr, ...] | None) -> Fit:
    """Not every argument can be inferred, but those of the block that was the model are known."""
    try:
        return fit(context, stmts, callee)
    except UnificationError:
        if known is None:
            raise
    return fit(context, stmts, callee, known)


def _shared_param(param: Param, uses: list[tuple[Context, Expr]]) -> Param:
    """The parameter in a memory that suits every site: plain `DRAM`, if they differ within it."""
    buffers = [context.view(arg).storage for context, arg in uses if names_place(arg)]
    memories = {buffer.mem or DRAM for buffer in buffers}
    if len(memories) > 1 and all(issubclass(memory, DRAM) for memory in memories):
        param = replace(param, mem=DRAM)
    require_alike(param, buffers)
    return param


def require_alike(param: Param, buffers: list[Param | Alloc]) -> None:
    for buffer in buffers:
        same_type = buffer.type.concrete is param.type.concrete
        if not same_type or not issubclass(buffer.mem or DRAM, param.mem or DRAM):
            raise SchedulingError(
                f"`{buffer.name}` stands where another block has `{param.name}`, "
                f"and they differ in {'memory' if same_type else 'precision'}",
                hint="one function cannot take both: outline each kind of block by itself",
            )


def require_sound(callee: Proc) -> None:
    with as_refusal():
        check_proc(callee)


def _without_hints(stmts: Block) -> Block:
    return or_pass(map_stmts(stmts, lambda s: () if is_hint(s) else s))


def _closures(proc: Proc, path: Path, stmts: Block, windows: bool) -> Iterator[Closure]:
    """Ways to close the block, from the tightest to the one most likely to be provable."""
    sparer = []
    for closure in _closures_with_all_facts(proc, path, stmts, windows):
        yield closure
        kept = tuple([a for a in closure.asserts if not _loads_by_config(a)])
        if len(kept) < len(closure.asserts):
            sparer.append(closure._replace(asserts=kept))
    yield from sparer


def _closures_with_all_facts(
    proc: Proc, path: Path, stmts: Block, windows: bool
) -> Iterator[Closure]:
    site = Site(proc, path)
    for finely in (False, True) if windows else ():
        made, body = narrowed(site.context, stmts, finely)
        yield from map(partial(Site(proc, path, made).close, body), (False, True))
    yield site.close(stmts)
    yield site.close(stmts, widely=True)
    yield site.close(site.with_windows_inside(stmts), widely=True)


def _loads_by_config(fact: Expr) -> bool:
    """Such a load may be in bounds only by what the caller knows of the config field."""
    return ReadConfig in map(type, parts_of(index_reads([fact])))


def _first_success(attempt: Callable[[Model], T], closures: Iterable[Model]) -> T:
    errors: list[SchedcError] = []
    for closure in closures:
        try:
            return attempt(closure)
        except (SchedulingError, UnificationError) as error:
            errors.append(error)
    first = errors[0]
    raise SchedulingError(first.message, culprits=first.culprits, hint=first.hint)


def _with_fewest_asserts(closure: Closure) -> Closure:
    for assertion in closure.asserts:
        fewer = closure._replace(asserts=tuple([a for a in closure.asserts if a is not assertion]))
        try:
            require_sound(fewer.procedure("draft"))
        except SchedulingError:
            continue
        closure = fewer
    return closure


def _strongest(asserts: Sequence[Expr]) -> tuple[Expr, ...]:
    """Without the alignments that a larger one implies."""
    aligned = [a for a in asserts if isinstance(a, Aligned)]
    weak = {a for a in aligned for b in aligned if a.name is b.name and a.boundary < b.boundary}
    return tuple([a for a in asserts if a not in weak])


def _in_order(blocks: list[BlockCursor]) -> list[BlockCursor]:
    if not blocks:
        raise SchedcValueError("the list of blocks is empty")
    blocks = sorted(blocks, key=lambda block: block._path)
    for first, second in pairwise(blocks):
        if second._path < Region(first._path, len(first)).end:
            raise SchedcValueError(
                "two of the blocks overlap",
                culprits=[(first._stmts[0], ""), (second._stmts[0], "")],
            )
    return blocks
