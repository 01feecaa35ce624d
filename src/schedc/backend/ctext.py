"""What can be told about a piece of C that a user wrote, without parsing it."""

from __future__ import annotations

import re
from collections.abc import Collection

_NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.S)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|.)*", re.M)
_IDENTIFIER = re.compile(r"(?<![\w.])(?<!->)[^\W\d]\w*")
_ASSIGNED = re.compile(r"(?:^|(?<=[;{})]))[\s(]*\w+(?=\)*\s*(?:\[|[-+*/|&^]?=[^=]))")
_PARENTHESES = re.compile(r"\([^()]*\)")
_STORAGE = re.compile("static|thread|const|volatile")
_FEW_NAMES = 32


def code_of(text: str) -> str:
    """The text without its comments, strings and characters."""
    return _NOT_CODE.sub(" ", text)


def identifiers(text: str) -> set[str]:
    """The names that the text mentions, other than those of members."""
    return set(_IDENTIFIER.findall(code_of(text)))


def may_mention(text: str, names: Collection[str]) -> bool:
    """False only if none of the names is in the text. It is far quicker than `identifiers`."""
    return len(names) > _FEW_NAMES or any(map(text.__contains__, names))


def identifiers_read(text: str) -> set[str]:
    """`identifiers`, less those that may be no more than the target of an assignment."""
    return set(_IDENTIFIER.findall(_ASSIGNED.sub(" ", code_of(text))))


def without_directives(text: str) -> str:
    return _DIRECTIVE.sub("", code_of(text))


def called_names(text: str) -> set[str]:
    """The names that the text follows with an opening parenthesis."""
    return set(re.findall(_IDENTIFIER.pattern + r"(?=\s*\()", code_of(text)))


def unclosed_braces(text: str) -> int:
    """How many more braces it opens than it closes."""
    code = code_of(text) if "{" in text or "}" in text else ""
    return code.count("{") - code.count("}")


def declares(text: str, name: str) -> bool:
    """Whether a memory's allocation makes `name` a variable, and not a macro or nothing."""
    return name in identifiers(without_directives(text))


def declares_static(text: str) -> bool:
    words = identifiers(text)
    return "static" in words and not words & {"_Thread_local", "thread_local", "__thread"}


def initialised(declaration: str, name: str, statement: str) -> str | None:
    """`T x = {0};` and then `x = e;`, as `T x = e;`. None unless they plainly have those forms."""
    zeroed = re.fullmatch(rf"([\w ]+ {re.escape(name)}) = \{{0\}};", declaration.strip())
    assigned = re.fullmatch(rf"\(?{re.escape(name)}\)? = ([^;#\n]+);", statement.strip())
    if (
        not (zeroed and assigned)
        or _STORAGE.search(declaration)
        or name in identifiers(assigned[1])
    ):
        return None
    return None if "," in _outside_parentheses(assigned[1]) else f"{zeroed[1]} = {assigned[1]};"


def _outside_parentheses(text: str) -> str:
    code = without_directives(text).strip()
    while (shorter := _PARENTHESES.sub("", code)) != code:
        code = shorter
    return code


def needs_scope(text: str) -> bool:
    """Whether the text is several statements, whose variables must not outlive it.

    Text that opens or closes a brace for another template is left as it is.
    """
    depth, statements = 0, 0
    for char in _outside_parentheses(text):
        depth += (char == "{") - (char == "}")
        if depth < 0:
            return False
        statements += depth == 0 and char in ";}"
    return depth == 0 and statements > 1
