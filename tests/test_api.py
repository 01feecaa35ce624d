from __future__ import annotations

import inspect
from enum import Enum
from importlib import import_module

import pytest

import schedc
from schedc import Dialect, Extern, Memory, Procedure, SchedcError, SchedcTypeError, proc
from tools.list_api import (
    LISTING,
    PUBLIC_MODULES,
    generate,
    is_made_for_you,
    is_ours,
    public_members,
)


def test_the_public_names_and_signatures_are_those_listed():
    listed = LISTING.read_text(encoding="utf-8")
    assert generate().splitlines() == listed.splitlines(), "if it is meant, run tools/list_api.py"


# schedc makes these calls: users subclass or raise the classes, or are handed their instances.
SUBCLASSED = (Memory, Extern, Dialect, BaseException, Enum)
NOT_CALLED_BY_USERS = {
    *("Runner", "Located", "Span", "BufferType", "Store", "PostUpdate.find", "PostUpdate.apply"),
    *("Countdown.find", "Countdown.apply", "bad_call", "entry_point", "user_line", "warn"),
    *("ArgOrAllocCursorA", "BlockCursorA", "BoolA", "ProcA"),
    *("AnyA", "ForCursorA", "IfCursorA", "PosIntA"),
    *("old_split", "old_reorder", "old_unroll"),  # as in Exo, `repeat` stops at any failure
}
RESULTS = {"Blocked", "Candidate", "Counts", "Packed", "Pipelined", "RegisterBlocked", "Strip"}
RESULTS |= {"Report", "Tensorized", "Tuning", "Vectorized"}


def public_callables():
    """Each function, constructor and method of tests/api.txt. Methods are unbound."""
    found = {}
    for module in PUBLIC_MODULES:
        for name, value in public_members(import_module(module)).items():
            is_inert = getattr(value, "__module__", "") == "schedc.compat.exo.inert_names"
            if is_inert or isinstance(value, Procedure) or not (callable(value) and is_ours(value)):
                continue
            if not inspect.isclass(value):
                found[name] = value
            elif name not in NOT_CALLED_BY_USERS and not issubclass(value, SUBCLASSED):
                if not (is_made_for_you(value) or name in RESULTS or name.endswith("_cursors")):
                    found[name] = value
                for key, method in inspect.getmembers(value, inspect.isroutine):
                    if key[0] != "_" and is_ours(getattr(method, "__func__", None) or method):
                        found[f"{name}.{key}"] = method
    return {name: f for name, f in found.items() if callable(f) and name not in NOT_CALLED_BY_USERS}


def test_arguments_that_do_not_fit_are_a_schedc_error_everywhere():
    @proc
    def p(x: f32):
        x = 0.0

    callables, plain = public_callables(), set()
    takes_any = {"Procedure.partial_eval": (p,), "Procedure.interpret": (p,)}
    takes_any["Function.procedure_for"] = (schedc.function(p),)
    for name, function in callables.items():
        for args, keywords in ((), {"no_such_option": 1}), ((p,) * 30, {}):
            try:
                function(*takes_any.get(name, ()), *args, **keywords)
            except (SchedcError, SystemExit):  # a command takes any number of words
                continue
            except Exception:
                pass
            plain.add(name)
    assert len(callables) > 500
    assert not plain, ", ".join(sorted(plain))


def test_a_wrong_keyword_to_a_cursor_method_names_the_right_ones():
    @proc
    def p(x: f32):
        x = 0.0

    with pytest.raises(SchedcTypeError, match="(?s)'by'.*test_api.py.*its parameters are dist"):
        p.body()[0].next(by=1)
    with pytest.raises(SchedcTypeError, match="it takes no arguments"):
        p.body()[0].rhs(0)
