"""Forwards to `schedc.authoring.memory`."""

from schedc.authoring.memory import *  # noqa: F403
from schedc.authoring.memory import __all__ as __all__
