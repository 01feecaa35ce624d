"""Assignments as Python, and the types of locals that have no declaration."""

from __future__ import annotations

import ast
from dataclasses import replace

from tests.fuzzing.oracle.expressions import OPERATIONS, Variable
from tests.fuzzing.oracle.literals import Literal, Refused, as_in_numpy, holds, is_whole, promoted
from tests.fuzzing.oracle.numbers import FLOATS, INTEGERS, LIMITS, STORAGE, TYPES


class Retyped(Exception):
    """More is known of a local, so the function must be translated again."""


class Locals:
    def __init__(self):
        self.variables, self.first_literals = {}, {}

    def added_to(self, scope):
        return replace(scope, variables=self.variables | scope.variables)

    def give(self, target, value):
        """A local is weak until it is given data."""
        name, known = target.id, self.variables.get(target.id)
        if isinstance(value, Literal):
            self.first_literals.setdefault(name, value.exact())
            kind, is_weak = "i64" if type(value.exact()) is int else "f64", True
        else:
            kind, is_weak = value.kind, value.is_weak
        if known and (not known.is_weak or (is_weak and kind in (known.kind, "i64"))):
            return
        if known and kind in INTEGERS:
            first = self.first_literals.get(name, 2**62)
            needed = first, *LIMITS[TYPES[kind]]
            fitting = [t for t in (kind, "i32", "i64") if all(holds(t, each) for each in needed)]
            if known.kind != "f64" and not fitting:
                raise Refused(f"no type holds both {first} and {kind}")
            kind = "f64" if known.kind == "f64" else fitting[0]
        self.variables[name] = Variable(f"local_{name}", kind, is_weak=is_weak)
        raise Retyped


def converted(kind, node, scope):
    return scope.as_type(kind, scope.value(node, kind in INTEGERS))


def assignment(s, scope, found):
    """Python itself computes every value before it stores any."""
    if isinstance(s, ast.AugAssign):
        if _is_local(s.target, scope, found):
            value = scope.value(s.value)
            is_narrow = not isinstance(value, Literal) and value.kind in INTEGERS
            found.give(s.target, value._replace(kind=promoted(value.kind)) if is_narrow else value)
        return _augmented(s, scope)
    (target,) = s.targets
    pairs = (
        [*zip(target.elts, s.value.elts)] if isinstance(target, ast.Tuple) else [(target, s.value)]
    )
    places, values = [], []
    for target, value in pairs:
        if _is_local(target, scope, found):
            found.give(target, scope.value(value))
        variable = scope.variable(target)
        places.append(scope.element(target) if variable.is_data else variable.code)
        values.append(
            converted(variable.kind, value, scope) if variable.is_data else scope.index(value)
        )
    return f"{', '.join(places)} = {', '.join(values)}"


def _is_local(target, scope, found):
    return isinstance(target, ast.Name) and scope.variable(target) is found.variables.get(target.id)


def _augmented(s, scope):
    kind, place = scope.variable(s.target).kind, scope.element(s.target)
    if kind in STORAGE:
        raise Refused("a storage format has no arithmetic")
    if not isinstance(s.op, ast.Add):
        scope = replace(scope, mixed=as_in_numpy)
        value = scope.operation(OPERATIONS[type(s.op)], [s.target, s.value], kind in INTEGERS)
        return f"{place} = {scope.as_type(kind, value)}"
    value = scope.value(s.value, kind in INTEGERS)
    if kind not in FLOATS and isinstance(value, Literal):
        if not is_whole(value.exact()):
            raise Refused("a fraction is added to an integer")
        value = Literal(None, (int(value.exact()),))
    elif kind not in FLOATS and value.is_brought and value.kind == "f64":
        raise Refused("a literal has made a float of what is added to an integer")
    return f"{place} = do.apply('add', {place}, {scope.as_type(kind, value)})"
