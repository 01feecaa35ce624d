"""Calls within expressions: externs, casts, and the built-in functions."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, Any

from schedc.ir import build
from schedc.ir.extern import Extern
from schedc.ir.nodes import Bitcast, Cast, Const, Expr, ExternCall, Stride
from schedc.ir.operators import OPERATORS
from schedc.ir.scalars import SCALARS_BY_NAME, Scalar
from schedc.syntax.affine import control_in
from schedc.syntax.python_functions import LOWERED, advice, library_name
from schedc.syntax.scope import UNDEFINED
from schedc.syntax.source import shown
from schedc.syntax.spelling import APPROXIMATIONS, BUILTIN_FUNCTIONS, LOOP_MODES, named_type

if TYPE_CHECKING:
    from schedc.syntax.expressions import Elaborator

_ALWAYS_BUILT_IN = ("int", "float", "bool", "isnan", "isinf", "isfinite")
_MISPLACED = {
    **dict.fromkeys(("all", "aligned"), "can only be asserted, alone or under `and` and `all`"),
    **dict.fromkeys(LOOP_MODES, "gives the bounds of a loop, and has no value"),
    "noop": "is a statement, and has no value",
}


def call(elaborator: Elaborator, node: ast.Call) -> Expr:
    """An extern hides a built-in function of its name. No other Python value does."""
    function: Any
    match node.func:
        case ast.Name("stride"):
            return _stride(elaborator, node)
        case ast.Name("bitcast"):
            return _bitcast(elaborator, node)
        case ast.Name(name) if name in SCALARS_BY_NAME and name != "bool":
            return _cast(elaborator, elaborator.scalar_type(node.func), node)
        case ast.Name(name):
            function = elaborator.scope.lookup_python(name)
            if not isinstance(function, Extern):
                if name in BUILTIN_FUNCTIONS or name in _ALWAYS_BUILT_IN:
                    return _built_in(elaborator, name, node)
                if name in _MISPLACED:
                    raise elaborator.error(node, f"`{name}` {_MISPLACED[name]}")
                if function is UNDEFINED and not hasattr(builtins, name):
                    raise elaborator.undefined(node.func, [*BUILTIN_FUNCTIONS, *SCALARS_BY_NAME])
                if function is UNDEFINED or function is getattr(builtins, name, None):
                    return _built_in(elaborator, name, node)
        case _:
            function = elaborator.python_value(node.func)
    if isinstance(function, Extern):
        if builtin := getattr(function, "builtin", None):
            return _operator(elaborator, builtin, node)
        return _extern(elaborator, function, node)
    if kind := named_type(function):
        return _cast(elaborator, kind, node)
    if known := library_name(function):
        return _built_in(elaborator, known, node)
    raise elaborator.error(
        node.func,
        f"`{shown(node.func)}` is not an extern or a built-in function",
        "a procedure is called as a statement; a Python function, in braces: `{f(3)}`",
    )


def _built_in(elaborator: Elaborator, name: str, node: ast.Call) -> Expr:
    if name in SCALARS_BY_NAME and SCALARS_BY_NAME[name].is_data:
        return _cast(elaborator, SCALARS_BY_NAME[name], node)
    if name in BUILTIN_FUNCTIONS:
        return _operator(elaborator, name, node)
    if (lowering := LOWERED.get(name)) is None:
        raise elaborator.error(node, f"a procedure has no `{shown(node.func)}`", advice(name))
    args = arguments(elaborator, node, lowering.__code__.co_argcount - 1)
    e = lowering(elaborator.types, *map(elaborator.expr, args))
    return replace(e, span=elaborator.span(node))


def flag(elaborator: Elaborator, node: ast.Call, name: str | None) -> bool:
    """The value of the one keyword, if any, that this call may have."""
    value = False
    for keyword in node.keywords:
        if name is None or keyword.arg != name:
            raise elaborator.error(
                keyword,
                f"`{shown(node.func)}` has no option `{keyword.arg or '**'}`",
                f"its one option is `{name}=True`" if name else "give arguments by position",
            )
        given = elaborator.expr(keyword.value)
        if not isinstance(given, Const) or given.type is not Scalar.BOOL:
            raise elaborator.type_error(keyword, f"`{name}` must be True or False")
        value = bool(given.value)
    return value


def arguments(
    elaborator: Elaborator, node: ast.Call, count: int, option: str | None = None, hint: str = ""
) -> Sequence[ast.expr]:
    """The positional arguments, of which there must be `count`."""
    if option is None:
        flag(elaborator, node, None)
    if len(node.args) != count:
        takes = f"{count} argument{'s' * (count != 1)}"
        message = f"`{shown(node.func)}` takes {takes}, not {len(node.args)}"
        raise elaborator.type_error(node, message, hint)
    return node.args


def integer(elaborator: Elaborator, node: ast.expr, what: str) -> int:
    value = build.constant_value(elaborator.index(node))
    if value is None:
        raise elaborator.error(node, f"{what} must be a constant")
    return value


def _operator(elaborator: Elaborator, name: str, node: ast.Call) -> Expr:
    option = "approx" if name in APPROXIMATIONS else None
    if option is None and node.keywords:
        raise elaborator.error(
            node.keywords[0],
            f"`{name}` is exact, and takes no options",
            f"`approx=True` is an option of {', '.join(APPROXIMATIONS)}",
        )
    op = OPERATORS[APPROXIMATIONS[name] if flag(elaborator, node, option) else name]
    span = elaborator.span(node)
    if name in ("max", "min") and len(node.args) == 1:
        raise elaborator.type_error(node, f"`{name}` takes two numbers or more", advice(name))
    if name in ("max", "min") and len(node.args) > 2:
        several = [elaborator.expr(arg, len(node.args) - 1) for arg in node.args]
        return reduce(lambda a, b: build.op(name, a, b, span=span), several)
    args = tuple(map(elaborator.expr, arguments(elaborator, node, op.arity, option)))
    return build.op(op.name, *args, span=span)


def _stride(elaborator: Elaborator, node: ast.Call) -> Expr:
    name, dimension = arguments(elaborator, node, 2)
    array = elaborator.array(name)
    dim = integer(elaborator, dimension, "the dimension")
    if not 0 <= dim < len(array.shape):
        message = f"`{array.name}` has no dimension {dim}: its rank is {len(array.shape)}"
        raise elaborator.type_error(dimension, message)
    return Stride(array.name, dim, Scalar.STRIDE, span=elaborator.span(node))


def _data_type(elaborator: Elaborator, kind: Scalar, node: ast.expr) -> Scalar:
    if kind.is_control:
        raise elaborator.type_error(node, f"nothing can be converted to the control type {kind}")
    return kind


def _cast(elaborator: Elaborator, kind: Scalar, node: ast.Call) -> Expr:
    (arg,) = arguments(elaborator, node, 1)
    kind = _data_type(elaborator, kind, node.func)
    value = elaborator.data(arg)
    return Cast(control_in(value) or value, kind, span=elaborator.span(node))


def _bitcast(elaborator: Elaborator, node: ast.Call) -> Expr:
    target, arg = arguments(elaborator, node, 2)
    kind = _data_type(elaborator, elaborator.scalar_type(target), target)
    return Bitcast(elaborator.data(arg), kind, span=elaborator.span(node))


def _extern(elaborator: Elaborator, function: Extern, node: ast.Call) -> ExternCall:
    flag(elaborator, node, None)
    e = build.extern_call(function, map(elaborator.data, node.args), elaborator.span(node))
    from schedc.syntax.externs import check_extern_call

    check_extern_call(e)
    return e
