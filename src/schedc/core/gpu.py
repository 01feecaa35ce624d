"""Forwards to `schedc.authoring.gpu`."""

from schedc.authoring.gpu import *  # noqa: F403
from schedc.authoring.gpu import __all__ as __all__
