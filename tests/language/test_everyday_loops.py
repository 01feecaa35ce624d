"""Each everyday loop gives the same results as Python, in the interpreter and as C."""

import inspect
import pickle

import numpy as np
import pytest

from schedc import proc, proc_from_source
from tests.language import everyday_loops

LOOPS = dict(inspect.getmembers(everyday_loops, inspect.isfunction))


def arguments(function, rng, least):
    """Random values, read off the annotations. A size is `least` or more, if it may be."""
    given = {}
    for name, annotation in function.__annotations__.items():
        kind, _, shape = annotation.partition("[")
        if not shape:
            given[name] = max(int(rng.integers(least, 3 * least + 1)), int(kind == "size"))
            continue
        dtype = np.dtype(f"{kind[0]}{int(kind.lstrip('fui')) // 8}")
        extents = eval(shape[:-1], dict(given))
        values = rng.uniform(-1, 1, extents) if kind[0] == "f" else rng.integers(0, 256, extents)
        given[name] = values.astype(dtype)
    return given


def after(run, given):
    copies = {name: np.copy(v) if np.ndim(v) else v for name, v in given.items()}
    run(**copies)
    return copies


@pytest.mark.parametrize("name", LOOPS)
def test_it_means_what_it_means_in_python(name):
    function, rng = LOOPS[name], np.random.default_rng(1)
    p = proc(function)
    assert proc_from_source(str(p)) == p == pickle.loads(pickle.dumps(p))
    for least in (0, 1, 2, 6):
        given = arguments(function, rng, least)
        wanted = after(function, given)
        for run in (p.interpret, p):
            for key, value in after(run, given).items():
                rtol = 1e-11 if np.asarray(value).dtype == np.float64 else 0
                np.testing.assert_allclose(value, wanted[key], rtol=rtol, err_msg=key)
