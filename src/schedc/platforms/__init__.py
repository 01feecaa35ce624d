"""Instruction libraries, and the `Platform` that describes each target to a schedule."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from schedc.errors import SchedcTypeError, SchedcValueError, entry_point
from schedc.platforms.registry import PLATFORMS, get, names, native

_LAZY = {"MatrixUnit": "matrix_unit", "Platform": "platform"}

if TYPE_CHECKING:
    from schedc.platforms.matrix_unit import MatrixUnit
    from schedc.platforms.platform import Platform
else:

    def __getattr__(name):
        """A program that names only instructions does not wait for the rest."""
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)


__all__ = ["MatrixUnit", "Platform", "get", "names", "native", "register"]


@entry_point
def register(platform: Platform) -> Platform:
    """Make a platform known to `get`, and so to `compile(target=...)`, by its name."""
    from schedc.platforms.platform import Platform

    if not isinstance(platform, Platform):
        raise SchedcTypeError(f"`register` takes a Platform, not {type(platform).__name__}")
    if platform.name == "native" or isinstance(PLATFORMS.get(platform.name), str):
        raise SchedcValueError(
            f"`{platform.name}` is the name of a built-in platform", hint="choose another name"
        )
    PLATFORMS[platform.name] = platform
    return platform
