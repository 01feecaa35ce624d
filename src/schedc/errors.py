"""The error classes, and how a message shows the user's source.

Every class that a user's mistake can raise derives from `SchedcError`, and also from the class
that Exo raises in the same place, because schedules catch by class.
"""

from __future__ import annotations

import contextlib
import functools
import linecache
import os
import sys
import warnings
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any, NamedTuple, Protocol, Self, TypeVar, cast

# This package, and the parts of the standard library through which it calls itself.
_NOT_THE_USERS = (
    os.path.dirname(__file__) + os.sep,
    contextlib.__file__,
    functools.__file__,
    "<frozen ",
)


class Span(NamedTuple):
    """A stretch of source. Lines count from 1; columns count characters from 0."""

    file: str
    line: int
    column: int = 0
    end_column: int | None = None  # None: to the end of the line

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    def text(self) -> str:
        """The stretch itself, or nothing if its line cannot be had."""
        return linecache.getline(self.file, self.line)[self.column : self.end_column].strip()

    def excerpt(self, label: str = "") -> str:
        """The location, then its line with this stretch underlined if the line can be had."""
        text = linecache.getline(self.file, self.line).rstrip()
        code = text.lstrip()
        if not code:
            return f"{self}: {label}" if label else str(self)
        margin = len(text) - len(code)
        start = max(self.column - margin, 0)
        end = len(code) if self.end_column is None else self.end_column - margin
        underline = " " * start + "^" * max(end - start, 1)
        return f"{self}:\n    {code}\n    {underline} {label}".rstrip()


class Located(Protocol):
    """Anything that may know where it was written, such as an IR node."""

    @property
    def span(self) -> Span | None: ...


Culprit = tuple[Located, str]
"""A node to underline, and the words to put beside it."""


def _user_frame() -> tuple[Span | None, int]:
    """The innermost calling line outside this package, and how many frames up it is."""
    frame: Any = sys._getframe(1)
    depth = 1
    while frame is not None:
        file = frame.f_code.co_filename
        is_dispatcher = str(frame.f_globals.get("__name__")).startswith("torch.")
        if not (file.startswith(_NOT_THE_USERS) or is_dispatcher):
            return Span(file, frame.f_lineno), depth
        frame, depth = frame.f_back, depth + 1
    return None, depth


def user_line() -> Span | None:
    """The line of the user's program that is now calling into schedc."""
    return _user_frame()[0]


class SchedcError(Exception):
    """A mistake in a procedure, a schedule or a call.

    `at` is the place in the source, a node or a span. Without one the message points at the line
    that called schedc. `culprits` are nodes to underline, and `hint` says what to do. The text is
    made only when asked for, since schedules raise and catch errors by the thousand.
    """

    def __init__(
        self,
        message: object = "",
        *,
        at: Span | Located | None = None,
        culprits: Iterable[Culprit] = (),
        hint: str = "",
    ) -> None:
        super().__init__(message)
        self._message = str(message)
        self._ending: Callable[[], str] = str
        self.hint = hint
        self.culprits = tuple(culprits)
        self.span = at if isinstance(at, Span) else None
        if at is not None and not isinstance(at, Span):
            self.culprits = ((at, ""), *self.culprits)
        self.caller = user_line()
        # Set by the rewrite that fails: its name, and a view of the procedure as it then stood.
        self.operation = ""
        self.listing: Callable[[tuple[Culprit, ...]], str] | None = None
        # From that procedure, and from what a proof found, a library puts it in the user's terms.
        self.stage: object = None
        self.evidence: object = None
        self.reword: Callable[[str], str] = str

    @property
    def message(self) -> str:
        self.message = self._message + self._ending()
        return self.reword(self._message)

    @message.setter
    def message(self, text: str) -> None:
        self._message, self._ending = text, str

    def _ending_with(self, ending: Callable[[], str]) -> Self:
        """Add an end to the message that is costly to find, such as a counterexample."""
        self._ending = ending
        return self

    def _shown_code(self) -> list[str]:
        sources = [(self.span, "")] if self.span else []
        if self.listing and (listing := self.listing(self.culprits)):
            caller = [self.caller.excerpt()] if self.caller else []
            return [*caller, *(span.excerpt() for span, _ in sources), listing]
        sources += [(node.span, self.reword(label)) for node, label in self.culprits if node.span]
        if self.caller and (self.operation or not sources):
            sources.insert(0, (self.caller, ""))
        return [span.excerpt(label) for span, label in dict.fromkeys(sources)]

    def __str__(self) -> str:
        import textwrap  # only errors pay for the import

        head = f"{self.operation}: {self.message}" if self.operation else self.message
        details = self._shown_code() + ([f"hint: {self.reword(self.hint)}"] if self.hint else [])
        return "\n".join([head, *(textwrap.indent(part, "  ") for part in details)])

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_error, (type(self), str(self))


