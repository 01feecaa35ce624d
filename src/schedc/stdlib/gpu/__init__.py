"""Schedules for GPUs."""

from schedc.stdlib.gpu.barriers import insert_barrier
from schedc.stdlib.gpu.elementwise import map_elements
from schedc.stdlib.gpu.rows import map_rows

__all__ = ["insert_barrier", "map_elements", "map_rows"]
