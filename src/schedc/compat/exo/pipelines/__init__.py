"""Schedules for chains of stencils. `schedc.stdlib.halide_scheduling_ops` gathers them."""
