"""How NEON spells the standard operations. It has no masks, so tails move in pieces."""

from __future__ import annotations

from functools import partial
from typing import Self

from schedc.platforms.kit.operations import FLOATS, NARROW_INTEGERS, Operation, bits, c_type
from schedc.platforms.kit.spelling import Routine
from schedc.platforms.kit.typed import Spellings, Vectors
from schedc.platforms.neon import sums
from schedc.platforms.neon.memories import Neon

# Once inlined, each keeps only the branches that its count of bytes leaves possible.
_LOAD_BYTES = """\
// Exactly `size` bytes, up to 16, with zeros after them.
static inline uint8x16_t schedc_neon_load_bytes(const void *from, int64_t size) {
  const uint8_t *bytes = (const uint8_t *)from, *rest = bytes + (size & 8);
  uint64_t part = 0;
  uint32_t word;
  uint16_t half;
  if (size & 16) return vld1q_u8(bytes);
  if (size & 1) part = rest[size & 6];
  if (size & 2) __builtin_memcpy(&half, rest + (size & 4), 2), part = part << 16 | half;
  if (size & 4) __builtin_memcpy(&word, rest, 4), part = part << 32 | word;
  if (size & 8) return vcombine_u8(vld1_u8(bytes), vcreate_u8(part));
  return vcombine_u8(vcreate_u8(part), vdup_n_u8(0));
}"""
_STORE_BYTES = """\
static inline void schedc_neon_store_bytes(void *to, uint8x16_t a, int64_t size) {
  uint8_t *bytes = (uint8_t *)to, *rest = bytes + (size & 8);
  uint64x2_t halves = vreinterpretq_u64_u8(a);
  uint64_t part = size & 8 ? vgetq_lane_u64(halves, 1) : vgetq_lane_u64(halves, 0);
  if (size & 16) vst1q_u8(bytes, a);
  if (size & 8) vst1_u8(bytes, vget_low_u8(a));
  if (size & 4) __builtin_memcpy(rest, &part, 4), part >>= 32;
  if (size & 2) __builtin_memcpy(rest + (size & 4), &part, 2), part >>= 16;
  if (size & 1) rest[size & 6] = (uint8_t)part;
}"""
PARTIAL_MOVES = (
    Routine("schedc_neon_load_bytes", _LOAD_BYTES),
    Routine("schedc_neon_store_bytes", _STORE_BYTES),
)

_MUL_PAIRS = (
    "{dst0} = vmlal_s16(vmull_s16(vget_low_s16({a}), vget_low_s16({b})),"
    " vget_low_s16({c}), vget_low_s16({d}));\n"
    "{dst1} = vmlal_high_s16(vmull_high_s16({a}, {b}), {c}, {d});"
)
_COMPARISONS = {"less": "vclt", "less_equal": "vcle", "equal": "vceq"}
_NARROW = {"add_sat": "vqadd", "sub_sat": "vqsub", "distance": "vabd"}
_NARROW |= {"average_up": "vrhadd", "average_down": "vhadd"}
_ROUNDINGS = {"round": "vrndn", "floor": "vrndm", "ceil": "vrndp", "trunc": "vrnd"}


