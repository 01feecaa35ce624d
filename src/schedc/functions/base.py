"""What `function` and `jit` both make: a callable that loads a kernel for each element type."""

from __future__ import annotations

import ctypes
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from schedc.errors import SchedcError
from schedc.forking import lock_for
from schedc.functions.calling import Call, arrays_among
from schedc.functions.interface import Interface
from schedc.handles.procedure import Procedure
from schedc.ir.nodes import Proc
from schedc.runtime.call_support import built_in, words
from schedc.runtime.foreign import Watchers
from schedc.runtime.in_process import Loaded


class Variant(NamedTuple):
    """The kernel for one choice of element types."""

    kernel: Loaded
    zeroed: list[str]  # the outputs that it may read, or leave partly unwritten


class Function(ABC):
    """A kernel as a function: it takes its inputs, and allocates and returns its outputs."""

    _most_threads = 0  # no limit

    def __init__(self, interface: Interface, model: Proc) -> None:
        self._interface, self._model = interface, model
        self._variants: dict[Proc, Variant] = {}
        self._call: Callable[..., Any] = self._slow_call
        self.__name__ = interface.name
        self.__signature__ = interface.signature()

    if TYPE_CHECKING:

        def __call__(self, /, *args: Any, **kwargs: Any) -> Any: ...

    else:
        __call__ = property(attrgetter("_call"))  # a Python frame would double a call's cost

    def procedure_for(self, /, *args: Any, **kwargs: Any) -> Procedure:
        """The scheduled procedure that a call with these arguments runs."""
        with self._named_errors():
            proc = self._checked(args, kwargs)[0]
        return self._procedure(proc)

    @abstractmethod
    def _choose(self, types: Mapping[str, str]) -> Proc:
        """The procedure, scheduled or not, for arrays whose dtypes have these names."""

    @abstractmethod
    def _procedure(self, proc: Proc) -> Procedure:
        """What runs for a procedure that `_choose` gave."""

    @abstractmethod
    def _load(self, proc: Proc) -> Variant: ...

    def _checked(self, args: Any, kwargs: Any) -> tuple[Proc, Call]:
        given = self._interface.bind(args, kwargs)
        found = arrays_among(given, self._model)
        proc = self._choose({name: array.dtype.name for name, array in found.items()})
        return proc, Call(self._interface, proc, given, found)

    def _slow_call(self, /, *args: Any, **kwargs: Any) -> Any:
        with self._named_errors():
            proc, call = self._checked(args, kwargs)
        kernel, zeroed = self._variants.get(proc) or self._add_variant(proc)
        with self._named_errors():
            arguments = call.arguments(zeroed)
        with nullcontext() if kernel.binary.is_reentrant else kernel.lock():
            kernel.run(arguments)
        return call.result()

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except SchedcError as error:
            error.operation = self._interface.name
            raise

    def _add_variant(self, proc: Proc) -> Variant:
        with lock_for("first call"):
            if proc not in self._variants:
                self._variants[proc] = self._load(proc)
                self._call = self._compiled_call(self._slow_call)
        return self._variants[proc]

    def _compiled_call(
        self, slow_call: Callable[..., Any], watchers: Watchers = ()
    ) -> Callable[..., Any]:
        """The built-in function of fast_function.c, over the kernels that are loaded.

        With `watchers` it is an operator's, and takes only plain tensors, while those are idle.
        """
        usable = [
            variant
            for variant in list(self._variants.values())  # another thread may add one
            if variant.kernel.description and variant.kernel.binary.is_reentrant
        ]
        if not usable or (support := usable[0].kernel.support) is None:
            return slow_call
        interface = self._interface
        positions = {p.name.text: at for at, p in enumerate(self._model.params)}

        def bits(names: list[str]) -> int:
            return sum(1 << positions[name] for name in names)

        rows = [(ctypes.addressof(v.kernel.description), bits(v.zeroed)) for v in usable]
        tables = [
            words([positions[name] for name in interface.arguments]),
            words([positions[name] for name in interface.outputs]),
            words([word for row in rows for word in row]),
        ]
        head = [id(slow_call), id(watchers) if watchers else 0]
        head += bits(interface.arguments), bits(interface.batched)
        counts = [len(interface.arguments), len(interface.outputs), len(usable)]
        description = words([*head, *counts, *map(ctypes.addressof, tables)])
        return built_in(support.schedc_function, description, tables, usable, slow_call, watchers)

    def __repr__(self) -> str:
        interface = self._interface
        result = f" -> {', '.join(interface.outputs)}" if interface.outputs else ""
        return f"<function {interface.name}({', '.join(interface.arguments)}){result}>"

    def __copy__(self) -> Function:
        return self

    def __deepcopy__(self, memo: object) -> Function:
        return self
