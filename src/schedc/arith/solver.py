"""The one door to z3."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from enum import Enum
from functools import cache, lru_cache
from itertools import product
from threading import RLock
from typing import Any

from schedc.arith.smtlib import Script
from schedc.arith.terms import Affine, Formula, all_of, within
from schedc.errors import InternalError, ToolchainError

BUDGET = 1_000_000
"""z3's resource limit for one question. Unlike a time limit, it gives the same verdict each run."""

# A way to ask, and its share of the budget. The default arithmetic does not count the growth of its
# numbers, so a hard question can take it minutes within the full budget. The simplex does count it.
_Attempt = tuple[str, float]
_PLAIN = (("(check-sat)", 0.03), ("(check-sat-using (using-params smt :arith.solver 2))", 1.0))
_QUANTIFIED = (("(check-sat-using qsat)", 0.2),)  # where the default tactic often gives up
_BITS = (("(check-sat-using (then simplify bit-blast aig sat))", 3.0),)

_QUICK = 0.1  # the greatest share that is tried in the context that all questions share

_SMALL_VALUES = ((0, 3), (0, 9), (-64, 65))
_VALUE = r"\(shown\d+ (?:\(- (\d+)\)|(\d+))\)"
_lock = RLock()
if hasattr(os, "register_at_fork"):
    # A fork waits for the question in hand: a child would inherit z3's own locks, held for ever.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class Verdict(Enum):
    IMPOSSIBLE = "unsat"
    POSSIBLE = "sat"
    UNKNOWN = "unknown"  # the budget ran out


@cache
def _library() -> Any:
    """The C library in the z3-solver package. Importing its Python bindings takes 50 ms."""
    import ctypes
    from importlib.util import find_spec

    package = find_spec("z3")
    folders = package.submodule_search_locations if package else None
    for folder, name in product(folders or (), ("libz3.so", "libz3.dylib", "libz3.dll")):
        if os.path.exists(path := os.path.join(folder, "lib", name)):
            break
    else:  # a system package keeps it with the other libraries
        from ctypes.util import find_library

        path = find_library("z3") or ""
    if not path:
        raise ToolchainError("the z3 solver is not installed", hint="pip install z3-solver")
    library = ctypes.CDLL(path)
    library.Z3_mk_context.restype = ctypes.c_void_p
    library.Z3_del_context.argtypes = (ctypes.c_void_p,)
    library.Z3_set_error_handler.argtypes = ctypes.c_void_p, ctypes.c_void_p
    library.Z3_eval_smtlib2_string.argtypes = ctypes.c_void_p, ctypes.c_char_p
    library.Z3_eval_smtlib2_string.restype = ctypes.c_char_p
    # Else z3 takes Ctrl-C from Python while it runs, and answers as if its budget were spent.
    library.Z3_global_param_set(b"ctrl_c", b"false")
    return library


def _evaluate(context: int, commands: str) -> str:
    return str(_library().Z3_eval_smtlib2_string(context, commands.encode()).decode())


def _new_context() -> int:
    context: int = _library().Z3_mk_context(None)
    _library().Z3_set_error_handler(context, None)  # an error then comes back as text
    _evaluate(context, "(set-option :produce-models true)")
    return context


_shared_context = cache(_new_context)


@lru_cache(maxsize=20_000)
def _answer(declarations: str, attempts: tuple[_Attempt, ...], after: str = "") -> str:
    """z3's effort on a question depends on those that its context has seen. So one that is not
    soon answered gets a context of its own, and no refusal depends on what was scheduled before."""
    check, share = attempts[0]
    with _lock:
        answer = _ask(_shared_context(), declarations, check, min(share, _QUICK), after)
        if answer != Verdict.UNKNOWN.value:
            return answer
        for check, share in attempts:
            own = _new_context()
            try:
                answer = _ask(own, declarations, check, share, after)
            finally:
                _library().Z3_del_context(own)
            if answer != Verdict.UNKNOWN.value:
                break
    return answer


def _ask(context: int, declarations: str, check: str, share: float, after: str) -> str:
    # The budget is lifted again before `pop`, which would otherwise fail once it is spent.
    limited = f"(set-option :reproducible-resource-limit {int(BUDGET * share)}){check}"
    commands = f"(push){declarations}{limited}(set-option :reproducible-resource-limit 0)"
    try:
        answer = _evaluate(context, commands).strip()
        if answer == "sat" and after:
            answer += _evaluate(context, after)
        if "(error" not in answer:
            _evaluate(context, "(pop)")
            return answer
    except BaseException:  # an interrupt would leave this question's assertions behind
        _shared_context.cache_clear()
        raise
    _shared_context.cache_clear()
    if "canceled" in answer or "resource limit" in answer:
        return Verdict.UNKNOWN.value
    raise InternalError(f"z3 rejected a query: {answer}")


def _script(formulas: Iterable[Formula]) -> tuple[Script, tuple[_Attempt, ...]]:
    script = Script()
    for formula in formulas:
        script.assume(formula)
    return script, _QUANTIFIED if script.has_quantifier and not script.has_function else _PLAIN


def decide(formulas: Iterable[Formula]) -> Verdict:
    """Whether the formulas can all hold at once."""
    script, attempts = _script(formulas)
    return Verdict(_answer("".join(script.lines), attempts))


def decide_bits(assertions: str) -> Verdict:
    """Whether some SMT-LIB assertions about bit-vectors can all hold at once."""
    return Verdict(_answer(assertions, _BITS))


def example(formulas: Sequence[Formula], terms: Sequence[Affine]) -> list[int] | None:
    """The terms' values in one case where the formulas hold: a small one, if there is one."""
    small = [all_of([within(lo, term, hi) for term in terms]) for lo, hi in _SMALL_VALUES]
    for preference in (*small, True):
        script, attempts = _script([*formulas, preference])
        for number, term in enumerate(terms):
            text = script.term(term)
            script.lines.append(
                f"(declare-fun shown{number} () Int)(assert (= shown{number} {text}))"
            )
        wanted = "".join([f"(get-value (shown{number}))" for number in range(len(terms))])
        answer = _answer("".join(script.lines), attempts, wanted)
        if answer.startswith("sat"):
            return [
                -int(minus) if minus else int(plus) for minus, plus in re.findall(_VALUE, answer)
            ]
        if answer == Verdict.UNKNOWN.value:
            break
    return None
