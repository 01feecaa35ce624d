"""Forwards to `schedc.compat.exo.halide_scheduling_ops`."""

from schedc.compat.exo.halide_scheduling_ops import *  # noqa: F403
from schedc.compat.exo.halide_scheduling_ops import __all__ as __all__
