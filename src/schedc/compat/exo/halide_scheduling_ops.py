"""Halide's scheduling vocabulary, by cursor and by name."""

from schedc.compat.exo.pipelines.by_name import (
    halide_compute_and_store_at,
    halide_compute_and_store_at_same,
    halide_compute_at,
    halide_fully_inline,
    halide_parallel,
    halide_split,
    halide_store_at,
    halide_tile,
)
from schedc.compat.exo.pipelines.placement import compute_and_store_at, compute_at, store_at
from schedc.compat.exo.pipelines.splitting import split, tile

__all__ = [
    "compute_and_store_at",
    "compute_at",
    "halide_compute_and_store_at",
    "halide_compute_and_store_at_same",
    "halide_compute_at",
    "halide_fully_inline",
    "halide_parallel",
    "halide_split",
    "halide_store_at",
    "halide_tile",
    "split",
    "store_at",
    "tile",
]
