"""Write the public names and signatures to tests/api.txt: `python tools/list_api.py`.

A name is described under the first module that offers it. Later modules only list it.
"""

import enum
import inspect
import textwrap
from functools import cached_property
from importlib import import_module
from pathlib import Path

from schedc import Procedure

LISTING = Path(__file__).parents[1] / "tests" / "api.txt"

# Every other module is private.
PUBLIC_MODULES = [
    "schedc",
    *(
        f"schedc.{name}"
        for name in """
        errors authoring.cursors authoring.primitives authoring.extern authoring.gpu
        authoring.arguments authoring.history authoring.memory authoring.queries
        API API_cursors API_scheduling API_types cli main sequences tuning
        core.extern core.gpu core.memory frontend.pyparser frontend.syntax
        libs.externs libs.memories
        platforms platforms.kit platforms.portable platforms.x86 platforms.neon platforms.sve
        platforms.sve_vla platforms.sve_vls platforms.rvv platforms.helium platforms.hexagon
        platforms.amx platforms.sme platforms.gemmini
        platforms.ascend platforms.gpu platforms.sve.platforms platforms.rvv.platforms
        stdlib.scheduling stdlib.analysis stdlib.auto stdlib.blocking stdlib.nests
        stdlib.gpu stdlib.prefetch stdlib.vectorize
        stdlib.higher_order stdlib.inspection stdlib.range_analysis stdlib.rc_wrappers
        stdlib.stdlib stdlib.halide_scheduling_ops
        """.split()  # noqa: SIM905
    ),
]


def public_members(module):
    """What `import *` gives, and for the package also its errors and what it loads on first use."""
    names = {*getattr(module, "__all__", ()), *getattr(module, "_LAZY", ())}
    if not names or module.__name__ == "schedc":
        names |= {n for n, v in vars(module).items() if not n.startswith("_") and is_ours(v)}
    return {name: getattr(module, name) for name in sorted(names)}


def is_ours(value):
    return getattr(value, "__module__", "").startswith("schedc")


class Text(str):
    __repr__ = str.__str__


def signature(function):
    """Without annotations, and with no default that prints unlike from run to run."""

    def plain(parameter):
        default = parameter.default
        if default is not parameter.empty and not isinstance(default, int | float | str | None):
            default = Text(default if default in ((), [], {}) else "...")
        return parameter.replace(annotation=parameter.empty, default=default)

    return str(inspect.Signature(map(plain, inspect.signature(function).parameters.values())))


def class_lines(name, cls, public):
    """Its public bases, and the members that it does not owe to them."""
    bases = [b for b in cls.__mro__[1:] if id(b) in public or b.__module__ == "builtins"]
    nearest = [b.__name__ for b in bases if not any(b in other.__mro__[1:] for other in bases)]
    own = [c for c in cls.__mro__ if c not in bases and is_ours(c)]
    members = {field: None for c in own for field in inspect.get_annotations(c)}
    members |= {key: value for c in reversed(own) for key, value in vars(c).items()}
    is_built_by_users = inspect.isfunction(members.get("__init__")) and not is_made_for_you(cls)
    lines = [f"class {name}({', '.join(nearest)})"]
    if hasattr(cls, "_fields") or (is_built_by_users and not issubclass(cls, enum.Enum)):
        lines.append(f"    __init__{signature(cls)}")
    for key, value in sorted(members.items()):
        if not key.startswith("_") and not any(hasattr(base, key) for base in bases):
            is_method = inspect.isroutine(value) and not isinstance(value, cached_property)
            lines.append(f"    {key}{signature(getattr(cls, key)) if is_method else ''}")
    return lines


def is_made_for_you(cls):
    """Its constructor takes the compiler's own values, and is no part of the promise."""
    is_handle = cls.__module__.startswith("schedc.handles") and cls.__name__ != "FormattedExprStr"
    return is_handle or cls.__name__ in ("Config", "Function", "Kernel", "Located")


def description(name, value, public):
    if isinstance(value, Procedure):
        return [f"{name}({', '.join(arg.name() for arg in value.args())})"]
    if inspect.isclass(value) and is_ours(value):
        return class_lines(name, value, public)
    return [name + signature(value) if inspect.isfunction(inspect.unwrap(value)) else name]


def generate():
    modules = {name: public_members(import_module(name)) for name in PUBLIC_MODULES}
    public = {id(value) for members in modules.values() for value in members.values()}
    lines, described = ["# Made by tools/list_api.py. What is listed here stays."], set()
    for module, members in modules.items():
        lines += ["", f"[{module}]"]
        again = [name for name, value in members.items() if (name, id(value)) in described]
        for name, value in members.items():
            if name not in again:
                lines += description(name, value, public)
                described.add((name, id(value)))
        lines += textwrap.wrap(" ".join(again), 100, initial_indent="+ ", subsequent_indent="+ ")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    LISTING.write_text(generate(), encoding="utf-8")
