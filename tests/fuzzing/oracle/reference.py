"""What a program must compute. Nothing in this folder imports schedc: it starts from the text."""

from __future__ import annotations

import ast
from typing import NamedTuple

import numpy as np

from tests.fuzzing.oracle.buffers import View
from tests.fuzzing.oracle.literals import CONSTANTS
from tests.fuzzing.oracle.numbers import TYPES, Arithmetic, Undecided, Unknown, plain
from tests.fuzzing.oracle.statements import FIELDS, Translation

EXACTLY = Arithmetic()


class Sighting(NamedTuple):
    """One run of a marked hint. An operand that is a control value has no buffer."""

    mark: int
    buffer: str | None
    position: int
    content: object  # None if the element is unset, or outside its buffer


class Reference:
    """A program as Python. A state maps each argument and config field to its value."""

    def __init__(self, source):
        translation = Translation(source)
        self.params, self.entry = translation.params, translation.entry
        self.python = "\n".join(translation.lines)
        self.code = compile(self.python, "<reference>", "exec")

    def run(self, state, arithmetic=EXACTLY, order=iter, sightings=None):
        """The elements that it leaves under each name. None if a branch is on an open value.

        `order` arranges the trips of `par` loops. A broken contract raises `AssertionError`.
        """
        values = {
            name: View.of(name, value) if isinstance(value, np.ndarray) else value
            for name, value in state.items()
        }

        def sight(mark, operand):
            if sightings is not None and (seen := _sighting(mark, operand)):
                sightings.append(seen)

        names = TYPES | CONSTANTS | {"View": View, "do": arithmetic, "fields": values}
        names |= {"in_any_order": order, "sight": sight}
        exec(self.code, names)
        try:
            with np.errstate(all="ignore"):
                names[self.entry](*(values[param.name] for param in self.params))
        except Undecided:
            return None
        return {
            name: value.elements() if isinstance(value, View) else [value]
            for name, value in values.items()
            if name in FIELDS or isinstance(value, View)
        }


def _sighting(mark, operand):
    try:
        seen = operand()
    except IndexError:  # an index that the hint loads is not there
        return None
    if not isinstance(seen, View):
        return Sighting(mark, None, seen, None)
    first = seen.first()
    return Sighting(
        mark, seen.name, seen.offset, None if isinstance(first, Unknown) else repr(first)
    )


def extents(declaration, sizes):
    """Those of a parameter, given the control arguments."""
    texts = [ast.unparse(extent).replace("/", "//") for extent in declaration.shape]
    return [eval(text, dict(sizes)) for text in texts]


def disagreements(wanted, found, any_zero=False, ignored=()):
    """Where a state, or another run's elements, are not as wanted. NaN equals NaN."""
    faults = []
    for name in wanted.keys() & found.keys() - set(ignored):
        given = found[name]
        given = given if isinstance(given, list) else np.asarray(given).flat
        for k, (a, b) in enumerate(zip(wanted[name], given, strict=True)):
            if not _agree(a, b, any_zero):
                faults.append(f"element {k} of {name} is {b}, and should be {a}")
    return sorted(faults)


def _agree(a, b, any_zero):
    if isinstance(b, Unknown):
        return True
    if isinstance(a, Unknown):
        return a.allows(b)
    a, b = plain(a), plain(b)
    return (a == b and (any_zero or a != 0 or repr(float(a)) == repr(float(b)))) or (
        a != a and b != b
    )
