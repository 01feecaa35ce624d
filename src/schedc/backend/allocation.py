"""Local buffers: the memory's own C, kept from overflowing a size or the stack."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from schedc.analysis.context import Context
from schedc.analysis.overflow import MAX_ELEMENTS
from schedc.arith.terms import Affine, at_most, within
from schedc.backend import cexpr, cstmt
from schedc.backend.buffers import Holder, Storage, dense_strides, location
from schedc.backend.capacity import occupy
from schedc.backend.ctext import declares, declares_array, declares_static, identifiers, macros
from schedc.backend.expressions import pinned, value
from schedc.backend.frame import Frame
from schedc.backend.scalar import c_type
from schedc.backend.unwinding import ABORT
from schedc.errors import MemGenError
from schedc.ir.binding import stmt_symbols
from schedc.ir.build import constant_value, op
from schedc.ir.extents import may_be_zero
from schedc.ir.memory import DRAM, constant_size, fixed_declaration
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Expr, Op, WindowStmt
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import Block, walk_stmts

SMALL_BYTES = 2 << 10  # an array of up to this size is not worth a call of the allocator
STACK_BUDGET = 256 << 10  # past this, plain arrays go to the heap
STACK_LIMIT = 4 << 20  # past this, arrays that cannot move are refused

_ADDRESS_SPACE = cexpr.Expr("PTRDIFF_MAX")
_FITS_ANY_POINTER = 2**31 - 1
_OVERFLOWS = {"+": "sum", "-": "difference", "neg": "difference", "*": "product"}


def allocate(frame: Frame, s: Alloc) -> list[cstmt.Stmt]:
    shape = stored_shape(frame, s)
    out = _fail_if(frame, overflow_tests(frame, shape) if frame.file.has_heap else [])
    extents = tuple([pinned(frame, e, f"{s.name}_extent", out) for e in shape])
    name, holder = frame.names.declare(s.name.text), Holder.POINTER if extents else Holder.VARIABLE
    storage = Storage(name, holder, s.type, s.mem, extents, dense_strides(extents), is_local=True)
    arguments = _memory_arguments(storage, s)
    text = s.mem.alloc(*arguments) or ""
    given = identifiers(" ".join([name, *arguments[2]]))
    frame.file.captured |= frame.names.reserve(identifiers(text) - given)
    if "#define" in text:  # a macro, unlike a variable, captures a struct's member too
        frame.file.captured |= frame.file.members.intersection(macros(text))

    if shape and s.mem.most_live_elements is not None:
        occupy(frame, s, (_most_bytes(frame, s, shape) or 0) * 8 // s.type.bits)
    if s.mem.is_shared() or declares_static(text):
        frame.demands.shared_buffers.append(s)
    if shape and frame.file.has_heap:
        bound = _most_bytes(frame, s, shape)
        if not declares_array(text, name):
            if bound is None or bound > _FITS_ANY_POINTER:
                out += _fail_if(frame, [exceeds(storage)])
        elif _must_move(frame, storage, text, arguments[2]):
            storage = storage._replace(is_moved=True)
            text = f"// Too large for the stack.\n{DRAM.alloc(*arguments)}"
        else:
            out += _take_stack(frame, s, storage, bound)
    frame.views[s.name] = storage.whole()

    text, fails, rest = text.partition(f"\nif (!{name}) {ABORT}")
    out.append(cstmt.Declaration(name, text) if declares(text, name) else cstmt.Text(text))
    out += _fail_if(frame, [cexpr.prefix("!", cexpr.Expr(name))] if fails else [])
    frame.exit.hold(s.name)
    return [*out, cstmt.Text(rest)]


def free(frame: Frame, s: Alloc) -> cstmt.Stmt:
    storage = frame.views[s.name].storage
    arguments = _memory_arguments(storage, s)
    text = s.mem.free(*arguments) or ""
    stmt = cstmt.Text(f"{text}\n{DRAM.free(*arguments)}" if storage.is_moved else text)
    frame.exit.release(s.name, stmt)
    frame.occupants.pop(s, None)
    return stmt


def last_uses(block: Block) -> dict[int, list[Alloc]]:
    """By position, the block's buffers that nothing later uses, by name or through a window."""
    owners: dict[Sym, Alloc] = {}
    last: dict[Alloc, int] = {}
    for position, s in enumerate(block):
        if isinstance(s, Alloc):
            owners[s.name], last[s] = s, position
        elif isinstance(s, WindowStmt) and s.rhs.name in owners:
            owners[s.name] = owners[s.rhs.name]
        if owners:
            last.update({owners[name]: position for name in stmt_symbols(s) if name in owners})
    dying: dict[int, list[Alloc]] = {}
    for alloc in reversed(last):
        dying.setdefault(last[alloc], []).append(alloc)
    return dying


