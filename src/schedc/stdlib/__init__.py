"""Schedules built from the primitives, using only the public API."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    """Lets `stdlib.scheduling` be named after a plain `from schedc import *`."""
    if not name.isidentifier() or name.startswith("_") or not find_spec(f"{__name__}.{name}"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
