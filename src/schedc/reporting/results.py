"""What `report` found, and how that is shown."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

from schedc.reporting.timing import duration

_NEAR = 0.7  # of a limit
_SLIGHT = 0.005  # of the time: a loop with less is not shown
_WIDEST = 60  # characters of a loop


class Loop(NamedTuple):
    """One loop of the scheduled procedure.

    share: of the call's time, with the loops inside it; `own` is without them.
    lanes: how many elements most of its own statements handle; None if it has none.
    """

    text: str
    source: str
    depth: int
    share: float
    own: float
    lanes: int | None


class _Row(NamedTuple):
    cells: tuple[str, ...]
    bar: float | None = None  # its length in a notebook, from 0 to 1


@dataclass(frozen=True, repr=False)
class Report:
    """A kernel's speed. It prints as a table, and draws in a notebook.

    seconds: for one call. `rivals` has the same for each of them.
    gflops, gb_per_s: its rates; each is None if it does no such work that can be counted.
    peak_gflops: the machine's, in fused multiply-adds on registers.
    copy_gb_per_s: the machine's, in a copy of as many bytes.
    is_upper_bound: tests on data may skip some of the work that the rates count.
    """

    name: str
    threads: int
    seconds: float
    rivals: Mapping[str, float]
    gflops: float | None
    peak_gflops: float | None
    gb_per_s: float | None
    copy_gb_per_s: float | None
    is_upper_bound: bool
    loops: Sequence[Loop]

    @property
    def speed(self) -> float | None:
        """The fastest rival's time divided by the kernel's."""
        return min(self.rivals.values()) / self.seconds if self.rivals else None

    def _rates(self) -> list[tuple[str, float, float | None, str]]:
        rates = [
            ("GFLOP/s", self.gflops, self.peak_gflops, "multiply-adds"),
            ("GB/s", self.gb_per_s, self.copy_gb_per_s, "a copy"),
        ]
        return [(unit, rate, limit, what) for unit, rate, limit, what in rates if rate]

    def _tables(self) -> list[list[_Row]]:
        """Each starts with its heading. The last column is text, and the others are numbers."""
        contestants = [(self.name, self.seconds), *self.rivals.items()]
        slowest = max(seconds for _, seconds in contestants)
        times = [_Row(("time", "ratio", "contestant"))]
        for name, seconds in contestants:
            cells = duration(seconds), f"{seconds / self.seconds:.2f}×", name
            times.append(_Row(cells, seconds / slowest))

        rates = [_Row(("rate", "share", "of this machine's limit"))]
        for unit, rate, limit, what in self._rates():
            own = f"{'at most ' * self.is_upper_bound}{_figure(rate)} {unit}"
            against = (f"{rate / limit:.0%}", f"{_figure(limit)} {unit} in {what}") if limit else ()
            rates.append(_Row((own, *(against or ("", ""))), limit and min(rate / limit, 1)))

        loops = [_Row(("time", "own", "lanes", "loop"))]
        for loop in (loop for loop in self.loops if loop.share >= _SLIGHT):
            text = loop.text if len(loop.text) <= _WIDEST else loop.text[: _WIDEST - 3] + "..."
            source = f"  # {os.path.basename(loop.source)}" if loop.source else ""
            numbers = f"{loop.share:.0%}", f"{loop.own:.0%}", str(loop.lanes or "")
            loops.append(_Row((*numbers, "  " * loop.depth + text + source), loop.share))
        return [table for table in (times, rates, loops) if table[1:]]

    def _finding(self) -> str:
        threads = f"{self.threads} thread{'s' * (self.threads > 1)}"
        text = f"`{self.name}` takes {duration(self.seconds)} on {threads}."
        if self.speed and self.speed < 1:
            text += f" {min(self.rivals, key=self.rivals.__getitem__)} is faster."
        shares = [(rate / limit, what) for _, rate, limit, what in self._rates() if limit]
        share, what = max(shares, default=(0.0, ""))
        if share >= _NEAR and not self.is_upper_bound:
            return f"{text}\nIt is near this machine's limit in {what}."
        if (busiest := max(self.loops, key=lambda loop: loop.own, default=None)) is None:
            return text
        width = ", one element at a time" if busiest.lanes == 1 else ""
        return f"{text}\nIt spends {busiest.own:.0%} of its time in `{busiest.text}`{width}."

    def __repr__(self) -> str:
        lines = [self._finding()]
        for table in self._tables():
            lines += ["", *("  " + line for line in columns([row.cells for row in table]))]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        def row(cells: tuple[str, ...], bar: float | None, tag: str = "td") -> str:
            numbers = "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells[:-1])
            text = f'<{tag} style="text-align:left;white-space:pre">{escape(cells[-1])}</{tag}>'
            style = f"background:#2166ac;height:0.8em;width:{12 * (bar or 0):.2f}em"
            return (
                f'<tr>{numbers}<td style="width:12em"><div style="{style}"></div></td>{text}</tr>'
            )

        tables = (
            f"<table>{row(*head, 'th')}{''.join(row(*each) for each in body)}</table>"
            for head, *body in self._tables()
        )
        return f"<p>{escape(self._finding())}</p>{''.join(tables)}"


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a table. The last column is text, and the others are set to the right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join([*map(str.rjust, row[:-1], widths), row[-1]]).rstrip() for row in rows]


def _figure(rate: float) -> str:
    return f"{rate:.0f}" if rate >= 100 else f"{rate:.3g}"
