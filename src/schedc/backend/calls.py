"""Calls of procedures, and what they share with calls of instructions."""

from __future__ import annotations

from itertools import combinations

from schedc.arith.terms import ZERO
from schedc.backend import cexpr, cstmt
from schedc.backend.buffers import Holder, Storage, View
from schedc.backend.capacity import require_room
from schedc.backend.expressions import Translator
from schedc.backend.frame import Frame
from schedc.backend.names import CONTEXT
from schedc.backend.scalar import c_type
from schedc.backend.signatures import (
    fixed_strides,
    is_const,
    is_unpacked,
    memory_of,
    pointer_type,
    window_struct,
)
from schedc.errors import MemGenError, SchedcTypeError
from schedc.ir.memory import DRAM, MemoryClass
from schedc.ir.nodes import Call, Expr, Param, Proc, Read, ReadConfig, Var, Window
from schedc.ir.printing import expr_text

_SHARED_ADDRESS = """\
// Two arguments start at one address. The elements that they touch are proved apart.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wrestrict"
#endif"""


def forwarding_call(callee: Proc) -> Call:
    """A call that passes a procedure its own parameters."""
    args = [
        Var(p.name, p.type) if p.type.is_control else Read(p.name, (), p.type.concrete)
        for p in callee.params
    ]
    return Call(callee, tuple(args), False, span=callee.span)


def memory_of_argument(frame: Frame, arg: Expr) -> MemoryClass:
    return frame.views[arg.name].storage.memory if isinstance(arg, Read | Window) else DRAM


def argument_view(
    translator: Translator, call: Call, param: Param, arg: Expr, out: list[cstmt.Stmt]
) -> View:
    """The buffer that a data argument names. A computed scalar gets a variable, in `out`."""
    frame = translator.frame
    memory = memory_of_argument(frame, arg)
    if not issubclass(memory, memory_of(param)):
        raise SchedcTypeError(
            f"`{call.callee.name}` takes `{param.name}` in {memory_of(param).name()}, "
            f"but `{expr_text(arg)}` is in {memory.name()}",
            at=arg if arg.span else call,
            hint="use set_memory, or copy it there with stage_mem",
        )
    if not isinstance(arg, Read | Window):
        name = text = translator.value(arg).text
        if not isinstance(arg, ReadConfig):
            name = frame.names.declare(param.name.text)
            out.append(cstmt.Declaration(name, f"{c_type(arg.type)} {name} = {text};"))
        return Storage(name, Holder.VARIABLE, arg.type, DRAM).whole()
    view = translator.view(arg)
    if param.shape and not param.is_window and view.is_window:
        raise SchedcTypeError(
            f"`{call.callee.name}` takes a dense array for `{param.name}`, "
            f"but `{expr_text(arg)}` is a window",
            at=arg if arg.span else call,
            hint=f"declare it `[{param.type}][...]`, or use set_window on `{call.callee.name}`",
        )
    return view


def struct_value(
    frame: Frame, callee: Proc, param: Param, view: View, address: cexpr.Expr
) -> cexpr.Expr:
    struct = window_struct(callee, param)._replace(element=view.storage.type)
    frame.file.window_structs.add(struct.definition())
    return cexpr.Expr(f"({struct.type}){{{address}, {{{', '.join(map(str, view.strides))}}}}}")


def may_start_outside(frame: Frame, arg: Expr, view: View) -> bool:
    """A window may start outside its buffer, where C's own pointer arithmetic is undefined."""
    if not isinstance(arg, Read | Window) or view.offset() == cexpr.ZERO:
        return False
    passed = frame.facts.view(arg)
    root, start = passed.locate((ZERO,) * len(passed.shape))
    return not frame.facts.proves(root.holds(start))


def _address(frame: Frame, call: Call, param: Param, arg: Expr, view: View) -> cexpr.Expr:
    if may_start_outside(frame, arg, view):
        storage, const = view.storage, is_const(call.callee, param)
        pointer = pointer_type(frame.dialect, storage.type, storage.memory, const)
        return cexpr.prefix("&", view.distant_place(pointer, call.span))
    return view.address(call.span)


def procedure_call(frame: Frame, call: Call) -> list[cstmt.Stmt]:
    out: list[cstmt.Stmt] = []
    translator, fixed = Translator(frame), fixed_strides(call.callee)
    args, addresses = [cexpr.Expr(CONTEXT)], list[tuple[str, bool]]()
    for param, arg in zip(call.callee.params, call.args):
        if param.type.is_control:
            args.append(translator.value(arg))
            continue
        view = argument_view(translator, call, param, arg, out)
        if view.storage.is_local and not view.storage.memory.has_address():
            raise MemGenError(
                f"`{expr_text(arg)}` is in {view.storage.memory.name()}, so it has no address "
                f"to pass to `{call.callee.name}`",
                at=call,
                hint="inline the call",
            )
        address = _address(frame, call, param, arg, view)
        addresses.append((address.text, is_const(call.callee, param)))
        if is_unpacked(param):
            strides = [s for dim, s in enumerate(view.strides) if (param.name, dim) not in fixed]
            args += [address, *strides]
        elif param.is_window:
            args.append(struct_value(frame, call.callee, param, view, address))
        else:
            args.append(address)
    demands = frame.file.demands[call.callee]
    frame.demands.shared_buffers += demands.shared_buffers[:1]
    for memory, count in demands.elements.items():
        require_room(frame, memory, count, call, call.callee.name)
    c_call = cexpr.call(frame.file.function_names[call.callee], *args)
    stmt: cstmt.Stmt = cstmt.Text(f"{c_call};")
    if demands.may_fail:
        stmt = frame.exit.taken_if(cexpr.prefix("!", c_call))
    if any(a == b and not (x and y) for (a, x), (b, y) in combinations(addresses, 2)):
        return [*out, cstmt.Text(_SHARED_ADDRESS), stmt, cstmt.Text("#pragma GCC diagnostic pop")]
    return [*out, stmt]
