"""Exo's library of composite schedules, with everything that it is built from."""

# ruff: noqa: F403

from schedc.stdlib.composite.fissioning import *
from schedc.stdlib.composite.interleaving import *
from schedc.stdlib.composite.loop_bounds import *
from schedc.stdlib.composite.motion import *
from schedc.stdlib.composite.reductions import *
from schedc.stdlib.composite.selecting import *
from schedc.stdlib.composite.staging import *
from schedc.stdlib.composite.three_address import *
from schedc.stdlib.composite.tidying import *
from schedc.stdlib.composite.tiling import *
from schedc.stdlib.composite.vectorizing import *
from schedc.stdlib.higher_order import *
from schedc.stdlib.rc_wrappers import *
from schedc.stdlib.vectorize import vectorize as vectorize
