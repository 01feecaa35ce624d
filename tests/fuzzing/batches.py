"""Many procedures in one program under ASan and UBSan, which reads its calls from a pipe."""

from __future__ import annotations

import io
import struct
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from schedc import Dialect
from schedc.backend.context_struct import ContextStruct
from schedc.backend.library import Library
from schedc.backend.scalar import c_type, operator_form
from schedc.ir.scalars import Scalar
from tests.fuzzing.library import Cfg, amplify
from tests.fuzzing.running import State
from tests.support.sanitized import SANITIZERS, STRICT, run, span_of, with_distinct_names

_HARNESS = Path(__file__).with_name("harness.c")
_FIELDS = [(Cfg, field) for field, _ in Cfg.fields()]
_CONTEXT, _HEAD, _ARGUMENT = struct.Struct("q?fq"), struct.Struct("2q"), struct.Struct("4q")

# The same checks in half the compile time: UBSan's are traps, and ASan's are calls.
_QUICK = ["-fsanitize-undefined-trap-on-error", "-fno-asynchronous-unwind-tables"]
_GCC_CALLS = "--param=asan-instrumentation-with-call-threshold=0"
_CLANG_CALLS = "-fsanitize-address-outline-instrumentation"


def _held_to_its_bound(name, kind):
    call, is_approx = operator_form(name, kind), int("approx" in name)
    text = f"(({c_type(kind)})exact_exp2({{0}}, {call.template}, {kind.bits}, {is_approx}))"
    return call._replace(template=text)


class _ExactMath(Dialect):
    """Each `exp2` is checked against its bound, and then gives the interpreter's value.

    So what follows it can still be compared bit for bit.
    """

    operator_forms = {
        (name, kind): _held_to_its_bound(name, kind)
        for name in ("exp2", "approx_exp2")
        for kind in (Scalar.F32, Scalar.F64)
    }

    def prelude(self):
        return "double exact_exp2(double, double, int, int);"


def run_batch(procs, calls, cc, flags, is_quick):
    """Make each `(position in procs, state)` call in turn, and give the states that they leave.

    `is_quick` makes the same checks, but UBSan then stops the program without saying why.
    """
    procs = with_distinct_names(procs)
    context = ContextStruct([amplify._ir], "library")
    library = Library(procs, "library", _ExactMath(), with_checks=False, context_struct=context)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "library.c").write_text(library.source("library.h"))
        Path(folder, "library.h").write_text(library.header())
        Path(folder, "calls.h").write_text(_table([library.prototype(proc) for proc in procs]))
        quick = [*_QUICK, _CLANG_CALLS if "clang" in cc else _GCC_CALLS]
        options = [*STRICT, *SANITIZERS, *flags, *quick * is_quick]
        run(cc, "-std=c11", "-O0", "-pipe", *options, "-c", "library.c", cwd=folder)
        run(cc, "-O0", "-pipe", "-I.", "-c", _HARNESS, cwd=folder)
        run(cc, *SANITIZERS, "harness.o", "library.o", "-lm", "-o", "main", cwd=folder)
        given = b"".join(part for call in calls for part in _packed(*call))
        done = subprocess.run(["./main"], cwd=folder, input=given, capture_output=True)
    assert not done.returncode, f"the C gave {done.returncode}:\n{done.stderr.decode()}"
    output = io.BytesIO(done.stdout)
    return [_unpacked(output, state) for _, state in calls]


def _table(prototypes):
    """Procedures with the same signature share a stub."""
    stubs, entries = {}, []
    for function in prototypes:
        types = tuple(parameter.type for parameter in function.parameters)
        stub = stubs.setdefault(types, f"stub{len(stubs)}")
        entries.append(f"{{{stub}, (function *){function.name}}},")
    definitions = [_stub(name, types) for types, name in stubs.items()]
    return "\n".join([*definitions, "static const struct entry entries[] = {", *entries, "};\n"])


def _stub(name, types):
    words = ["context"]
    for k, kind in enumerate(types[1:]):
        if kind.startswith("struct"):
            rank = int(kind.removeprefix("struct exo_win_")[0])
            strides = ", ".join(f"a[{k}].strides[{dim}]" for dim in range(rank))
            words.append(f"({kind}){{(void *)a[{k}].value, {{{strides}}}}}")
        else:
            words.append(f"({kind})a[{k}].value")
    head = f"static void {name}(function *f, library_Context *context, const struct argument *a)"
    return f"{head} {{ ((void (*)({', '.join(types)}))f)({', '.join(words)}); }}"


def _packed(position, state):
    yield _HEAD.pack(position, len(state.args))
    yield _CONTEXT.pack(*(state.fields[key] for key in _FIELDS))
    for arg in state.args:
        if isinstance(arg, np.ndarray):
            data, strides = span_of(arg).tobytes(), [s // arg.itemsize for s in arg.strides]
            yield _ARGUMENT.pack(len(data), 0, *[*strides, 0, 0][:2]) + data
        else:
            yield _ARGUMENT.pack(0, arg, 0, 0)


def _unpacked(output, given):
    fields = dict(zip(_FIELDS, _CONTEXT.unpack(output.read(_CONTEXT.size))))
    args = [
        np.ndarray(a.shape, a.dtype, output.read(span_of(a).nbytes), strides=a.strides)
        if isinstance(a, np.ndarray)
        else a
        for a in given.args
    ]
    return State(args, fields)
