"""Questions about procedures. As in Exo, it also passes on what a procedure's source needs."""

# ruff: noqa: F403

from schedc import *
from schedc.authoring.cursors import *
from schedc.compat.exo.inert_names import *
from schedc.compat.exo.inspecting.names import *
from schedc.compat.exo.inspecting.orders import *
from schedc.compat.exo.inspecting.predicates import *
from schedc.compat.exo.inspecting.relatives import *
from schedc.errors import CursorNavigationError as CursorNavigationError
from schedc.libs.memories import *
from schedc.platforms.neon import *
from schedc.platforms.x86 import *
