"""Turning a scalar loop into a platform's vector instructions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from schedc import Procedure, SchedcError
from schedc.authoring.cursors import BlockCursor, Cursor, ForCursor, InvalidCursor
from schedc.errors import SchedcTypeError, SchedcValueError, entry_point

if TYPE_CHECKING:
    from schedc.platforms import Platform

__all__ = ["Vectorized", "vectorize"]


class Vectorized(NamedTuple):
    """What `vectorize` made. A part that was not needed is an invalid cursor."""

    loop: Cursor  # over whole vectors, `interleave` at a time
    remainder: Cursor  # over the whole vectors that are left
    tail: Cursor  # the `if` round the last, masked vector
    block: BlockCursor  # all of it, with its broadcasts and accumulators


@entry_point
def vectorize(proc: Procedure, loop: ForCursor | str, *args: Any, **options: Any) -> Any:
    """`vectorize(p, loop, platform, *, interleave=None, tail=None, fma=True, rc=False)`.

    Replace the loop by the platform's vector instructions, or say which one is missing.

    `interleave` is how many vectors a trip handles, each with its own accumulators. By default it
    is 4 for a loop with a reduction, and 1 otherwise. `tail` is `"mask"`, for one masked vector
    after the whole ones, or `"predicate"`, for a mask on every vector; the default is the
    platform's. With `fma`, a product and the sum that it feeds are rounded once. With `rc`, the
    result is `(procedure, Vectorized)`.

    Exo's form, `vectorize(p, loop, vec_width, precision, mem_type, instructions=[], rules=[],
    tail="cut_and_predicate", rc=False)`, leaves as loops what its instructions do not cover.
    """
    if "vec_width" in options or (args and isinstance(args[0], int)):
        from schedc.compat.exo.composite import vectorizing

        return vectorizing.vectorize(proc, loop, *args, **options)
    return _vectorize_for_platform(proc, loop, *args, **options)


def _vectorize_for_platform(
    proc: Procedure,
    loop: ForCursor | str,
    platform: Platform | None = None,
    *extra: object,
    interleave: int | None = None,
    tail: str | None = None,
    fma: bool = True,
    rc: bool = False,
    **unknown: object,
) -> Procedure | tuple[Procedure, Vectorized]:
    from schedc.platforms import Platform
    from schedc.stdlib.vectorizer.driving import vectorize_loop
    from schedc.stdlib.vectorizer.lowering import Options

    try:
        if extra or unknown:
            raise SchedcTypeError(
                f"there is no option {[*unknown, *extra][0]!r}",
                hint="the options are interleave, tail, fma and rc, all by keyword",
            )
        _expect("proc", proc, Procedure, "a Procedure")
        _expect("platform", platform, Platform, "a Platform, such as `native()`")
        _expect("loop", loop, ForCursor | str, "a loop or its name")
        _expect("fma", fma, bool, "True or False")
        _expect("rc", rc, bool, "True or False")
        if interleave is not None and (type(interleave) is not int or interleave < 1):
            raise SchedcValueError(f"`interleave` must be a positive integer, not {interleave!r}")
        if tail not in (None, "mask", "predicate"):
            raise SchedcValueError(f"`tail` must be 'mask' or 'predicate', not {tail!r}")
        assert platform is not None
        if platform.is_gpu:
            raise SchedcValueError(
                f"`{platform.name}` is a GPU, which runs a loop on threads and not in vectors",
                hint="use map_elements or map_rows, from schedc.stdlib.gpu",
            )
        found = proc.find_loop(loop) if isinstance(loop, str) else proc.forward(loop)
        _expect("loop", found, ForCursor, "a loop")
        options = Options(platform, interleave, tail or platform.tail, fma)
        proc, loops, block = vectorize_loop(*platform.before_vectorizing(proc, found), options)
    except SchedcError as error:
        error.operation = "vectorize"
        raise
    if not rc:
        return proc
    main, remainder, last = (proc.forward(part) if part else InvalidCursor() for part in loops)
    return proc, Vectorized(main, remainder, last, block)


def _expect(name: str, value: object, kind: Any, expected: str) -> None:
    if not isinstance(value, kind):
        raise SchedcTypeError(f"`{name}` must be {expected}, not {value!r}")
