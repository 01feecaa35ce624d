"""Forwards to `schedc.compat.exo.higher_order`."""

from schedc.compat.exo.higher_order import *  # noqa: F403
from schedc.compat.exo.higher_order import __all__ as __all__
