"""Forwards to `schedc.authoring.extern`."""

from schedc.authoring.extern import *  # noqa: F403
from schedc.authoring.extern import __all__ as __all__
