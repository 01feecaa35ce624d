"""Values under which a claim fails, as a message shows them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from schedc.arith.facts import Facts
from schedc.arith.solver import Verdict
from schedc.arith.terms import Affine, Formula, Lookup, atoms
from schedc.ir.config import Config
from schedc.ir.node import Sym

OUT_OF_BUDGET = "the solver ran out of budget"


class Shown(NamedTuple):
    name: str
    term: Affine
    is_bool: bool = False  # then it is true when the term is positive


def settings(group: Iterable[Shown], values: Mapping[Affine, int]) -> str:
    """For example `n = 2, flag = True`."""
    return ", ".join(
        f"{name} = {values[term] > 0 if is_bool else values[term]}" for name, term, is_bool in group
    )


def counterexample(facts: Facts, formula: Formula, variables: list[Shown]) -> str:
    """The end of a sentence that gives values under which the formula holds."""
    if facts.verdict(formula) is Verdict.UNKNOWN:
        return f": {OUT_OF_BUDGET}"
    shown = [*variables, *filter(None, [_shown(a) for a in atoms(formula) if type(a) is Lookup])]
    terms = [each.term for each in shown]
    values = facts.example(formula, terms)
    return f"; it fails when {settings(shown, dict(zip(terms, values)))}" if values else ""


def _shown(lookup: Lookup) -> Shown | None:
    term = Affine.of(lookup)
    match lookup.function:
        case Sym() as buffer:
            return Shown(f"{buffer}[...]" if lookup.args else buffer.text, term)
        case ("stride", buffer, dim):
            return Shown(f"stride({buffer}, {dim})", term)
        case (Config() as config, str(field)):
            return Shown(f"{config.name()}.{field}", term, config.lookup_type(field).is_bool)
    return None
