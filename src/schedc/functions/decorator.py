"""`jit`. What it makes loads NumPy, and so is imported only when it is used."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, overload

from schedc.errors import entry_point

if TYPE_CHECKING:
    from schedc.functions.base import Function
    from schedc.functions.jitted import Schedule


@overload
def jit(
    f: Callable[..., Any],
    *,
    outputs: str | Sequence[str] = (),
    batch: str | None = None,
    threads: int | None = None,
    schedule: Schedule | None = None,
) -> Function: ...
@overload
def jit(
    *,
    outputs: str | Sequence[str] = (),
    batch: str | None = None,
    threads: int | None = None,
    schedule: Schedule | None = None,
) -> Callable[[Callable[..., Any]], Function]: ...
@entry_point
def jit(
    f: Callable[..., Any] | None = None,
    *,
    outputs: str | Sequence[str] = (),
    batch: str | None = None,
    threads: int | None = None,
    schedule: Schedule | None = None,
) -> Function | Callable[[Callable[..., Any]], Function]:
    """`@proc`, then `autoschedule` at the first call, then `function`.

    `R` takes the element type of the arrays. The schedule is for `threads` threads, and uses no
    more; by default only the `par` loops that you wrote have threads. `schedule(p)`, if given,
    takes the place of `autoschedule`. A later process loads the kernel from the cache, with no
    proof, no scheduling and no compiler.
    """
    from schedc.functions.jitted import Jitted

    if f is None:
        return lambda f: Jitted(f, sys._getframe(1), outputs, batch, threads, schedule)
    return Jitted(f, sys._getframe(2), outputs, batch, threads, schedule)
