"""All that a schedule needs: the primitives, the cursor classes, and a few combinators."""

# ruff: noqa: F403

from schedc import Procedure as Procedure
from schedc import SchedulingError as SchedulingError
from schedc import UnificationError as _UnificationError  # noqa: F401  (its name in Exo)
from schedc.authoring.cursors import *
from schedc.authoring.primitives import *
from schedc.compat.exo.vectorize_forms import vectorize as vectorize
from schedc.stdlib.combinators import *
from schedc.stdlib.hardware_loops import *
from schedc.stdlib.lanes import *
from schedc.stdlib.replacing import *
from schedc.stdlib.vectorizer import Vectorized as Vectorized
