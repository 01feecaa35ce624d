"""What a search found, and how that is shown."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from html import escape
from typing import TYPE_CHECKING, Any

from schedc.reporting.results import columns
from schedc.reporting.timing import duration

if TYPE_CHECKING:
    from schedc.handles.procedure import Procedure


class Status(StrEnum):
    """What became of a candidate, in the order of the table."""

    FINALIST = "finalist"  # timed again, in turns with the other finalists
    TIMED = "timed"
    WRONG = "wrong"  # its results differ from the algorithm's
    CRASHED = "crashed"
    TIMEOUT = "timeout"
    FAILED = "failed"  # an exception that is no refusal, such as a failed build
    REFUSED = "refused"  # by a rewrite, or by its own asserts on the inputs


@dataclass(frozen=True)
class Candidate:
    """One point of the space. It has the `seconds` of a call, or else the `reason` why not."""

    parameters: Mapping[str, Any]
    status: Status
    seconds: float | None = None
    reason: str = ""

    def __str__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
        return f"{settings}: {duration(self.seconds) if self.seconds else _verdict(self)}"


@dataclass(frozen=True, repr=False)
class Tuning:
    """The `best` procedure, and all the `candidates`, the best first. It prints as a table."""

    best: Procedure
    candidates: Sequence[Candidate]

    @property
    def parameters(self) -> dict[str, Any]:
        """What the schedule was given to make `best`."""
        return dict(self.candidates[0].parameters)

    @property
    def seconds(self) -> float:
        """The time of one call of `best`."""
        return self.candidates[0].seconds or 0.0

    def _rows(self) -> list[list[str]]:
        names = list({name: None for c in self.candidates for name in c.parameters})
        rows = [[*names, "time", "vs best", "status"]]
        for c in self.candidates:
            values = [repr(c.parameters[name]) if name in c.parameters else "" for name in names]
            times = ["", ""]
            if c.seconds:
                times = [duration(c.seconds), f"{c.seconds / self.seconds:.2f}x"]
            rows.append([*values, *times, _verdict(c)])
        return rows

    def __repr__(self) -> str:
        return "\n".join(columns(self._rows()))

    def _repr_html_(self) -> str:
        head, *body = self._rows()
        rows = ["".join(f"<th>{escape(cell)}</th>" for cell in head)]
        rows += ["".join(f"<td>{escape(cell)}</td>" for cell in row) for row in body]
        return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def ranked(candidates: Sequence[Candidate]) -> list[int]:
    """Their positions, the best first. Finalists' times are compared only with each other."""
    places = [(list(Status).index(c.status), c.seconds or 0.0) for c in candidates]
    return sorted(range(len(places)), key=places.__getitem__)


def _verdict(candidate: Candidate) -> str:
    first_line = candidate.reason.partition("\n")[0]
    return f"{candidate.status}: {first_line}" if first_line else str(candidate.status)
