"""Questions about procedures. As in Exo, it also passes on what a procedure's source needs."""

# ruff: noqa: F403

from schedc import *
from schedc.API_cursors import *
from schedc.errors import CursorNavigationError as CursorNavigationError
from schedc.frontend.syntax import *
from schedc.libs.memories import *
from schedc.platforms.neon import *
from schedc.platforms.x86 import *
from schedc.stdlib.inspecting.names import *
from schedc.stdlib.inspecting.predicates import *
from schedc.stdlib.inspecting.relatives import *
from schedc.stdlib.inspecting.traversal import *