def _restore_error(kind: type[SchedcError], text: str) -> SchedcError:
    error = kind(text)
    error.caller = None  # the text already holds the original location
    return error


class ParseError(SchedcError):
    """Source that is outside the procedure language."""


class ParseFragmentError(SchedcError):
    """An expression string with a name out of scope, or holes that cannot be filled."""


class FragmentSyntaxError(ParseFragmentError, SyntaxError):
    """A pattern or expression string that is not well formed."""


class SchedulingError(SchedcError):
    """A rewrite that is unsafe, unproved or inapplicable, or a pattern with no match."""


class LimitError(SchedulingError):
    """A procedure past one of the stated size limits."""


class UnificationError(SchedcError):
    """A block that does not fit the procedure given to `replace`."""


class InvalidCursorError(SchedcError):
    """A cursor that points at nothing, or at code that a rewrite removed."""


class CursorNavigationError(SchedcError):
    """A search among a cursor's relatives that found nothing."""


class MemGenError(SchedcError):
    """A memory that refuses an allocation, a read or a write."""


class ConfigError(SchedcError):
    """Plain code that touches a config declared with `readwrite=False`."""


class ToolchainError(SchedcError):
    """A compiler, emulator or CPU feature that is missing, or a build that failed."""


class InterpreterError(SchedcError):
    """A bad index, or an unset value in use, met while interpreting."""


class NotEquivalentError(SchedcError, AssertionError):
    """Two procedures that gave different results on one input."""

    inputs: dict[str, Any]  # that input: the arguments by name
    config_state: Any  # and the config fields' values on entry


class SchedcTypeError(SchedcError, TypeError):
    """An ill-typed or unproved procedure, or an argument of the wrong kind."""


class OperandError(SchedcTypeError, SchedulingError):
    """A rewrite's expression or target whose type does not suit its place."""


class HardwareLoopError(SchedcTypeError):
    """A `hwloop` that breaks a rule of its target."""


class SchedcValueError(SchedcError, ValueError):
    """An argument of the right kind with a value that cannot be used."""


class SchedcIndexError(SchedcError, IndexError):
    """A position outside a block or a list of expressions."""


class SchedcMemoryError(SchedcError, MemoryError):
    """A buffer that a running procedure could not allocate."""


class SchedcAssertionError(SchedcError, AssertionError):
    """A question that has no answer for this cursor, such as the shape of a scalar."""


class UnsupportedError(SchedulingError, NotImplementedError):
    """A form that an operation does not handle."""


class InternalError(Exception):
    """A fault in schedc itself. It is not a `SchedcError`, so no schedule swallows it."""


class SchedcWarning(UserWarning):
    """Something was dropped or assumed that the user should know about."""


def warn(message: str) -> None:
    """Issue a `SchedcWarning` against the user's line."""
    warnings.warn(message, SchedcWarning, stacklevel=_user_frame()[1])


def bad_call(function: Callable[..., object], problem: object, *keywords: str) -> SchedcTypeError:
    """The error for arguments, some given by these keywords, that do not fit the parameters."""
    import inspect

    names = [n for n in inspect.signature(function).parameters if n not in ("self", "cls", "_cls")]
    hint = f"its parameters are {', '.join(names)}" if names else "it takes no arguments"
    if any("fast" in keyword or keyword == "approx" for keyword in keywords):
        hint += "; for approximate math write `exp2(x, approx=True)`, or schedule `use_approx`"
    return SchedcTypeError(problem, hint=hint)


_Callable = TypeVar("_Callable", bound=Callable[..., Any])


def entry_point(function: _Callable) -> _Callable:
    """Makes an unknown option or a missing argument a `SchedcError` that names the right ones.

    On a class, it does so for the constructor and the public methods that the class defines.
    """
    if isinstance(function, type):
        for name, member in list(vars(function).items()):
            if name[0] != "_" or name in ("__init__", "__new__"):
                if isinstance(member, FunctionType):
                    setattr(function, name, entry_point(member))
                elif isinstance(member, classmethod | staticmethod):
                    setattr(function, name, type(member)(entry_point(member.__func__)))
        return function

    @functools.wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next:  # not from the call itself
                raise
            raise bad_call(function, error, *list(kwargs)) from None

    return cast(_Callable, checked)
