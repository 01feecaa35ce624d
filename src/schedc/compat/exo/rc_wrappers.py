"""Primitives that can also give cursors to what they made, with `scheduling` and `inspection`."""

# ruff: noqa: F403

from schedc.compat.exo.composite.wrappers import *
from schedc.compat.exo.inspection import *
from schedc.stdlib.scheduling import *
