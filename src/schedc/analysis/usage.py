"""What a procedure does to each buffer and config field, taken as a whole."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import Flag, auto

from schedc.ir.config import ConfigField
from schedc.ir.hints import is_noop, noop_only_params
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Alloc,
    Assign,
    Call,
    Cast,
    Expr,
    Op,
    Proc,
    Read,
    ReadConfig,
    Reduce,
    Stmt,
    Window,
    WindowStmt,
    WriteConfig,
)
from schedc.ir.traverse import blocks, operands, parts_of, walk_expr, walk_stmts


def _passed_for(call: Call, params: frozenset[Sym]) -> list[Sym]:
    pairs = zip(call.callee.params, call.args)
    return [a.name for p, a in pairs if p.name in params and isinstance(a, Read | Window)]


def _with_bases(names: set[Sym], stmts: list[Stmt]) -> frozenset[Sym]:
    for s in reversed(stmts):
        if isinstance(s, WindowStmt) and s.name in names:
            names.add(s.rhs.name)
    return frozenset(names)


def written_buffers(proc: Proc) -> frozenset[Sym]:
    """The buffers and windows through which, or through a view of which, anything is written."""
    found: frozenset[Sym] | None = proc.memo.get("written_buffers")
    if found is None:
        stmts, names = list(walk_stmts(proc.body)), set()
        for s in stmts:
            if isinstance(s, Assign | Reduce):
                names.add(s.target.name)
            elif isinstance(s, Call):
                names.update(_passed_for(s, written_buffers(s.callee)))
        found = proc.memo["written_buffers"] = _with_bases(names, stmts)
    return found


def written_names(s: Stmt) -> tuple[Sym, ...]:
    """The buffers and windows from outside a statement through which it may write."""
    found: tuple[Sym, ...] | None = s.memo.get("written_names")
    if found is None:
        names: dict[Sym, None] = {}
        for inner in reversed(list(walk_stmts([s]))):
            if isinstance(inner, Assign | Reduce):
                names[inner.target.name] = None
            elif isinstance(inner, Call):
                names.update(dict.fromkeys(_passed_for(inner, written_buffers(inner.callee))))
            elif isinstance(inner, Alloc | WindowStmt) and inner.name in names:
                del names[inner.name]
                if isinstance(inner, WindowStmt):
                    names[inner.rhs.name] = None
        found = s.memo["written_names"] = tuple(names)
    return found


def tests_data(e: Expr) -> bool:
    """Whether it is a condition, and not one of control values alone."""
    return e.type.is_bool and any(part.type.is_data for part in parts_of([e]))


def is_computed_index(e: Expr) -> bool:
    return type(e) is Cast and e.type.is_control


def indexing_data(exprs: Iterable[Expr]) -> set[Sym]:
    """The buffers that their computed indices read."""
    indices = filter(is_computed_index, parts_of(exprs))
    return {part.name for part in parts_of(indices) if type(part) is Read}


class Reliance(Flag):
    """What keeps a statement in bounds, beyond its loops and its `if`s on control values."""

    NONE = 0
    GUARDS = auto()  # a load that a conditional expression, an `and` or an `or` may skip
    DATA = auto()  # a computed index


def reliance(stmts: Iterable[Stmt]) -> Reliance:
    total = Reliance.NONE
    for s in stmts:
        if (found := s.memo.get("reliance")) is None:
            found = Reliance.NONE
            for e in parts_of(s.operands):
                if type(e) is Cast and e.type.is_control:
                    found |= Reliance.DATA
                elif type(e) is Op and e.op in ("if", "and", "or") and _guards_a_load(e):
                    found |= Reliance.GUARDS
            for _, block in blocks(s):
                found |= reliance(block)
            s.memo["reliance"] = found
        if found is not Reliance.NONE:
            total |= found
    return total


def _guards_a_load(e: Op) -> bool:
    sides = e.args[::2] if e.op == "if" else e.args[1:]
    return any(type(part) is Read and part.idx for part in parts_of(sides))


def computes_indices(proc: Proc) -> bool:
    if "computes_indices" not in proc.memo:
        proc.memo["computes_indices"] = Reliance.DATA in reliance(proc.body)
    return bool(proc.memo["computes_indices"])


def index_reads(exprs: Iterable[Expr]) -> list[Read]:
    """The places where these expressions take an index from data."""
    return [part for part in parts_of(exprs) if type(part) is Read and part.type.is_control]


def index_buffers(proc: Proc) -> frozenset[Sym]:
    """The buffers and windows that supply indices, here or in a callee. No-ops do not count."""
    found: frozenset[Sym] | None = proc.memo.get("index_buffers")
    if found is None:
        stmts = [s for s in walk_stmts(proc.body) if not is_noop(s)]
        exprs = [*proc.asserts, *[e for s in stmts for e in s.operands]]
        exprs += [extent for param in proc.params for extent in param.shape]
        names = {read.name for read in index_reads(exprs)}
        for s in stmts:
            if isinstance(s, Call):
                names.update(_passed_for(s, index_buffers(s.callee)))
        found = proc.memo["index_buffers"] = _with_bases(names, stmts)
    return found


def loaded_by_noops(proc: Proc) -> frozenset[Sym]:
    """The buffers and windows that the C of a no-op may load from, here or in a callee.

    Effects leave these loads out. Each is kept within the extents that its procedure declares.
    """
    found: frozenset[Sym] | None = proc.memo.get("loaded_by_noops")
    if found is None:
        stmts, names = list(walk_stmts(proc.body)), set[Sym]()
        for s in stmts:
            if isinstance(s, Call):
                names.update(_noop_loads(s))
        found = proc.memo["loaded_by_noops"] = _with_bases(names, stmts)
    return found


def _noop_loads(call: Call) -> Iterator[Sym]:
    info, places = call.callee.instr, noop_only_params(call.callee)
    if info is None:
        yield from _passed_for(call, loaded_by_noops(call.callee))
        return
    if info.reads_operands:
        yield from _passed_for(call, places)
    for param, arg in zip(call.callee.params, call.args):
        if param.name in places:
            names_place = param.type.is_data and isinstance(arg, Read | Window)
            for e in operands(arg) if names_place else (arg,):
                yield from (part.name for part in walk_expr(e) if isinstance(part, Read))


def written_fields(node: Stmt | Proc) -> tuple[ConfigField, ...]:
    """The config fields that may be written, callees included."""
    if type(node) is Assign or type(node) is Reduce:
        return ()
    found: tuple[ConfigField, ...] | None = node.memo.get("written_fields")
    if found is None:
        if isinstance(node, WriteConfig):
            found = ((node.config, node.field),)
        elif isinstance(node, Call):
            found = written_fields(node.callee)
        else:
            inner = [f for _, block in blocks(node) for s in block for f in written_fields(s)]
            found = tuple(dict.fromkeys(inner))
        node.memo["written_fields"] = found
    return found


def read_fields(node: Stmt | Proc) -> frozenset[ConfigField]:
    """The config fields that are named in expressions: no-ops, callees and signatures included."""
    found: frozenset[ConfigField] | None = node.memo.get("read_fields")
    if found is None:
        if isinstance(node, Proc):
            own = (*node.asserts, *(extent for param in node.params for extent in param.shape))
        else:
            own = operands(node)
        inner = [node.callee] if isinstance(node, Call) else [s for _, b in blocks(node) for s in b]
        found = node.memo["read_fields"] = frozenset(
            (part.config, part.field) for part in parts_of(own) if type(part) is ReadConfig
        ).union(*map(read_fields, inner))
    return found
