"""What a schedule can ask about code: what it touches, and what must stay in order."""

from schedc.handles.dependences import Dependence, carried, dependences
from schedc.handles.footprints import footprint

__all__ = ["Dependence", "carried", "dependences", "footprint"]
