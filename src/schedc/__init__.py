"""A scheduling-language compiler: plain loops, proven rewrites, fast C."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from schedc import stdlib
from schedc.errors import ConfigError as ConfigError
from schedc.errors import CursorNavigationError as CursorNavigationError
from schedc.errors import FragmentSyntaxError as FragmentSyntaxError
from schedc.errors import HardwareLoopError as HardwareLoopError
from schedc.errors import InternalError as InternalError
from schedc.errors import InterpreterError as InterpreterError
from schedc.errors import InvalidCursorError as InvalidCursorError
from schedc.errors import LimitError as LimitError
from schedc.errors import MemGenError as MemGenError
from schedc.errors import NotEquivalentError as NotEquivalentError
from schedc.errors import OperandError as OperandError
from schedc.errors import ParseError as ParseError
from schedc.errors import ParseFragmentError, SchedcError, SchedcWarning, SchedulingError
from schedc.errors import SchedcAssertionError as SchedcAssertionError
from schedc.errors import SchedcIndexError as SchedcIndexError
from schedc.errors import SchedcMemoryError as SchedcMemoryError
from schedc.errors import SchedcTypeError as SchedcTypeError
from schedc.errors import SchedcValueError as SchedcValueError
from schedc.errors import ToolchainError as ToolchainError
from schedc.errors import UnificationError as UnificationError
from schedc.errors import UnsupportedError as UnsupportedError
from schedc.handles.decorators import config, instr, instr_from_source, proc, proc_from_source
from schedc.handles.indices import Condition as Condition
from schedc.handles.indices import Index as Index
from schedc.handles.procedure import Procedure, check_equivalent
from schedc.handles.types import ExoType
from schedc.handles.windows import Range as Range
from schedc.handles.windows import Window as Window
from schedc.ir.config import Config
from schedc.ir.extern import Extern
from schedc.ir.memory import DRAM, Memory
from schedc.version import __version__ as __version__

# These load on first use, which keeps `import schedc` quick.
_LAZY = {
    "compile_procs": "schedc.handles.compiling",
    "compile_procs_to_strings": "schedc.handles.compiling",
    "Data": "schedc.handles.data",
    "Change": "schedc.handles.display.history",
    "History": "schedc.handles.display.history",
    "ConfigState": "schedc.runtime.config_state",
    "Kernel": "schedc.runtime.kernel",
    "Target": "schedc.runtime.targets",
    "Compiler": "schedc.runtime.tools",
    "Runner": "schedc.runtime.runners",
    "InProcess": "schedc.runtime.runners",
    "Emulator": "schedc.runtime.runners",
    "CompileOnly": "schedc.runtime.runners",
    "Dialect": "schedc.backend.dialect",
    "HardwareLoops": "schedc.backend.hardware_loops.rules",
    "PostUpdate": "schedc.backend.hardware_loops.rules",
    "Countdown": "schedc.backend.hardware_loops.rules",
    "cpu_features": "schedc.runtime.cpu",
    "tune": "schedc.tuning",
    "jit": "schedc.functions.decorator",
    "function": "schedc.functions.listed",
    "Function": "schedc.functions.base",
    "report": "schedc.reporting.measuring",
    "Report": "schedc.reporting.results",
    "set_num_threads": "schedc.runtime.threads",
    "get_num_threads": "schedc.runtime.threads",
    "MemoryError": "schedc.stdlib.replacing",
    "bind_loop": "schedc.authoring.primitives",
    "hardware_loop": "schedc.authoring.primitives",
    "insert_noop": "schedc.authoring.primitives",
    "outline": "schedc.authoring.primitives",
    "use_approx": "schedc.authoring.primitives",
}

if TYPE_CHECKING:
    from schedc.authoring.primitives import (
        bind_loop,
        hardware_loop,
        insert_noop,
        outline,
        use_approx,
    )
    from schedc.backend.dialect import Dialect as Dialect
    from schedc.backend.hardware_loops.rules import Countdown as Countdown
    from schedc.backend.hardware_loops.rules import HardwareLoops as HardwareLoops
    from schedc.backend.hardware_loops.rules import PostUpdate as PostUpdate
    from schedc.functions.base import Function as Function
    from schedc.functions.decorator import jit as jit
    from schedc.functions.listed import function as function
    from schedc.handles.compiling import compile_procs, compile_procs_to_strings
    from schedc.handles.data import Data as Data
    from schedc.handles.display.history import Change as Change
    from schedc.handles.display.history import History as History
    from schedc.reporting.measuring import report as report
    from schedc.reporting.results import Report as Report
    from schedc.runtime.config_state import ConfigState as ConfigState
    from schedc.runtime.cpu import cpu_features as cpu_features
    from schedc.runtime.kernel import Kernel as Kernel
    from schedc.runtime.runners import CompileOnly as CompileOnly
    from schedc.runtime.runners import Emulator as Emulator
    from schedc.runtime.runners import InProcess as InProcess
    from schedc.runtime.runners import Runner as Runner
    from schedc.runtime.targets import Target as Target
    from schedc.runtime.threads import get_num_threads as get_num_threads
    from schedc.runtime.threads import set_num_threads as set_num_threads
    from schedc.runtime.tools import Compiler as Compiler
    from schedc.stdlib.replacing import MemoryError as MemoryError
    from schedc.tuning import tune as tune
else:

    def __getattr__(name):
        if name == "torch":  # a module, which needs PyTorch
            return _import_module("schedc.torch")
        if name not in _LAZY:
            raise AttributeError(f"module 'schedc' has no attribute {name!r}")
        return getattr(_import_module(_LAZY[name]), name)


__all__ = [
    "Config",
    "DRAM",
    "ExoType",
    "Extern",
    "Memory",
    "ParseFragmentError",
    "Procedure",
    "SchedcError",
    "SchedcWarning",
    "SchedulingError",
    "bind_loop",
    "check_equivalent",
    "compile_procs",
    "compile_procs_to_strings",
    "config",
    "hardware_loop",
    "insert_noop",
    "instr",
    "instr_from_source",
    "jit",
    "outline",
    "proc",
    "proc_from_source",
    "stdlib",
    "use_approx",
]
