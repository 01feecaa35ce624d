"""Matching a call's arguments to a function's parameters.

`inspect` is slow to import and to bind with, so it is kept for unusual functions and wrong calls.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any, Generic, TypeVar

from schedc.errors import bad_call

Result = TypeVar("Result")

_STARRED = 0x04 | 0x08  # the code flags for `*args` and `**kwargs`


class Parameters(Generic[Result]):
    def __init__(self, function: Callable[..., Result]) -> None:
        self.function = function
        self.names: tuple[str, ...] = ()  # none if it is unusual
        self.defaults: dict[str, Any] = {}
        if isinstance(function, FunctionType) and not vars(function):  # and so wraps no other
            code = function.__code__
            if not (code.co_flags & _STARRED or code.co_kwonlyargcount or code.co_posonlyargcount):
                self.names = code.co_varnames[: code.co_argcount]
                self.defaults = dict(zip(self.names[::-1], (function.__defaults__ or ())[::-1]))

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Mapping[str, Any]:
        """A value for each parameter, in their order."""
        rest, known = self.names[len(args) :], self.defaults | kwargs
        values = [*args, *[known[name] for name in rest if name in known]]
        if values and len(values) == len(self.names) and kwargs.keys() <= set(rest):
            return dict(zip(self.names, values))
        from inspect import signature

        try:
            bound = signature(self.function).bind(*args, **kwargs)
        except TypeError as error:
            raise bad_call(self.function, error, *kwargs) from None
        bound.apply_defaults()
        return bound.arguments

    def call(self, values: Mapping[str, Any]) -> Result:
        if self.names:
            return self.function(*values.values())
        from inspect import BoundArguments, signature

        bound = BoundArguments(signature(self.function), dict(values))
        return self.function(*bound.args, **bound.kwargs)
