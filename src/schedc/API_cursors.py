"""Forwards to `schedc.authoring.cursors`."""

from schedc.authoring.cursors import *  # noqa: F403
from schedc.authoring.cursors import __all__ as __all__
from schedc.errors import SchedulingError as SchedulingError
