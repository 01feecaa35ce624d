"""Targets: how to build C for one kind of processor, and how to run the result."""

from __future__ import annotations

import importlib
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cache

from schedc.backend.dialect import Dialect
from schedc.errors import SchedcTypeError, SchedcValueError, ToolchainError, entry_point
from schedc.ir.node import LoopMode
from schedc.ir.nodes import Alloc, Call, For, Proc, Stmt
from schedc.ir.traverse import reachable_procs, walk_stmts
from schedc.runtime import cpu
from schedc.runtime.runners import Emulator, InProcess, Runner
from schedc.runtime.tools import HOST_COMPILERS, Compiler, words


@entry_point
@dataclass(frozen=True, kw_only=True, eq=False)
class Target:
    """One kind of processor.

    name: what errors call it.
    compilers: the candidates, best first. The first one installed is used, unless `cc=` is given.
    flags: what every compiler needs for it, such as `-mavx2`.
    features: what its instructions may name in `requires`.
    dialect: the kind of C that the back end writes for it.
    runner: how the built code is called.
    fallback: the target that runs its kernels where `runner` cannot: an emulator or a host model.
    exact_math_flags: what keeps the compiler from changing floating-point results.
    thread_flags: what a procedure with a `par` loop needs. With none, the loop runs in order.
    assembly_flags: what makes the compiler write assembly.
    """

    name: str
    compilers: tuple[Compiler, ...] = HOST_COMPILERS
    flags: tuple[str, ...] = ()
    features: Collection[str] = frozenset()
    dialect: Dialect = field(default_factory=Dialect)
    runner: Runner = InProcess()
    fallback: Target | None = None
    exact_math_flags: tuple[str, ...] = ("-ffp-contract=off", "-fno-math-errno")
    thread_flags: tuple[str, ...] = ("-fopenmp",)
    assembly_flags: tuple[str, ...] = ("-S",)

    def __post_init__(self) -> None:
        for name in ("flags", "exact_math_flags", "thread_flags", "assembly_flags"):
            object.__setattr__(self, name, words(getattr(self, name), name))
        object.__setattr__(self, "features", frozenset(words(self.features, "features")))
        compilers = tuple(self.compilers) if isinstance(self.compilers, list | tuple) else ()
        if not compilers or not all(isinstance(c, Compiler) for c in compilers):
            raise SchedcTypeError("a target's `compilers` must be one or more `Compiler`s")
        object.__setattr__(self, "compilers", compilers)
        for name, kind in (("dialect", Dialect), ("runner", Runner), ("fallback", Target | None)):
            if not isinstance(getattr(self, name), kind):
                raise SchedcTypeError(f"a target's `{name}` cannot be {getattr(self, name)!r}")

    def __repr__(self) -> str:
        return f"<target {self.name}>"


AVX2_FEATURES = ("sse", "sse2", "sse3", "ssse3", "sse4.1", "sse4.2", "avx", "avx2", "fma", "f16c")
AVX512_FEATURES = (*AVX2_FEATURES, "avx512f", "avx512dq", "avx512bw", "avx512vl")
VNNI_FEATURES = (*AVX512_FEATURES, "avx512vnni", "avx512vbmi", "avx512bf16")

_X86_MODEL = os.path.join(os.path.dirname(__file__), "x86_model")
_X86_CROSS_COMPILERS = (
    Compiler("x86_64-linux-gnu-gcc", "gcc-x86-64-linux-gnu"),
    Compiler("clang", "clang", ("--target=x86_64-linux-gnu",)),
)


def _x86(name: str, features: tuple[str, ...], on_model: Runner = Target.runner) -> Target:
    return Target(
        name=name,
        compilers=HOST_COMPILERS if cpu.architecture() == "x86_64" else _X86_CROSS_COMPILERS,
        flags=tuple(f"-m{feature}" for feature in features[features.index("avx2") :]),
        features=features,
        runner=InProcess(cpu_features=features),
        fallback=Target(name=f"{name} (host model)", flags=(f"-I{_X86_MODEL}",), runner=on_model),
    )


def _native() -> Target:
    flags = {"x86_64": ("-march=native",), "aarch64": ("-mcpu=native",)}
    features = cpu.cpu_features()
    otherwise = ("-march=rv64gcv_zicbop",) if "rvv" in features else ()
    return Target(name="native", flags=flags.get(cpu.architecture(), otherwise), features=features)


@cache
def _host_targets() -> dict[str, Target]:
    targets = (
        Target(name="c"),
        _native(),
        _x86("avx2", AVX2_FEATURES),
        _x86("avx512", AVX512_FEATURES),
        _x86("avx512_vnni", VNNI_FEATURES),
        # Its model stops the program on a breach, and so runs in another process.
        _x86("amx", (*VNNI_FEATURES, *cpu.AMX_FEATURES), Emulator(link_flags=("-lm",))),
    )
    return {target.name: target for target in targets}


def resolve_target(target: object) -> Target:
    """The target that a name, a `Platform` or a `Target` stands for."""
    found = target
    if isinstance(found, str) and found not in _host_targets():
        # Platforms are libraries, a layer above this one, and slow to load: only on demand.
        try:
            found = importlib.import_module("schedc.platforms").get(found)
        except SchedcValueError as error:
            raise SchedcValueError(f"there is no target `{target}`", hint=error.hint) from None
    found = getattr(found, "target", found)
    if isinstance(found, str):
        found = _host_targets().get(found)
    if not isinstance(found, Target):
        raise SchedcTypeError(
            f"{target!r} is not a target",
            hint='pass a name such as "native" or "avx2", a Platform, or a Target',
        )
    return found


def implied_target(procs: Sequence[Proc]) -> Target | None:
    """The target that text with GPU or hardware loops is for, where the procedures show it.

    GPU loops take the first GPU that has all the instructions. Hardware loops differ in their
    rules, so they need an instruction that only their target has.
    """
    stmts = [s for p in reachable_procs(procs) for s in walk_stmts(p.body)]
    modes = {s.mode for s in stmts if isinstance(s, For)}
    infos = [s.callee.instr for s in stmts if isinstance(s, Call) and s.callee.instr]
    needs = {feature for info in infos for feature in info.requires}
    if modes & {LoopMode.BLOCK, LoopMode.THREAD}:
        needs.add("gpu")
    elif LoopMode.HARDWARE not in modes or not needs:
        return None
    targets = map(resolve_target, importlib.import_module("schedc.platforms").names())
    return next((target for target in targets if needs <= set(target.features)), None)


def check_features(proc: Proc, target: Target) -> None:
    """Refuse an instruction or a memory that the target lacks, which could only end in SIGILL."""
    stmts = [s for p in reachable_procs([proc]) for s in walk_stmts(p.body)][::-1]
    uses = [*((s, s.callee) for s in stmts if isinstance(s, Call)), (None, proc)]
    needs: list[tuple[Stmt | None, str, tuple[str, ...]]]
    needs = [(s, callee.name, callee.instr.requires) for s, callee in uses if callee.instr]
    needs += [(s, s.mem.name(), s.mem.needed_features) for s in stmts if isinstance(s, Alloc)]
    for stmt, user, requires in needs:
        if missing := [name for name in requires if name not in target.features]:
            lacking = "this CPU" if target.name == "native" else f"target `{target.name}`"
            raise ToolchainError(
                f"`{user}` needs {', '.join(missing)}, which {lacking} lacks",
                at=stmt,
                hint="compile for the platform that it was scheduled for, "
                "`p.compile(target=platform)`, which runs under an emulator or a model if it must",
            )
