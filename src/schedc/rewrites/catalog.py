"""Where each primitive is defined, so that a schedule loads only those that it uses.

Loading them all takes a tenth of the time of a short schedule.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from types import FunctionType, MethodType
from typing import Any

MODULES = {
    "buffers.allocations": "autolift_alloc delete_buffer lift_alloc reuse_buffer sink_alloc",
    "buffers.declarations": "set_memory set_precision set_window",
    "buffers.dimensions": "divide_dim expand_dim mult_dim rearrange_dim resize_dim unroll_buffer",
    "buffers.staging": "stage_mem",
    "buffers.windows": "inline_window",
    "calls.callees": "call_eqv inline",
    "calls.naming": "make_instr rename",
    "calls.replacing": "replace",
    "configs": "bind_config delete_config write_config",
    "control.branches": "add_unsafe_guard eliminate_dead_code specialize",
    "control.fission": "autofission fission",
    "control.fusion": "fuse join_loops",
    "control.interchange": "lift_scope reorder_loops",
    "control.modes": "bind_loop hardware_loop parallelize_loop",
    "control.ranges": "add_loop cut_loop remove_loop shift_loop unroll_loop",
    "control.tiling": "divide_loop divide_with_recompute mult_loops",
    "expressions.bind_expr": "bind_expr",
    "expressions.in_place": "commute_expr left_reassociate_expr rewrite_expr use_approx",
    "extraction.primitives": "extract_subproc outline",
    "noops": "delete_pass insert_noop insert_noop_call insert_pass",
    "simplification.statements": "simplify",
    "statements.motion": "inline_assign reorder_stmts",
    "statements.writes": "fold_into_reduce lift_reduce_constant merge_writes split_write",
    "vectors.conversions": "spell_out_conversions",
    "vectors.lockstep": "lockstep",
    "vectors.operands": "bind_operands hoist_invariants",
    "vectors.partial_reductions": "split_reduction",
    "vectors.predication": "flatten_branch",
}


class Primitive:
    """Stands for a primitive's function. Its name is known, and all else loads the module."""

    def __init__(self, module: str, name: str) -> None:
        self.__module__ = f"schedc.rewrites.{module}"
        self.__name__ = self.__qualname__ = name
        self._is_atomic = True  # here, where `functools.wraps` finds it

    @cached_property
    def __wrapped__(self) -> Callable[..., Any]:
        function: Callable[..., Any] = getattr(import_module(self.__module__), self.__name__)
        return function

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.__wrapped__(*args, **kwargs)

    __doc__ = property(lambda self: self.__wrapped__.__doc__)

    def __getattr__(self, name: str) -> Any:
        """What `inspect`, `typing` and `functools.wraps` ask of a function."""
        if name not in vars(FunctionType):
            raise AttributeError(f"{self!r} has no attribute {name!r}")
        return getattr(self.__wrapped__, name)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        """As a function does, which also makes `help` show it as one."""
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> tuple[Any, ...]:
        return _primitive, (self.__name__,)

    def __repr__(self) -> str:
        return f"<primitive {self.__name__}>"


PRIMITIVES = {
    name: Primitive(module, name) for module, names in MODULES.items() for name in names.split()
}


def _primitive(name: str) -> Primitive:
    return PRIMITIVES[name]
