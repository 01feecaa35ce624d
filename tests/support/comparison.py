"""Comparing two procedures in the interpreter, on generated inputs."""

import textwrap
from itertools import islice

import ml_dtypes
import numpy as np

from schedc import ConfigState, SchedcError, proc_from_source
from schedc.ir.binding import substitute_expr
from schedc.ir.build import constant_value
from schedc.ir.scalars import Scalar
from schedc.runtime.signature import Signature

_ATTEMPTS = 3000
_DTYPES = {
    Scalar.BF16: ml_dtypes.bfloat16,
    Scalar.F8E4M3: ml_dtypes.float8_e4m3fn,
    Scalar.F8E5M2: ml_dtypes.float8_e5m2,
    Scalar.E8M0: ml_dtypes.float8_e8m0fnu,
}


def define(source, **names):
    """A procedure from indented text. `names` are the callees, configs and so on that it uses."""
    return proc_from_source(textwrap.dedent(source).strip("\n"), names)


def dtype_of(kind):
    prefix = "float" if kind.is_float else "int" if kind.is_signed else "uint"
    return _DTYPES.get(kind) or np.dtype(f"{prefix}{kind.bits}")


def _control(rng, kind, largest):
    if kind is Scalar.BOOL:
        return bool(rng.integers(2))
    return int(rng.integers(-2 if kind is Scalar.INDEX else 1, largest + 1))


def _data(rng, kind, shape, rough):
    if kind.is_integer:
        least, most = kind.limits if rough else (0, 3)
        return np.array(rng.integers(least, most, shape, dtype_of(kind), endpoint=True))
    values = rng.normal(0, 50, shape) if rough else rng.integers(-8, 9, shape)
    return np.array(values).astype(dtype_of(kind))


def inputs(p, rough=False, seed=0, **fixed):
    """Lists of arguments that meet the procedure's asserts. `fixed` gives some of them by name."""
    rng, params = np.random.default_rng(seed), p._ir.params
    for attempt in range(_ATTEMPTS):
        controls, args = {}, []
        for param in params:
            if param.name.text in fixed:
                args.append(fixed[param.name.text])
            elif param.type.is_control:
                args.append(_control(rng, param.type, min(3 + attempt, 9 + attempt // 25, 40)))
            else:
                shape = [constant_value(substitute_expr(e, controls)) for e in param.shape]
                args.append(_data(rng, param.type.concrete, [max(n, 0) for n in shape], rough))
            if param.type.is_control:
                controls[param.name] = args[-1]
        try:
            Signature.of(p._ir).bind(args, {})
        except SchedcError:
            continue
        yield args


def run(p, args, configs=None):
    """The arguments as the procedure leaves them. Those given are not touched."""
    copies = [a.copy() if isinstance(a, np.ndarray) else a for a in args]
    p.interpret(*([] if configs is None else [ConfigState(configs)]), *copies)
    return copies


def assert_same(p, q, trials=6, rough=False, configs=None, **fixed):
    """Both leave the same bits in every argument.

    The data are small whole numbers, on which reordered sums agree. With `rough` they are
    arbitrary, so that any change in rounding or wrapping shows. `configs` are values on entry.
    """
    cases = list(islice(inputs(q, rough, **fixed), trials))
    assert cases, "no generated input meets the asserts: give some arguments by name"
    for args in cases:
        for param, a, b in zip(p._ir.params, run(p, args, configs), run(q, args, configs)):
            if isinstance(a, np.ndarray):
                both_nan = (a != a) & (b != b)
                same = np.where(both_nan, b, a).tobytes() == b.tobytes()
                assert same, f"`{param.name}` differs on {args}:\n{a}\n{b}\n{p}\n{q}"
