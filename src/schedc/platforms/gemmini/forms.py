"""From an operation to its instructions. None is parsed until it is used.

The plain form configures the unit and then runs. The `do_` form only runs, and asserts that the
unit is configured. The `_v2` form is the plain one written as two calls, so that inlining it leaves
the configuration where a schedule can hoist it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from textwrap import indent
from typing import NamedTuple

from schedc import Procedure, instr_from_source
from schedc.libs.externs import relu
from schedc.libs.gemmini_memories import GEMM_ACCUM, GEMM_SCRATCH
from schedc.platforms.gemmini.configs import CONFIGS, SETTERS, Setting
from schedc.platforms.gemmini.scaling import acc_scale, clamp

NAMES: Mapping[str, object] = {
    **CONFIGS,
    **SETTERS,
    "GEMM_ACCUM": GEMM_ACCUM,
    "GEMM_SCRATCH": GEMM_SCRATCH,
    "acc_scale": acc_scale,
    "clamp": clamp,
    "relu": relu,
}


class Operation(NamedTuple):
    params: Mapping[str, str]
    asserts: Sequence[str]
    body: str
    c: str
    setting: Setting

    def source(self, name: str, *statements: str) -> str:
        params = ", ".join(f"{param}: {kind}" for param, kind in self.params.items())
        lines = [*(f"assert {test}" for test in self.asserts), *statements]
        return f"def {name}({params}):\n" + indent("\n".join(lines), "    ")


def nest(body: str, **trips: object) -> str:
    """Loops round the body, the first outermost."""
    for variable, count in reversed(trips.items()):
        body = f"for {variable} in seq(0, {count}):\n{indent(body, '    ')}"
    return body


def _instruction(source: str, c: str, names: Mapping[str, object] = NAMES) -> Procedure:
    return instr_from_source(source, c, names=names, requires=["gemmini"])


def plain(name: str, op: Operation) -> Procedure:
    return _instruction(op.source(name, *op.setting.writes, op.body), f"{op.setting.c}\n{op.c}")


def bare(name: str, op: Operation) -> Procedure:
    """The `do_` form."""
    return _instruction(op.source(name, f"assert {op.setting.test}", op.body), op.c)


def in_two_calls(
    name: str, op: Operation, setter_call: str, do: Procedure, do_params: Mapping[str, str]
) -> Procedure:
    """The `_v2` form. Its arrays are passed as windows, for which schedules look after inlining."""
    args = []
    for param, kind in do_params.items():
        extents = kind.partition("][")[2].partition("]")[0]
        whole = ", ".join(f"0:{extent}" for extent in extents.split(", "))
        args.append(f"{param}[{whole}]" if extents else param)
    source = op.source(name, setter_call, f"{do.name()}({', '.join(args)})")
    return _instruction(source, f"{op.setting.c}\n{op.c}", {**NAMES, do.name(): do})
