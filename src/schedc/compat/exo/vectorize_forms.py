"""The name `vectorize` on Exo's paths, where it also takes Exo's arguments."""

from __future__ import annotations

from typing import Any

from schedc import Procedure
from schedc.authoring.cursors import ForCursor
from schedc.errors import entry_point


@entry_point
def vectorize(proc: Procedure, loop: ForCursor | str, *args: Any, **options: Any) -> Any:
    """`vectorize(p, loop, platform, *, interleave=None, tail=None, fma=True, rc=False)`.

    Replace the loop by the platform's vector instructions, or say which one is missing.
    `schedc.stdlib.vectorize` describes the options.

    Exo's form, `vectorize(p, loop, vec_width, precision, mem_type, instructions=[], rules=[],
    tail="cut_and_predicate", rc=False)`, leaves as loops what its instructions do not cover.
    """
    # Each form is slow to load, and most scripts call one or neither.
    if "vec_width" in options or (args and isinstance(args[0], int)):
        from schedc.compat.exo.composite.vectorizing import vectorize as for_width

        return for_width(proc, loop, *args, **options)
    from schedc.stdlib.vectorize import vectorize as for_platform

    return for_platform(proc, loop, *args, **options)
