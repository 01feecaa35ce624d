"""Forwards to `schedc.authoring.primitives`."""

from schedc.authoring.primitives import *  # noqa: F403
from schedc.errors import UnificationError as UnificationError
