"""Running users' files, and finding what they export."""

from __future__ import annotations
import __future__

import inspect
import os
import sys
from pathlib import Path
from types import ModuleType

from schedc.errors import SchedcTypeError, SchedcValueError, entry_point
from schedc.handles.procedure import Procedure


@entry_point
def load_user_code(path: str | os.PathLike[str]) -> ModuleType:
    """Run a file as a module, as if it began with `from __future__ import annotations`."""
    file = Path(path).absolute()
    try:
        source = file.read_bytes()
    except OSError as error:
        raise SchedcValueError(f"cannot read {path}: {error.strerror}") from None
    code = compile(source, str(file), "exec", __future__.annotations.compiler_flag, True)
    # Dataclasses and pickling look a module up by name, which must not hide one such as `select`.
    name = file.stem
    while name in sys.modules or name in sys.stdlib_module_names:
        name += "_"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(file)
    exec(code, vars(module))
    return module


def _exported_values(module: ModuleType) -> dict[str, object]:
    names = vars(module).get("__all__", vars(module))
    if missing := [name for name in names if not hasattr(module, name)]:
        raise SchedcValueError(
            f"`__all__` of {module.__name__} lists `{missing[0]}`, which it does not define"
        )
    return {name: getattr(module, name) for name in names if not name.startswith("_")}


@entry_point
def get_procs_from_module(user_module: ModuleType) -> list[Procedure]:
    """The procedures, not instructions, in its `__all__`, or else among its public names."""
    values = _exported_values(user_module).values()
    return [value for value in values if isinstance(value, Procedure) and not value.is_instr()]


def procs_for_platform(module: ModuleType, platform_name: str) -> list[Procedure]:
    """What the module exports for one platform.

    If it exports a function `schedule(platform)`, the procedures that this returns take the place
    of those with the same names.
    """
    procs = get_procs_from_module(module)
    schedule = _exported_values(module).get("schedule")
    if not inspect.isfunction(schedule) or [*inspect.signature(schedule).parameters][:1] != [
        "platform"
    ]:
        return procs
    from schedc import platforms

    result = schedule(platforms.get(platform_name))
    scheduled = list(result) if isinstance(result, list | tuple) else [result]
    if not all(isinstance(p, Procedure) for p in scheduled):
        raise SchedcTypeError(
            f"`schedule` of {module.__name__} returned {type(result).__name__}",
            hint="return a procedure, or a list of them",
        )
    names = {p.name() for p in scheduled}
    return [p for p in procs if p.name() not in names] + scheduled


def imported_files() -> list[str]:
    """The file of every module that has been loaded."""
    files = [getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()]]
    return sorted({os.path.abspath(f) for f in files if isinstance(f, str) and os.path.isfile(f)})
