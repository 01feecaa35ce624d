"""What a release pickled opens in every later one. The files in stored/ are never made again."""

import pickle
from pathlib import Path

import numpy as np
import pytest

from schedc.stdlib.scheduling import divide_loop, insert_noop, simplify

STORED = sorted(Path(__file__).with_name("stored").glob("*.pickle"))


def results(run):
    x, y = np.arange(-8, 8, dtype="f4"), np.zeros(8, "f4")
    run(8, np.arange(8, dtype="i4")[::-1].copy(), x, y)
    return y.tolist()


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_a_stored_procedure_prints_schedules_and_runs(path):
    stored = pickle.loads(path.read_bytes())
    p, cursors = stored["procedure"], stored["cursors"]
    assert str(p) == stored["text"]
    assert [repr(cursor) for cursor in cursors.values()] == stored["cursor_texts"]
    q = divide_loop(insert_noop(p, cursors["gap"], "i"), cursors["loop"], 3, ["o", "k"], tail="cut")
    for run in (p.interpret, stored["kernel"], simplify(q).compile()):
        assert results(run) == [0, -2, 1, -4, 2, -6, 3, -8]
