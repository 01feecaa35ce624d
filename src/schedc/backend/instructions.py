"""Calls of instructions: filling in a C template."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from schedc.analysis.checks import check_noop_call
from schedc.backend import cexpr, cstmt
from schedc.backend.buffers import View, has_plain_windows
from schedc.backend.calls import argument_view, may_start_outside, memory_of_argument, struct_value
from schedc.backend.ctext import needs_scope
from schedc.backend.expressions import Translator
from schedc.backend.frame import Frame
from schedc.backend.hints import HintTranslator
from schedc.backend.signatures import memory_of, pointer_type
from schedc.errors import MemGenError, SchedcTypeError
from schedc.ir.binding import free_symbols
from schedc.ir.hints import is_hint, is_noop, noop_only_params
from schedc.ir.memory import StaticMemory
from schedc.ir.node import InstrInfo
from schedc.ir.nodes import Call, Expr, Param, Read, Window
from schedc.ir.printing import expr_text

_ENDS_WITH_STAR = re.compile(r"(?:^|[\s(,])\*\Z")
_ADDRESS = re.compile(r"\(&(\w+)\)")


def instruction_call(frame: Frame, call: Call, info: InstrInfo) -> list[cstmt.Stmt]:
    if is_hint(call) and not _memories_fit(frame, call):
        return []
    if is_noop(call):
        check_noop_call(frame.facts, call)
    placeholders = _Placeholders(frame, call, info)
    text = placeholders.filled()
    stmts = [*placeholders.temporaries, cstmt.Text(text)]
    if guards := list(placeholders.hints.guards):
        return [cstmt.If(cexpr.all_of(guards), stmts)]
    return [cstmt.Scope(stmts)] if needs_scope(text) else stmts


def _memories_fit(frame: Frame, call: Call) -> bool:
    return all(
        param.type.is_control or issubclass(memory_of_argument(frame, arg), memory_of(param))
        for param, arg in zip(call.callee.params, call.args)
    )


class _Placeholders:
    """The text for each placeholder, made only when asked for: a memory may refuse the others."""

    def __init__(self, frame: Frame, call: Call, info: InstrInfo) -> None:
        self.frame, self.call, self.info = frame, call, info
        self.hints = HintTranslator(frame, may_skip=is_hint(call))
        self.temporaries = self.hints.temporaries
        self.makers: dict[str, Callable[[], str]] = {}
        for param, arg in zip(call.callee.params, call.args):
            self._add(param, arg)

    def filled(self) -> str:
        filled = ""
        for text, name in self.info.pieces():
            value = self.makers[name]() if name else ""
            if _ENDS_WITH_STAR.search(text) and (variable := _ADDRESS.fullmatch(value)):
                text, value = text[:-1], variable[1]  # `*(&x)` is `x`
            filled += text + value
        return filled

    def _constant(self, param: Param, arg: Expr) -> str:
        value = self.frame.facts.constant(arg)
        if value is None:
            raise SchedcTypeError(
                f"`{self.call.callee.name}` needs a constant for `{param.name}`, "
                f"not `{expr_text(arg)}`",
                at=arg if arg.span else self.call,
                hint="fix its value with partial_eval, unroll_loop or specialize",
            )
        return cexpr.integer(value).within(cexpr.POSTFIX)

    def _add(self, param: Param, arg: Expr) -> None:
        name = param.name.text
        is_place = param.name in noop_only_params(self.call.callee)
        translator = self.hints if is_place else Translator(self.frame)
        if param.type.is_control:
            text = f"({translator.value(arg)})"
            self.makers[name] = whole = lambda: text
            self.makers.setdefault(f"{name}_data", whole)
            self.makers[f"{name}:constant"] = lambda: self._constant(param, arg)
            return
        view = argument_view(translator, self.call, param, arg, self.temporaries)
        is_distant = (is_place and not self.info.reads_operands) or self._overhangs(arg, view)
        self.makers[name] = whole = lambda: f"({self._passed(param, view, is_distant)})"
        if param.is_window or (is_place and self._wants_lvalue(param)):
            self.makers.setdefault(f"{name}_data", lambda: str(self._place(view, is_distant)))
        self.makers.setdefault(f"{name}_data", whole)
        for dim, stride in enumerate(view.strides):
            self.makers[f"{name}:stride{dim}"] = partial(stride.within, cexpr.POSTFIX)
        if param.is_window:
            self.makers.setdefault(f"{name}_int", lambda: self._name(arg, view))

    def _name(self, arg: Expr, view: View) -> str:
        if issubclass(view.storage.memory, StaticMemory) and not view.storage.memory.has_address():
            home = (
                self.frame.facts.buffer(arg.name).storage
                if isinstance(arg, Read | Window)
                else None
            )
            if isinstance(home, Param):
                raise MemGenError(
                    f"`{home.name}` is an argument, so C has no name for its place in "
                    f"{view.storage.memory.name()}",
                    at=self.call,
                    hint="allocate it in the procedure that uses it, or inline that procedure",
                )
            view.place(self.call.span)  # which refuses a window that the name would not stand for
        return view.storage.name

    def _overhangs(self, arg: Expr, view: View) -> bool:
        """A masked operand may start outside a local array, whose bounds the C compiler knows."""
        return (
            view.storage.is_local
            and has_plain_windows(view.storage.memory)
            and any(param.type.is_control for param in self.call.callee.params)
            and may_start_outside(self.frame, arg, view)
        )

    def _wants_lvalue(self, param: Param) -> bool:
        """An instruction written for Exo, whose body is `pass`, still gets its pointer."""
        takes_address = re.search(rf"&\s*\{{{param.name}_data\}}", self.info.template)
        return bool(takes_address) or param.name in free_symbols(self.call.callee.body)

    def _place(self, view: View, is_distant: bool) -> cexpr.Expr:
        # A C compiler folds a constant into an addressing mode only if it is added to a pointer.
        is_plain = self.frame.dialect.pointers_wrap and isinstance(view.offset(), cexpr.Integer)
        if is_plain or not is_distant:
            return view.place(self.call.span)
        pointer = pointer_type(self.frame.dialect, view.storage.type, view.storage.memory, False)
        return view.distant_place(pointer, self.call.span)

    def _passed(self, param: Param, view: View, is_distant: bool) -> cexpr.Expr:
        address = view.address(self.call.span)
        if is_distant and view.offset() != cexpr.ZERO:
            address = cexpr.prefix("&", self._place(view, is_distant))
        if param.is_window:
            return struct_value(self.frame, self.call.callee, param, view, address)
        return address
