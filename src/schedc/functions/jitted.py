"""What `jit` makes: a function that is scheduled and built once for each element type."""

from __future__ import annotations

import functools
import pickle
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import FrameType
from typing import Any

from schedc.cache import cached, kept
from schedc.errors import SchedcTypeError
from schedc.forking import lock_for
from schedc.functions import keys
from schedc.functions.base import Function, Variant
from schedc.functions.callees import IN_PRECISION, with_typed_callees, zeroing_first
from schedc.functions.interface import Interface
from schedc.handles.decorators import checked, plain_function, proved
from schedc.handles.procedure import Procedure
from schedc.ir.nodes import Proc
from schedc.ir.scalars import Scalar
from schedc.runtime import call_support
from schedc.runtime.arrays import PRECISIONS_BY_DTYPE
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
        threads: int | None,
        schedule: Schedule | None,
    ) -> None:
        if not (schedule is None or callable(schedule)):
            raise SchedcTypeError(f"`schedule` must be a function of a procedure, not {schedule!r}")
        self._schedule = schedule
        self._most_threads = 0 if threads is None else checked_count(threads, "`threads`")
        f = plain_function(f)
        self._parse = generic_parser(f, function_scope(f, caller))
        model = self._parse(Scalar.R)
        super().__init__(Interface(model, outputs, batch), model)
        functools.update_wrapper(self, f, updated=())
        self._typed: dict[Scalar, Proc] = {Scalar.R: model}
        self._callees: dict[Scalar, Proc] = {}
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
            kinds, name = PRECISIONS_BY_DTYPE, types[param.name.text]
            if name not in kinds:
                message = f"`{param.name}` holds {name}, which is not one of schedc's types"
                raise SchedcTypeError(message, at=param, hint=f"they are {', '.join(kinds)}")
            kind = kinds[name]
        return self._in_precision(kind)

    def _in_precision(self, kind: Scalar) -> Proc:
        with lock_for("parsing"):
            if kind not in self._typed:
                self._typed[kind] = with_typed_callees(self._parse(kind))
        return self._typed[kind]

    @property
    def _ir(self) -> Proc:
        """What the parser takes it for, where another body calls it."""
        return self._as_callee(Scalar.R)

    def _as_callee(self, kind: Scalar) -> Proc:
        """It is passed its outputs then, and so must zero them itself."""
        outputs = self._interface.outputs

        def prove(proc: Proc) -> bytes:
            from schedc.functions.building import outputs_to_zero

            return " ".join(outputs_to_zero(Procedure(proved(proc)), outputs)).encode()

        with lock_for("parsing"):
            if kind not in self._callees:
                proc = self._in_precision(kind)
                key = [keys.own_identity(), repr(outputs), *keys.meaning(proc)]
                zeroed = cached(key, ".zeroed", functools.partial(prove, proc)).read_bytes()
                self._callees[kind] = zeroing_first(proc, zeroed.decode().split())
                self._callees[kind].memo[IN_PRECISION] = self._as_callee
        return self._callees[kind]

    def _procedure(self, proc: Proc) -> Procedure:
        with lock_for("first call"):
            if proc not in self._scheduled:
                self._scheduled[proc] = self._made_fast(Procedure(proved(proc)))
        return self._scheduled[proc]

    def _made_fast(self, algorithm: Procedure) -> Procedure:
        if self._schedule is None:
            from schedc.platforms import native
            from schedc.stdlib.auto import autoschedule

            return autoschedule(algorithm, native(), threads=self._most_threads or 1)
        from schedc.functions.building import version_of

        return version_of(algorithm, self._schedule(algorithm))

    def _load(self, proc: Proc) -> Variant:
        options = repr((self._interface.outputs, self._most_threads))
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
            program, binary = build_native(scheduled, self._most_threads)
            libraries = binary.library, call_support.build(program.compiler)
        files_read |= program.files_read
        return pickle.dumps([*map(Path.read_bytes, libraries), binary[1:], zeroed])

    def __reduce__(self) -> str:
        """By name, as a Python function is."""
        return self.__qualname__
