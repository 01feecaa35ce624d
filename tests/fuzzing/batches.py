"""The C oracle: many versions in one program, built as a user's kernel is, and run once."""

from __future__ import annotations

import re
import struct
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from schedc import (
    Emulator,
    SchedcError,
    compile_procs_to_strings,
    instr_from_source,
    platforms,
    proc_from_source,
)
from schedc.handles.procedure import Procedure
from schedc.runtime.targets import resolve_target
from schedc.runtime.tools import find_program
from tests.fuzzing.oracle.numbers import Arithmetic
from tests.fuzzing.oracle.reference import disagreements
from tests.fuzzing.oracle.statements import FIELDS
from tests.fuzzing.versions import changes
from tests.support.sanitized import SANITIZERS, STRICT, span_of, with_distinct_names

_CONTEXT = struct.Struct("q?fq")
_ALIGNMENT, _FILLER = 128, 0xFF  # which is NaN in every float, so that a stray read shows too
_FLUSHING = {"helium"}
_REGROUPING = r"mul_add|add_mul|mul_sub|sub_mul|fma|reduce_|dot|scan|\bpar\("
"""These round other than their text says, so only what is exact is compared."""


class Build(NamedTuple):
    """With sanitizers it is at -O0, and takes warnings as errors. Otherwise it is as users get."""

    platform: str
    compiler: str
    is_sanitized: bool = False


def builds(platform):
    """One for each installed compiler of the target that runs its kernels here."""
    target = _running_target(platform)
    names = [c.command for c in (target.compilers if target else ()) if find_program(c.command)]
    return [Build(platform, name) for name in names if name not in ("cc", "c++")]


def runs_on_host(platform):
    return (target := _running_target(platform)) and not isinstance(target.runner, Emulator)


def _running_target(platform):
    target = None if platforms.get(platform).is_gpu else resolve_target(platform)
    while target and target.runner.obstacle():
        target = target.fallback
    return target


def is_emitted(version, platform):
    """Emission may refuse, as for a race, a memory, or a loop of a kind that the target lacks."""
    try:
        source, _ = compile_procs_to_strings([version.procedure], "batch.h", target=platform)
    except SchedcError:
        return False
    if "<math.h>" in source and getattr(resolve_target(platform).runner, "freestanding", False):
        return False
    return not version.procedure.is_instr()


def faults(versions, build):
    """Each version that fails, with a message. A batch that gives no results is halved."""
    try:
        results = _run(versions, build) if versions else []
    except SchedcError as error:
        if len(versions) == 1:
            return [(versions[0], f"the C does not build and run\n{error}")]
        half = len(versions) // 2
        found = faults(versions[:half], build) or faults(versions[half:], build)
        return found or [_clash(versions[:half], versions[half:], build, error)]
    found = {}
    for version, state, wanted, result in results:
        if fault := _fault(version, state, wanted, result, build):
            found[version] = f"the C differs from the oracle\n{fault}\non {state}"
    return [*found.items()]


def _clash(left, right, build, error):
    """Two versions that fail only together, as when one exports a name that the other calls."""
    for _ in range(2):
        while len(left) > 1:
            half = len(left) // 2
            try:
                _run(left[:half] + right, build)
                left = left[half:]
            except SchedcError:
                left = left[:half]
        left, right = right, left
    return left[0], f"the C fails only beside another procedure\n{error}\n{right[0].listing}"


def _fault(version, state, wanted, result, build):
    if result is None:
        return "it wrote outside its arrays"
    if not changes(wanted, result):
        return None
    regroups = bool(
        re.search(_REGROUPING, " ".join(re.findall(r"^def \w+|par\(", version.listing, re.M)))
    )
    arithmetic = Arithmetic(grouping=regroups, subnormals=build.platform in _FLUSHING)
    allowed = version.reference.run(state, arithmetic)
    return allowed and "\n".join(disagreements(allowed, result, any_zero=regroups)[:4])


class _Image:
    """The arguments of all the calls in one block, with filler between them."""

    def __init__(self):
        self.bytes, self.gaps = bytearray(), []

    def add(self, data):
        start = len(self.bytes)
        self.bytes += data + bytes([_FILLER]) * (_ALIGNMENT + -len(data) % _ALIGNMENT)
        self.gaps.append((start + len(data), len(self.bytes)))
        return start


