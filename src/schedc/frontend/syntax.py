"""Forwards to `schedc.compat.exo.inert_names`."""

from schedc.compat.exo.inert_names import *  # noqa: F403
from schedc.compat.exo.inert_names import __all__ as __all__
