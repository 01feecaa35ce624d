"""Exo's library of composite schedules, with everything that it is built from."""

# ruff: noqa: F403

from schedc.compat.exo.composite.fissioning import *
from schedc.compat.exo.composite.interleaving import *
from schedc.compat.exo.composite.loop_bounds import *
from schedc.compat.exo.composite.motion import *
from schedc.compat.exo.composite.reductions import *
from schedc.compat.exo.composite.selecting import *
from schedc.compat.exo.composite.staging import *
from schedc.compat.exo.composite.three_address import *
from schedc.compat.exo.composite.tidying import *
from schedc.compat.exo.composite.tiling import *
from schedc.compat.exo.composite.vectorizing import *
from schedc.compat.exo.higher_order import *
from schedc.compat.exo.rc_wrappers import *
from schedc.compat.exo.vectorize_forms import vectorize as vectorize