def _run(versions, build):
    """For each call: its version, input, the interpreter's state, and the C's."""
    procs = with_distinct_names([version.procedure._ir for version in versions])
    exported = map(Procedure._of, procs)
    source, header = compile_procs_to_strings([*exported], "batch.h", target=build.platform)
    prototypes = re.findall(r"^(?:\w+ )*void (\w+)\(([^)]*)\);", header, re.M)
    prototypes = dict(zip(sorted(proc.name for proc in procs), prototypes, strict=True))
    image, lines, calls = _Image(), [], []
    for version, proc in zip(versions, procs):
        for state, wanted in version.runs:
            first_gap = len(image.gaps)
            line, starts = _call(image, *prototypes[proc.name], state)
            lines.append(line)
            calls.append((version, state, wanted, starts, image.gaps[first_gap:]))
    if build.is_sanitized:
        poison = [f"__asan_poison_memory_region(m + {a}, {b - a});" for a, b in image.gaps]
        lines = [*poison, *lines, f"__asan_unpoison_memory_region(m, {len(image.bytes)});"]
    text = source.replace('#include "batch.h"', header.replace("#pragma once", ""))
    text += "#include <sanitizer/asan_interface.h>\n" * build.is_sanitized
    after = _executed(text, lines, image.bytes, build)
    return [(*call[:3], _state(after, call[1], *call[3:])) for call in calls]


def _call(image, function, parameters, state):
    """It goes through a volatile pointer, so that no kernel is specialized to its arguments."""
    kinds = [re.sub(r"\w+$", "", each.strip()) for each in parameters.split(",")]
    context = _CONTEXT.pack(*(np.asarray(state[name]).item() for name in FIELDS))
    starts = {"Cfg": image.add(context)}
    words = [f"({kinds[0]})(m + {starts['Cfg']})"]
    for kind, (name, value) in zip(kinds[1:], state.items()):
        if not isinstance(value, np.ndarray):
            words.append(str(int(value)))
            continue
        starts[name] = image.add(
            span_of(value.view(f"u{value.itemsize}")).tobytes() if value.size else b""
        )
        strides = ", ".join(str(stride // value.itemsize) for stride in value.strides)
        place = f"m + {starts[name]}"
        if kind.startswith("struct"):
            pointer = f"(__typeof__(*(({kind} *)0)->data) *)({place})"
            words.append(f"({kind}){{{pointer}, {{{strides}}}}}")
        else:
            words.append(f"({kind})({place})")
    return (
        f"{{ __typeof__({function}) *volatile f_ = {function}; f_({', '.join(words)}); }}",
        starts,
    )


def _executed(source, lines, given, build):
    """The batch is the support code of a kernel that calls it, which any `Emulator` can run."""
    target = _running_target(build.platform)
    runner = target.runner if isinstance(target.runner, Emulator) else Emulator(link_flags=["-lm"])
    linkage = "" if target.dialect.suffix == ".c" else 'extern "C" '
    entry = f"{linkage}void run_batch(unsigned char *m)"
    unoptimized = "__attribute__((optnone))" if "clang" in build.compiler else _GCC_O0
    support = [
        source,
        f"{entry};",
        f"{unoptimized} void run_batch(unsigned char *m) {{",
        *lines,
        "}",
    ]
    flags = [*target.flags, *target.thread_flags * ("#pragma omp" in source)]
    flags += [*SANITIZERS, *STRICT] * build.is_sanitized
    if "rvv" in target.features:  # QEMU 7.2 crashes on a conversion that clang would vectorize
        flags += ["-fno-tree-vectorize", "-fno-tree-slp-vectorize"]
    runner = replace(runner, support="\n".join([*support, runner.support]), timeout=20.0)
    text = "def batch(n: size, m: ui8[n]):\n    for i in seq(0, n):\n        m[i] += 1"
    batch = instr_from_source(text, "(void){n}, run_batch({m});", f"{entry};")
    caller = proc_from_source("def caller(n: size, m: ui8[n]):\n    batch(n, m)", {"batch": batch})
    kernel = caller.compile(
        replace(target, flags=flags, runner=runner, fallback=None),
        build.compiler,
        *["-O0"] * build.is_sanitized,
    )
    block = np.zeros(len(given) + _ALIGNMENT, np.uint8)
    block = block[-block.ctypes.data % _ALIGNMENT :][: len(given)]
    block[:] = np.frombuffer(given, np.uint8)
    kernel(len(block), block)
    return block.tobytes()


_GCC_O0 = '__attribute__((optimize("O0")))'


def _state(after, given, starts, gaps):
    """None if the call wrote between its arrays."""
    if any(after[a:b].strip(bytes([_FILLER])) for a, b in gaps):
        return None
    state = dict(zip(FIELDS, _CONTEXT.unpack_from(after, starts["Cfg"])))
    state["Cfg.gain"] = np.array(state["Cfg.gain"], np.float32)
    for name in starts.keys() - {"Cfg"}:
        array = given[name]
        state[name] = np.ndarray(array.shape, array.dtype, after, starts[name], array.strides)
    return state
