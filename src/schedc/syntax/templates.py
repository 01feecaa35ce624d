"""The placeholders in an instruction's C template."""

from __future__ import annotations

from schedc.errors import SchedcValueError
from schedc.ir.nodes import Proc


def check_template(proc: Proc) -> None:
    """Refuse a template that could not be filled in at a call."""
    if proc.instr is None:
        return
    known = [f"{p.name}{suffix}" for p in proc.params for suffix in ("", "_data")]
    known += [f"{p.name}_int" for p in proc.params if p.is_window]
    known += [f"{p.name}:constant" for p in proc.params if p.type.is_index]
    known += [f"{p.name}:stride{dim}" for p in proc.params for dim in range(len(p.shape))]
    try:
        fields = [field for _, field in proc.instr.pieces()]
    except ValueError as error:
        problem = f"is malformed: {error}"
    else:
        unknown = [field for field in fields if field is not None and field not in known]
        if not unknown:
            return
        problem = f"has the placeholder `{{{unknown[0]}}}`, which names no argument"
    choices = ", ".join(f"{{{name}}}" for name in known) or "none"
    raise SchedcValueError(
        f"the C template of `{proc.name}` {problem}",
        at=proc,
        hint=f"double the braces that are C's own; the placeholders are: {choices}",
    )
