"""Write docs/reference.md from the primitives' docstrings: `python tools/generate_reference.py`.

A docstring ends with `Example:`: a plain `def`, a blank line, then schedule lines that rebind `p`.
"""

import inspect
import linecache
import re
import warnings
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from schedc import Procedure, SchedcWarning, proc_from_source
from schedc.authoring import primitives as offered

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"

IMPORTS = """\
from __future__ import annotations
from schedc import *
from schedc.stdlib.scheduling import *
"""

INTRODUCTION = f"""\
# The primitives

<!-- Made from docstrings by tools/generate_reference.py. Edit those, and run it again. -->

Each primitive takes a procedure and gives a new one, or refuses with a `SchedcError`. Where it
takes a [cursor](cursors.md), it also takes a [pattern](patterns.md). [Loops](loops.md) and
[buffers](buffers.md) describe the checks. In each example `p` is the procedure shown before, and
these are imported:

```py
{IMPORTS}```
"""

# Each section, and the families under schedc.rewrites whose primitives it holds.
SECTIONS = {
    "Loops and branches": ["control"],
    "Buffers": ["buffers"],
    "Statements": ["simplification", "statements"],
    "Expressions": ["expressions"],
    "Calls and instructions": ["calls", "extraction"],
    "No-ops": ["noops"],
    "Configs": ["configs"],
    "Steps toward vector code": ["vectors"],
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
    module = primitive.__module__.split(".")[2]
    for title, modules in SECTIONS.items():
        if module in modules:
            return title
    raise ValueError(f"add `{module}`, the home of `{primitive.__name__}`, to SECTIONS")


def entry(name, primitive):
    parameters = inspect.signature(primitive).parameters.values()
    signature = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
    heading = re.sub(r"<class '[\w.]*\.(\w+)'>", r"\1", f"{name}{signature}")
    prose = inspect.getdoc(primitive).partition("\nExample:\n")[0].strip()
    before, schedule, after = run_example(primitive)
    code = f"# before\n{before}\n\n# schedule\n{schedule}\n\n# after\n{after}"
    return f"### {name}\n\n`{heading}`\n\n{prose}\n\n```py\n{code}\n```\n"


def generate():
    index, body = ["| Section | Primitives |", "|---|---|"], []
    for title in SECTIONS:
        members = {name: f for name, f in primitives().items() if section_of(f) == title}
        index.append(f"| {title} | {', '.join(f'[{name}](#{name})' for name in members)} |")
        body += [f"## {title}\n", *(entry(name, f) for name, f in members.items())]
    return "\n".join([INTRODUCTION, *index, "", *body])


if __name__ == "__main__":
    PAGE.write_text(generate(), encoding="utf-8")
