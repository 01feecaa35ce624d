"""Forwards to `schedc.compat.exo.sve_vla`."""

from schedc.compat.exo.sve_vla import *  # noqa: F403
from schedc.compat.exo.sve_vla import __all__ as __all__
