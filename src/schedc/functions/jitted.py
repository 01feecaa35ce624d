"""What `jit` makes: a function that is scheduled and built once for each element type."""

from __future__ import annotations

import functools
import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import FrameType
from typing import Any

from schedc.analysis.checks import check_proc
from schedc.cache import cached, kept
from schedc.errors import SchedcTypeError
from schedc.forking import lock_for
from schedc.functions import keys
from schedc.functions.base import Function, Variant
from schedc.functions.interface import Interface
from schedc.handles.decorators import checked, plain_function, proved
from schedc.handles.procedure import Procedure
from schedc.ir.nodes import Call, Proc, Stmt
from schedc.ir.scalars import PRECISIONS, Scalar
from schedc.ir.traverse import map_exprs, map_stmts
from schedc.runtime import call_support
from schedc.runtime.arrays import dtype_name
from schedc.runtime.in_process import Binary, Loaded
from schedc.runtime.threads import checked_count
from schedc.runtime.words import WordLayout
from schedc.syntax.procedures import generic_parser
from schedc.syntax.python_scope import function_scope

Schedule = Callable[[Procedure], Procedure]


class Jitted(Function):
    __qualname__: str

    def __init__(
        self,
        f: Callable[..., Any],
        caller: FrameType,
        outputs: str | Sequence[str],
        batch: str | None,
        threads: int,
        schedule: Schedule | None,
    ) -> None:
        if not (schedule is None or callable(schedule)):
            raise SchedcTypeError(f"`schedule` must be a function of a procedure, not {schedule!r}")
        self._schedule = schedule
        self._threads = checked_count(threads, "`threads`")
        f = plain_function(f)
        self._parse = generic_parser(f, function_scope(f, caller))
        model = self._parse(Scalar.R)
        super().__init__(Interface(model, outputs, batch), model)
        functools.update_wrapper(self, f, updated=())
        self._typed: dict[Scalar, Proc] = {}
        self._scheduled: dict[Proc, Procedure] = {}

        def prove() -> bytes:
            checked(lambda: model)
            return b""

        # A mistake shows at the definition, as with `@proc`. A later process takes that as read.
        cached([keys.own_identity(), *keys.meaning(model)], ".proved", prove)

    def _choose(self, types: Mapping[str, str]) -> Proc:
        generic = [p for p in self._interface.typed_arrays(self._model) if p.type is Scalar.R]
        kind = Scalar.F32
        if param := next((p for p in generic if p.name.text in types), None):
            kinds, name = {dtype_name(each): each for each in PRECISIONS}, types[param.name.text]
            if name not in kinds:
                message = f"`{param.name}` holds {name}, which is not one of schedc's types"
                raise SchedcTypeError(message, at=param, hint=f"they are {', '.join(kinds)}")
            kind = kinds[name]
        with lock_for("parsing"):
            if kind not in self._typed:
                self._typed[kind] = _with_typed_callees(self._parse(kind))
        return self._typed[kind]

    def _procedure(self, proc: Proc) -> Procedure:
        with lock_for("first call"):
            if proc not in self._scheduled:
                self._scheduled[proc] = self._made_fast(Procedure(proved(proc)))
        return self._scheduled[proc]

    def _made_fast(self, algorithm: Procedure) -> Procedure:
        if self._schedule is None:
            from schedc.platforms import native
            from schedc.stdlib.auto import autoschedule

            return autoschedule(algorithm, native(), threads=self._threads)
        from schedc.functions.building import version_of

        return version_of(algorithm, self._schedule(algorithm))

    def _load(self, proc: Proc) -> Variant:
        options = repr((self._interface.outputs, self._threads))
        key = [keys.own_identity(), *keys.host_identity(), options, *keys.meaning(proc)]
        if self._schedule:
            key.append(keys.schedule_identity(self._schedule))
        if has_own_c := keys.brings_its_own_c(proc):
            from schedc.backend.emit import emit_listing

            with lock_for("emitting"):
                key.append(emit_listing(proved(proc)))
        # Only such C can include a user's header. The system's may be gone with the compiler.
        files_read: set[str] = set()
        build = functools.partial(self._build, proc, files_read if has_own_c else set())
        entry = pickle.loads(cached(key, ".function", build, files_read).read_bytes())
        library, support, facts, zeroed = entry
        binary = Binary(kept(library, ".so"), *facts)
        layout = WordLayout(proc, config_words=binary.config_words)
        return Variant(Loaded(layout, binary, lambda: kept(support, ".so")), zeroed)

    def _build(self, proc: Proc, files_read: set[str]) -> bytes:
        """All that a later process needs, in one entry of the cache."""
        from schedc.functions.building import build_native, outputs_to_zero, progress

        with progress(f"`{proc.name}`") as stage:
            stage("scheduling")
            scheduled = self._procedure(proc)
            zeroed = outputs_to_zero(scheduled, self._interface.outputs)
            stage("compiling")
            program, binary = build_native(scheduled, self._threads)
            libraries = binary.library, call_support.build(program.compiler)
        files_read |= program.files_read
        return pickle.dumps([*map(Path.read_bytes, libraries), binary[1:], zeroed])

    def __reduce__(self) -> str:
        """By name, as a Python function is."""
        return self.__qualname__


def _with_typed_callees(proc: Proc) -> Proc:
    """In each procedure that it calls, `R` becomes the type of the arrays that are passed."""

    def typed(s: Stmt) -> Stmt:
        if not isinstance(s, Call) or s.callee.instr:
            return s
        passed = (a.type for p, a in zip(s.callee.params, s.args) if p.type is Scalar.R)
        kind = next((kind for kind in passed if kind in PRECISIONS), None)
        return replace(s, callee=_with_precision(s.callee, kind)) if kind else s

    return replace(proc, body=map_stmts(proc.body, typed))


def _with_precision(proc: Proc, kind: Scalar) -> Proc:
    def retyped(node: Any) -> Any:
        return replace(node, type=kind) if getattr(node, "type", None) is Scalar.R else node

    if kind not in proc.memo:
        body = map_stmts(map_exprs(proc.body, retyped), retyped)
        params = tuple(map(retyped, proc.params))
        proc.memo[kind] = _with_typed_callees(replace(proc, params=params, body=body))
        check_proc(proc.memo[kind])
    typed: Proc = proc.memo[kind]
    return typed
