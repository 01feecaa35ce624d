"""What the host model counts in one call."""

from __future__ import annotations

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from schedc import Emulator, Procedure
from schedc.errors import entry_point
from schedc.platforms.gemmini.target import TARGET


class Counts(NamedTuple):
    """Commands sent to Gemmini. A product is a preload with its compute, and zeroing is a load."""

    products: int
    loads: int
    stores: int
    configurations: int
    fences: int


@entry_point
def count_instructions(proc: Procedure, /, *args: object, **kwargs: object) -> Counts:
    """Call the procedure on the host model, and say what it executed."""
    assert isinstance(TARGET.runner, Emulator)
    with tempfile.TemporaryDirectory(prefix="schedc-") as folder:
        path = Path(folder, "counts")
        runner = replace(TARGET.runner, command=("env", f"SCHEDC_GEMMINI_COUNTS={path}"))
        proc.compile(replace(TARGET, runner=runner))(*args, **kwargs)
        return Counts(*map(int, path.read_text(encoding="ascii").split()))
