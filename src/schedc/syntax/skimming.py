"""Reading a little from a procedure's text without parsing it."""

from __future__ import annotations

import re

from schedc.ir.scalars import SCALARS_BY_NAME, Scalar

_HEADER = re.compile(r"\s*def\s+\w+\(([^()#]*)\)\s*:")
_PARAMETER = re.compile(r"\s*\w+\s*:\s*\[?(\w+)\]?(?:\[[^\[\]]*\])?\s*(?:@\s*\w+\s*)?(?:,|$)")


def skim_parameter_types(text: str) -> list[Scalar] | None:
    """Each parameter's type, if the header spells them all out plainly."""
    header = _HEADER.match(text)
    if header is None or _PARAMETER.sub("", header[1]).strip():
        return None
    names = _PARAMETER.findall(header[1])
    kinds: list[Scalar] = [SCALARS_BY_NAME[name] for name in names if name in SCALARS_BY_NAME]
    return kinds if len(kinds) == len(names) else None
