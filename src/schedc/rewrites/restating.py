"""Restating a library function's refusal in terms of the procedure that the user gave it.

The step that failed saw loops and buffers that the library had named. Nodes keep their spans
through rewrites, and that is how each is traced to the user's own.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

from schedc.analysis.context import Context
from schedc.analysis.effects import Effects
from schedc.analysis.instances import Hazard, Instance, same_cell
from schedc.arith.terms import Affine, all_of, equal
from schedc.errors import Located, SchedcError, user_line
from schedc.handles.procedure import Procedure
from schedc.ir.nodes import Alloc, Expr, For, Proc, Stmt, WindowStmt
from schedc.ir.paths import rest_of_block, sibling, walk_paths
from schedc.ir.printing import expr_text, stmt_head
from schedc.ir.traverse import parts_of, walk_stmts

_WORD = re.compile(r"[^\W\d]\w*")


def restate(error: SchedcError, given: Procedure, arguments: Iterable[object] = ()) -> None:
    """Make the error of a later step speak of `given`. Strings in `arguments` are the user's names.

    Where library functions call each other, the outermost has the last word.
    """
    if not isinstance(error.stage, Proc):
        error.stage = given._ir
    if error.stage is given._ir or error.caller != user_line():  # the step was the user's own
        return
    error.culprits = tuple((_with_span(node, error.stage), label) for node, label in error.culprits)
    error.listing = None  # so the source is shown, and not the code as it stood
    error.reword = _Wording(error.stage, given._ir, tuple(arguments))
    if isinstance(hazard := error.evidence, Hazard):
        error._ending_with(lambda: _story_in(given._ir, hazard))


@dataclass
class _Wording:
    stage: Proc
    given: Proc
    arguments: tuple[object, ...]

    @cached_property
    def made_up(self) -> dict[str, Stmt]:
        """The declarations whose names the user has never seen."""
        known = {*_declarations(self.given), *(p.name.text for p in self.given.params)}
        known.update(_strings(self.arguments))
        return {name: s for name, s in _declarations(self.stage).items() if name not in known}

    def __call__(self, text: str) -> str:
        text = re.sub(r"`([^`]*)`", lambda quote: self._quoted(quote[1]), text)
        text = re.sub(r"loops (`\w+`) and \1", r"the parts of loop \1", text)
        text = re.sub(r", (\w+) = -?\d+", lambda m: "" if m[1] in self.made_up else m[0], text)
        buffers = {name for name, s in self.made_up.items() if not isinstance(s, For)}
        return re.sub(  # as an access is described: `reads tile[0, 1]`
            r"(?<=(?:ads|tes| to) )(\w+)(?:\[[-\d, ]*\]|$)",
            lambda m: "a temporary" if m[1] in buffers else m[0],
            text,
        )

    def _quoted(self, code: str) -> str:
        if self.made_up.keys().isdisjoint(_WORD.findall(code)):
            return f"`{code}`"
        if s := self.made_up.get(code):
            origin = self._origin(s)
            if isinstance(origin, For):
                return f"`{origin.name}`"
            return "(over a copy)" if isinstance(s, For) else "a temporary"
        for s in walk_stmts(self.stage.body):
            if origin := self._origin(s):
                if stmt_head(s) == code:
                    return f"`{stmt_head(origin)}`"
                for ours, theirs in _counterparts(s, origin):
                    if expr_text(ours) == code:
                        return f"`{expr_text(theirs)}`"
        return "code made from this"

    def _origin(self, s: Stmt) -> Stmt | None:
        alike = (t for t in walk_stmts(self.given.body) if type(t) is type(s) and t.span == s.span)
        return next(alike, None) if s.span else None


def _with_span(node: Located, stage: Proc) -> Located:
    """An expression that a step built has none, so its statement stands for it."""
    holders = (s for s in walk_stmts(stage.body) if any(e is node for e in parts_of(s.operands)))
    return node if node.span else next(holders, node)


def _declarations(proc: Proc) -> dict[str, Stmt]:
    stmts = walk_stmts(proc.body)
    return {s.name.text: s for s in stmts if isinstance(s, For | Alloc | WindowStmt)}


def _strings(values: Iterable[object]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, list | tuple):
            yield from _strings(value)


def _counterparts(ours: Stmt | Expr, theirs: Stmt | Expr) -> Iterator[tuple[Expr, Expr]]:
    """The expressions at the same places, as far down as the two have one form."""
    if type(ours) is type(theirs) and len(ours.operands) == len(theirs.operands):
        for a, b in zip(ours.operands, theirs.operands):
            yield a, b
            yield from _counterparts(a, b)


def _story_in(given: Proc, hazard: Hazard) -> str:
    """The hazard's example, in trips of the given procedure's loops. Nothing, if it has none."""
    location = hazard.instances[0].access.location
    allocs = (path for path, s in walk_paths(given) if isinstance(s, Alloc) and s.name is location)
    start = next((sibling(path, 1) for path in allocs), (("body", 0),))
    effects, context = Effects.at(given, rest_of_block(given, start)), Context.at(given, start)
    candidates = [
        [Instance(a) for a in effects.on(location) if a.node.span == i.access.node.span][:4]
        for i in hazard.instances
    ]
    sizes = [Affine.of(p.name) for p in given.params if p.type.is_control]
    values = hazard.context.facts.example(hazard.formula, [*sizes, *hazard.instances[0].cell]) or []
    for instances in product(*candidates):
        parts = [i.happens for i in instances]
        parts += [all_of([a.before(b), same_cell(a.cell, b.cell)]) for a, b in pairwise(instances)]
        parts += map(equal, [*sizes, *instances[0].cell], values)
        if values and context.facts.allows(formula := all_of(parts)):
            return f"\n  {Hazard(context, instances, formula).story()}"
    return ""
