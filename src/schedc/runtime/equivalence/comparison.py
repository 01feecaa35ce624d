"""Running two procedures on the same inputs, and judging their results."""

from __future__ import annotations

from itertools import cycle, islice
from typing import Any, NoReturn, Protocol

import numpy as np

from schedc.errors import NotEquivalentError, SchedcTypeError, SchedcValueError, warn
from schedc.ir.nodes import Alloc, Param, Proc
from schedc.ir.precision import settle_precision
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import reachable_procs, walk_exprs, walk_stmts
from schedc.runtime.arrays import Array, bits_of
from schedc.runtime.conditions import Arguments
from schedc.runtime.config_state import ConfigState, checked_number
from schedc.runtime.equivalence import leeway
from schedc.runtime.equivalence.inputs import Inputs, Placed
from schedc.runtime.equivalence.shadow import Retyped, Shadow
from schedc.runtime.equivalence.sizes import wishes
from schedc.runtime.equivalence.values import Style
from schedc.runtime.kernel import compile_kernel
from schedc.runtime.runners import InProcess
from schedc.runtime.signature import Signature

_TRIALS_IN_PROCESS, _TRIALS_ELSEWHERE = 100, 30
_STYLES = (
    Style.WHOLE,
    Style.ORDINARY,
    Style.EDGES,
    Style.WHOLE,
    Style.POSITIVE,
    Style.BITS,
    Style.EDGES,
)


class Handle(Protocol):
    @property
    def _ir(self) -> Proc: ...


def check_equivalent(
    p: Handle, q: Handle, target: object = "native", *, trials: int | None = None, seed: int = 0
) -> None:
    first, second = p._ir, q._ir
    _require_like_parameters(first, second)
    seed = int(checked_number(seed, Scalar.UI64, "`seed`"))
    pair = _Pair(first, second, target, seed)
    if trials is None:
        runner = pair.kernels[0].target.runner
        trials = _TRIALS_IN_PROCESS if isinstance(runner, InProcess) else _TRIALS_ELSEWHERE
    trials = int(checked_number(trials, Scalar.SIZE, "`trials`"))
    attempts = zip(wishes([first, second], pair.inputs.random), cycle(_STYLES))
    for wish, style in islice(attempts, 5 * trials):
        if call := pair.inputs.make(wish, style):
            pair.try_on(call, style)
        if pair.judged == trials:
            return
    if not pair.judged:
        raise SchedcValueError(
            f"found no input on which `{first.name}` and `{second.name}` can be compared: "
            + pair.last_obstacle,
            hint="call both on arguments of your own",
        )
    if pair.judged < trials // 10:
        warn(f"only {pair.judged} inputs could be compared: {pair.last_obstacle}")


def _require_like_parameters(p: Proc, q: Proc) -> None:
    def form(param: Param) -> object:
        return param.type.is_data, param.type is Scalar.BOOL, len(param.shape)

    if list(map(form, p.params)) != list(map(form, q.params)):
        unlike = [(x, "") for a, b in zip(p.params, q.params) if form(a) != form(b) for x in (a, b)]
        raise SchedcTypeError(
            f"`{p.name}` and `{q.name}` do not take the same arguments",
            culprits=unlike[:2],
            hint="they must agree in order, kind and rank; apply `partial_eval` to both",
        )


