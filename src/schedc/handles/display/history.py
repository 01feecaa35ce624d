"""The steps that made a procedure, and what each changed."""

from __future__ import annotations

import difflib
import os
import sys
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, overload

from schedc.cursors.history import Step, Version
from schedc.errors import SchedcIndexError, SchedcValueError, entry_point
from schedc.handles.display import page, script
from schedc.ir.nodes import Proc
from schedc.ir.printing import proc_text

if TYPE_CHECKING:
    from schedc.handles.procedure import Procedure

_COLORS = {"#": "1", "@": "36", "-": "31", "+": "32"}  # by a line's first character


@entry_point
class Change:
    """One step of a schedule."""

    name: str
    location: str  # the `file:line` that took the step
    primitives: Sequence[Change]  # those beneath a call of a library function

    def __init__(
        self, step: Step, before: Proc, after: Proc, primitives: Sequence[Change] = ()
    ) -> None:
        self._step, self._before, self._after = step, before, after
        self.name = step.name
        self.location = str(step.caller or "")
        self.primitives = tuple(primitives)

    @property
    def before(self) -> Procedure:
        return _handle(self._before)

    @property
    def after(self) -> Procedure:
        return _handle(self._after)

    def diff(self) -> str:
        """The hunks of a unified diff from `before` to `after`."""
        lines = difflib.unified_diff(_lines(self._before), _lines(self._after), lineterm="")
        return "\n".join(list(lines)[2:])

    def __repr__(self) -> str:
        return str(self._step)


@entry_point
class History(Sequence[Change]):
    """A schedule's steps, oldest first. It prints as their diffs."""

    def __init__(self, version: Version) -> None:
        self._versions = version.ancestry()

    @cached_property
    def _changes(self) -> list[Change]:
        made = [
            Change(new.step, old.proc, new.proc)
            for old, new in pairwise(self._versions)
            if new.step
        ]
        changes = []
        for _, group in groupby(made, lambda change: id(change._step.within or change)):
            run = list(group)
            first, outer = run[0], run[0]._step.within
            changes.append(Change(outer, first._before, run[-1]._after, run) if outer else first)
        return changes

    @property
    def origin(self) -> Procedure:
        """The procedure as it was written."""
        return _handle(self._versions[0].proc)

    def __len__(self) -> int:
        return len(self._changes)

    @overload
    def __getitem__(self, index: int) -> Change: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Change]: ...
    def __getitem__(self, index: int | slice) -> Change | Sequence[Change]:
        try:
            return self._changes[index]
        except IndexError:
            raise SchedcIndexError(f"there is no step {index} among {len(self)}") from None

    def _text(self, primitives: bool) -> str:
        parts = [str(self.origin)]
        for number, change in enumerate(self, 1):
            beneath = change.primitives if primitives else ()
            title = f"# {number}. {change}  {change.location}".rstrip()
            parts.append(title if beneath else f"{title}\n{change.diff()}")
            parts += [f"# {number}.{k}. {one}\n{one.diff()}" for k, one in enumerate(beneath, 1)]
        return "\n\n".join(part.rstrip() for part in parts)

    def __str__(self) -> str:
        return self._text(primitives=False)

    def __repr__(self) -> str:
        return "\n".join(f"{k}. {change}" for k, change in enumerate(self, 1)) or "<no steps>"

    def show(self, primitives: bool = False) -> None:
        """Print the diffs, in colour on a terminal: one for each primitive, if asked."""
        lines = self._text(primitives).split("\n")
        if sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
            lines = [f"\x1b[{_COLORS[s[0]]}m{s}\x1b[0m" if s[:1] in _COLORS else s for s in lines]
        print("\n".join(lines))

    def script(self) -> str:
        """The text of a Python module whose `schedule(p)` takes these steps, from `origin`."""
        return script.module_text(self._versions)

    def html(self) -> str:
        """One page, with no script and no link, that has every step and every primitive."""
        return page.document(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `html()` to a file."""
        try:
            Path(path).write_text(self.html(), encoding="utf-8", errors="replace")
        except OSError as error:
            raise SchedcValueError(f"cannot write {os.fspath(path)}: {error.strerror}") from error

    def _repr_html_(self) -> str:
        return page.fragment(self)


def _handle(ir: Proc) -> Procedure:
    handle: Procedure = ir.memo["handle"]
    return handle


def _lines(ir: Proc) -> list[str]:
    """Kept, since each version is both the end of one step and the start of the next."""
    if "lines" not in ir.memo:
        ir.memo["lines"] = list(map(sys.intern, proc_text(ir).split("\n")))
    lines: list[str] = ir.memo["lines"]
    return lines
