"""One version of a procedure: its inputs, and what the interpreter and the oracle make of them."""

from __future__ import annotations

import ast
import math
import zlib
from functools import cached_property

import numpy as np

from schedc import ConfigState, SchedcError
from schedc.errors import InterpreterError
from tests.fuzzing.library import Cfg, listing
from tests.fuzzing.oracle.numbers import INTEGERS, LIMITS, STORAGE, TYPES, converted
from tests.fuzzing.oracle.reference import Reference, extents
from tests.fuzzing.oracle.statements import FIELDS, parameters

TRIALS = range(3)
"""On the first input most sums are exact. The second has strides. The third is full of limits."""

_LONG = (1, 2, 3, 7, 8), (9, 16, 17, 19, 33), (24, 37, 41, 70)
_EDGES = [0.0, -0.0, math.inf, -math.inf, math.nan, 0.1, 0.5, 100.5, 255.5, 65504.0, 65520.0]
_EDGES += [2.0**-24, 2.0**-140, 2.0**31, -(2.0**31), 2.0**32, 2.0**63, 3.4e38, 1e300, 1 + 2.0**-30]


def random_state(params, seed, trial):
    """An argument's values depend on its name alone, so they outlast a change of signature."""
    rng = np.random.default_rng([seed, trial])
    controls = {"n": (4, 3, 1 + seed // 3 % 2)[(seed + trial) % 3], "k": int(rng.integers(-1, 3))}
    controls |= {"m": int(rng.choice(_LONG[(seed + trial) % 3])), "on": bool((seed + trial) % 2)}
    if trial == seed % 3 and any(param.kind == "natural" for param in params):
        controls["m"] = 0
    fields = int(rng.integers(3)), trial == 1, np.array(trial, np.float32), trial
    state = {
        param.name: _array(param, extents(param, controls), seed, trial)
        if param.kind in TYPES
        else controls[param.name]
        for param in params
    }
    return state | dict(zip(FIELDS, fields))


def _array(param, shape, seed, trial):
    rng = np.random.default_rng([seed, trial, zlib.crc32(param.name.encode())])
    kind, size = TYPES[param.kind], math.prod(shape)
    values = rng.integers(0 if param.kind.startswith("u") else -5, 8, size).tolist()
    if param.name == "at":
        values = [value % 4 for value in values]
    elif param.kind in INTEGERS and trial:
        least, most = LIMITS[kind]
        edges = [least, least + 1, most, most - 1, most // 2 + 1, 100, 101, -1]
        values = _mixed(rng, values if trial == 1 else rng.integers(2**63, size=size), edges)
    elif trial == 2:
        values = _mixed(rng, rng.normal(0, 30, size), _EDGES)
    elif param.kind in STORAGE:
        values = [abs(value) + 1 for value in values]
    array = np.array([converted(kind, value) for value in values], kind).reshape(shape)
    return np.repeat(array, 2, axis=-1)[..., ::2] if param.is_window and trial == 1 else array


def _mixed(rng, values, edges):
    picks = rng.integers(4 * len(edges), size=len(values))
    return [edges[k] if k < len(edges) else v for k, v in zip(picks, np.array(values).tolist())]


def _copied(value):
    if not isinstance(value, np.ndarray):
        return value
    return value.copy() if value.flags.c_contiguous else np.repeat(value, 2, axis=-1)[..., ::2]


def interpreted(p, state):
    """The state that the interpreter leaves, or its error."""
    after = {name: _copied(value) for name, value in state.items()}
    configs = ConfigState({(Cfg, name[4:]): np.asarray(state[name]).item() for name in FIELDS})
    try:
        p.interpret(configs, *(after[name] for name in state if name not in FIELDS))
    except SchedcError as error:
        return error
    after |= {name: configs.get((Cfg, name[4:]), 0) for name in FIELDS}  # which may be left unset
    return after | {"Cfg.gain": np.array(after["Cfg.gain"], np.float32)}


def changes(a, b, ignored=()):
    """The names under which two states have other bits, NaN payloads aside."""
    return [name for name in a if name in b and name not in ignored and _differ(a[name], b[name])]


def _differ(a, b):
    if not isinstance(a, np.ndarray):
        return a != b
    if a.tobytes() == b.tobytes():
        return False
    with np.errstate(all="ignore"):
        return np.where((a != a) & (b != b), b, a).tobytes() != b.tobytes()


class Version:
    def __init__(self, procedure, seed, inputs=None):
        self.procedure, self.seed = procedure, seed
        if inputs:
            self.inputs = inputs

    @cached_property
    def listing(self):
        return listing(self.procedure)

    @cached_property
    def reference(self):
        return Reference(self.listing)

    @cached_property
    def inputs(self):
        params = parameters(ast.parse(str(self.procedure)).body[0])
        return [random_state(params, self.seed, trial) for trial in TRIALS]

    @cached_property
    def outcomes(self):
        """For each input, the interpreter's state or error."""
        return [interpreted(self.procedure, state) for state in self.inputs]

    @property
    def runs(self):
        """Each input that the interpreter ran to the end, with the state that it left."""
        return [run for run in zip(self.inputs, self.outcomes) if isinstance(run[1], dict)]


def is_stopped(outcome):
    """Whether the call was accepted, and then met an unset value or a fault."""
    return isinstance(outcome, InterpreterError)
