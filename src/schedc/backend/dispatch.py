"""One library built for several x86 targets, behind functions that pick the best at run time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from schedc.backend import cexpr, cstmt, header
from schedc.backend.context_struct import ContextStruct
from schedc.backend.emit import HOSTED_C
from schedc.backend.library import Library
from schedc.backend.names import exported_name, runtime_names
from schedc.errors import SchedcTypeError
from schedc.ir.nodes import Proc
from schedc.ir.traverse import reachable_procs


class Variant(NamedTuple):
    name: str
    procs: Sequence[Proc]
    cpu_features: Sequence[str]  # as `__builtin_cpu_supports` names them


class Dispatched(NamedTuple):
    header: str
    dispatcher: str  # to be built with no instruction-set flags
    sources: dict[str, str]  # by variant, each to be built with its own


def emit_dispatched(variants: Sequence[Variant], header_name: str) -> Dispatched:
    """The variants come best first. Each exports `f_NAME`, and `f` calls the first that can run."""
    stem = header.stem_of(header_name)
    context = ContextStruct(reachable_procs(p for v in variants for p in v.procs), stem)
    libraries = {
        v.name: Library(v.procs, stem, HOSTED_C, suffix=f"_{v.name}", context_struct=context)
        for v in variants
    }
    _check_interchangeable(libraries)
    first = libraries[variants[0].name]
    declarations = [
        *first.public_types(),
        f"// The code that this CPU runs: {', '.join(libraries)}, or NULL if it can run none.\n"
        f"const char *{stem}_target(void);",
    ]
    definitions = [_chooser(variants), _reporter(stem, variants)]
    exported, taken = [f"{stem}_target"], runtime_names(first.exports)
    for procs in zip(*(library.exports for library in libraries.values())):
        versions = [library.prototype(p) for library, p in zip(libraries.values(), procs)]
        public = first.prototype(procs[0])._replace(name=exported_name(procs[0].name, taken))
        heads = "\n".join(f"{function.head()};" for function in (public, *versions))
        declarations.append(f"{header.description(procs[0])}\n{heads}")
        definitions.append(str(_dispatching(public, [version.name for version in versions])))
        exported += [function.name for function in (public, *versions)]
    if clashes := sorted({name for name in exported if exported.count(name) > 1}):
        raise SchedcTypeError(
            f"the dispatcher needs the name `{clashes[0]}`, which a procedure has",
            hint="rename that procedure",
        )
    opening = f'#include "{header_name}"\n\n#include <stdio.h>\n#include <stdlib.h>'
    return Dispatched(
        header.header_text(stem, declarations),
        cstmt.sections([header.BANNER, opening, *definitions]),
        {name: library.source(header_name) for name, library in libraries.items()},
    )


def _check_interchangeable(libraries: dict[str, Library]) -> None:
    contracts = {
        name: [header.description(proc) for proc in library.exports]
        for name, library in libraries.items()
    }
    (first, expected), *others = contracts.items()
    for name, found in others:
        if differences := [c for c in expected + found if (c in expected) != (c in found)]:
            raise SchedcTypeError(
                f"`{first}` and `{name}` must export the same procedures, with the same "
                "signatures and asserts, but only one has each of these:\n"
                + "\n".join(differences),
                hint="state in the algorithm what any of the schedules asserts",
            )


def _chooser(variants: Sequence[Variant]) -> str:
    lines = ["__builtin_cpu_init();  // in case a constructor calls us before the runtime's own"]
    for number, variant in enumerate(variants):
        tests = [f"__builtin_cpu_supports({cexpr.string(f)})" for f in variant.cpu_features]
        if not tests:
            lines.append(f"return {number};")
            break
        lines.append(f"if ({_AND.join(tests)}) return {number};")
    else:
        lines.append(f"return {len(variants)};")
    body = "".join(f"{cstmt.INDENT}{line}\n" for line in lines)
    return f"static int schedc_choice(void) {{\n{body}}}"


_AND = f" &&\n{cstmt.INDENT * 2}"


def _reporter(stem: str, variants: Sequence[Variant]) -> str:
    names = ", ".join([*(cexpr.string(v.name).text for v in variants), "NULL"])
    return (
        f"const char *{stem}_target(void) {{\n"
        f"    static const char *const names[] = {{{names}}};\n"
        "    return names[schedc_choice()];\n}"
    )


def _dispatching(public: cstmt.Function, versions: list[str]) -> cstmt.Function:
    # Numbered, so that no parameter hides a function that is called here.
    parameters = [p._replace(name=f"schedc_a{k}") for k, p in enumerate(public.parameters)]
    args = ", ".join(p.name for p in parameters)
    cases = [f"case {k}: {version}({args}); return;" for k, version in enumerate(versions)]
    message = cexpr.string(f"{public.name} has no code for this CPU\n")
    body: list[cstmt.Stmt] = [
        cstmt.Scope([*map(cstmt.Text, cases)], "switch (schedc_choice())"),
        cstmt.Text(f"fputs({message}, stderr);\nabort();"),
    ]
    return public._replace(parameters=parameters, body=body)
