"""Forwards to `schedc.compat.exo.stdlib`."""

from schedc.compat.exo.stdlib import *  # noqa: F403
