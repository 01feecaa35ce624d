"""Forwards to `schedc.compat.exo.analysis`."""

from schedc.compat.exo.analysis import *  # noqa: F403
from schedc.compat.exo.analysis import __all__ as __all__
from schedc.errors import SchedulingError as SchedulingError
