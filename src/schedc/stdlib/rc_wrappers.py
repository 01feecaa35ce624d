"""Forwards to `schedc.compat.exo.rc_wrappers`."""

from schedc.compat.exo.rc_wrappers import *  # noqa: F403
