"""Every primitive as a user sees it: its arguments, its manual and its example.

A schedule imports them all and calls a few, so each loads its checks and edits when first called.
"""

# ruff: noqa: F403

from importlib import import_module as _import_module

from schedc.rewrites.catalog.buffers import *
from schedc.rewrites.catalog.calls import *
from schedc.rewrites.catalog.configs import *
from schedc.rewrites.catalog.expressions import *
from schedc.rewrites.catalog.loops import *
from schedc.rewrites.catalog.noops import *
from schedc.rewrites.catalog.statements import *
from schedc.rewrites.catalog.vectors import *


def _primitive(name: str) -> object:
    """Pickles of format 1 name a primitive through this function."""
    return getattr(_import_module("schedc.API_scheduling"), name)  # some are now the library's
