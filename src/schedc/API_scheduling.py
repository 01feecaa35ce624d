"""Forwards to `schedc.authoring.primitives` and `schedc.stdlib.lanes`."""

from schedc.authoring.primitives import *  # noqa: F403
from schedc.errors import UnificationError as UnificationError
from schedc.stdlib.lanes import *  # noqa: F403
