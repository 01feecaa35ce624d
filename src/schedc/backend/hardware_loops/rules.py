"""What a target says about its hardware loops."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from schedc.errors import SchedcTypeError, SchedcValueError, entry_point

_COUNTER = re.compile(r"(u?)int(8|16|32|64)_t")


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, TypeError) as error:
        raise SchedcValueError(f"{pattern!r} is not a pattern: {error}") from None


@dataclass(frozen=True)
class _LoopForm:
    pattern: str
    replacement: str

    def __post_init__(self) -> None:
        if "operand" not in _compiled(self.pattern).groupindex:
            raise SchedcValueError(
                f"the pattern {self.pattern!r} has no group named `operand`",
                hint=r"capture the parameter's name with (?P<operand>\w+)",
            )

    def find(self, template: str, parameter: str) -> re.Match[str] | None:
        """Where the template uses the parameter, if this form is its only use."""
        uses = re.findall(rf"\{{{re.escape(parameter)}(?:_data|_int|:constant)?\}}", template)
        found = (m for m in re.finditer(self.pattern, template) if m["operand"] == parameter)
        return next(found, None) if len(uses) == 1 else None

    def apply(self, template: str, parameter: str, register: str, step: str) -> str:
        found = self.find(template, parameter)
        assert found is not None
        text = found.expand(self.replacement)
        text = text.replace("{register}", register).replace("{step}", step)
        return template[: found.start()] + text + template[found.end() :]


@entry_point
@dataclass(frozen=True)
class PostUpdate(_LoopForm):
    """How an instruction uses a pointer and then advances it itself.

    `pattern` is a regular expression for part of an instruction's template, whose group `operand`
    is a parameter's name. In a hardware loop `replacement` takes that part's place, with the
    pointer as `{register}` and the number of elements to advance it by as `{step}`.
    """


@entry_point
@dataclass(frozen=True)
class Countdown(_LoopForm):
    """How an instruction takes its mask from a 32-bit count of the elements that are left.

    It is used, as a `PostUpdate` is, for a size that falls by `lanes` on each trip and runs out on
    the last. `post_updates` says that the replacement lowers `{register}` itself.
    """

    lanes: int
    post_updates: bool = False


@entry_point
@dataclass(frozen=True, kw_only=True)
class HardwareLoops:
    """The rules that a target's `hwloop`s must keep, and how they are spelled.

    counter: the C type of the trip counter, such as `uint16_t`.
    depth: how many loops may nest, counting from the innermost.
    branches, calls, plain_loops: whether the body may hold these.
    barred_operators: those that it may not hold, as `max`, `/ on i32`, `% on index` or `f64 to i8`.
    barred_words: those that the C of its instructions may not hold, such as `__asm__`.
    address_bits: the width of a pointer, which limits arrays and so the loops over them.
    pragma: a line for the C compiler, just before the loop.
    evidence: a regular expression that the assembly matches once for each hardware loop.
    forms: `PostUpdate`s and `Countdown`s.
    """

    counter: str
    depth: int = 1
    branches: bool = False
    calls: bool = False
    plain_loops: bool = False
    barred_operators: Collection[str] = frozenset()
    barred_words: Collection[str] = frozenset()
    address_bits: int = 64
    pragma: str = ""
    evidence: str = ""
    forms: Sequence[PostUpdate | Countdown] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.counter, str) or not _COUNTER.fullmatch(self.counter):
            raise SchedcValueError(
                f"{self.counter!r} cannot be a loop's counter",
                hint='name an exact-width C integer type, such as "uint16_t" or "int32_t"',
            )
        for name in ("depth", "address_bits"):
            if type(value := getattr(self, name)) is not int or value < 1:
                raise SchedcValueError(f"`{name}` must be a positive integer, not {value!r}")
        for name in ("barred_operators", "barred_words"):
            if isinstance(getattr(self, name), str):
                raise SchedcTypeError(f"`{name}` must be a collection of strings, not one string")
        _compiled(self.evidence)
        if not all(isinstance(form, PostUpdate | Countdown) for form in self.forms):
            raise SchedcTypeError("each of `forms` must be a PostUpdate or a Countdown")

    @property
    def counter_bits(self) -> int:
        return int(self.counter.strip("uint_"))

    @property
    def most_trips(self) -> int:
        return (1 << self.counter_bits - (self.counter[0] != "u")) - 1
