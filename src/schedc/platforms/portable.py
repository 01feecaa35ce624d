"""Hints and synchronisation points for every CPU target. Each replaces a `noop`."""

from __future__ import annotations

import string
from dataclasses import dataclass

from schedc import Procedure, instr_from_source
from schedc.authoring.cursors import (
    AllocCursor,
    ArgCursor,
    BlockCursor,
    ExprCursor,
    PassCursor,
    RangeCursor,
    ReadCursor,
    WindowExprCursor,
)
from schedc.errors import SchedcTypeError, entry_point

__all__ = ["debug_print", "fence", "pause", "prefetch", "prefetch_write"]


def prefetching(name: str, c: str, *requires: str) -> Procedure:
    source = (
        f"def {name}(A: R, locality_hint: size):\n"
        "    assert locality_hint <= 3\n"
        "    noop(A, locality_hint)\n"
    )
    return instr_from_source(source, c, requires=requires)


prefetch = prefetching("prefetch", "__builtin_prefetch(&{A_data}, 0, {locality_hint:constant});")
"""For `noop(place, locality)`. Locality runs from 0 (no reuse) to 3 (keep in the nearest cache)."""

prefetch_write = prefetching(
    "prefetch_write", "__builtin_prefetch(&{A_data}, 1, {locality_hint:constant});"
)

_PAUSE = """\
#ifndef SCHEDC_PAUSE
#if defined(__x86_64__) || defined(__i386__)
#define SCHEDC_PAUSE() __builtin_ia32_pause()
#elif defined(__clang__) && defined(__arm__)
#define SCHEDC_PAUSE() __builtin_arm_yield()
#elif defined(__aarch64__) || defined(__arm__)
#define SCHEDC_PAUSE() __asm__ volatile("yield")
#elif defined(__riscv)
#define SCHEDC_PAUSE() __asm__ volatile(".4byte 0x0100000f")
#elif defined(__hexagon__)
#define SCHEDC_PAUSE() __asm__ volatile("pause(#1)")
#else
#define SCHEDC_PAUSE() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#endif
#endif"""

pause = instr_from_source("def pause():\n    noop()\n", "SCHEDC_PAUSE();", _PAUSE)
fence = instr_from_source("def fence():\n    noop()\n", "__atomic_thread_fence(__ATOMIC_SEQ_CST);")


@dataclass(frozen=True)
class DebugPrint:
    """Prints a no-op's indices and values on one line. Each value is read, so must be in bounds.

    Give it to `replace` as it is, or as `debug_print("text")` to start the line with that text.
    """

    text: str = ""

    @entry_point
    def __call__(self, text: str) -> DebugPrint:
        if not isinstance(text, str):
            raise SchedcTypeError(f"the text of `debug_print` must be a string, not {text!r}")
        return DebugPrint(text)

    def instruction_for(self, block: BlockCursor) -> Procedure:
        """The instruction whose parameters suit the operands of this no-op."""
        noop = block[0]
        if not isinstance(noop, PassCursor):
            raise SchedcTypeError(f"`debug_print` replaces a no-op, not {noop!r}")
        columns = [_column(f"a{k}", operand) for k, operand in enumerate(noop.args())]
        parameters, formats, values = zip(*columns) if columns else ((), (), ())
        names = ", ".join(f"a{k}" for k in range(len(columns)))
        line = " ".join([_escaped(self.text)] * bool(self.text) + list(formats))
        arguments = ", ".join([f'"{line}\\n"', *values])
        return instr_from_source(
            f"def debug_print({', '.join(parameters)}):\n    noop({names})\n",
            f"printf({arguments}), fflush(stdout);",
            "#include <stdio.h>",
            names={},
            reads_operands=True,
        )


def _column(name: str, operand: ExprCursor) -> tuple[str, str, str]:
    """The parameter for one operand, its `printf` format, and the C that is printed."""
    kind = operand.type()
    is_many = isinstance(operand, WindowExprCursor | RangeCursor)
    if isinstance(operand, ReadCursor) and kind.is_numeric() and not operand.idx():
        declared = operand.declaration()
        is_many = not isinstance(declared, ArgCursor | AllocCursor) or declared.is_tensor()
    if is_many:
        raise SchedcTypeError(f"`{operand}` is not one value", hint="print an element, in a loop")
    if not kind.is_numeric():
        return f"{name}: {'bool' if kind.is_bool() else 'index'}", "%lld", f"(long long){{{name}}}"
    precision, value = kind.spelling(), f"{{{name}_data}}"
    if precision.startswith("ui"):
        form, value = "%llu", f"(unsigned long long){value}"
    elif kind.is_integer():
        form, value = "%lld", f"(long long){value}"
    else:
        value = f"schedc_f32_from_{precision}({value})" if kind.bits() < 32 else value
        form, value = "%.17g" if precision == "f64" else "%.9g", f"(double){value}"
    return f"{name}: {'f32' if precision == 'R' else precision}", form, value


def _escaped(text: str) -> str:
    """As part of a `printf` format: nothing in it means anything to C or to a template."""
    codes = text.replace("%", "%%").replace("\0", "\\0").encode(errors="backslashreplace")
    return "".join(chr(code) if code in _PLAIN else f"\\{code:03o}" for code in codes)


_PLAIN = frozenset((string.ascii_letters + string.digits + " %.,:=+-()[]<>").encode())

debug_print = DebugPrint()
