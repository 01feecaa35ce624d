"""Write the manual's references from docstrings: `python tools/generate_reference.py`.

A primitive's docstring ends with `Example:`: a plain `def`, a blank line, then schedule lines that
rebind `p`.
"""

import inspect
import linecache
import re
import sys
import warnings
from functools import partial
from importlib import import_module
from pathlib import Path
from textwrap import dedent, indent
from typing import NamedTuple

from schedc import Procedure, SchedcWarning, proc_from_source
from schedc.authoring import primitives as offered

sys.path.insert(0, str(Path(__file__).parents[1]))

from tools.list_api import PUBLIC_MODULES, is_made_for_you, is_ours, public_members

DOCS = Path(__file__).parents[1] / "docs"
NOTICE = (
    "<!-- Made from docstrings by tools/generate_reference.py. Edit those, and run it again. -->"
)

IMPORTS = """\
from __future__ import annotations
from schedc import *
from schedc.stdlib.scheduling import *
"""

INTRODUCTION = f"""\
# The primitives

{NOTICE}

Each primitive takes a procedure and gives a new one, or refuses with a `SchedcError`. Where it
takes a [cursor](cursors.md), it also takes a [pattern](patterns.md). [Loops](loops.md) and
[buffers](buffers.md) describe the checks. In each example `p` is the procedure shown before, and
these are imported:

```py
{IMPORTS}```
"""

# Each module of schedc.rewrites.catalog, and the title of its section.
SECTIONS = {
    "loops": "Loops and branches",
    "buffers": "Buffers",
    "statements": "Statements",
    "expressions": "Expressions",
    "calls": "Calls and instructions",
    "noops": "No-ops",
    "configs": "Configs",
    "vectors": "Steps toward vector code",
}

# The other pages: a title, an introduction, and a pattern for the public modules that each holds.
MODULE_PAGES = {
    "library-reference.md": (
        "The library",
        "The package's own names, and the schedules that are built from "
        "[the primitives](reference.md). [Exo's library](library.md) has a page of its own.",
        r"schedc(\.errors|\.platforms|\.tuning|\.stdlib\.\w+)?",
    ),
    "authoring-reference.md": (
        "The authoring API",
        "What a library of schedules, instructions or memories is written with. "
        "[Extending](extending.md) and [cursors](cursors.md) show it in use.",
        r"schedc\.(authoring\.\w+|libs\.memories|platforms\.kit|sequences)",
    ),
}


class Example(NamedTuple):
    before: Procedure
    schedule: str
    after: Procedure


def primitives():
    """Every primitive, by name."""
    members = sorted(vars(offered).items())
    return {name: f for name, f in members if offered.is_atomic_scheduling_op(f)}


def run_example(primitive):
    _, found, example = inspect.getdoc(primitive).partition("\nExample:\n")
    if not found:
        raise ValueError(f"the docstring of `{primitive.__name__}` has no `Example:` section")
    source, _, schedule = dedent(example).partition("\n\n")
    code, file = f"{IMPORTS}{schedule}\n", f"<example of {primitive.__name__}>"
    linecache.cache[file] = (len(code), None, code.splitlines(keepends=True), file)  # for @config
    before = proc_from_source(source)
    names = {"__name__": "example", "p": before}
    with warnings.catch_warnings(action="ignore", category=SchedcWarning):
        exec(compile(code, file, "exec"), names)
    return Example(before, schedule, names["p"])


def section_of(primitive):
    return SECTIONS[primitive.__module__.rpartition(".")[2]]


def heading(name, function):
    """A call, with no annotations, and no default that prints unlike from run to run."""
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name not in ("self", "cls")]
    text = re.sub(r"<class '[\w.]*\.(\w+)'>", r"\1", f"{name}{inspect.Signature(bare)}")
    return re.sub(r"<[^<>]*>|frozenset\(\{.*?\}\)", "...", text)


def entry(name, primitive):
    prose = inspect.getdoc(primitive).partition("\nExample:\n")[0].strip()
    before, schedule, after = run_example(primitive)
    code = f"# before\n{before}\n\n# schedule\n{schedule}\n\n# after\n{after}"
    return f"### {name}\n\n`{heading(name, primitive)}`\n\n{prose}\n\n```py\n{code}\n```\n"


