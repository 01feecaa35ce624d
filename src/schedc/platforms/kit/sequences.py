"""Math functions and conversions as instructions: the shared sequences, in a target's spellings."""

from __future__ import annotations

from contextlib import suppress

from schedc.platforms.kit.instructions import as_format, fill, is_statement
from schedc.platforms.kit.spelling import Speller, Unspelt
from schedc.sequences import MATH, Vocabulary, define

# A word is the spelling of the same name for floats, but for these.
_ON_FLOATS = {"splat": "broadcast", "mad": "fma", "select": "blend", "max": "max_number"}
_ON_FLOATS["look_up"] = "look_up_32"
_ON_BITS = {
    **{f"{name}_bits": name for name in ("add", "sub", "less")},
    **{name: name for name in ("and", "or", "xor", "shift_left")},
    **{"splat_bits": "broadcast", "select_bits": "blend"},
}
_FIELDS = {"a": "{0}", "b": "{1}", "c": "{2}", "s": "{0}", "count": "{1}"}
_OWN_FIELDS = {
    "blend": {"mask": "{0}", "a": "{1}", "b": "{2}"},
    "load": {"src": "{0}"},
    "store": {"dst": "{0}", "src": "{1}"},
}


class _Words(dict[str, str]):
    """A vocabulary's words, each read from the target's tables when a sequence first asks."""

    def __init__(self, floats: Speller) -> None:
        super().__init__(lanes=str(floats.lanes))
        self.floats, self.bits = floats, floats.on(f"i{floats.element}")

    def __contains__(self, word: object) -> bool:
        if not super().__contains__(word):
            with suppress(Unspelt):
                self[str(word)] = self._spelled(str(word))
        return super().__contains__(word)

    def _spelled(self, word: str) -> str:
        floats, bits = self.floats, self.bits
        match word:
            case "as_bits":
                return as_format(bits.view("{a}", floats), _FIELDS)
            case "as_floats":
                return as_format(floats.view("{a}", bits), _FIELDS)
            case "to_floats":
                return _word(floats, f"from_{bits.type}")
            case "truncate":
                return _word(bits, "truncate", f"from_{floats.type}")
            case "at_least" | "at_most":
                return _word(floats, word, "max" if word == "at_least" else "min")
            case "shift_right":
                unsigned = bits.on(f"u{bits.type}")
                shifted = unsigned(word, a=unsigned(f"from_{bits.type}"))
                return as_format(bits(f"from_{unsigned.type}", a=shifted), _FIELDS)
        stem, literal, _ = word.partition("_literal")
        if stem in _ON_BITS:
            return _word(bits, _ON_BITS[stem] + literal)
        return _word(floats, _ON_FLOATS.get(stem, stem) + literal)


def _word(op: Speller, *names: str) -> str:
    """The first of these that the target itself gives. A derived one might need the sequence."""
    for name in names:
        if (c := op.given(name)) and (name == "store" or not is_statement(c)):
            return as_format(fill(c, {"W": str(op.lanes)}), _OWN_FIELDS.get(name, _FIELDS))
    raise Unspelt


def math_operands(name: str) -> str:
    return "{a}, {b}" if MATH.get(name) == 2 else "{a}"


def sequence(op: Speller, name: str, operand: str = "") -> str:
    """A call of a sequence on registers of floats. By default it is on `{a}`, and `{b}` if any."""
    words = _Words(op)
    vocabulary = Vocabulary(op.routine_name("{}"), op.element, op.c_type, words.bits.c_type, words)
    routine = op.routine_name(name)
    definition = define(vocabulary, name, routine)
    if definition is None:
        raise Unspelt
    op.routines[routine] = definition
    return f"{routine}({operand or math_operands(name)})"
