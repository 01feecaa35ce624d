"""Reading what a host model has counted."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from schedc import Emulator, Procedure, Target


def counted(
    target: Target, proc: Procedure, args: Sequence[object], kwargs: Mapping[str, object]
) -> list[int]:
    """The numbers that the model writes in one call, to the file that its variable names."""
    assert isinstance(target.runner, Emulator)
    with tempfile.TemporaryDirectory(prefix="schedc-") as folder:
        path = Path(folder, "counts")
        variable = f"SCHEDC_{target.name.upper()}_COUNTS={path}"
        runner = replace(target.runner, command=("env", variable))
        proc.compile(replace(target, runner=runner))(*args, **kwargs)
        return [*map(int, path.read_text(encoding="ascii").split())]
