"""Forwards to `schedc.compat.exo.sve_vls`."""

from schedc.compat.exo.sve_vls import *  # noqa: F403
from schedc.compat.exo.sve_vls import __all__ as __all__
