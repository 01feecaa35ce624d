"""The user's handle on a procedure."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeVar, cast

from schedc.cursors.history import Invocation, Step, Version
from schedc.cursors.places import BlockPlace, ParamListPlace, ParamPlace, Place
from schedc.errors import SchedcTypeError, UnsupportedError, entry_point, user_line
from schedc.forking import cached_property
from schedc.handles.cursors import BlockCursor, Cursor, cursor_at
from schedc.handles.lineage import Lineage
from schedc.handles.statement_cursors import ArgCursor, ArgListCursor
from schedc.handles.types import ExoType, public_type
from schedc.ir.config import Config
from schedc.ir.equivalence import same_procs
from schedc.ir.nodes import Proc
from schedc.ir.paths import Region
from schedc.ir.printing import Printer, proc_text
from schedc.syntax.patterns import find_matches

if TYPE_CHECKING:
    from schedc.handles.display.history import History
    from schedc.runtime.kernel import Kernel

C = TypeVar("C", bound=Cursor)

NAME_AND_COUNT = re.compile(r"\s*((?!\d)\w+)\s*(#\s*\d+)?\s*")
"""The shorthand `i` or `i #1`."""


def expand_shorthand(pattern: str, template: str) -> str:
    """The full pattern for `name` or `name #n`. Any other pattern is left as it is."""
    short = NAME_AND_COUNT.fullmatch(pattern) if isinstance(pattern, str) else None
    return f"{template.format(short[1])} {short[2] or ''}".rstrip() if short else pattern


class Procedure:
    """An immutable procedure, made by `@proc`, `@instr` or a rewrite. `==` is structural."""

    def __init__(
        self,
        ir: Proc,
        parent: Procedure | None = None,
        step: Step | None = None,
        lineage: Lineage | None = None,
    ) -> None:
        if not isinstance(ir, Proc):
            raise SchedcTypeError("a Procedure is made with `@proc` or `@instr`")
        self._name, self._is_instr = ir.name, ir.instr is not None
        self._lineage = lineage or Lineage()
        self._version = Version(ir, parent._version if parent else None, step)
        ir.memo.setdefault("handle", self)

    @classmethod
    def _lazy(cls, name: str, build: Callable[[], Proc]) -> Procedure:
        """An instruction that is parsed and checked on first use."""
        lazy = cls.__new__(cls)
        lazy._name, lazy._is_instr, lazy._lineage = name, True, Lineage()
        lazy._build = build
        return lazy

    _build: Callable[[], Proc]

    @cached_property
    def _version(self) -> Version:
        # Threads may race to build it. All must end up with the same one.
        version: Version = self.__dict__.setdefault("_version", Version(self._build()))
        version.proc.memo.setdefault("handle", self)
        return version

    @property
    def _ir(self) -> Proc:
        return self._version.proc

    @classmethod
    def _of(cls, ir: Proc) -> Procedure:
        """The handle on a callee, with the lineage that it had when the call was made."""
        return ir.memo.get("handle") or cls(ir)

    @entry_point
    def name(self) -> str:
        return self._name

    @entry_point
    def args(self) -> ArgListCursor | list[ArgCursor]:
        """A cursor to the arguments, or `[]` if there are none."""
        positions = range(len(self._ir.params))
        return ArgListCursor(self, ParamListPlace(positions)) if positions else []

    @entry_point
    def arg_types(self) -> list[ExoType]:
        """Each argument's type."""
        return [public_type(param.type) for param in self._ir.params]

    @entry_point
    def asserts(self) -> list[str]:
        """The source of each assertion."""
        return [Printer().expr(condition) for condition in self._ir.asserts]

    @entry_point
    def body(self) -> BlockCursor:
        return BlockCursor(self, BlockPlace(Region((("body", 0),), len(self._ir.body))))

    @entry_point
    def is_instr(self) -> bool:
        return self._is_instr

    @entry_point
    def is_out_of_line(self) -> bool:
        """Whether C compilers are told not to inline it, as for what `outline` makes."""
        return self._ir.out_of_line

    @entry_point
    def get_instr(self) -> str:
        """An instruction's C template."""
        if self._ir.instr is None:
            raise SchedcTypeError(f"`{self._name}` is not an instruction", hint="ask `is_instr()`")
        return self._ir.instr.template

    @entry_point
    def has_dup(self) -> bool:
        """Always False: every rewrite verifies that no statement stands in two places."""
        return False

    @entry_point
    def forward(self, cur: C) -> C:
        """Where a cursor into an earlier version of this procedure now points."""
        if not isinstance(cur, Cursor):
            raise SchedcTypeError(f"expected a cursor, not {cur!r}")
        source = cur.proc()
        if source is self:
            return cur
        same_family = source._lineage.family is self._lineage.family
        if not same_family or not self._version.descends_from(source._version):
            raise UnsupportedError(
                f"the cursor `{cur._summary()}` points into a version of `{source._name}` "
                f"from which this `{self._name}` was not scheduled",
                hint="find it again in this procedure; no cursor goes back in time, or crosses "
                "partial_eval, add_assertion or transpose",
            )
        return cast(C, cursor_at(self, cur._trail.forward(self._version)))

    @entry_point
    def history(self) -> History:
        """The steps that made it: to index, print, or save as a page."""
        from schedc.handles.display.history import History

        return History(self._version)

    def _find(self, pattern: str, many: bool, within: Place | None = None) -> Any:
        places = find_matches(self._ir, pattern, within=within, many=many)
        found = [cursor_at(self, place) for place in places]
        return found if many else found[0]

    @entry_point
    def find(self, pattern: str, many: bool = False) -> Any:
        """The first match, or with `many` a list of all. It raises if there is none."""
        return self._find(pattern, many)

    @entry_point
    def find_all(self, pattern: str) -> Any:
        return self._find(pattern, many=True)

    @entry_point
    def find_loop(self, pattern: str, many: bool = False) -> Any:
        """`find`, which also takes `i` and `i #1`."""
        return self._find(expand_shorthand(pattern, "for {} in _: _"), many)

    @entry_point
    def find_alloc_or_arg(self, pattern: str) -> Any:
        """The argument of this name, or else `find`, which also takes `t` and `t #1`."""
        short = NAME_AND_COUNT.fullmatch(pattern) if isinstance(pattern, str) else None
        for position, param in enumerate(self._ir.params):
            if short and not short[2] and param.name.text == short[1]:
                return cursor_at(self, ParamPlace(position))
        return self._find(expand_shorthand(pattern, "{}: _"), many=False)

    def _with_contract(self, ir: Proc, text: str, call: Invocation) -> Procedure:
        call.made = ir
        step = Step(call.function.__name__, lambda: text, user_line(), call=call)
        return Procedure(ir, self, step)

    def partial_eval(self, /, *args: int, **kwargs: int) -> Procedure:
        """Replace control arguments by literals, given by position or by name."""
        from schedc.handles import contract

        values = contract.named_values(self._ir, args, kwargs)
        text = ", ".join(f"{name}={value}" for name, value in values.items())
        call = Invocation(Procedure.partial_eval, (self, *args), kwargs)
        return self._with_contract(contract.partial_eval(self._ir, values), text, call)

    @entry_point
    def add_assertion(
        self, assertion: object, configs: Iterable[Config] | None = None
    ) -> Procedure:
        """Add a precondition. `configs` are those that it reads."""
        from schedc.handles import contract

        named = list(configs or ())
        ir = contract.add_assertion(self._ir, assertion, named)
        options = {"configs": named} if named else {}
        call = Invocation(Procedure.add_assertion, (self, assertion), options)
        return self._with_contract(ir, repr(assertion), call)

    @entry_point
    def transpose(self, arg_cursor: ArgCursor) -> Procedure:
        """Swap the dimensions of a 2-D argument. Callers then pass its transpose."""
        from schedc.handles import contract

        if not isinstance(arg_cursor, ArgCursor) or len(arg_cursor._node.shape) != 2:
            raise SchedcTypeError(f"expected a cursor to a 2-D argument, not {arg_cursor!r}")
        param = next((p for p in self._ir.params if p.name is arg_cursor._node.name), None)
        param = param or self.forward(arg_cursor)._node
        call = Invocation(
            Procedure.transpose, (self, self.args()[self._ir.params.index(param)]), {}
        )
        return self._with_contract(contract.transpose(self._ir, param), str(param.name), call)

    @entry_point
    def unsafe_assert_eq(self, other_proc: Procedure) -> Procedure:
        """Declare, unchecked, that the two compute the same, so that `call_eqv` may swap them."""
        self._lineage.join(_require_procedure(other_proc)._lineage)
        return self

    @entry_point
    def is_eq(self, proc: Procedure) -> bool:
        """Whether the two share a lineage: one origin, or origins declared equal."""
        return self._lineage.is_related(_require_procedure(proc)._lineage)

    def interpret(self, /, *args: object, **kwargs: object) -> None:
        """Run it by the reference semantics, in place on NumPy arrays."""
        from schedc.runtime.interpreter import interpret

        interpret(self._ir, args, kwargs)

    @entry_point
    def compile(self, target: Any = "native", cc: Any = None, opt: str = "-O3") -> Kernel:
        """A cached native function."""
        from schedc.runtime.kernel import compile_kernel

        return compile_kernel(self._ir, target, cc, opt)

    @cached_property
    def _native_call(self) -> Callable[..., None]:
        return self.compile().function

    # A property, so that `p(...)` goes straight to the kernel with no Python frame.
    __call__ = property(attrgetter("_native_call"))

    @entry_point
    def c_name(self, target: Any = None) -> str:
        """The name of its function in `c_code_str(target)`: its own, unless that is taken."""
        from schedc.emission.text import c_name

        return c_name(self._ir, target)

    @entry_point
    def c_code_str(self, target: Any = None) -> str:
        """The C declarations, then the definitions.

        With no `target`, GPU loops give CUDA, and hardware loops their instructions' target's C.
        """
        from schedc.emission.text import listing

        return listing(self._ir, target)

    @entry_point
    def compile_c(self, directory: str | os.PathLike[str], filename: str) -> None:
        """Write `filename.c` and `filename.h`."""
        from schedc.emission.files import write_library

        write_library([self._ir], directory, f"{filename}.c", f"{filename}.h", None)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Procedure):
            return NotImplemented
        return self is other or (self._name == other._name and same_procs(self._ir, other._ir))

    def __hash__(self) -> int:
        return hash(self._name)

    def __str__(self) -> str:
        return proc_text(self._ir)

    def __repr__(self) -> str:
        return f"<{'instruction' if self._is_instr else 'procedure'} {self._name}>"

    def _repr_markdown_(self) -> str:
        return f"```python\n{self}\n```"

    def _repr_html_(self) -> str:
        from schedc.handles.display.highlighting import code_block, styled

        return styled(code_block(str(self)))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """IPython shows the code of a procedure that stands alone, and `repr` within a list."""
        printer.text(repr(self) if printer.indentation else str(self))

    def __copy__(self) -> Procedure:
        return self

    def __deepcopy__(self, memo: object) -> Procedure:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """Only this version travels: the copy has no history, and starts a new lineage."""
        from schedc.ir.pickling import dump_proc

        return _unpickle, (dump_proc(self._ir),)


@entry_point
def check_equivalent(
    p: Procedure, q: Procedure, target: Any = "native", *, trials: int | None = None, seed: int = 0
) -> None:
    """Run both on generated inputs, and raise `NotEquivalentError` with one that they differ on."""
    from schedc.runtime import equivalence

    equivalence.check_equivalent(
        _require_procedure(p), _require_procedure(q), target, trials=trials, seed=seed
    )


def _unpickle(data: bytes) -> Procedure:
    from schedc.ir.pickling import load_proc

    return Procedure(load_proc(data))


def _require_procedure(value: object) -> Procedure:
    if not isinstance(value, Procedure):
        raise SchedcTypeError(f"expected a Procedure, not {value!r}")
    return value
