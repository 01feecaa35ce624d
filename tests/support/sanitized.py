"""Building emitted C under ASan and UBSan, with warnings as errors, and running it on arrays."""

import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import as_strided

from schedc.backend.emit import HOSTED_C
from schedc.backend.library import Library
from schedc.ir.nodes import Call
from schedc.ir.traverse import map_stmts, reachable_procs
from tests.support.toolchains import CLANG

COMPILERS = [cc for cc in ("gcc", CLANG and Path(CLANG).name) if cc]
STRICT = ["-Wall", "-Wextra", "-Werror"]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]

_DRIVER = """\
#include "library.h"
#include <stdio.h>
#include <stdlib.h>
static FILE *inputs_, *outputs_;
// Exactly as long as the array, so that ASan sees one element too far.
static void *load_(size_t bytes) {
    void *data;
    if (posix_memalign(&data, 64, bytes) || fread(data, 1, bytes, inputs_) != bytes) abort();
    return data;
}
static void save_(void *data, size_t bytes) {
    fwrite(data, 1, bytes, outputs_);
    free(data);
}
int main(void) {
    inputs_ = fopen("inputs", "rb"), outputs_ = fopen("outputs", "wb");
%s
    return fclose(outputs_);
}
"""


def run(*command, cwd):
    """The output of a command that must succeed."""
    done = subprocess.run([*map(str, command)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, f"{command} gave {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


def run_sanitized(calls, cc="gcc", flags=("-O1",), sanitizers=SANITIZERS):
    """Run each `(procedure, arguments)` in one program, and return what that printed.

    Arrays change in place. They may be strided, but must not overlap. Configs start as zeros.
    """
    procs = with_distinct_names([proc._ir for proc, _ in calls])
    library = Library(procs, "library", HOSTED_C)
    lines = [_call_text(library, proc, args) for proc, (_, args) in zip(procs, calls)]
    spans = [span_of(a) for _, args in calls for a in args if isinstance(a, np.ndarray)]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "library.c").write_text(library.source("library.h"))
        Path(folder, "library.h").write_text(library.header())
        Path(folder, "main.c").write_text(_DRIVER % "\n".join(lines))
        Path(folder, "inputs").write_bytes(b"".join(span.tobytes() for span in spans))
        run(cc, "-std=c11", *STRICT, *sanitizers, *flags, "-c", "library.c", cwd=folder)
        run(cc, *sanitizers, *flags, "-O0", "main.c", "library.o", "-lm", "-o", "main", cwd=folder)
        printed = run("./main", cwd=folder)
        with open(Path(folder, "outputs"), "rb") as outputs:
            for span in spans:
                span[:] = np.frombuffer(outputs.read(span.nbytes), span.dtype)
    return printed


def span_of(array):
    """All the memory from the array's first element to its last."""
    reach = sum((extent - 1) * stride for extent, stride in zip(array.shape, array.strides))
    return as_strided(array, (reach // array.itemsize + 1,), (array.itemsize,))


def _call_text(library, proc, args):
    context = library.file.context_struct.type_name or "char"
    before, words, after = [f"static {context} context_;"], ["&context_"], []
    function = library.prototype(proc)
    for k, (parameter, arg) in enumerate(zip(function.parameters[1:], args, strict=True)):
        if not isinstance(arg, np.ndarray):
            words.append(f"{int(arg)}LL")
            continue
        before.append(f"void *a{k}_ = load_({span_of(arg).nbytes});")
        after.append(f"save_(a{k}_, {span_of(arg).nbytes});")
        strides = ", ".join(str(stride // arg.itemsize) for stride in arg.strides)
        is_window = parameter.type.startswith("struct")
        words.append(f"({parameter.type}){{a{k}_, {{{strides}}}}}" if is_window else f"a{k}_")
    return " ".join(["{", *before, f"{function.name}({', '.join(words)});", *after, "}"])


def with_distinct_names(procs):
    """Schedules of one procedure share its name, which one library does not allow."""
    renamed, taken = {}, set()
    for proc in reachable_procs(procs):
        name = f"{proc.name}_{len(renamed)}" if proc.name in taken else proc.name
        taken.add(name)
        body = map_stmts(
            proc.body, lambda s: replace(s, callee=renamed[s.callee]) if isinstance(s, Call) else s
        )
        renamed[proc] = proc if proc.instr else replace(proc, name=name, body=body)
    return [renamed[proc] for proc in procs]