def primitives_page():
    index, body = ["| Section | Primitives |", "|---|---|"], []
    for title in SECTIONS.values():
        members = {name: f for name, f in primitives().items() if section_of(f) == title}
        index.append(f"| {title} | {', '.join(f'[{name}](#{name})' for name in members)} |")
        body += [f"## {title}\n", *(entry(name, f) for name, f in members.items())]
    return "\n".join([INTRODUCTION, *index, "", *body])


def described(value):
    """Its own docstring, in which a line such as `rows: how many` becomes an item of a list."""
    text = inspect.cleandoc(value.__doc__ or "")
    return re.sub(r"^([a-z_]\w*(?:, \w+)*): ", r"- `\1`: ", text, flags=re.MULTILINE)


def class_entry(name, cls, public):
    """With the members that it does not owe to a public base."""
    bases = [base for base in cls.__mro__[1:] if id(base) in public]
    own = [c for c in cls.__mro__ if is_ours(c) and not any(issubclass(b, c) for b in bases)]
    is_built = "__init__" in vars(cls) and not is_made_for_you(cls)
    parts = [f"### class {name}", f"`{heading(name, cls)}`" if is_built else "", described(cls)]
    members, plain = [], []
    for key, member in {k: v for c in reversed(own) for k, v in vars(c).items()}.items():
        if not key.startswith("_") and (inspect.isroutine(member) or isinstance(member, property)):
            member = getattr(cls, key)
            call = heading(key, member) if callable(member) else key
            if text := described(member):
                members.append(f"- `{call}`: {indent(text, '  ').lstrip()}")
            else:
                plain.append(f"`{call}`")
    members += [f"- {', '.join(plain)}"] if plain else []
    parts += f"It extends `{bases[0].__name__}`." if bases else "", "\n".join(members)
    return "\n\n".join(filter(None, parts)) + "\n"


def belongs(value, module):
    """Not what exists for Exo, nor what a module passes on from a part that has its own section."""
    home = getattr(value, "__module__", "")
    if module.startswith("schedc.stdlib"):
        return home.startswith("schedc.stdlib")
    is_stray = home == "schedc.errors" and module == "schedc"
    return is_ours(value) and not is_stray and not home.startswith("schedc.compat")


def modules_page(title, introduction, pattern):
    """A name is described once, under the first of the page's modules that offers it."""
    offered_by = {name: public_members(import_module(name)) for name in PUBLIC_MODULES}
    public = {id(value) for members in offered_by.values() for value in members.values()}
    done = {id(primitive) for primitive in primitives().values()}
    if not re.fullmatch(pattern, "schedc.authoring.cursors"):
        done |= {id(v) for m in offered_by if ".authoring." in m for v in offered_by[m].values()}
    index, body = ["| Module | Names |", "|---|---|"], []
    for module in (module for module in offered_by if re.fullmatch(pattern, module)):
        entries = {}
        for name, value in offered_by[module].items():
            if id(value) in done or not belongs(value, module):
                continue
            done.add(id(value))
            if inspect.isclass(value):
                entries[f"[{name}](#class-{name.lower()})"] = class_entry(name, value, public)
            elif inspect.isfunction(inspect.unwrap(value)):
                text = f"### {name}\n\n`{heading(name, value)}`\n\n{described(value)}\n"
                entries[f"[{name}](#{name.lower()})"] = text
        if entries:
            index.append(f"| `{module}` | {', '.join(entries)} |")
            body += [f"## {module}\n", *entries.values()]
    return "\n".join([f"# {title}\n\n{NOTICE}\n\n{introduction}\n", *index, "", *body])


PAGES = {
    "reference.md": primitives_page,
    **{name: partial(modules_page, *page) for name, page in MODULE_PAGES.items()},
}

if __name__ == "__main__":
    for name, generate in PAGES.items():
        (DOCS / name).write_text(generate(), encoding="utf-8")
