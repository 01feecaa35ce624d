"""Forwards to `schedc.compat.exo.top_level`."""

from schedc.compat.exo.top_level import *  # noqa: F403
from schedc.compat.exo.top_level import __all__ as __all__
