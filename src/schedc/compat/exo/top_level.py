"""The module in which Exo defines the names of its top level."""

from schedc import (
    Procedure,
    SchedulingError,
    compile_procs,
    compile_procs_to_strings,
    config,
    instr,
    proc,
)

__all__ = [
    "Procedure",
    "SchedulingError",
    "compile_procs",
    "compile_procs_to_strings",
    "config",
    "instr",
    "proc",
]
