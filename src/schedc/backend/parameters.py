"""Bringing a procedure's parameters into a frame."""

from __future__ import annotations

from schedc.analysis.usage import index_buffers, loaded_by_noops, written_buffers
from schedc.backend import cexpr, cstmt
from schedc.backend.buffers import Holder, Storage, dense_strides
from schedc.backend.expressions import pinned
from schedc.backend.frame import Frame
from schedc.backend.names import CONTEXT
from schedc.backend.signatures import (
    fixed_strides,
    is_const,
    is_unpacked,
    memory_of,
    pointer_type,
    public_type,
    window_struct,
)
from schedc.ir.hints import is_required
from schedc.ir.nodes import Call, Param, Proc
from schedc.ir.traverse import walk_stmts


def bind_parameters(
    frame: Frame, out: list[cstmt.Stmt], *, is_internal: bool
) -> list[cstmt.Parameter]:
    """Declare them in the frame. `out` gets the statements that must open the function.

    Internal ones have windows unpacked, and `restrict`. Others are as the header declares them.
    """
    names = {p: frame.names.declare(p.name.text) for p in frame.proc.params}
    frame.variables.update({p.name: cexpr.Expr(names[p]) for p in names if p.type.is_control})
    parameters = [cstmt.Parameter(frame.file.context_struct.pointer_type, CONTEXT)]
    for param, name in names.items():
        if param.type.is_control:
            parameters.append(cstmt.Parameter(public_type(frame.dialect, frame.proc, param), name))
        else:
            parameters += _bind_buffer(frame, param, name, is_internal, out)
    return parameters


def _bind_buffer(
    frame: Frame, param: Param, name: str, is_internal: bool, out: list[cstmt.Stmt]
) -> list[cstmt.Parameter]:
    proc, memory = frame.proc, memory_of(param)
    in_struct = param.is_window and not (is_internal and is_unpacked(param))
    if in_struct:
        struct = window_struct(proc, param)
        frame.file.window_structs.add(struct.definition())
        parameters = [cstmt.Parameter(struct.type, name)]
    else:
        pointer = pointer_type(frame.dialect, param.type, memory, is_const(proc, param))
        is_restrict = is_internal and _is_restrict(frame, param)
        parameters = [cstmt.Parameter(pointer + frame.dialect.restrict * is_restrict, name)]

    extents = tuple([pinned(frame, e, f"{name}_extent", out) for e in param.shape])
    strides = list(dense_strides(extents))
    fixed = fixed_strides(proc) if is_internal else {}
    for dim in range(len(strides) if param.is_window else 0):
        if (param.name, dim) in fixed:
            strides[dim] = cexpr.integer(fixed[param.name, dim])
        elif in_struct:
            strides[dim] = cexpr.Expr(f"{name}.strides[{dim}]")
        else:
            strides[dim] = cexpr.Expr(frame.names.declare(f"{name}_stride{dim}"))
            parameters.append(cstmt.Parameter("int64_t", strides[dim].text))
    holder = Holder.STRUCT if in_struct else Holder.POINTER
    storage = Storage(name, holder, param.type, memory, extents, tuple(strides))
    frame.views[param.name] = storage.whole(param.is_window)
    return parameters


def _is_restrict(frame: Frame, param: Param) -> bool:
    """Every call proves that no element written through one argument is touched through another.

    That is C's `restrict`, for all the accesses that the proof sees. It does not see the context
    struct, into which a scalar may point, nor what no-ops do.
    """
    may_be_config_field = not param.shape and frame.file.context_struct.type_name is not None
    proc = frame.proc
    return not (may_be_config_field or _has_unseen_accesses(proc) or _hints_may_race(proc, param))


def _hints_may_race(proc: Proc, param: Param) -> bool:
    """Whether a hint loads indices of this type from an argument that no proof keeps apart."""
    unproved = loaded_by_noops(proc) - index_buffers(proc)
    alike = [p.name for p in proc.params if p.type is param.type]
    return any(name in unproved for name in alike) and any(
        name in written_buffers(proc) for name in alike
    )


def _has_unseen_accesses(proc: Proc) -> bool:
    """Whether it reaches a no-op that loads its operands, or synchronises with other agents."""
    found: bool | None = proc.memo.get("has_unseen_accesses")
    if found is None:
        found = proc.memo["has_unseen_accesses"] = bool(
            proc.instr and proc.instr.reads_operands
        ) or any(
            is_required(s) or (isinstance(s, Call) and _has_unseen_accesses(s.callee))
            for s in walk_stmts(proc.body)
        )
    return found
