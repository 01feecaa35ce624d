"""The Python values that a procedure may capture."""

from __future__ import annotations

import re
import sys
import unicodedata
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import FrameType, FunctionType
from typing import Any

PythonScope = Mapping[str, Any]

_WORD = r"[^\W\d]\w*"


def frame_scope(frame: FrameType) -> PythonScope:
    """What the code running in a frame can name."""
    return ChainMap(frame.f_locals, frame.f_globals)


def closure_values(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with suppress(ValueError):  # not assigned yet
            values[name] = cell.cell_contents
    return values


def function_scope(function: FunctionType, caller: FrameType) -> PythonScope:
    """What a function's source can name: the scopes round its `def`, then its globals.

    Python makes no closure for a name that only an annotation mentions, so the enclosing scopes
    are read from their frames, where those are still running.
    """
    owners = _enclosing_scopes(function.__code__.co_qualname)
    layers = []
    frame: FrameType | None = caller
    while frame is not None and owners:
        if frame.f_globals is function.__globals__ and frame.f_code.co_qualname == owners[0]:
            layers.append(frame.f_locals)
            del owners[0]
        frame = frame.f_back
    layers.insert(1, closure_values(function))
    return ChainMap(*layers, function.__globals__)


def _enclosing_scopes(qualified_name: str) -> list[str]:
    """Innermost first. As in Python, only a class directly round the function counts."""
    parts = qualified_name.split(".")
    owners = [
        ".".join(parts[:k])
        for k in range(len(parts) - 1, 0, -1)
        if parts[k - 1] != "<locals>" and (k == len(parts) - 1 or parts[k] == "<locals>")
    ]
    return owners or ["<module>"]


def snapshot(scope: PythonScope, text: str) -> PythonScope:
    """The present values of the names in a text that will be parsed later."""
    words = set(re.findall(_WORD, unicodedata.normalize("NFKC", text)))
    return {word: scope[word] for word in words if word in scope}


def caller_values(name: str) -> Iterator[Any]:
    """What a name means in each of the user's running frames, innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if not str(frame.f_globals.get("__name__")).startswith("schedc."):
            yield from [names[name] for names in (frame.f_locals, frame.f_globals) if name in names]
        frame = frame.f_back
