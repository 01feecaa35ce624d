"""A history as a Python module that takes the same steps."""

from __future__ import annotations

import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from itertools import groupby, pairwise
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from schedc.cursors.history import Step, Version
from schedc.errors import SchedcError, UnsupportedError
from schedc.handles.cursors import Cursor
from schedc.handles.display.routes import expression_route, quoted, route
from schedc.handles.fragments import FormattedExprStr
from schedc.handles.indices import Expression
from schedc.ir.nodes import Alloc, Call, Param, Proc
from schedc.ir.pickling import home_of
from schedc.ir.printing import proc_text
from schedc.ir.traverse import exprs_in, walk_expr, walk_stmts

if TYPE_CHECKING:
    from schedc.handles.procedure import Procedure

_WIDTH = 96


def module_text(versions: Sequence[Version]) -> str:
    script = _Script()
    script.define("schedule", versions)
    imports = [_import_line(*each) for each in sorted(script.imports.items())]
    head = [f'"""A schedule of `{versions[0].proc.name}`."""', "\n".join(imports)]
    *helpers, main = script.functions
    constants = "\n".join(script.constants)  # after the helpers, since one may call a helper
    opening = "\n\n".join(filter(None, head if helpers else [*head, constants]))
    parts = [opening, *helpers, constants if helpers else "", main]
    return "\n\n\n".join(filter(None, parts)) + "\n"


def _import_line(module: str, names: set[str]) -> str:
    line = f"from {module} import {', '.join(sorted(names))}"
    listed = "".join(f"    {name},\n" for name in sorted(names))
    return line if len(line) <= _WIDTH else f"from {module} import (\n{listed})"


