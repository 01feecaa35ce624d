"""How a target spells operations in C, and the spellings that follow from those that it gives."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from schedc.errors import entry_point
from schedc.platforms.kit.instructions import fill, is_statement
from schedc.platforms.kit.operations import (
    COMPARISONS,
    FLOATS,
    INTEGERS,
    NARROW_INTEGERS,
    SMALL_FLOATS,
    TYPES,
    bits,
)


class Routine(NamedTuple):
    """A C function that instructions call."""

    name: str
    definition: str


@entry_point
class Calls(NamedTuple):
    """A spelling that calls a routine, whose text is made only if it is needed."""

    routine: Callable[[], Routine]
    arguments: str


@entry_point
class Function(NamedTuple):
    """A short fixed sequence that needs variables of its own, as a C function."""

    result: str
    name: str
    parameters: str
    statements: tuple[str, ...]

    def of(self, arguments: str) -> Calls:
        body = "".join(f"  {statement}\n" for statement in self.statements)
        head = f"static inline {self.result} {self.name}({self.parameters})"
        return Calls(lambda: Routine(self.name, f"{head} {{\n{body}}}"), arguments)


Spelling = str | Calls | Callable[[int], str | Calls | None]
"""C over `{a}`, `{src}` and the other operands. A function gives it for each constant K."""


class Unspelt(Exception):
    """The target has no spelling for an operation, and none follows from the others."""


_C_TYPES = {"f32": "float", "f64": "double", "f16": "uint16_t", "bf16": "uint16_t"}
_TYPE = "|".join(TYPES)
_TRANSFER = re.compile(
    rf"(load|store|gather)(?:_by_(?:{_TYPE}))?(?:_(groups|strided|every|reversed))?"
    rf"(?:_({_TYPE}))?(?:_(zeroing|masked))?"
)
_POSITIONS = {"groups": "k / {K}", "every": "k * {K}", "reversed": "({W} - 1 - k)"}
_CHOICE = re.compile(rf"if_({'|'.join(COMPARISONS)})(?:_({_TYPE}))?")


def c_type(precision: str) -> str:
    """The C type that holds an element; for a small float, one that holds its bits."""
    return _C_TYPES.get(precision) or f"{'' if precision[0] == 'i' else 'u'}int{bits(precision)}_t"


class Speller:
    """Writes the C of one instruction, and gathers the routines that it calls."""

    def __init__(
        self,
        tables: Mapping[str, Mapping[str, Spelling]],
        constant: int,
        routines: Sequence[Routine] = (),
    ) -> None:
        self.tables = tables  # by element type, all with the same number of lanes
        self.constant = constant
        self._routines: dict[str, str] = dict(routines)

    def definitions(self, c: str) -> list[str]:
        """The routines that this C calls. Each is guarded, as others may call it too."""
        return [
            f"#ifndef {name.upper()}\n#define {name.upper()}\n{definition}\n#endif"
            for name, definition in self._routines.items()
            if f"{name}(" in c
        ]

    def spell(self, precision: str, name: str, **operands: str) -> str:
        if precision not in self.tables:
            raise Unspelt
        given = self.tables[precision].get(name)
        c = given(self.constant) if callable(given) else given
        if isinstance(c, Calls):
            routine = c.routine()
            self._routines[routine.name] = routine.definition
            c = f"{routine.name}({c.arguments})"
        c = c or self._derived(precision, name)
        if "{mask}" in c and name != "blend":
            c = fill(c, {"mask": self.spell(precision, "mask")})
        return fill(c, operands)

    def _derived(self, own: str, name: str) -> str:
        def op(name: str, **operands: str) -> str:
            return self.spell(own, name, **operands)

        if found := _TRANSFER.fullmatch(name):
            return self._transfer(own, *found.groups())
        if found := _CHOICE.fullmatch(name):
            return op("blend", mask=self.spell(found[2] or own, found[1]), a="{c}", b="{d}")
        match name:
            case _ if "_bits_" in name or name.endswith("_element"):  # these differ only in types
                return op(name.replace("_bits_", "_").removesuffix("_element"))
            case _ if name.startswith("move_"):
                count = "({n} < {W} ? {n} : {W})" if name.endswith("_masked") else "{W}"
                return f"__builtin_memmove({{dst}}, {{src}}, {count} * sizeof *{{src}})"
            case _ if name.startswith("from_"):
                source = name.removeprefix("from_")
                finish = f"{{dst}} = {op('load', src='schedc_results')};"
                return self._convert_lane_by_lane(source, "{a}", own, finish)
            case "copy":
                return "{a}"
            case "zero":
                return op("broadcast", s="0")
            case "neg" if own in INTEGERS:
                return op("sub", a=op("zero"), b="{a}")
            case "abs" if own in INTEGERS:
                return "{a}" if own[0] == "u" else op("max", b=op("neg"))
            case "min":
                return op("if_less", a="{b}", b="{a}", c="{b}", d="{a}")
            case "max":
                return op("if_less", c="{b}", d="{a}")
            case "mul_add" | "add_mul":
                return op("fma")
            case "mul_sub":
                return op("fma", c=op("neg", a="{c}"))
            case "sub_mul":
                return op("fma", a=op("neg"))
            case "fma_into":
                return op("fma", c="{dst}")
            case "add_into" | "min_into" | "max_into" | "fmaxf_into":
                return op(name.removesuffix("_into"), a="{dst}", b="{a}")
            case "shl_by" | "shr_by" if own not in NARROW_INTEGERS:
                return op(name.removesuffix("_by"), b=op("broadcast", s="{K}"))
            case "div_by" if own not in NARROW_INTEGERS:
                return op("div", b=op("broadcast", s="{K}"))
            case "div" if own in INTEGERS and own not in NARROW_INTEGERS:
                return self._divide_lane_by_lane(own)
            case "select":
                return op("if_less")
            case "relu":
                return op("max", a=op("zero"), b="{a}")
            case "fmaxf":
                return op("if_equal", b="{a}", c=op("max"), d="{b}")
            case "expf":
                return op("exp")
            case "sigmoid":
                one = op("broadcast", s="1")
                return op("div", a=one, b=op("add", a=one, b=op("exp", a=op("neg"))))
            case "reduce_add" | "reduce_min" | "reduce_max" | "reduce_fmaxf":
                return self._reduce_lane_by_lane(own, name)
            case _ if name.endswith("_masked"):
                return self._first_lanes(own, op(name.removesuffix("_masked")), "{dst}")
        raise Unspelt

    def _first_lanes(self, own: str, value: str, others: str) -> str:
        return self.spell(own, "blend", mask=self.spell(own, "mask"), a=value, b=others)

    def _transfer(self, own: str, verb: str, layout: str, stored: str, tail: str) -> str:
        """A load or a store that the target does not spell itself."""
        direction = "store" if verb == "store" else "load"
        adjacent = _name(direction, stored)
        if verb == "load" and tail == "masked":
            kept = self.spell(own, "load_zeroing")
            if not is_statement(kept):
                return self._first_lanes(own, kept, "{dst}")
        elif layout == "reversed" and not tail and "reverse" in self.tables[own]:
            if verb == "store":
                return self.spell(own, adjacent, src=self.spell(own, "reverse", a="{src}"))
            if not is_statement(forward := self.spell(own, adjacent)):
                return self.spell(own, "reverse", a=forward)
        elif bits(own) == 64 and stored:
            count = "({n} < {W} ? {n} : {W})" if tail else "{W}"
            finish = f"__builtin_memcpy({{dst}}, schedc_results, {count} * sizeof *{{dst}});"
            return self._convert_lane_by_lane(own, "{src}", stored, finish)
        elif own == "f32" and stored and layout in (None, "groups"):
            if c := self._converting(own, verb, layout, stored, tail):
                return c
        elif layout == "groups" and not tail and "spread" in self.tables[own]:
            first = self.spell(own, _name(adjacent, "zeroing"), n="({W} / {K})")
            if not is_statement(first):
                return self.spell(own, "spread", a=first)
        if not (layout or tail or verb == "gather"):
            raise Unspelt
        stride = "{dst_stride}" if verb == "store" else "{src_stride}"
        positions = _POSITIONS | {"strided": f"k * {stride}"}
        position = "({idx})[k]" if verb == "gather" else positions.get(layout, "k")
        return self._lane_by_lane(own, direction, position, stored or own, adjacent, tail)

    def _converting(self, own: str, verb: str, layout: str, stored: str, tail: str) -> str | None:
        """An f32's load or store of a narrower type, by way of 32-bit lanes."""
        raw = stored if stored in INTEGERS else f"ui{bits(stored)}"
        if verb == "store":
            value = self.spell(own, f"encode_{stored}", a="{src}")
            c = self.spell("i32", _name(verb, layout, raw, tail), src=value)
            return None if is_statement(c) else c
        loaded = self.spell("i32", _name(verb, layout, raw, tail))
        if is_statement(loaded) or (tail and stored == "e8m0"):
            return None
        return self.spell(own, "from_i32" if stored == raw else f"decode_{stored}", a=loaded)

    def _lane_by_lane(
        self, own: str, verb: str, position: str, stored: str, adjacent: str, tail: str | None
    ) -> str:
        """Move the elements one at a time, between memory and a vector's worth of stack."""
        held = f"{c_type(stored)} schedc_lanes[{{W}}]"
        loop = f"for (int k = 0; k < {{W}}{' && k < {n}' if tail else ''}; k++)"
        size = "sizeof *schedc_lanes"
        if verb == "store":
            spill = self.spell(own, adjacent, dst="(void *)schedc_lanes")
            move = f"__builtin_memcpy({{dst}} + {position}, schedc_lanes + k, {size});"
            return _block(f"{held};", f"{spill};", f"{loop} {move}")
        move = f"__builtin_memcpy(schedc_lanes + k, {{src}} + {position}, {size});"
        value = self.spell(own, adjacent, src="(const void *)schedc_lanes")
        if tail == "masked" or (tail and stored == "e8m0"):  # e8m0 has no zero
            others = "{dst}" if tail == "masked" else self.spell(own, "zero")
            value = self._first_lanes(own, value, others)
        return _block(f"{held} = {{ 0 }};", f"{loop} {move}", f"{{dst}} = {value};")

    def _convert_lane_by_lane(self, source: str, value: str, result: str, finish: str) -> str:
        """For a conversion that the hardware has only for scalars."""
        spill = self.spell(source, "store", dst="schedc_lanes", src=value)
        converted = _scalar_conversion(source, result, "schedc_lanes[k]")
        return _block(
            f"{c_type(source)} schedc_lanes[{{W}}];",
            f"{spill};",
            f"__typeof__({converted.replace('[k]', '[0]')}) schedc_results[{{W}}];",
            f"for (int k = 0; k < {{W}}; k++) schedc_results[k] = {converted};",
            finish,
        )

    def _divide_lane_by_lane(self, own: str) -> str:
        a, b = "schedc_lanes[k]", "schedc_divisors[k]"
        negated = f"{b} == -1 ? ({c_type(own)})-(uint64_t){a} : " * (own[0] == "i")
        return _block(
            f"{c_type(own)} schedc_lanes[{{W}}], schedc_divisors[{{W}}];",
            self.spell(own, "store", dst="schedc_lanes", src="{a}") + ";",
            self.spell(own, "store", dst="schedc_divisors", src="{b}") + ";",
            f"for (int k = 0; k < {{W}}; k++) {a} = {b} == 0 ? 0 : {negated}{a} / {b};",
            f"{{dst}} = {self.spell(own, 'load', src='schedc_lanes')};",
        )

    def _reduce_lane_by_lane(self, own: str, name: str) -> str:
        lane, element = "schedc_lanes[k]", c_type(own)
        if name == "reduce_fmaxf":
            step = f"if ({lane} > {{s}} || {{s}} != {{s}}) {{s}} = {lane};"
        elif name != "reduce_add":
            step = f"if ({lane} {'<' if name == 'reduce_min' else '>'} {{s}}) {{s}} = {lane};"
        elif own in INTEGERS:
            step = f"{{s}} = ({element})((uint64_t){{s}} + (uint64_t){lane});"
        else:
            step = f"{{s}} += {lane};"
        spill = self.spell(own, "store", dst="schedc_lanes", src="{a}")
        loop = f"for (int k = 0; k < {{W}}; k++) {step}"
        return _block(f"{element} schedc_lanes[{{W}}];", f"{spill};", loop)


def _scalar_conversion(source: str, result: str, value: str) -> str:
    """The back end defines each of these routines in a file that names it."""
    if result in SMALL_FLOATS:  # rounding to odd on the way leaves one true rounding
        value = value if source == "f64" else f"schedc_odd_f64_from_{source}({value})"
        return f"schedc_{result}_from_f32(schedc_odd_f32_from_f64({value}))"
    crosses = (source in FLOATS) != (result in FLOATS)
    if crosses and (source in FLOATS or bits(source) == 64):
        return f"schedc_{result}_from_{source}({value})"
    return f"({c_type(result)}){value}"


def _name(*parts: str | None) -> str:
    return "_".join(filter(None, parts))


def _block(*statements: str) -> str:
    """The counter gets a reserved name, so that it hides none of the user's variables."""
    lines = [re.sub(r"\bk\b", "schedc_k", statement) for statement in statements]
    return "\n".join(["{", *(f"  {line}" for line in lines), "}"])
