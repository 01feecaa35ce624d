"""Pickling a procedure's IR.

Memories, configs and externs compare by identity, so each is restored as the very object if the
receiving process has it, and is otherwise rebuilt, once.
"""

from __future__ import annotations

import importlib
import io
import pickle
import sys
import uuid
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from schedc.errors import LimitError, SchedcTypeError
from schedc.ir.config import Config
from schedc.ir.expansion import require_walkable
from schedc.ir.extern import Extern
from schedc.ir.memory import Memory
from schedc.ir.nodes import Proc

Home = tuple[str, str]
"""A module, and the name of one of its variables."""

_tokens: WeakKeyDictionary[Any, str] = WeakKeyDictionary()
_objects: WeakValueDictionary[str, Any] = WeakValueDictionary()


def dump_proc(proc: Proc) -> bytes:
    file = io.BytesIO()
    try:
        _Pickler(file, pickle.HIGHEST_PROTOCOL).dump(proc)
    except RecursionError:
        raise LimitError(f"`{proc.name}` is nested too deeply to pickle") from None
    return file.getvalue()


def load_proc(data: bytes) -> Proc:
    proc: Proc = pickle.loads(data)
    require_walkable(proc)
    return proc


class _Pickler(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        is_memory = isinstance(obj, type) and issubclass(obj, Memory)
        if not is_memory and not isinstance(obj, Config | Extern):
            return NotImplemented
        token = _tokens.setdefault(obj, uuid.uuid4().hex)
        _objects[token] = obj
        home = home_of(obj, obj.__name__ if is_memory else obj.name())
        importable = home and home[0] != "__main__"
        return _restore, (token, home, None if importable else _by_value(obj))


def home_of(obj: Any, name: str) -> Home | None:
    """A module-level variable that holds the object, by preference in its class's module."""
    own = sys.modules.get(obj.__module__)
    for variable, value in vars(own).items() if own else ():
        if value is obj:
            return obj.__module__, variable
    modules = list(sys.modules.items())
    holders = [key for key, module in modules if getattr(module, "__dict__", {}).get(name) is obj]
    return (min(holders, key=lambda key: key == "__main__"), name) if holders else None


def _by_value(obj: Any) -> bytes | None:
    try:
        dumps = importlib.import_module("cloudpickle").dumps
    except ImportError:
        dumps = pickle.dumps
    try:
        data: bytes = dumps(obj)
    except (pickle.PicklingError, AttributeError, TypeError):
        return None  # this process, and any forked from it, can still restore it by its token
    return data


def _restore(token: str, home: Home | None, data: bytes | None) -> Any:
    obj = _objects.get(token)
    if obj is None and home:
        try:
            obj = getattr(importlib.import_module(home[0]), home[1], None)
        except ImportError:
            obj = None
    if obj is None and data is None:
        raise SchedcTypeError(
            "a pickled procedure uses a memory, config or extern that this process cannot import",
            hint="define it at the top of a module, or install cloudpickle where it is pickled",
        )
    if obj is None and data is not None:
        obj = pickle.loads(data)
    _objects[token] = obj
    _tokens.setdefault(obj, token)
    return obj