def may_fail(s: Alloc) -> bool:
    """Whether it is large enough, or may be, that there may be no room for it."""
    extents = list(map(constant_value, s.shape))
    is_large = s.mem.has_address() and prod(filter(None, extents)) > SMALL_BYTES // 8
    return is_large or None in extents


def _memory_arguments(storage: Storage, alloc: Alloc) -> tuple[str, str, list[str], object]:
    shape = [extent.within(cexpr.UNARY) for extent in storage.extents]
    return storage.name, c_type(storage.type), shape, location(alloc.span)


def _fail_if(frame: Frame, tests: Sequence[cexpr.Expr]) -> list[cstmt.Stmt]:
    return [frame.exit.taken_if(cexpr.any_of(tests))] if tests else []


# Sizes


def stored_shape(frame: Frame, s: Alloc) -> list[Expr]:
    """An allocator may answer a request for no bytes as it answers a failure, so none is made."""
    return [op("max", 1, e) if may_be_zero(frame.proc, e) else e for e in s.shape]


def overflow_tests(frame: Frame, extents: Sequence[Expr]) -> list[cexpr.Expr]:
    """Tests of each step of these that may pass 64 bits, inner steps first."""
    tests: list[cexpr.Expr] = []
    for e in extents:
        if isinstance(e, Op) and all(arg.type.is_index for arg in e.args):
            tests += overflow_tests(frame, e.args)
            if e.op in _OVERFLOWS and not _surely_fits(frame, e):
                args = [cexpr.ZERO, *(value(frame, arg) for arg in e.args)][-2:]
                if e.op == "*":
                    args.sort(key=lambda arg: isinstance(arg, cexpr.Integer))
                tests.append(cexpr.call(f"schedc_{_OVERFLOWS[e.op]}_overflows", *args))
    return tests


def _surely_fits(frame: Frame, e: Expr) -> bool:
    """Whether bounds show it, given that arguments have 64 bits and arrays fit in memory."""
    context, (least, greatest) = frame.facts, Scalar.INDEX.limits
    for param in frame.proc.params:
        if param.type.is_index:
            context = context.assuming(within(least, Affine.of(param.name), greatest + 1))
        elif not (param.is_window or any(may_be_zero(frame.proc, e) for e in param.shape)):
            for extent in Context.signature(frame.proc).cell(param.shape):
                context = context.assuming(at_most(extent, MAX_ELEMENTS))
    return context.facts.evidently(within(least, context.term(e), greatest + 1))


def _most_bytes(frame: Frame, s: Alloc, shape: Sequence[Expr]) -> int | None:
    bounds = [frame.facts.facts.greatest(extent) for extent in frame.facts.cell(shape)]
    return None if None in bounds else prod(filter(None, bounds)) * s.type.bits // 8


def exceeds(storage: Storage, limit: cexpr.Expr = _ADDRESS_SPACE) -> cexpr.Expr:
    """Whether it has more bytes than that. Dividing cannot overflow, and no extent is 0."""
    constants = [e.value for e in storage.extents if isinstance(e, cexpr.Integer)]
    unit = min(prod(constants) * storage.type.bits // 8, Scalar.INDEX.limits[1])
    first, *others = [e for e in storage.extents if not isinstance(e, cexpr.Integer)] or [cexpr.ONE]
    for divisor in (cexpr.integer(unit), *others):
        limit = cexpr.Binary("/", limit, divisor)
    return cexpr.Binary(">", first, limit)


# The stack


def _must_move(frame: Frame, storage: Storage, text: str, shape: list[str]) -> bool:
    size = (constant_size(shape) or 0) * storage.type.bits // 8
    return (
        size > SMALL_BYTES
        and frame.demands.stack_bytes + size > STACK_BUDGET
        and text == fixed_declaration(storage.memory, storage.name, c_type(storage.type), shape)
    )


def _take_stack(frame: Frame, s: Alloc, storage: Storage, bound: int | None) -> list[cstmt.Stmt]:
    """Count an array that stays on the stack. One whose size varies is tested against its share."""
    room, tests = STACK_LIMIT - frame.demands.stack_bytes, []
    if not all(isinstance(extent, cexpr.Integer) for extent in storage.extents):
        rivals = [t for t in walk_stmts(frame.proc.body) if isinstance(t, Alloc) and may_fail(t)]
        share = room // 2 // max(1, sum(t.mem is s.mem for t in rivals))
        if bound is None or bound > share:
            bound, tests = share, [exceeds(storage, cexpr.integer(share))]
    if bound is None or bound > room:
        raise MemGenError(
            f"`{s.name}` is too large for the stack, where {s.mem.name()} puts it: "
            f"a call's arrays there may have {STACK_LIMIT >> 20} MiB in all",
            at=s,
            hint="put it in DRAM with set_memory, or stage a tile of it",
        )
    frame.demands.stack_bytes += bound
    return _fail_if(frame, tests)
