"""What can be told about a piece of C that a user wrote, without parsing it."""

from __future__ import annotations

import re
from collections.abc import Collection

_NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.S)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|.)*", re.M)
_IDENTIFIER = re.compile(r"(?<![\w.])(?<!->)[^\W\d]\w*")
_ASSIGNED = r"(?:^|(?<=[;{})]))[\s(]*\w+(?=\)*\s*(?:\[|[-+*/|&^]?=[^=]))"
_PARENTHESES = re.compile(r"\([^()]*\)")
_STORAGE = "static|thread|const|volatile"
_BRACES = re.compile(r"\{[^{}]*\}")
_MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)(\([^()]*\))?((?:\\\n|.)*)", re.M)
_DECLARED_WITHIN = re.compile(r"\benum\b[^{};()]*\{([^{}]*)\}|\(\s*\*\s*(\w+)\s*\)(?=\s*[(\[])")
_NOT_DECLARED = re.compile(
    r"""\b(?:struct|union|enum)\s+\w+
    | \bextern\s*\{
    | \btemplate\s*<[^;{(]*  # in C++, where a function may be overloaded
    | \w+\s*\(\s*(?:void|\w+_Context)\s*\*[^;{}]*;  # perhaps the prototype of a procedure""",
    re.X,
)
_LASTING = {"static", "extern", "__shared__"}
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
    return set(_IDENTIFIER.findall(re.sub(_ASSIGNED, " ", code_of(text))))


def without_directives(text: str) -> str:
    return _DIRECTIVE.sub("", code_of(text))


def called_names(text: str) -> set[str]:
    """The names that the text follows with an opening parenthesis."""
    return set(re.findall(_IDENTIFIER.pattern + r"(?=\s*\()", code_of(text)))


def macros(text: str) -> dict[str, set[str]]:
    """Each macro that the text defines, with the names that it mentions wherever it is used."""
    found: dict[str, set[str]] = {}
    for name, parameters, body in _MACRO.findall(code_of(text)):
        found.setdefault(name, set()).update(identifiers(body) - identifiers(parameters))
    return found


def file_level_names(text: str) -> set[str]:
    """The names that file-level C declares, among the keywords and types that it uses for that."""
    code = _DECLARED_WITHIN.sub(r" \1 \2 ", without_directives(text))
    return identifiers(_without(_PARENTHESES, _without(_BRACES, _NOT_DECLARED.sub(" ", code))))


def _without(brackets: re.Pattern[str], code: str) -> str:
    while (shorter := brackets.sub(" ", code)) != code:
        code = shorter
    return code


def unclosed_braces(text: str) -> int:
    """How many more braces it opens than it closes."""
    code = code_of(text) if "{" in text or "}" in text else ""
    return code.count("{") - code.count("}")


def declares(text: str, name: str) -> bool:
    """Whether a memory's allocation makes `name` a variable, and not a macro or nothing."""
    return name in identifiers(without_directives(text))


def declares_array(text: str, name: str) -> bool:
    """Whether a memory's allocation makes `name` an array on the stack."""
    code = without_directives(text)
    return bool(re.search(rf"[\w)*]\s*\b{name}\s*\[", code)) and not _LASTING & identifiers(code)


def declares_static(text: str) -> bool:
    words = identifiers(text)
    return "static" in words and not words & {"_Thread_local", "thread_local", "__thread"}


def initialised(declaration: str, name: str, statement: str) -> str | None:
    """`T x = {0};` and then `x = e;`, as `T x = e;`. None unless they plainly have those forms."""
    zeroed = re.fullmatch(rf"([\w ]+ {re.escape(name)}) = \{{0\}};", declaration.strip())
    assigned = re.fullmatch(rf"\(?{re.escape(name)}\)? = ([^;#\n]+);", statement.strip())
    if (
        not (zeroed and assigned)
        or re.search(_STORAGE, declaration)
        or name in identifiers(assigned[1])
    ):
        return None
    return (
        None
        if "," in _without(_PARENTHESES, code_of(assigned[1]))
        else f"{zeroed[1]} = {assigned[1]};"
    )


def needs_scope(text: str) -> bool:
    """Whether the text is several statements, whose variables must not outlive it.

    Text that opens or closes a brace for another template is left as it is.
    """
    code = _without(_PARENTHESES, without_directives(text))
    depth, statements = 0, 0
    for char in code:
        depth += (char == "{") - (char == "}")
        if depth < 0:
            return False
        statements += depth == 0 and char in ";}"
    return depth == 0 and statements > 1
