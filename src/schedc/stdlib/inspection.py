"""Forwards to `schedc.compat.exo.inspection`."""

from schedc.compat.exo.inspection import *  # noqa: F403
