"""The oracle for `partial_eval`, `transpose` and `add_assertion`, which change the arguments."""

from __future__ import annotations

from tests.fuzzing.oracles import admits, differences, expect, outcomes
from tests.fuzzing.running import State


def check_contract(operation, arguments, p, q, inputs):
    """On each of `q`'s inputs, it accepts and computes what `p` does on the matching input."""
    for state in inputs:
        matching = _matching(operation, arguments, p, q, state)
        is_allowed = admits(p, matching)
        if operation == "add_assertion":
            is_allowed = is_allowed and _holds(arguments[0], q, state)
        expect(admits(q, state) == is_allowed, f"{state} should {'not ' * (not is_allowed)}pass")
        if is_allowed and (old := outcomes(p, [matching])[0]):
            (new,) = outcomes(q, [state])
            expect(new, f"only the result uses an unset value on {state}")
            found = differences(p, old, _matching(operation, arguments, p, q, new))
            expect(not found, f"on {state} the results differ:\n{found}")


def _by_name(p, state):
    return {param.name.text: arg for param, arg in zip(p._ir.params, state.args, strict=True)}


def _matching(operation, arguments, p, q, state):
    values = _by_name(q, state)
    if operation == "partial_eval":
        values |= arguments[0]
    elif operation == "transpose":
        flipped = values[name := arguments[0].name()].T
        values[name] = flipped if arguments[0].is_window() else flipped.copy(order="C")
    return State([values[param.name.text] for param in p._ir.params], state.fields)


def _holds(condition, q, state):
    """Python's own answer."""
    names = {"seq": range, "stride": lambda a, dim: a.strides[dim] // a.itemsize}
    return bool(eval(condition, names | _by_name(q, state)))
