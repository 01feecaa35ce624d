"""The instructions of one loop, as their templates take on the target's loop forms."""

from __future__ import annotations

from dataclasses import replace

from schedc.backend.hardware_loops.rules import Countdown, PostUpdate
from schedc.ir.nodes import Call, Stmt


class Templates:
    def __init__(self) -> None:
        self._changed: dict[object, str] = {}  # by the tag of the call

    def _template(self, call: Call) -> str:
        own = call.callee.instr.template if call.callee.instr else ""
        return self._changed.get(call.tag, own)

    def fits(self, call: Call, form: PostUpdate | Countdown, parameter: str) -> bool:
        return form.find(self._template(call), parameter) is not None

    def use(
        self, call: Call, form: PostUpdate | Countdown, parameter: str, register: str, step: str
    ) -> None:
        self._changed[call.tag] = form.apply(self._template(call), parameter, register, step)

    def applied(self, s: Stmt) -> Stmt:
        if not (isinstance(s, Call) and s.callee.instr and s.tag in self._changed):
            return s
        info = replace(s.callee.instr, template=self._changed[s.tag])
        return replace(s, callee=replace(s.callee, instr=info))
