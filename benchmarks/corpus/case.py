"""One kernel of the corpus, and the arguments that it is timed on."""

import inspect
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from schedc import Index, Procedure, proc

CASES = {}
DTYPES = {"f": "float", "i": "int", "ui": "uint"}


class Case(NamedTuple):
    """`library` takes some of the arguments by name, and gives what the last one should become."""

    source: Callable
    algorithm: Procedure
    sizes: dict[str, int]
    library: Callable
    special: dict[str, Callable]  # for an argument that may not be just random: from a generator
    halide: Callable | None  # from `ImageParam`s by name, and `x` and `y`, to a `Func`

    def arguments(self):
        rng, args = np.random.default_rng(0), {a.name(): a for a in self.algorithm.args()}
        values = dict(self.sizes)
        sizes = {args[name]: value for name, value in self.sizes.items()}
        for name, arg in args.items():
            if name in self.special:
                values[name] = self.special[name](rng)
            elif name not in values:
                extents = arg.shape() if arg.is_tensor() else ()
                shape = [int(Index(extent).substitute(sizes)) for extent in extents]
                values[name] = _random(rng, shape, dtype_of(arg.type().spelling()))
        return values


def dtype_of(spelling):
    kind = spelling.rstrip("0123456789")
    return np.dtype(DTYPES[kind] + spelling.removeprefix(kind))


def _random(rng, shape, dtype):
    if dtype.kind == "f":
        return np.asarray(rng.uniform(0.1, 1, shape), dtype)
    return rng.integers(0, min(np.iinfo(dtype).max, 255), shape, dtype, endpoint=True)


def taking(function, values):
    """The values that the function has parameters for."""
    return {name: values[name] for name in inspect.signature(function).parameters}


def case(sizes, library, halide=None, **special):
    def register(source):
        CASES[source.__name__] = Case(source, proc(source), sizes, library, special, halide)

    return register
