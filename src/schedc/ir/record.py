"""Records: slotted dataclasses that are quick to declare, to make and to copy.

Importing `dataclasses` and declaring the compiler's classes with it takes as long as a short
schedule does. To mypy, and to the functions of that module, a record is still a dataclass. It is
frozen for mypy alone, since freezing at run time makes each instance several times slower to make.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from operator import attrgetter
from types import FunctionType
from typing import TYPE_CHECKING, Any, TypeVar, dataclass_transform

T = TypeVar("T")

if TYPE_CHECKING:
    from dataclasses import replace as replace
else:

    def replace(original, /, **changes):
        """A copy of a record with other values in some fields."""
        kind = type(original)
        values = list(kind._values(original))
        for name, value in changes.items():
            values[kind._positions[name]] = value
        return kind(*values)


@dataclass_transform(frozen_default=True)
def record(
    *, eq: bool = True, frozen: bool = True, kw_only: bool = False
) -> Callable[[type[T]], type[T]]:
    """The fields of a `kw_only` record come after those of its subclasses. `frozen` is for mypy."""

    def declare(draft: Any) -> Any:
        members = {k: v for k, v in vars(draft).items() if k not in ("__dict__", "__weakref__")}
        own = [n for n, text in draft.__annotations__.items() if not text.startswith("ClassVar")]
        defaults = {name: members.pop(name) for name in own if name in members}
        defaults = getattr(draft, "_defaults", {}) | defaults
        leading = (*getattr(draft, "__match_args__", ()), *(() if kw_only else own))
        names = tuple(dict.fromkeys((*leading, *getattr(draft, "_positions", ()), *own)))
        members |= {
            "__slots__": tuple(own),
            "__qualname__": draft.__qualname__,
            "__match_args__": leading,
            "__dataclass_fields__": _DataclassFields(),
            "_defaults": defaults,
            "_positions": {name: position for position, name in enumerate(names)},
            "_values": staticmethod(_getter(names)),
        }
        if "__init__" not in members:
            members["__init__"] = _initializer(draft.__qualname__, names, defaults)
        if eq and "__eq__" not in members:
            members |= _equality(attrgetter(*leading))
        return type(draft.__name__, draft.__bases__, {"__repr__": _shown} | members)

    return declare


def _getter(names: tuple[str, ...]) -> Callable[[Any], tuple[Any, ...]]:
    return attrgetter(*names) if names[1:] else lambda self: (getattr(self, names[0]),)


@cache
def _template(count: int) -> FunctionType:
    """Compiling is the slow part, so records with as many fields share this and rename it."""
    names = [f"field{k}" for k in range(count)]
    scope: dict[str, FunctionType] = {}
    stores = "; ".join(f"self.{name} = {name}" for name in names)
    exec(f"def __init__(self, {', '.join(names)}): {stores}", scope)
    return scope["__init__"]


def _initializer(owner: str, names: tuple[str, ...], defaults: dict[str, Any]) -> FunctionType:
    code = _template(len(names)).__code__.replace(
        co_qualname=f"{owner}.__init__", co_names=names, co_varnames=("self", *names)
    )
    return FunctionType(code, {}, argdefs=tuple(defaults[n] for n in names if n in defaults))


def _equality(key: Callable[[Any], object]) -> dict[str, Any]:
    def equals(self: object, other: object) -> bool:
        return type(other) is type(self) and key(self) == key(other)

    return {"__eq__": equals, "__hash__": lambda self: hash(key(self))}


def _shown(self: Any) -> str:
    values = [repr(getattr(self, name)) for name in self.__match_args__]
    return f"{type(self).__name__}({', '.join(values)})"


class _DataclassFields:
    """What `dataclasses.fields` and `replace` look for, made when they first ask."""

    found: Any = None

    def __get__(self, instance: object, kind: Any) -> Any:
        from dataclasses import make_dataclass

        self.found = self.found or vars(make_dataclass(kind.__name__, kind._positions))
        return self.found["__dataclass_fields__"]
