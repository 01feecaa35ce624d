"""C statements and functions, and their text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple, assert_never

from schedc.backend.cexpr import Expr
from schedc.backend.ctext import initialised, unclosed_braces

INDENT = "    "
WIDTH = 100


class Text(NamedTuple):
    """Whole statements, perhaps from a template or a memory."""

    text: str


class Declaration(NamedTuple):
    """Statements that declare the variable `name`."""

    name: str
    text: str


class If(NamedTuple):
    test: Expr
    body: Sequence[Stmt]
    orelse: Sequence[Stmt] = ()


class For(NamedTuple):
    start: str
    test: Expr
    step: str
    body: Sequence[Stmt]


class Scope(NamedTuple):
    """Braces, after `opener` if there is one."""

    body: Sequence[Stmt]
    opener: str = ""


class IfDefined(NamedTuple):
    macro: str
    body: Sequence[Stmt]


Stmt = Text | Declaration | If | For | Scope | IfDefined


class Parameter(NamedTuple):
    type: str
    name: str

    def __str__(self) -> str:
        return f"{self.type}{'' if self.type.endswith('*') else ' '}{self.name}"


class Function(NamedTuple):
    name: str
    parameters: Sequence[Parameter]
    body: Sequence[Stmt] = ()
    specifiers: str = ""  # what stands before the result's type
    result: str = "void"

    def head(self) -> str:
        opening = f"{self.specifiers} {self.result} {self.name}(".lstrip()
        parameters = [str(p) for p in self.parameters]
        line = f"{opening}{', '.join(parameters)})"
        if len(line) <= WIDTH - 2:
            return line
        return f"{opening}\n{INDENT * 2}" + f",\n{INDENT * 2}".join(parameters) + ")"

    def __str__(self) -> str:
        return "\n".join([self.head() + " {", *lines_of(self.body, 1), "}"])


def lines_of(stmts: Iterable[Stmt], depth: int) -> list[str]:
    margin = INDENT * depth
    lines: list[str] = []
    for s in _with_initialisers(stmts):
        match s:
            case Text() | Declaration():
                # A template may open a brace that a later one closes.
                opened = unclosed_braces(s.text)
                lines += _indented(s.text, INDENT * (depth + min(opened, 0)))
                depth += opened
                margin = INDENT * depth
            case If():
                lines += [f"{margin}if ({s.test}) {{", *lines_of(s.body, depth + 1)]
                while len(s.orelse) == 1 and isinstance(s.orelse[0], If):
                    s = s.orelse[0]
                    lines += [f"{margin}}} else if ({s.test}) {{", *lines_of(s.body, depth + 1)]
                if s.orelse:
                    lines += [f"{margin}}} else {{", *lines_of(s.orelse, depth + 1)]
                lines.append(margin + "}")
            case For():
                head = f"{margin}for ({s.start}; {s.test}; {s.step}) {{"
                lines += [head, *lines_of(s.body, depth + 1), margin + "}"]
            case Scope():
                head = margin + f"{s.opener} {{".lstrip()
                lines += [head, *lines_of(s.body, depth + 1), margin + "}"]
            case IfDefined():
                lines += [f"#ifdef {s.macro}", *lines_of(s.body, depth), "#endif"]
            case _:
                assert_never(s)
    return lines


def _with_initialisers(stmts: Iterable[Stmt]) -> list[Stmt]:
    """A variable that is assigned at once is declared with that value."""
    joined: list[Stmt] = []
    for s in stmts:
        match joined[-1:], s:
            case [Declaration(name, text)], Text() if both := initialised(text, name, s.text):
                joined[-1] = Text(both)
            case _:
                joined.append(s)
    return joined


def _indented(text: str, margin: str) -> list[str]:
    if "\n" not in text:
        return [margin + text.strip()] if text.strip() else []
    if "\\\n" in text:  # indenting a continued line would change a string that spans it
        return [text]
    from textwrap import dedent  # most C has no text of several lines

    lines = dedent(text).split("\n")
    return [margin + line.rstrip() for line in lines if line.strip()]


def comment(lines: Iterable[str]) -> str:
    """Line comments that no text can break out of."""
    pieces = [piece for line in lines for piece in line.splitlines() or [""]]
    return "\n".join(f"// {piece}".replace("??/", "?? /").rstrip("\\ \t") for piece in pieces)


def sections(parts: Iterable[str]) -> str:
    """The parts that are not empty, with a blank line between each two."""
    return "\n\n".join(part.strip("\n") for part in parts if part.strip()) + "\n"
