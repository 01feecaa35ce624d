"""Functions as PyTorch operators. Nothing else in schedc needs PyTorch."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Any

import torch
from torch._library.custom_ops import CustomOpDef
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

from schedc.errors import SchedcTypeError, SchedcValueError, UnsupportedError, entry_point
from schedc.functions.base import Function
from schedc.ir.node import Sym
from schedc.ir.nodes import Const, Expr, Op, Param, Var
from schedc.ir.operators import evaluator
from schedc.ir.scalars import Scalar
from schedc.runtime.arrays import dtype_name
from schedc.runtime.signature import Signature

__all__ = ["custom_op"]

_SYMBOLIC = {"max": torch.sym_max, "min": torch.sym_min}
_WATCHERS = (  # while all are idle, the dispatcher would only call the kernel
    (torch._C._len_torch_dispatch_stack, 0),
    (torch._C._is_torch_function_mode_enabled, False),
    (torch._C._are_functorch_transforms_active, False),
    (torch._C._autograd._profiler_enabled, False),
)


@entry_point
def custom_op(name: str, function: Function) -> CustomOpDef:
    """A PyTorch operator, named `"library::name"`, with the same call as the function.

    Its schema and fake kernel are inferred. The result is what `torch.library.custom_op` gives, so
    `register_autograd` adds a gradient; without one, asking for a gradient is an error.
    """
    if not isinstance(function, Function):
        raise SchedcTypeError(
            f"an operator is made from what `jit` or `function` gives, not from {function!r}",
            hint='for a procedure, pass `schedc.function(p, outputs="y")`',
        )
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_]\w*::[A-Za-z_]\w*", name, re.ASCII):
        raise SchedcValueError(f'an operator\'s name has the form "library::name", not {name!r}')
    if not function._interface.typed_arrays(function._model):
        raise SchedcValueError(f"an operator must take an array, and {function!r} takes none")
    return _Operator(name, function)


class _Operator(CustomOpDef):  # type: ignore[misc]
    def __init__(self, name: str, function: Function) -> None:
        library, _, short_name = name.partition("::")
        self.function, self.updates = function, bool(function._interface.updated)

        def kernel(*args: Any) -> Any:
            # PyTorch itself would let a tangent through a custom operator as zeros.
            if forward_ad._current_level >= 0 and torch._C._is_fwd_grad_enabled():
                raise UnsupportedError(f"`{name}` has no forward-mode gradient")
            return function(*args)

        try:
            torch._C.parse_schema(name + _schema(function))
        except RuntimeError as error:
            raise SchedcValueError(
                f"PyTorch refuses the schema `{name}{_schema(function)}`: {str(error).strip()}",
                hint="rename the parameter that it points at",
            ) from None
        super().__init__(library, short_name, _schema(function), kernel)
        self.register_kernel("cpu", kernel)
        self.register_fake(lambda *args: _fake_outputs(function, args))
        self.has_one_kernel = True
        self.shortcut: Callable[..., Any] = self.dispatch_and_learn
        self.learnt_from: object = None

    def register_kernel(self, *args: Any, **kwargs: Any) -> Any:
        self.has_one_kernel, self.shortcut = False, self.dispatch
        return super().register_kernel(*args, **kwargs)

    def register_autocast(self, *args: Any, **kwargs: Any) -> Any:
        self.has_one_kernel, self.shortcut = False, self.dispatch
        return super().register_autocast(*args, **kwargs)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return (self.dispatch if is_dynamo_compiling() else self.shortcut)(*args, **kwargs)

    def dispatch_and_learn(self, /, *args: Any, **kwargs: Any) -> Any:
        """The dispatcher takes longer than a brief kernel, so a compiled call goes round it."""
        result = self.dispatch(*args, **kwargs)
        if self.has_one_kernel and self.learnt_from is not self.function._call:
            self.learnt_from = self.function._call
            self.shortcut = self.function._compiled_call(self.dispatch_and_learn, _WATCHERS)
        return result

    def dispatch(self, /, *args: Any, **kwargs: Any) -> Any:
        tensors = [each for each in (*args, *kwargs.values()) if isinstance(each, torch.Tensor)]
        if self.updates and torch.is_grad_enabled() and any(t.requires_grad for t in tensors):
            raise UnsupportedError(
                f"`{self._qualname}` writes in place, so it has no gradient",
                hint="name what it writes in `outputs`, or call it under `torch.no_grad()`",
            )
        return self._opoverload(*args, **kwargs)


def _schema(function: Function) -> str:
    interface, params = function._interface, {p.name.text: p for p in function._model.params}

    def type_of(p: Param) -> str:
        if p.name.text in interface.updated:
            return f"Tensor(a{interface.updated.index(p.name.text)}!)"
        if p.shape:
            return "Tensor"
        if p.type.is_control:
            return "bool" if p.type is Scalar.BOOL else "SymInt"
        return "Scalar"

    arguments = ", ".join(f"{type_of(params[name])} {name}" for name in interface.arguments)
    count = len(interface.outputs)
    return f"({arguments}) -> " + ("Tensor" if count == 1 else f"({', '.join(['Tensor'] * count)})")


def _fake_outputs(function: Function, args: tuple[Any, ...]) -> Any:
    """Outputs of the right shapes and types, for inputs whose extents may be symbols."""
    interface = function._interface
    given = interface.bind(args, {})
    tensors = {name: value for name, value in given.items() if isinstance(value, torch.Tensor)}
    proc = function._choose({n: str(t.dtype).removeprefix("torch.") for n, t in tensors.items()})
    params = {p.name.text: p for p in proc.params}
    shapes = {name: tuple(t.shape) for name, t in tensors.items() if params[name].shape}
    leading: tuple[Any, ...] = ()
    for name, shape in shapes.items():
        count = len(shape) - len(params[name].shape) + 1
        if count < 0 or (count != 1 and name not in interface.batched):
            message = f"`{name}` cannot have rank {len(shape)}"
            raise SchedcValueError(message, at=params[name])
        if name in interface.batched:
            leading, shapes[name] = shape[:count], (math.prod(shape[:count]), *shape[count:])

    known = {
        p.name: given[name] for name, p in params.items() if p.type.is_control and name in given
    }
    rules = [rule for rule in Signature.of(proc).size_rules() if rule.buffer.name.text in shapes]
    for size, buffer, dim, slope, _ in rules * len(rules):  # one may need another's size
        rest = _extent(buffer.shape[dim], {**known, size.name: 0})
        if size.name not in known and rest is not None:
            known[size.name] = (shapes[buffer.name.text][dim] - rest) // slope
    for name, shape in shapes.items():
        for length, extent in zip(shape, params[name].shape):
            if (wanted := _extent(extent, known)) is not None:
                torch._check(length == wanted, lambda name=name: f"`{name}` has the wrong shape")

    def output(p: Param) -> torch.Tensor:
        extents = [_extent(extent, known) for extent in p.shape]
        shape = [torch.library.get_ctx().new_dynamic_size() if e is None else e for e in extents]
        if p.name.text in interface.batched:
            shape[:1] = leading
        device = next((t.device for t in tensors.values()), "cpu")
        return torch.empty(shape, dtype=getattr(torch, dtype_name(p.type.concrete)), device=device)

    outputs = [output(params[name]) for name in interface.outputs]
    return tuple(outputs) if outputs[1:] else next(iter(outputs), None)


def _extent(e: Expr, known: dict[Sym, Any]) -> Any:
    """Its value, a number or a symbol; None if that depends on the data."""
    match e:
        case Var():
            return known.get(e.name)
        case Const():
            return e.value
        case Op():
            operands = [_extent(arg, known) for arg in e.args]
            if all(operand is not None for operand in operands):
                return _SYMBOLIC.get(e.op, evaluator(e.op, e.args[0].type))(*operands)
    return None
