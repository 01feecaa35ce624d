"""A list of procedures as one C source file and its header."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from schedc.backend import cstmt, functions, header
from schedc.backend.context_struct import ContextStruct
from schedc.backend.contracts import CHECK_DEFINITIONS, CHECKS_MACRO
from schedc.backend.cstmt import sections
from schedc.backend.ctext import identifiers
from schedc.backend.foreign import ForeignCode
from schedc.backend.frame import SourceFile, Spelling
from schedc.backend.names import Names, exported_name
from schedc.backend.scalar import routines_named_in, support_code
from schedc.backend.signatures import is_unpacked, public_parameters, window_struct
from schedc.errors import SchedcTypeError
from schedc.ir.nodes import Call, Proc
from schedc.ir.precision import settle_precision
from schedc.ir.traverse import reachable_procs, walk_stmts

_RENAMED = "// Named {} here, since the C that it is built with has its own name.\n"

_ALLOWANCES = """\
// A procedure may make a test whose result is fixed, and read elements that it has not written.
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#else
#pragma GCC diagnostic ignored "-Warray-bounds"  // in code that is proved never to run
#endif"""


class Library:
    """Emits the procedures when made. `suffix` goes after each exported name."""

    def __init__(
        self,
        procs: Iterable[Proc],
        stem: str,
        dialect: Spelling,
        *,
        with_checks: bool = True,
        suffix: str = "",
        context_struct: ContextStruct | None = None,
    ) -> None:
        listed = sorted((p for p in dict.fromkeys(procs) if p.instr is None), key=lambda p: p.name)
        emitted = emitted_procs(listed)
        self._foreign = ForeignCode(list(map(settle_precision, emitted)), dialect)
        declared = self._foreign.declared
        _check_distinct_names(emitted, declared)
        self.stem, self._suffix = stem, suffix
        self.exports = {proc: exported_name(proc.name + suffix, declared) for proc in listed}
        self.file = SourceFile(
            dialect, context_struct or ContextStruct(reachable_procs(listed), stem)
        )
        self.file.members = self._foreign.members | identifiers(
            self.file.context_struct.definition()
        )
        self._file_names = {*self.exports.values(), header.guard_of(stem), f"{stem}_Context"}
        self._file_names |= declared | self._foreign.spelled
        self._names = Names(self._file_names, file_level=True)
        self._name_functions(emitted)
        self._checkers = {p: self._declare(f"{p.name}_check") for p in listed if with_checks}
        self._checks: dict[Proc, cstmt.Function] = {}
        self._definitions: list[str] = []
        for proc in emitted:
            texts = self._define(proc)
            if self.file.captured - self._file_names:
                self._file_names |= self.file.captured
                texts = self._define(proc)
            self._definitions += texts

    def _declare(self, wish: str) -> str:
        name = self._names.declare(wish)
        self._file_names.add(name)
        return name

    def _name_functions(self, procs: list[Proc]) -> None:
        called = {callee for proc in procs for callee in called_procs(proc)}
        for proc in procs:
            if proc not in self.exports:
                name = self._declare(proc.name)
            elif proc in called or any(map(is_unpacked, proc.params)):
                name = self._declare(f"{proc.name}_body")
            else:
                name = self.exports[proc]
            self.file.function_names[proc] = name

    def _define(self, proc: Proc) -> list[str]:
        file, public_name, taken = self.file, self.exports.get(proc), self._file_names
        body = functions.body_function(file, proc, taken)
        if body.name == public_name and file.demands[proc].may_fail:
            file.function_names[proc] = self._declare(f"{proc.name}_body")
        is_own_entry = public_name == file.function_names[proc]
        own = file.dialect.specifiers(proc, is_own_entry)
        specifiers = " ".join([*functions.function_attributes(proc), own]).strip()
        body = body._replace(name=file.function_names[proc], specifiers=specifiers)
        parts = file.dialect.definitions(proc, body)
        if public_name and not is_own_entry:
            parts.append(functions.entry_function(file, proc, taken, public_name))
        if public_name and (checker := self._checkers.get(proc)):
            self._checks[proc] = functions.checking_function(
                file, proc, taken, checker, public_name
            )
            parts[-1] = functions.with_checks(parts[-1], checker)
        first, *rest = map(str, parts)
        return [first if public_name else f"{header.description(proc)}\n{first}", *rest]

    def prototype(self, proc: Proc) -> cstmt.Function:
        context_type = self.file.context_struct.pointer_type
        names = Names([header.guard_of(self.stem), f"{self.stem}_Context"])
        parameters = public_parameters(self.file.dialect, proc, context_type, names)
        attributes = self.file.dialect.function_attributes
        return cstmt.Function(self.exports[proc], parameters, specifiers=attributes)

    def _public_structs(self) -> list[str]:
        structs = [
            window_struct(proc, p) for proc in self.exports for p in proc.params if p.is_window
        ]
        return sorted({struct.definition() for struct in structs})

    def public_types(self) -> list[str]:
        return [self.file.context_struct.definition(), *self._public_structs()]

    def _declarations(self) -> list[str]:
        prototypes = [
            f"{header.description(proc)}\n"
            + _RENAMED.format(name) * (name != proc.name + self._suffix)
            + f"{self.prototype(proc).head()};"
            for proc, name in self.exports.items()
        ]
        return [*self.public_types(), *prototypes]

    def header(self) -> str:
        return header.header_text(self.stem, self._declarations())

    def source(self, header_name: str) -> str:
        return self._source(f'#include "{header_name}"')

    def standalone(self) -> str:
        """The source, with the header's declarations in the place of its #include."""
        declarations = self._inline_declarations()
        return self._source(
            sections([header.BASICS, header.scalar_typedefs(declarations), declarations])
        )

    def _inline_declarations(self) -> str:
        return sections(self._declarations())

    def _source(self, opening: str) -> str:
        dialect = self.file.dialect
        private_structs = sorted(self.file.window_structs.difference(self._public_structs()))
        checks = [CHECK_DEFINITIONS, *map(str, self._checks.values())]
        checks = [f"#ifdef {CHECKS_MACRO}\n{sections(checks)}#endif"] if self._checks else []
        code = sections([*private_structs, *self._foreign.globals, *checks, *self._definitions])
        support = support_code(routines_named_in(code), dialect.helper_specifiers)
        return sections(
            [
                header.BANNER,
                dialect.preamble(),
                _ALLOWANCES,
                opening,
                "\n".join(f"#include <{name}>" for name in dialect.includes),
                dialect.prelude(),
                header.scalar_typedefs(support + code, already=sections(self._declarations())),
                support,
                code,
            ]
        )


def called_procs(proc: Proc) -> list[Proc]:
    """The procedures that it calls as C functions."""
    calls = (s for s in walk_stmts(proc.body) if isinstance(s, Call))
    return [call.callee for call in calls if call.callee.instr is None]


def emitted_procs(listed: list[Proc]) -> list[Proc]:
    """Those that need a C function, callees first. What only instructions call needs none."""
    reachable = reachable_procs(listed)
    needed = set(listed)
    for proc in reversed(reachable):
        if proc in needed:
            needed.update(called_procs(proc))
    return [proc for proc in reachable if proc in needed]


def _check_distinct_names(procs: list[Proc], taken: Collection[str]) -> None:
    seen: dict[str, Proc] = {}
    for proc in procs:
        name = exported_name(proc.name, taken)
        if (other := seen.setdefault(name, proc)) is not proc:
            raise SchedcTypeError(
                f"two procedures are named `{name}`" + " in C" * (other.name != proc.name),
                culprits=[(other, ""), (proc, "")],
                hint='give one another name with `rename(p, "...")`, or export only one',
            )
