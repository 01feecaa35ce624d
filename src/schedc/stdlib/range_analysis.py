"""Forwards to `schedc.compat.exo.range_analysis`."""

from schedc.compat.exo.range_analysis import *  # noqa: F403
from schedc.compat.exo.range_analysis import __all__ as __all__
