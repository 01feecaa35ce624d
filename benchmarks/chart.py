"""The README's chart: each kernel's speed as a multiple of its fastest peer's."""

import matplotlib as mpl
from matplotlib.figure import Figure

OURS, PEER = "#2166ac", "#555555"


def draw(rows, path):
    """Bars start at the peer's speed, on a log scale, so that a loss points the other way."""
    figure = Figure(figsize=(8, 1 + 0.34 * len(rows)), layout="constrained")
    axes = figure.add_subplot()
    speeds = [row.speed for row in rows]
    axes.barh(list(map(_label, rows)), [s - 1 for s in speeds], 0.62, left=1, color=OURS)
    axes.axvline(1, color=PEER, linewidth=1)
    for place, row in enumerate(rows):
        note = f"  {row.speed:.{1 if row.speed >= 10 else 2}f}× {row.peer}"
        axes.text(max(row.speed, 1), place, note, verticalalignment="center", fontsize=9)
    axes.set_xscale("log")
    ticks = [tick for tick in (1, 2, 5, 10, 20, 50, 100) if tick < 2 * max(speeds)]
    axes.set_xticks(ticks, [f"{tick}×" for tick in ticks])
    axes.set_xlim(0.85 * min(1, *speeds), 3 * max(speeds))
    axes.set_xlabel("Speed as a multiple of the fastest peer's (log scale)")
    axes.invert_yaxis()
    axes.margins(y=0.02)
    axes.minorticks_off()
    axes.tick_params(axis="y", length=0)
    axes.spines[["left", "right", "top"]].set_visible(False)
    with mpl.rc_context({"svg.hashsalt": "schedc"}):  # the same figures give the same file
        figure.savefig(path, metadata={"Date": None})


def _label(row):
    return f"{row.kernel}, {row.size}" + f", {row.threads} threads" * (row.threads > 1)
