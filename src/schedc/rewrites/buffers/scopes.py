"""An allocation together with the code that can see it, and giving it another layout."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

from schedc.analysis.context import Context
from schedc.analysis.effects import Effects
from schedc.errors import SchedcValueError, SchedulingError
from schedc.handles.procedure import Procedure
from schedc.ir.hints import is_noop
from schedc.ir.nodes import Alloc, Expr, Noop, Proc
from schedc.ir.paths import Path, Region, rest_of_block, splice, stmts_in
from schedc.ir.traverse import Block
from schedc.rewrites.buffers.checks import require_same_strides, require_valid_calls
from schedc.rewrites.buffers.reindexing import Move, Parts, is_bare, relocated, through_base
from schedc.rewrites.buffers.uses import (
    Rewritten,
    Site,
    Use,
    aliases,
    effects_on,
    finish_dropping,
    rewrite_uses,
)


class Scope(NamedTuple):
    alloc: Alloc
    region: Region  # the allocation and `body`
    body: Block
    before: Context
    context: Context  # just after the allocation

    @staticmethod
    def at(proc: Proc, path: Path) -> Scope:
        region = rest_of_block(proc, path)
        stmts, before = stmts_in(proc, region), Context.at(proc, path)
        return Scope(cast(Alloc, stmts[0]), region, stmts[1:], before, before.after(stmts[0]))

    def effects(self) -> Effects:
        """Every access to the buffer."""
        return effects_on(self.context, self.body, self.alloc.name)

    def extent(self, dim: int) -> Expr:
        """The extent of a dimension that a user has named."""
        rank = len(self.alloc.shape)
        if not 0 <= dim < rank:
            raise SchedcValueError(
                f"`{self.alloc.name}` has no dimension {dim}",
                hint=f"it has {rank}, numbered from 0" if rank else "it is a scalar",
            )
        return self.alloc.shape[dim]

    def reindexed(self, move: Move, wraps: bool = False) -> Rewritten:
        """The body, with every use naming the same elements where `move` puts them.

        `wraps` says that `move` does not keep the distances between elements. A hint may point
        past the end of a window, so it must then name the buffer itself.
        """
        root = self.alloc.name

        def rewrite(site: Site, use: Use) -> Use:
            if use.name is not root and (is_bare(use) or not is_noop(site.stmt)):
                return use
            try:
                return relocated(site, through_base(site.context, use, root), move)
            except SchedulingError:
                if is_bare(use) and isinstance(site.stmt, Noop):  # any shape will do for it
                    return use
                raise

        names = aliases([root], self.body) if wraps else {root}
        return rewrite_uses(self.context, self.body, names, rewrite)

    def reshaped(
        self, shape: Parts, change: Callable[[Site, Parts], Parts], wraps: bool = False
    ) -> tuple[Alloc, Rewritten]:
        """The allocation with this shape, and its body with `change` made to every use."""
        alloc = replace(self.alloc, shape=shape)
        return alloc, self.reindexed(lambda site, parts: (alloc, change(site, parts)), wraps)

    def replaced(self, allocs: Sequence[Alloc], body: Block) -> Proc:
        """The procedure with this new layout, which no callee or test of a stride may mind."""
        context = self.before.after_all(allocs)
        names = aliases([self.alloc.name, *(alloc.name for alloc in allocs)], body)
        require_valid_calls(context, body, names)
        require_same_strides((self.context, self.body), (context, body), self.alloc.name, names)
        return splice(self.context.proc, self.region, (*allocs, *body))

    def finish(self, proc: Procedure, alloc: Alloc, body: Rewritten) -> Procedure:
        return finish_dropping(proc, self.replaced([alloc], body.stmts), body.dropped)
