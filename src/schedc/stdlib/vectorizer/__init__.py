"""The stages of `vectorize`. This file holds only its result, so that naming that loads nothing."""

from __future__ import annotations

from typing import NamedTuple

from schedc.authoring.cursors import BlockCursor, Cursor


class Vectorized(NamedTuple):
    """What `vectorize` made. A part that was not needed is an invalid cursor."""

    loop: Cursor  # over whole vectors, `interleave` at a time
    remainder: Cursor  # over the whole vectors that are left
    tail: Cursor  # the `if` round the last, masked vector, unless its test is certain
    block: BlockCursor  # all of it, with its broadcasts and accumulators
