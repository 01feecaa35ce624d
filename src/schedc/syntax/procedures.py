"""Whole definitions: a function or a string as a procedure, and a class as a config."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial
from types import FrameType, FunctionType

from schedc.errors import LimitError, ParseError
from schedc.ir.config import Config
from schedc.ir.node import InstrInfo
from schedc.ir.nodes import Param, Proc
from schedc.ir.printing import OUT_OF_LINE
from schedc.ir.scalars import Scalar
from schedc.syntax import declarations
from schedc.syntax.expressions import Elaborator
from schedc.syntax.python_scope import PythonScope, frame_scope, snapshot
from schedc.syntax.scope import Scope
from schedc.syntax.source import Source, class_source, function_source, string_source
from schedc.syntax.statements import BodyElaborator
from schedc.syntax.templates import check_template


def parse_function(
    function: FunctionType, python_scope: PythonScope, instr: InstrInfo | None = None
) -> Proc:
    """The typed IR of a Python function, which is read and never run. Nothing is proved here."""
    return _procedure(*function_source(function), python_scope, instr)


def generic_parser(function: FunctionType, python_scope: PythonScope) -> Callable[[Scalar], Proc]:
    """Parses it later, with a given type for `R`, and its text and names as they are now."""
    source, node = function_source(function)
    captured = snapshot(python_scope, "\n".join(source.lines[node.lineno - 1 : node.end_lineno]))
    return partial(_procedure, source, node, captured, None)


def parse_source(text: str, python_scope: PythonScope, instr: InstrInfo | None = None) -> Proc:
    """As `parse_function`, from the text of one `def`."""
    source = string_source(text)
    match source.statements:
        case [ast.FunctionDef(decorator_list=[] | [ast.Name("proc")]) as node]:
            return _procedure(source, node, python_scope, instr)
        case [ast.FunctionDef() as node]:
            span = source.span(node.decorator_list[0])
            raise ParseError("a decorator in a string would not be run", at=span, hint="remove it")
    extra = [s for s in source.statements if not isinstance(s, ast.FunctionDef)]
    raise ParseError(
        "the text must hold one `def` and nothing else",
        at=source.span(extra[0]) if extra else None,
        hint="give the names that it needs through `names`",
    )


def parse_config(cls: type, caller: FrameType, readwrite: bool) -> Config:
    source, node = class_source(cls, caller)
    return declarations.config(Elaborator(source, Scope(frame_scope(caller))), node, readwrite)


def _procedure(
    source: Source,
    node: ast.FunctionDef,
    python_scope: PythonScope,
    instr: InstrInfo | None,
    precision: Scalar = Scalar.R,
) -> Proc:
    elaborator = Elaborator(source, Scope(python_scope, precision))
    statements = BodyElaborator(elaborator)
    span = source.span(node)
    try:
        params = _parameters(elaborator, node)
        body = statements.body(node.body)
    except RecursionError:
        raise LimitError(f"`{node.name}` is nested too deeply", at=span) from None
    out_of_line = OUT_OF_LINE in map(str.strip, source.lines[node.lineno : node.body[0].lineno - 1])
    proc = Proc(node.name, params, tuple(statements.asserts), body, instr, out_of_line, span=span)
    check_template(proc)
    return proc


def _parameters(elaborator: Elaborator, node: ast.FunctionDef) -> tuple[Param, ...]:
    args = node.args
    if extras := [*args.posonlyargs, *filter(None, [args.vararg, args.kwarg]), *args.kwonlyargs]:
        raise elaborator.error(extras[0], "a procedure takes plain arguments: no `*` or `/`")
    if args.defaults:
        raise elaborator.error(args.defaults[0], "an argument has no default value")
    if node.returns is not None:
        hint = "write results to an argument"
        raise elaborator.error(node.returns, "a procedure has no return type", hint)
    if type_params := getattr(node, "type_params", None):
        raise elaborator.error(type_params[0], "a procedure has no type parameters", "use `R`")
    params: dict[str, Param] = {}
    for arg in args.args:
        if arg.arg in params:
            raise elaborator.error(arg, f"there are two arguments named `{arg.arg}`")
        params[arg.arg] = declarations.parameter(elaborator, arg)
        elaborator.scope.declare(params[arg.arg])
    return tuple(params.values())