class _Script:
    """The parts of the module. A value that Python text cannot give is an `UnsupportedError`."""

    def __init__(self) -> None:
        self.imports: dict[str, set[str]] = defaultdict(set)
        self.constants: list[str] = []
        self.functions: list[str] = []
        self._names: dict[int, str] = {}  # by the identity of what they name
        self._taken = {"p", "schedule", "float"}

    def define(self, name: str, versions: Sequence[Version]) -> None:
        body = textwrap.indent("\n".join([*self._lines(versions), "return p"]), "    ")
        self.functions.append(f"def {name}(p):\n{body}")

    def _lines(self, versions: Sequence[Version]) -> Iterator[str]:
        """A library call is one line if it can be written down, and else the steps beneath it."""
        moves = [(old, new, new.step) for old, new in pairwise(versions) if new.step]
        for _, group in groupby(moves, lambda move: id(move[2].within or move[2])):
            run = list(group)
            if outer := run[0][2].within:
                with suppress(UnsupportedError):
                    yield self._line(outer, run[0][0], run[-1][1])
                    continue
            for _, parts in groupby(run, lambda move: id(move[2])):
                (old, _, step), *_ = steps = list(parts)
                yield self._line(step, old, steps[-1][1])

    def _line(self, step: Step, old: Version, new: Version) -> str:
        if step.remark is not None:
            printable = "".join(c if c.isprintable() else " " for c in step.remark)
            return textwrap.indent(textwrap.fill(printable, _WIDTH - 2), "# ")
        call = step.call
        given = [*call.args, *call.kwargs.values()] if call else []
        p: Any = next((value for value in given if getattr(value, "_version", None) is old), None)
        if not call or p is None or call.made is not new.proc:
            raise UnsupportedError(f"the step `{step}` cannot be taken again", at=step.caller)
        args = [self.value(value, p) for value in call.args]
        args += [f"{name}={self.value(value, p)}" for name, value in call.kwargs.items()]
        if call.function.__qualname__.startswith("Procedure."):
            function = f"{args.pop(0)}.{step.name}"
        else:
            function = self._imported(call.function, step.name)
        start = f"p{', *_' * call.gives_several} = {function}("
        if len(line := f"{start}{', '.join(args)})") <= _WIDTH:
            return line
        return "\n".join([start, *(f"    {arg}," for arg in args), ")"])

    def value(self, value: Any, p: Procedure) -> str:
        """Python that gives the value, where `p` is the procedure."""
        match value:
            case Enum():
                return f"{self._imported(type(value), type(value).__name__)}.{value.name}"
            case str():
                return quoted(value)
            case None | bool():
                return repr(value)
            case Integral():
                return str(int(value))
            case Real():
                text = repr(float(value))
                return text if text[-1].isdigit() else f'float("{text}")'
            case list() | tuple() | range():
                items = ", ".join(self.value(item, p) for item in value)
                return (
                    f"({items}{',' * (len(value) == 1)})" if type(value) is tuple else f"[{items}]"
                )
            case Mapping():
                pairs = (f"{self.value(k, p)}: {self.value(v, p)}" for k, v in value.items())
                return f"{{{', '.join(pairs)}}}"
            case Cursor():
                return self._cursor(value, p)
            case Expression():
                return self._fragment("_", [value._node], p)
            case FormattedExprStr():
                return self._fragment(value._text, value._holes, p)
            case _ if isinstance(value, type(p)):
                return "p" if value._ir is p._ir else self._procedure(value, p)
        return self._object(value, p)

    def _cursor(self, cursor: Cursor, p: Procedure) -> str:
        if not cursor:
            return f"{self._imported(type(cursor), 'InvalidCursor')}()"
        try:
            return route(p.forward(cursor))
        except SchedcError:
            raise UnsupportedError(f"{cursor!r} is no longer in `{p.name()}`") from None

    def _fragment(self, text: str, holes: Sequence[Any], p: Procedure) -> str:
        text, cursors = expression_route(text, holes, p)
        if not cursors:
            return quoted(text)
        maker = self._imported(FormattedExprStr, "FormattedExprStr")
        return f"{maker}({', '.join([quoted(text), *cursors])})"

    def _procedure(self, value: Procedure, p: Procedure) -> str:
        """A version of a callee is made from that callee, since `call_eqv` needs its lineage."""
        first, *later = versions = value._version.ancestry()
        origin = None
        for call in (s for s in walk_stmts(p._ir.body) if isinstance(s, Call)):
            callee = p._of(call.callee)
            if not origin and callee._version.descends_from(first):
                origin = f"p.find({quoted(f'{callee.name()}(_)')}).subproc()"
                origin += ".history().origin" * (callee._version is not first)
        if not origin or (value.is_instr() and not later):
            home = home_of(value, value.name())
            if home and home[0] != "__main__":
                return self._imported(value, value.name())
            origin = self._from_source(first.proc.memo["handle"], p)
        if not later:
            return origin
        if id(value) not in self._names:
            self.define(self._new_name(value, f"schedule_{value.name()}"), versions)
        return f"{self._names[id(value)]}({origin})"

    def _from_source(self, value: Procedure, p: Procedure) -> str:
        if id(value) not in self._names:
            named = {name: self._captured(each, p) for name, each in _captures(value._ir).items()}
            names = ", ".join(f"{quoted(name)}: {text}" for name, text in named.items())
            args = [f'"""\n{proc_text(value._ir)}\n"""']
            if info := value._ir.instr:
                args += [quoted(info.template), quoted(info.c_global), f"scope={info.scope!r}"]
                args += [f"requires={list(info.requires)}", f"reads_operands={info.reads_operands}"]
            maker = "instr_from_source" if info else "proc_from_source"
            self.imports["schedc"].add(maker)
            listed = "".join(f"    {arg},\n" for arg in [*args, f"names={{{names}}}"])
            self.constants.append(f"{self._new_name(value, value.name())} = {maker}(\n{listed})")
        return self._names[id(value)]

    def _captured(self, value: Any, p: Procedure) -> str:
        return self._from_source(p._of(value), p) if type(value) is Proc else self._object(value, p)

    def _object(self, value: Any, p: Procedure) -> str:
        """What pickles as a call, such as a platform, is that call. Anything else is imported."""
        if id(value) not in self._names:
            with suppress(TypeError, ValueError):
                function, args = value.__reduce_ex__(2)
                listed = ", ".join(self.value(arg, p) for arg in args)
                call = f"{self._imported(function, function.__name__)}({listed})"
                self.constants.append(
                    f"{self._new_name(value, type(value).__name__.upper())} = {call}"
                )
        name = getattr(value, "__name__", None) or getattr(value, "name", "")
        return self._imported(value, str(name() if callable(name) else name))

    def _imported(self, value: Any, name: str) -> str:
        if id(value) not in self._names:
            home = home_of(value, name) if hasattr(value, "__module__") else None
            if not home:
                raise UnsupportedError(
                    f"a script cannot name {value!r}", hint="define it at the top of a module"
                )
            module, name = home
            alias = self._new_name(value, name)
            self.imports[_public(module, name)].add(name if alias == name else f"{name} as {alias}")
        return self._names[id(value)]

    def _new_name(self, value: object, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        self._names[id(value)] = name
        return name


def _public(module: str, name: str) -> str:
    """The best known module that gives the same thing by this name."""
    value, package = getattr(sys.modules[module], name), module.rpartition(".")[0]
    homes = ["schedc.authoring.primitives", "schedc.authoring.cursors", "schedc", package]
    holds = (home for home in homes if vars(sys.modules.get(home, sys)).get(name) is value)
    return next(holds, module)


def _captures(ir: Proc) -> dict[str, Any]:
    """The memories, configs, externs and procedures that its text names."""
    stmts = list(walk_stmts(ir.body))
    nodes = [*ir.params, *stmts, *exprs_in(stmts), *(e for a in ir.asserts for e in walk_expr(a))]
    named = [n.mem for n in nodes if isinstance(n, Param | Alloc) and n.mem]
    named += [
        getattr(n, field) for n in nodes for field in ("config", "function") if hasattr(n, field)
    ]
    callees = {s.callee.name: s.callee for s in stmts if isinstance(s, Call)}
    return {each.name(): each for each in named} | callees
