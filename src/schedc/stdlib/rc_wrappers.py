"""Primitives that can also give cursors to what they made, with `scheduling` and `inspection`."""

# ruff: noqa: F403

from schedc.stdlib.composite.wrappers import *
from schedc.stdlib.inspection import *
from schedc.stdlib.scheduling import *
