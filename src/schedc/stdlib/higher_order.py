"""Forwards to `schedc.compat.exo.higher_order`."""

from schedc.compat.exo.higher_order import *  # noqa: F403
from schedc.compat.exo.higher_order import __all__ as __all__
from schedc.errors import CursorNavigationError as CursorNavigationError
from schedc.errors import InvalidCursorError as InvalidCursorError
from schedc.errors import MemGenError as MemGenError
from schedc.errors import ParseFragmentError as ParseFragmentError
from schedc.errors import SchedulingError as SchedulingError
