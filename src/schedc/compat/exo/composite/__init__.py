"""Schedules of many steps. `schedc.stdlib.stdlib` gathers them."""