class _Pair:
    def __init__(self, p: Proc, q: Proc, target: object, seed: int) -> None:
        self.procs = p, q
        self.kernels = [compile_kernel(proc, target) for proc in self.procs]
        self.inputs = Inputs(p, q, seed)
        self.shadows: list[Shadow] = []
        self.judged = 0
        self.last_obstacle = "nothing that was tried satisfies the asserts of both"

    def try_on(self, call: Arguments, style: Style) -> None:
        skew = self.inputs.random.choice((0, 1, 3, 5))
        placed = [self.inputs.placed(call, proc, skew) for proc in self.procs]
        first, second = map(_arrays, placed)
        try:
            Signature.of(self.inputs.proc).bind([ConfigState(call.configs), *first], {})
        except SchedcValueError as error:
            self.last_obstacle = error.message
            return
        for kernel, args in zip(self.kernels, (first, second)):
            kernel(ConfigState(call.configs), *args)
        for proc, args, role in zip(self.procs, placed, ("first", "second")):
            for param, arg in zip(proc.params, args):
                if isinstance(arg, Placed) and not arg.surroundings_are_intact():
                    self._fail(call, style, f"the {role} writes outside `{param.name}`")
        buffers = [i for i, param in enumerate(self.procs[0].params) if param.type.is_data]
        unequal = {i: mask for i in buffers if (mask := ~_same(first[i], second[i])).any()}
        if unequal and not self._excuse(call, style, unequal, first, second):
            self.last_obstacle = "they branch on values that their rounding leaves open"
            return
        self.judged += 1

    def _excuse(
        self,
        call: Arguments,
        style: Style,
        unequal: dict[int, Array],
        first: list[Any],
        second: list[Any],
    ) -> bool:
        """Raise unless the allowed changes explain every difference. False if it cannot be told."""
        if not self.shadows:
            retyped = _retyped(*self.procs)
            self.shadows = [Shadow(proc, self.inputs.fields, retyped) for proc in self.procs]
        own, other = (self._leeways(call, *pair) for pair in zip(self.procs, self.shadows))
        if own is None or other is None:
            return False
        for i, differs in unequal.items():
            is_loose, allowed = leeway.tolerance(own[i], other[i])
            with np.errstate(all="ignore"):
                a, b = _exact(first[i]), _exact(second[i])
                is_near = (a == b) | (np.abs(a - b) <= allowed) | np.isinf(allowed)
            if (wrong := differs & ~(is_loose & is_near)).any():
                at = tuple(np.argwhere(wrong)[0].tolist())
                name = f"{self.procs[0].params[i].name}{list(at) or ''}"
                slack = f"{allowed[at]:.2g}" if is_loose[at] else "none"
                self._fail(
                    call,
                    style,
                    f"{name} is {first[i][at]!s} from the first and {second[i][at]!s} from the "
                    f"second (rounding explains {slack}); {wrong.sum()} of {wrong.size} differ",
                )
        return True

    def _leeways(self, call: Arguments, proc: Proc, shadow: Shadow) -> dict[int, Array] | None:
        args = _arrays(self.inputs.placed(call, proc, 0))
        twins = {i: np.zeros(a.shape) for i, a in enumerate(args) if isinstance(a, np.ndarray)}
        state = ConfigState({shadow.fields[key]: value for key, value in call.configs.items()})
        doubt = np.zeros(())
        compile_kernel(shadow.proc, opt="-O1")(state, *args, *twins.values(), doubt)
        return None if doubt else twins

    def _fail(self, call: Arguments, style: Style, finding: str) -> NoReturn:
        p, q = self.procs
        inputs = dict(zip((a.name.text for a in p.params), _arrays(self.inputs.placed(call, p, 0))))
        shown = [
            f"{name} = {np.array2string(np.asarray(value), threshold=24, separator=', ')}"
            for name, value in inputs.items()
        ]
        state = ConfigState(call.configs)
        error = NotEquivalentError(
            "\n  ".join(
                [
                    f"`{p.name}` and `{q.name}` differ: {finding}",
                    f"on {style.value}:",
                    *(text.replace("\n", "\n  ") for text in shown),
                    *([repr(state)] if state else []),
                ]
            ),
            hint="the error's `inputs` holds these arguments by name: `p(**error.inputs)`",
        )
        error.inputs, error.config_state = inputs, state
        raise error


def _arrays(placed: list[Any]) -> list[Any]:
    return [arg.array if isinstance(arg, Placed) else arg for arg in placed]


def _exact(array: Array) -> Array:
    wide = array if array.dtype.kind in "iuf" else array.astype(np.float64)
    return wide.astype(np.longdouble if array.itemsize == 8 else np.float64)


def _same(a: Array, b: Array) -> Array:
    """Bit for bit, but for the payloads of NaNs."""
    if a.dtype == b.dtype and (same := np.asarray(bits_of(a) == bits_of(b))).all():
        return same
    with np.errstate(all="ignore"):
        x, y = _exact(a), _exact(b)
        return np.asarray((same if a.dtype == b.dtype else x == y) | (np.isnan(x) & np.isnan(y)))


def _retyped(p: Proc, q: Proc) -> Retyped:
    """Whether `set_precision` stands between the two, going by their buffers and expressions."""
    changes = [
        {a.type.concrete, b.type.concrete} for a, b in zip(p.params, q.params) if a.type.is_data
    ]
    (own_buffers, own_floats), (other_buffers, other_floats) = _precisions(p), _precisions(q)
    changes += [
        kinds | other_buffers[name]
        for name, kinds in own_buffers.items()
        if kinds != other_buffers.get(name, kinds)
    ]
    changed = [kind for kinds in changes if len(kinds) > 1 for kind in kinds]
    floats = own_floats != other_floats or any(not kind.is_integer for kind in changed)
    return Retyped(floats, any(kind.is_integer for kind in changed))


def _precisions(proc: Proc) -> tuple[dict[str, set[Scalar]], set[Scalar]]:
    """The types of its allocations, by name, and all the float types that it computes in."""
    buffers: dict[str, set[Scalar]] = {}
    floats: set[Scalar] = set()
    for callee in reachable_procs([proc]):
        body = settle_precision(callee).body
        floats |= {e.type for e in walk_exprs(body) if e.type.is_float or e.type.is_storage}
        for s in walk_stmts(body):
            if isinstance(s, Alloc):
                buffers.setdefault(s.name.text, set()).add(s.type)
    return buffers, floats