class NeonVectors(Vectors):
    @property
    def c_type(self) -> str:
        return Neon.vector_types[c_type(self.type), 128 // self.element]

    def op(self, name: str, *arguments: str, form: str = "q") -> str:
        return f"{name}{form}_{self.suffix}({', '.join(arguments)})"

    def splat(self, value: object) -> str:
        return self.op("vdup", f"({c_type(self.type)}){value}", form="q_n")

    def low(self, value: str) -> str:
        return self.op("vget_low", value, form="")

    def padded(self, half: str) -> str:
        return self.op("vcombine", half, self.op("vdup_n", "0", form=""), form="")

    def resized(self, element: int) -> Self:
        return self.like(f"{self.family}{element}")

    def reinterpreted(self, value: str, source: str) -> str:
        return f"vreinterpretq_{self.suffix}_{self.like(source).suffix}({value})"

    def _size(self, count: str | None) -> str:
        element = self.element // 8
        return f"{count} * {element}" if count else str(self.lanes * element)

    def load(self, stored: str, count: str | None) -> str:
        held = self.like(stored)
        if held.is_full and not count:
            return self.op("vld1", self.pointer("src"))
        value = held.cast(f"schedc_neon_load_bytes({{src}}, {held._size(count)})", "ui8")
        while held.element < self.element:
            value = held.op("vmovl", held.low(value), form="")
            held = held.resized(2 * held.element)
        return self.cast(value, held.type)

    def store(self, stored: str, count: str | None, value: str = "{src}") -> str:
        if stored == self.type and self.is_full and not count:
            return self.op("vst1", self.pointer("dst"), value)
        held = self
        while held.element > bits(stored):
            narrow = held.resized(held.element // 2)
            value, held = narrow.padded(held.op("vmovn", value, form="")), narrow
        as_bytes = self.like("ui8").cast(value, held.type)
        return f"schedc_neon_store_bytes({{dst}}, {as_bytes}, {held._size(count)})"

    def conversion(self, source: Self) -> str | None:
        """Arm's conversions to integers saturate and take NaN to 0, as the language's do."""
        if source.element == self.element:
            return f"vcvtq_{self.suffix}_{source.suffix}({{a}})"
        match source.type, self.type:
            case "f32", "f64":
                return "vcvt_f64_f32(vget_low_f32({a}))"
            case "f64", "f32":
                return self.padded("vcvt_f32_f64({a})")
            case "f64", _:
                wide = self.resized(64)
                return self.padded(wide.op("vqmovn", str(wide.conversion(source)), form=""))
            case _ if source.family != self.family:
                return None
            case _ if self.element == 64:
                return source.op("vmovl", source.low("{a}"), form="")
        return self.padded(source.op("vmovn", "{a}", form=""))

    def spellings(self) -> Spellings:
        order = self.unsigned.constant(range(128 // self.element))
        table: Spellings = {
            "broadcast": self.splat("{s}"),
            "mask": self.unsigned.op("vclt", order, self.unsigned.splat(self.count)),
            "blend": self.op("vbsl", "{mask}", "{a}", "{b}"),
            "spread": self._spread,
            "slide": lambda by: self.op("vext", "{b}", "{a}", str(128 // self.element - by)),
            "zip_low": self.op("vzip1", "{a}", "{b}"),
            "zip_high": self.op("vzip2", "{a}", "{b}"),
            **{name: self.op(f"v{name}", "{a}", "{b}") for name in ("add", "sub")},
            **{name: self.op(test, "{a}", "{b}") for name, test in _COMPARISONS.items()},
        }
        if self.family != "ui":
            table |= {name: self.op(f"v{name}", "{a}") for name in ("neg", "abs")}
        if self.type in FLOATS or self.element < 64:
            table |= {"least": self._across("vminv"), "greatest": self._across("vmaxv")}
        if self.element in (8, 32):
            table["permute"] = self._permute
        if self.type == "ui8":
            table["shuffle_bytes"] = "vqtbl1q_u8({a}, {b})"
            table["load_blocks"] = "schedc_neon_load_bytes({src0}, {K})"
        if self.is_full:
            table |= sums.spellings(self.type, self.features)
            table["load_tuple"] = self.op("vld{K}", self.pointer("src"))
            table["member"] = "{a}.val[{j}]"
            given = "(({tuple}){ { {members} } })"
            table["store_tuple"] = self.op("vst{K}", self.pointer("dst"), given)
        return table | (self._floats() if self.type in FLOATS else self._integers())

    def _permute(self, entries: int) -> str | None:
        """`tbl` takes up to four registers, and a position for each byte."""
        count, table = entries * self.element // 128, "(const uint8_t *){table}"
        if count > 4:
            return None
        loaded = f"vld1q_u8_x{count}({table})" if count > 1 else f"vld1q_u8({table})"
        first = "vmlaq_n_u32(vdupq_n_u32(0x03020100), vreinterpretq_u32_s32({a}), 0x04040404)"
        positions = "{a}" if self.element == 8 else f"vreinterpretq_u8_u32({first})"
        return self.cast(f"vqtbl{count}q_u8({loaded}, {positions})", "ui8")

    def operations(self) -> dict[str, Operation]:
        has_tiles = self.type == "i32" and self.is_full and "i8mm" in self.features
        return sums.TILES if has_tiles else {}

    def constant(self, values: range | list[int]) -> str:
        return f"(({self.c_type}){{ {', '.join(map(str, values))} }})"

    def _across(self, name: str) -> str:
        return self.op(name, "{a}") if self.is_full else self.op(name, self.low("{a}"), form="")

    def _spread(self, group: int) -> str:
        if group == self.lanes:
            return self.op("vdup", "{a}", "0", form="q_laneq")
        size, as_bytes = self.element // 8, self.like("ui8")
        order = as_bytes.constant([k // size // group * size + k % size for k in range(16)])
        return self.cast(as_bytes.op("vqtbl1", as_bytes.cast("{a}", self.type), order), "ui8")

    def _floats(self) -> Spellings:
        table: Spellings = {
            **{name: self.op(f"v{name}", "{a}", "{b}") for name in ("mul", "div")},
            **{name: self.op(own, "{a}") for name, own in _ROUNDINGS.items()},
            "sqrt": self.op("vsqrt", "{a}"),
            "any": f"vmaxvq_u32({self.like('ui32').cast('{a}', self.unsigned.type)})",
            "at_least": self.op("vmax", "{a}", "{b}"),  # Arm's own pass NaN on
            "at_most": self.op("vmin", "{a}", "{b}"),
            "fma": self.op("vfma", "{c}", "{a}", "{b}"),
            "sub_mul": self.op("vfms", "{c}", "{a}", "{b}"),
            "reduce_add": f"{{s}} + {self._across('vaddv')}",
        }
        if self.type == "f32":
            for count, load, store in (None, "", ""), (self.count, "_zeroing", "_masked"):
                loads = self._small_float_loads(count)
                table |= {f"load_{kind}{load}": c for kind, c in loads.items()}
                halves = "vcombine_u16(vreinterpret_u16_f16(vcvt_f16_f32({src})), vdup_n_u16(0))"
                table[f"store_f16{store}"] = self.like("ui16").store("ui16", count, halves)
        return table

    def _small_float_loads(self, count: str | None) -> Spellings:
        """The hardware converts f16, and both 8-bit floats are f16 but for a shift and a scale."""
        halves = self.like("i16")
        widen = "vcvt_f32_f16(vreinterpret_f16_s16(vget_low_s16({})))".format
        shifted = partial(
            "vshll_n_s8(vget_low_s8({}), {})".format, self.like("i8").load("i8", count)
        )
        # The sign lands in bit 14 too. Adding 1 carries into that bit for the NaN code alone, so
        # the exclusive or leaves it set for NaN and clear otherwise.
        carry = halves.op("vand", halves.op("vadd", "a", halves.splat(0x80)), halves.splat(0x4000))
        scaled = f"return vmulq_n_f32({widen(halves.op('veor', 'a', carry))}, 256.0f);"
        return {
            "f16": widen(halves.load("i16", count)),
            "f8e5m2": widen(shifted(8)),
            "f8e4m3": self.function("from_e4m3", scaled, a=halves).of(shifted(7)),
        }

    def _integers(self) -> Spellings:
        unsigned, signed = self.unsigned, self.like(f"i{self.element}")
        a, b = unsigned.cast("{a}", self.type), unsigned.cast("{b}", self.type)
        # A shift reads only the low byte of its count, whose sign gives the direction.
        width = unsigned.splat(self.element)
        clamped = unsigned.op("vbsl", unsigned.op("vclt", b, width), b, width)
        count = signed.cast(clamped, unsigned.type)
        total = f"(uint64_t){{s}} + (uint64_t){self._across('vaddv')}"
        table: Spellings = {
            "and": self.op("vand", "{a}", "{b}"),
            "or": self.op("vorr", "{a}", "{b}"),
            "xor": self.op("veor", "{a}", "{b}"),
            "shl": self.op("vshl", "{a}", count),
            "shr": self.op("vshl", "{a}", signed.op("vneg", count)),
            "shift_left": self.op("vshl", "{a}", "{count}", form="q_n"),
            "shift_right": self.op("vshr", "{a}", "{count}", form="q_n"),
            # gcc writes these intrinsics as C's operators, for which signed overflow is undefined.
            "add": self.cast(unsigned.op("vadd", a, b), unsigned.type),
            "sub": self.cast(unsigned.op("vsub", a, b), unsigned.type),
            "mul": self.cast(f"({a} * {b})", unsigned.type),
            "neg": self.cast(unsigned.op("vsub", unsigned.splat(0), a), unsigned.type),
            "div_by": f"({{a}} / {self.splat('{K}')})",  # the compiler multiplies
            "reduce_add": f"({c_type(self.type)})({total})",
        }
        if self.element < 64:
            table |= {name: self.op(f"v{name}", "{a}", "{b}") for name in ("min", "max")}
            table["mul_high"] = self._multiply_high()
        if self.element < 32:
            table |= {name: self.op(own, "{a}", "{b}") for name, own in _NARROW.items()}
        if self.type == "i16":
            table["mul_q15_sat"] = self.op("vqrdmulh", "{a}", "{b}")
        return table | (self._resizings() if self.is_full and self.element <= 32 else {})

    def _resizings(self) -> Spellings:
        """To and from bundles."""
        table: Spellings = {"mul_pairs": _MUL_PAIRS} if self.type == "i32" else {}
        for narrow in (kind for kind in NARROW_INTEGERS if bits(kind) < self.element):
            table[f"widen_{narrow}"] = partial(self._widened, self.like(narrow))
        for wide in (self.like(f"i{size}") for size in (16, 32) if size > self.element):
            values = [f"{{a{k}}}" for k in range(wide.element // self.element)]
            for name in ("pack", "cut"):
                table[f"{name}_{wide.type}"] = self._narrowed(wide, values, name == "pack")
        return table

    def _widened(self, held: Self, part: int) -> str:
        value, count = "{a}", self.element // held.element
        while count := count // 2:
            is_high = part & count
            value = held.op(
                "vmovl" + "_high" * bool(is_high), value if is_high else held.low(value), form=""
            )
            held = held.resized(2 * held.element)
        return self.cast(value, held.type)

    def _narrowed(self, wide: Self, values: list[str], saturates: bool) -> str:
        if len(values) == 4:
            half = self.like("i16")
            values = [half._narrowed(wide, values[k : k + 2], saturates) for k in (0, 2)]
            wide = half
        if not saturates:
            return self.op("vuzp1", *(self.cast(value, wide.type) for value in values))
        name = "vqmovun" if self.family == "ui" else "vqmovn"
        return wide.op(f"{name}_high", wide.op(name, values[0], form=""), values[1], form="")

    def _multiply_high(self) -> str:
        low = self.op("vmull", self.low("{a}"), self.low("{b}"), form="")
        high = self.op("vmull_high", "{a}", "{b}", form="")
        wide = self.resized(2 * self.element).type
        return self.op("vuzp2", self.cast(low, wide), self.cast(high, wide))
