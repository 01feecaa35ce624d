"""The ways to define a procedure, an instruction or a config."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from types import FrameType, FunctionType
from typing import Any, overload

from schedc.analysis.checks import check_config_writes, check_proc
from schedc.analysis.ordered_bounds import without_needless_clamps
from schedc.errors import ParseError, SchedcTypeError, SchedcValueError, entry_point
from schedc.handles.procedure import Procedure
from schedc.ir.collector import CollectorPause
from schedc.ir.config import Config
from schedc.ir.memory import Memory
from schedc.ir.node import InstrInfo
from schedc.ir.nodes import Alloc, Proc
from schedc.ir.traverse import walk_stmts
from schedc.syntax.procedures import parse_config, parse_function, parse_source
from schedc.syntax.python_scope import PythonScope, frame_scope, function_scope, snapshot

_DEF_NAME = r"(?m)^\ufeff?[ \t]*def[ \t]+([^\s(]+)"
_CALLER = 2  # frames up from an entry point to the user's code, past the wrapper


@entry_point
def proc(f: Callable[..., Any]) -> Procedure:
    """Make a checked procedure from a function's source. The function is never run."""
    return _define(f, sys._getframe(_CALLER), None)


@entry_point
def instr(
    c_instr: str,
    c_global: str = "",
    *,
    requires: Iterable[str] = (),
    reads_operands: bool = False,
    scope: str | None = None,
) -> Callable[[Callable[..., Any]], Procedure]:
    """Like `proc`, for an instruction: the body is its meaning, and a call emits `c_instr`.

    `c_global` is emitted once, at file level. `requires` names the target features that the C
    needs. `reads_operands` is for a no-op whose C loads its operands, which must then be in bounds.
    On a GPU, `scope` names the threads that run it together: `"block"`, `"warp"`, or for `"team"`
    those that its operands name. A no-op with a scope is a barrier for them.
    """
    info = instr_info(c_instr, c_global, requires, reads_operands, scope)
    return lambda f: _define(f, sys._getframe(1), info)


@entry_point
def proc_from_source(text: str, names: Mapping[str, Any] | None = None) -> Procedure:
    """Make a checked procedure from the text of one `def`.

    `names` holds the Python values that it may capture. By default they are the caller's.
    """
    scope = _scope_for(text, names, sys._getframe(_CALLER))
    return Procedure(checked(partial(parse_source, text, scope)))


@entry_point
def instr_from_source(
    text: str,
    c_instr: str,
    c_global: str = "",
    *,
    names: Mapping[str, Any] | None = None,
    requires: Iterable[str] = (),
    reads_operands: bool = False,
    scope: str | None = None,
) -> Procedure:
    """`instr` on the text of one `def`, for libraries that are made from tables.

    The text is parsed and checked on first use, with the values that its names have now.
    """
    info = instr_info(c_instr, c_global, requires, reads_operands, scope)
    captured = snapshot(_scope_for(text, names, sys._getframe(_CALLER)), text)
    header = re.search(_DEF_NAME, text)
    if header is None:
        raise ParseError("the text of an instruction must hold one `def`")
    parse = partial(parse_source, text, captured, info)
    return Procedure._lazy(header[1], partial(checked, parse))


@overload
def config(_cls: type) -> Config: ...
@overload
def config(
    *, readwrite: bool = True, per_thread: bool = False, erases: Sequence[type[Memory]] = ()
) -> Callable[[type], Config]: ...
@entry_point
def config(
    _cls: type | None = None,
    *,
    readwrite: bool = True,
    per_thread: bool = False,
    erases: Sequence[type[Memory]] = (),
) -> Config | Callable[[type], Config]:
    """Make global state from a class of `name: type` lines.

    With `readwrite=False`, only the bodies of instructions may touch it. Such a config may be
    `per_thread`: each trip of a `par` loop must then set it before relying on it. `erases`
    names the memories whose contents are lost when it is written.
    """
    _check_kind("readwrite", readwrite, bool)
    _check_kind("per_thread", per_thread, bool)
    is_list = isinstance(erases, list | tuple)
    if not is_list or not all(isinstance(m, type) and issubclass(m, Memory) for m in erases):
        raise SchedcTypeError(f"`erases` must be a list of memories, not {erases!r}")
    if per_thread and readwrite:
        raise SchedcValueError(
            "all threads share a config that plain code may touch",
            hint="give `readwrite=False` with `per_thread=True`",
        )

    def define(cls: type, depth: int = 1) -> Config:
        if not isinstance(cls, type):
            raise SchedcTypeError(f"`@config` goes on a class, not on a {type(cls).__name__}")
        made = parse_config(cls, sys._getframe(depth), readwrite)
        made.is_per_thread, made.erases = per_thread, tuple(erases)
        return made

    return define if _cls is None else define(_cls, _CALLER + 1)


def instr_info(
    c_instr: str,
    c_global: str,
    requires: Iterable[str] = (),
    reads_operands: bool = False,
    scope: str | None = None,
) -> InstrInfo:
    """The C side of an instruction, from a user's arguments."""
    if not isinstance(c_instr, str):
        hint = 'write `@instr("C template")` above the function'
        raise SchedcTypeError("an instruction's template must be a string", hint=hint)
    _check_kind("c_global", c_global, str)
    _check_kind("reads_operands", reads_operands, bool)
    is_list = isinstance(requires, Iterable) and not isinstance(requires, str)
    features = tuple(requires) if is_list else (requires,)
    for feature in features:
        _check_kind("requires", feature, str)
    if scope not in (None, "block", "warp", "team"):
        raise SchedcValueError(f'`scope` must be "block", "warp" or "team", not {scope!r}')
    return InstrInfo(c_instr, c_global, tuple(map(str, features)), reads_operands, scope)


def _check_kind(name: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise SchedcTypeError(f"`{name}` must be a {kind.__name__}, not a {type(value).__name__}")


def _scope_for(text: str, names: Mapping[str, Any] | None, caller: FrameType) -> PythonScope:
    _check_kind("text", text, str)
    if names is None:
        return frame_scope(caller)
    _check_kind("names", names, Mapping)
    return names


def proved(parsed: Proc) -> Proc:
    ir = without_needless_clamps(parsed)
    check_config_writes(ir)
    check_proc(ir)
    return ir


def checked(parse: Callable[[], Proc]) -> Proc:
    with CollectorPause():
        ir = proved(parse())
        if Alloc in map(type, walk_stmts(ir.body)):
            from schedc.analysis.unset import warn_of_unset_reads

            warn_of_unset_reads(ir)
    return ir


def plain_function(f: object) -> FunctionType:
    while hasattr(f, "__wrapped__"):
        f = f.__wrapped__
    if not isinstance(f, FunctionType):
        raise SchedcTypeError(
            f"a procedure is made from a function, not from a {type(f).__name__}",
            hint="for a string, use `proc_from_source`" if isinstance(f, str) else "",
        )
    return f


def _define(f: object, caller: FrameType, info: InstrInfo | None) -> Procedure:
    f = plain_function(f)
    return Procedure(checked(partial(parse_function, f, function_scope(f, caller), info)))
