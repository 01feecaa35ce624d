"""What a schedule can ask about code: what it touches, and what must stay in order."""

from schedc.handles.dependences import Dependence, dependences
from schedc.handles.footprints import footprint

__all__ = ["Dependence", "dependences", "footprint"]
