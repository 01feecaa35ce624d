"""How SVE spells the standard operations.

Arithmetic runs on every lane that the hardware has. Loads, stores and reductions are predicated
to the lanes in use, so what the others hold never shows.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Self

from schedc.platforms.kit import Calls
from schedc.platforms.kit.instructions import fill
from schedc.platforms.kit.operations import FLOATS, bits, c_type
from schedc.platforms.kit.typed import Spellings, Vectors
from schedc.platforms.sve.memories import SVE

_COMPARISONS = {"less": "cmplt", "less_equal": "cmple", "equal": "cmpeq"}
_ROUNDINGS = {"round": "rintn", "floor": "rintm", "ceil": "rintp", "trunc": "rintz"}
_SIZES = {8: "b", 16: "h", 32: "w"}
_ALL = "svptrue_b8()"


class SveVectors(Vectors):
    @property
    def c_type(self) -> str:
        return SVE.vector_types[c_type(self.type), self.lanes]

    def first(self, count: str | None = None) -> str:
        """A predicate for the lanes in use, or for the first `count` of them."""
        if count:
            return f"svwhilelt_b{self.element}_s64(0, {count})"
        return f"svptrue_pat_b{self.element}(SV_VL{self.lanes})"

    def call(self, name: str, *arguments: object) -> str:
        return f"sv{name}_{self.suffix}({', '.join(map(str, arguments))})"

    def op(self, name: str, *arguments: object) -> str:
        """On all lanes."""
        return f"sv{name}_{self.suffix}_x({', '.join(map(str, [_ALL, *arguments]))})"

    def splat(self, value: object) -> str:
        return self.call("dup_n", f"({c_type(self.type)}){value}")

    def reinterpreted(self, value: str, source: str) -> str:
        return f"svreinterpret_{self.suffix}({value})"

    def load(self, stored: str, count: str | None) -> str:
        held = self.like(stored)
        extension = "" if stored == self.type else held.suffix[0] + _SIZES[held.element]
        return self.call(f"ld1{extension}", self.first(count), held.pointer("src"))

    def store(self, stored: str, count: str | None) -> str:
        size = "" if stored == self.type else _SIZES[bits(stored)]
        pointer = self.like(f"{self.family}{bits(stored)}").pointer("dst")
        return self.call(f"st1{size}", self.first(count), pointer, "{src}")

    def conversion(self, source: Self) -> str | None:
        """Between widths, the hardware has a 32-bit value in the low half of a 64-bit lane."""
        a = "{a}"
        if "f" not in (self.family, source.family):
            if source.element < self.element:
                return self.call("unpklo", a)
            value = self.cast(a, source.type)
        else:
            a = source.call("zip1", a, a) if source.element < self.element else a
            value = f"svcvt_{self.suffix}_{source.suffix}_x({_ALL}, {a})"
        return self.call("uzp1", value, value) if source.element > self.element else value

    def spellings(self) -> Spellings:
        given = self.call("create{K}", "{members}")
        table: Spellings = {
            "broadcast": self.splat("{s}"),
            "mask": self.first(self.count),
            "blend": self.call("sel", "{mask}", "{a}", "{b}"),
            "spread": self._spread,
            "slide": lambda by: self.call("splice", self.first(str(by)), "{b}", "{a}"),
            "permute": self._permute,
            "load_tuple": self.call("ld{K}", self.first(), self.pointer("src")),
            "member": "svget{K}({a}, {j})",
            "store_tuple": self.call("st{K}", self.first(), self.pointer("dst"), given),
            "least": self.call("minv", self.first(), "{a}"),
            "greatest": self.call("maxv", self.first(), "{a}"),
            **{name: self.op(name, "{a}", "{b}") for name in ("add", "sub", "mul")},
            **{name: self.call(test, _ALL, "{a}", "{b}") for name, test in _COMPARISONS.items()},
        }
        if self.family != "ui":
            table |= {name: self.op(name, "{a}") for name in ("neg", "abs")}
        if self.element >= 32:  # an integer quotient by 0 is 0, as in the language
            table |= {"div": self.op("div", "{a}", "{b}")} | self._gathers()
        return table | (self._floats() if self.type in FLOATS else self._integers())

    def _permute(self, entries: int) -> str | None:
        table = fill(self.load(self.type, str(entries)), {"src": "{table}"})
        positions = self.unsigned.cast("{a}", "ui8" if self.element == 8 else "i32")
        return self.call("tbl", table, positions) if entries <= self.lanes else None

    def _spread(self, group: int) -> str:
        unsigned = self.unsigned
        order = unsigned.op("lsr_n", unsigned.call("index", 0, 1), group.bit_length() - 1)
        return self.call("tbl", "{a}", order)

    def _gathers(self) -> Spellings:
        signed = self.like(f"i{self.element}")

        def gather(count: str | None, positions: str) -> str:
            name = f"ld1_gather_{signed.suffix}index"
            return self.call(name, self.first(count), self.pointer("src"), positions)

        def every(count: str | None, step: int) -> str | None:
            fits = step * self.lanes < 1 << 31
            return gather(count, signed.call("index", 0, step)) if fits else None

        by_lanes = fill(gather(None, "{a}"), {"src": "{table}"})
        table: Spellings = {"gather_lanes": by_lanes} if self.element == 32 else {}
        for tail, count in ("", None), ("_zeroing", self.count):
            positions = signed.load("i32", count).replace("{src}", "{idx}")
            table[f"gather{tail}"] = gather(count, positions)
            table[f"load_every{tail}"] = partial(every, count)
        return table

    def _floats(self) -> Spellings:
        fused = {"fma": "mad", "sub_mul": "msb", "mul_sub": "nmsb"}
        table: Spellings = {
            **{name: self.op(own, "{a}", "{b}", "{c}") for name, own in fused.items()},
            **{name: self.op(own, "{a}") for name, own in _ROUNDINGS.items()},
            "sqrt": self.op("sqrt", "{a}"),
            "any": f"svptest_any({self.first()}, {{a}})",
            "at_least": self.op("max", "{a}", "{b}"),  # Arm's own pass NaN on
            "at_most": self.op("min", "{a}", "{b}"),
            "reduce_add": f"{{s}} + {self.call('addv', self.first(), '{a}')}",
        }
        if self.type == "f32":
            table |= self._small_floats() | {"approx_exp2": self._approx_exp2()}
        return table

    def _small_floats(self) -> Spellings:
        """The hardware converts f16, and both 8-bit floats are f16 but for a shift and a scale."""
        codes = self.like("i32")
        widen = f"svcvt_f32_f16_x({_ALL}, svreinterpret_f16({{}}))".format
        # The sign lands in bit 14 too. Adding 1 carries into that bit for the NaN code alone, so
        # the exclusive or leaves it set for NaN and clear otherwise.
        carry = codes.op("and_n", codes.op("add_n", "a", 0x80), 0x4000)
        e4m3 = self.function(
            "from_e4m3",
            f"a = {codes.op('lsl_n', 'a', 7)};",
            f"return {self.op('mul_n', widen(codes.op('eor', 'a', carry)), '256.0f')};",
            a=codes,
        )
        return self._halves() | {
            "decode_f8e5m2": widen(codes.op("lsl_n", "{a}", 8)),
            "decode_f8e4m3": e4m3.of(codes.op("extb", "{a}")),
            "load_f8e4m3": e4m3.of(codes.load("i8", None)),
        }

    def _halves(self) -> Spellings:
        """These move as bytes: clang assumes that no wider access touches a `_Float16`."""
        octets = replace(self, type="ui8", lanes=2 * self.lanes)

        def load(count: str | None) -> str:
            pairs = f"svreinterpret_u16({octets.load('ui8', count and f'2 * {count}')})"
            return f"svcvt_f32_f16_x({_ALL}, svreinterpret_f16(svunpklo_u32({pairs})))"

        def store(count: str | None) -> str:
            halves = f"svcvt_f16_f32_x({_ALL}, {{src}})"
            packed = octets.cast(f"svuzp1_f16({halves}, svdup_n_f16(0))", "f16")
            return fill(octets.store("ui8", count and f"2 * {count}"), {"src": packed})

        return {
            "load_f16": load(None),
            "load_f16_zeroing": load(self.count),
            "load_groups_f16": lambda k: fill(self._spread(k), {"a": load(str(self.lanes // k))}),
            "store_f16": store(None),
            "store_f16_masked": store(self.count),
        }

    def _approx_exp2(self) -> Calls:
        """`fexpa` looks up 2^(k / 64), which leaves a polynomial of degree 2."""
        shift = "0x1.803f8p17f"  # adding it leaves 64 * (a + 127), rounded, in the low bits
        series = self.op("mad_n", "f", self.splat("0x1.ebfbe0p-3f"), "0x1.62e44cp-1f")
        return self.function(
            "approx_exp2",
            f"a = {self.op('max_n', 'a', '-127.0f')};",
            f"{self.c_type} t = {self.op('add_n', 'a', shift)};",
            f"{self.c_type} f = {self.op('sub', 'a', self.op('sub_n', 't', shift))};",
            f"{self.c_type} s = {self.call('expa', self.unsigned.cast('t', self.type))};",
            f"return {self.op('mad', self.op('mul', series, 'f'), 's', 's')};",
            a=self,
        ).of("{a}")

    def _integers(self) -> Spellings:
        count = self.unsigned.cast("{b}", self.type)
        right = "asr" if self.family == "i" else "lsr"
        binary = {"and": "and", "or": "orr", "xor": "eor", "min": "min", "max": "max"}
        total = f"(uint64_t){{s}} + (uint64_t){self.call('addv', self.first(), '{a}')}"
        binary["distance"] = "abd"
        unsigned_dot = f"svdot_u32({self.unsigned.cast('{dst}', 'i32')}, {{a}}, {{b}})"
        dots = {
            "dot_into_i8": "svdot_s32({dst}, {a}, {b})",
            "dot_into_ui8": self.cast(unsigned_dot, "ui32"),
        }
        return {
            **(dots if self.type == "i32" else {}),
            **{f"{name}_sat": self.call(f"q{name}", "{a}", "{b}") for name in ("add", "sub")},
            **{name: self.op(own, "{a}", "{b}") for name, own in binary.items()},
            "mul_high": self.op("mulh", "{a}", "{b}"),
            "shl": self.op("lsl", "{a}", count),
            "shr": self.op(right, "{a}", count),
            "shift_left": self.op("lsl_n", "{a}", "{count}"),
            "shift_right": self.op(f"{right}_n", "{a}", "{count}"),
            "reduce_add": f"({c_type(self.type)})({total})",
        }
