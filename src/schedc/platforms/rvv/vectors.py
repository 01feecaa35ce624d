"""How RVV spells the standard operations. Each names its number of lanes; a tail names fewer."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Self

from schedc.platforms.kit.instructions import fill
from schedc.platforms.kit.operations import FLOATS, NARROW_INTEGERS, Operation, bits, c_type
from schedc.platforms.kit.typed import Spellings, Vectors
from schedc.platforms.rvv import memories

_COMPARISONS = {"less": "lt", "less_equal": "le", "equal": "eq"}
# A tile of a matrix product then needs no register for its broadcasts.
_BY_SCALAR = {
    "fma_into_left_scalar": (" scalar", "s * a[i]"),
    "fma_into_right_scalar": (" scalar", "a[i] * s"),
    "fma_into_left_element": ("[1] element", "s[0] * a[i]"),
    "fma_into_right_element": ("[1] element", "a[i] * s[0]"),
}


class RvvVectors(Vectors):
    @property
    def suffix(self) -> str:
        return memories.suffix(self.type, self.lanes, self.width // memories.GROUP)

    @property
    def c_type(self) -> str:
        return memories.vector_type(self.suffix)

    def op(self, name: str, *arguments: object, count: str | None = None) -> str:
        """An intrinsic that is overloaded on its operands, of which the last may be a scalar."""
        return f"__riscv_{name}({', '.join(map(str, [*arguments, count or self.lanes]))})"

    def splat(self, value: object) -> str:
        return memories.splat(self.suffix, f"({c_type(self.type)}){value}", self.lanes)

    def reinterpreted(self, value: str, source: str) -> str:
        """One step changes the kind or the width of the lanes, not both."""
        if bits(source) != self.element:
            held = replace(self, type=source, lanes=self.lanes * self.element // bits(source))
            value = held.unsigned.cast(value, source)
            return self.cast(
                f"__riscv_vreinterpret_{self.unsigned.suffix}({value})", self.unsigned.type
            )
        return f"__riscv_vreinterpret_{self.suffix}({value})"

    def _loaded(self, mode: str, count: str | None, *arguments: str) -> str:
        """With `count`, over a cleared vector whose other lanes stay undisturbed."""
        if count:
            return self.op(f"vl{mode}_v_{self.suffix}_tu", self.splat(0), *arguments, count=count)
        return self.op(f"vl{mode}_v_{self.suffix}", *arguments)

    def _extended(self, value: str, held: Self) -> str:
        if held.element == self.element:
            return self.cast(value, held.type)
        name = f"v{'s' if held.family == 'i' else 'z'}ext_vf{self.element // held.element}"
        return self.cast(self.op(name, value), f"{held.family}{self.element}")

    def _narrowed(self, value: str, element: int) -> str:
        for _ in range((self.element // element).bit_length() - 1):
            value = self.op("vncvt_x", value)
        return value

    def load(self, stored: str, count: str | None, step: str | None = None) -> str:
        """`step` is the distance between elements, if they are not adjacent."""
        held = self.like(stored)
        mode, stride = held._stepping(step)
        return self._extended(held._loaded(mode, count, held.pointer("src"), *stride), held)

    def store(self, stored: str, count: str | None, step: str | None = None) -> str:
        held = self.like(f"{self.family}{bits(stored)}")
        mode, stride = held._stepping(step)
        value = self._narrowed("{src}", held.element)
        return self.op(f"vs{mode}", held.pointer("dst"), *stride, value, count=count)

    def _stepping(self, step: str | None) -> tuple[str, list[str]]:
        if step is None:
            return f"e{self.element}", []
        return f"se{self.element}", [f"(ptrdiff_t){step} * {self.element // 8}"]

    def conversion(self, source: Self) -> str | None:
        if "f" not in (self.family, source.family):
            if source.element < self.element:
                return self._extended("{a}", source)
            return source._narrowed("{a}", self.element)
        size = {1: "", 2: "w", 0: "n"}[self.element // source.element]
        if self.family == "f":
            return self.op(f"vf{size}cvt_f", "{a}")
        # Down, then up where it is negative: QEMU 7.2 crashes on the one instruction `vfcvt.rtz`.
        # NaN passes neither test, and gives 0.
        convert = f"vf{size}cvt_x{'u' * (self.family == 'ui')}_mu"
        value = self.op(
            convert, self.op("vmfgt", "{a}", 0), self.splat(0), "{a}", "__RISCV_FRM_RDN"
        )
        if self.family == "ui":
            return value
        return self.op(convert, self.op("vmflt", "{a}", 0), value, "{a}", "__RISCV_FRM_RUP")

    def spellings(self) -> Spellings:
        f = "f" * (self.type in FLOATS)
        positions = self.op(f"vid_v_{self.unsigned.suffix}")
        group, segments = f"{self.suffix}x{{K}}", f"seg{{K}}e{self.element}"
        given = f"__riscv_vcreate_v_{group}({{members}})"
        table: Spellings = {
            "broadcast": self.splat("{s}"),
            "mask": self.op("vmsltu", positions, f"({c_type(self.unsigned.type)}){self.count}"),
            "blend": self.op("vmerge", "{b}", "{a}", "{mask}"),
            "load_masked": self.op(
                f"vle{self.element}_tu", "{dst}", self.pointer("src"), count=self.count
            ),
            "copy_masked": self.op("vmv_v_tu", "{dst}", "{a}", count=self.count),
            "add_into_masked": self.op(f"v{f}add_tu", "{dst}", "{dst}", "{a}", count=self.count),
            **{name: self.op(f"v{f}{name}", "{a}", "{b}") for name in ("add", "sub", "mul")},
            "slide": self.op("vslideup", "{b}", "{a}", "{K}"),
            "permute": self._permute,
            "load_tuple": self.op(f"vl{segments}_v_{group}", self.pointer("src")),
            "member": f"__riscv_vget_{self.suffix}({{a}}, {{j}})",
            "store_tuple": self.op(f"vs{segments}", self.pointer("dst"), given),
            **self._irregular_transfers(positions),
        }
        table |= self._floats() if f else self._integers()
        # These can take `b` from a scalar register, which spares a vector for a constant.
        scalar = {"b": f"({c_type(self.type)}){{b}}"}
        for name in table.keys() & {"add", "sub", "mul", "less", "max_number", "and", "or", "xor"}:
            table[f"{name}_literal"] = fill(str(table[name]), scalar)
        return table

    def _permute(self, entries: int) -> str:
        """A table that fits no register is read where it lies."""
        positions = self.unsigned.cast("{a}", "ui8" if self.element == 8 else "i32")
        if entries <= self.lanes:
            table = self.op(f"vle{self.element}_v_{self.suffix}", "{table}", count=str(entries))
            return self.op("vrgather", table, positions)
        offsets = positions if self.element == 8 else self.op("vsll", positions, 2)
        return self.op(f"vluxei{self.element}", "{table}", offsets)

    def _irregular_transfers(self, positions: str) -> Spellings:
        def groups(stored: str, group: int) -> str:
            held = self.like(stored)
            count = str(self.lanes // group)
            first = held.op(f"vle{held.element}_v_{held.suffix}", held.pointer("src"), count=count)
            order = self.op("vsrl", positions, group.bit_length() - 1)
            return self.op("vrgather", self._extended(first, held), order)

        table: Spellings = {}
        for stored in (self.type, *(NARROW_INTEGERS if self.type == "i32" else ())):
            kind = "" if stored == self.type else f"_{stored}"
            table[f"load_groups{kind}"] = partial(groups, stored)
            for count, load, store in (None, "", ""), (self.count, "_zeroing", "_masked"):
                table[f"load_strided{kind}{load}"] = self.load(stored, count, "{src_stride}")
                table[f"store_strided{kind}{store}"] = self.store(stored, count, "{dst_stride}")
                table[f"load_every{kind}{load}"] = self.load(stored, count, "{K}")
                table[f"store_every{kind}{store}"] = self.store(stored, count, "{K}")
        for count, tail in ((None, ""), (self.count, "_zeroing")) if self.element >= 32 else ():
            # Offsets are in bytes, which need more than an index's 32 bits.
            indices = self.like("ui32").load("ui32", count).replace("{src}", "{idx}")
            offsets = self.op("vwmulu", indices, self.element // 8)
            table[f"gather{tail}"] = self._loaded("uxei64", count, self.pointer("src"), offsets)
        return table

    def _reduced(self, name: str, start: str) -> str:
        """The lanes of `{a}` and the scalar `start`, as a scalar."""
        single = memories.suffix(self.type, 1, self.element)
        first = memories.splat(single, start, 1)
        return (
            f"__riscv_{'vfmv_f' if self.type in FLOATS else 'vmv_x'}({self.op(name, '{a}', first)})"
        )

    def _floats(self) -> Spellings:
        fused = {"fma": "vfmadd", "mul_sub": "vfmsub", "sub_mul": "vfnmsub"}
        table: Spellings = {
            **{name: self.op(own, "{a}", "{b}", "{c}") for name, own in fused.items()},
            **{name: self.op(f"vmf{test}", "{a}", "{b}") for name, test in _COMPARISONS.items()},
            **{name: self.op(f"vf{name}", "{a}") for name in ("neg", "abs", "sqrt")},
            "div": self.op("vfdiv", "{a}", "{b}"),
            "any": self.op("vcpop", "{a}"),
            "max_number": self.op("vfmax", "{a}", "{b}"),
            "fma_literal": self.op("vfmacc", "{c}", "{b}", "{a}"),
            "fma_into": self.op("vfmacc", "{dst}", "{a}", "{b}"),
            "fma_into_masked": self.op("vfmacc_tu", "{dst}", "{a}", "{b}", count=self.count),
            "reduce_add": self._reduced("vfredusum", "{s}"),
            "least": self._reduced("vfredmin", "{s}"),
            "greatest": self._reduced("vfredmax", "{s}"),
        }
        for name in _BY_SCALAR:
            table[name] = self.op("vfmacc", "{dst}", "{s}", "{a}")
            table[f"{name}_masked"] = self.op("vfmacc_tu", "{dst}", "{s}", "{a}", count=self.count)
        return table | (self._e4m3() if self.type == "f32" else {})

    def _e4m3(self) -> Spellings:
        """With its fields moved into an f32's, a code is 2^120 too small, subnormal or not."""
        codes = self.like("i32")
        moved = self.op("vand", self.op("vsll", "a", 20), "(int32_t)0x87f00000")
        is_nan = self.op("vmseq", self.op("vor", "a", -128), -1)
        value = self.op("vfmul", self.cast(moved, "i32"), "0x1p120f")
        result = self.op("vfmerge", value, '__builtin_nanf("")', is_nan)
        routine = self.function("from_e4m3", f"return {result};", a=codes)
        return {
            "load_f8e4m3": routine.of(codes.load("i8", None)),
            "load_f8e4m3_zeroing": routine.of(codes.load("i8", self.count)),
        }

    def _integers(self) -> Spellings:
        u = "u" * (self.family == "ui")
        count, last = self.unsigned.cast("{b}", self.type), self.element - 1
        right = "vsrl" if u else "vsra"

        def cleared(value: str, where: str) -> str:
            return self.op("vmerge", value, 0, where)

        # The hardware takes a shift's count modulo the width, and gives -1 for a quotient by 0.
        too_far = self.op("vmsgtu", count, last)
        return {
            **{name: self.op(f"v{name}", "{a}", "{b}") for name in ("and", "or", "xor")},
            **{name: self.op(f"v{name}{u}", "{a}", "{b}") for name in ("min", "max")},
            "less": self.op(f"vmslt{u}", "{a}", "{b}"),
            "less_equal": self.op(f"vmsle{u}", "{a}", "{b}"),
            "equal": self.op("vmseq", "{a}", "{b}"),
            "mul_high": self.op(f"vmulh{u}", "{a}", "{b}"),
            "add_sat": self.op(f"vsadd{u}", "{a}", "{b}"),
            "sub_sat": self.op(f"vssub{u}", "{a}", "{b}"),
            "average_up": self.op(f"vaadd{u}", "{a}", "{b}", "__RISCV_VXRM_RNU"),
            "average_down": self.op(f"vaadd{u}", "{a}", "{b}", "__RISCV_VXRM_RDN"),
            "mul_q15_sat": self.op("vsmul", "{a}", "{b}", "__RISCV_VXRM_RNU"),
            "div": cleared(self.op(f"vdiv{u}", "{a}", "{b}"), self.op("vmseq", "{b}", 0)),
            "shl": cleared(self.op("vsll", "{a}", count), too_far),
            "shr": cleared(self.op(right, "{a}", count), too_far)
            if u
            else self.op(right, "{a}", self.op("vminu", count, last)),
            "shift_left": self.op("vsll", "{a}", "{count}"),
            "shift_right": self.op(right, "{a}", "{count}"),
            "reduce_add": self._reduced("vredsum", "{s}"),
            "reduce_min": self._reduced(f"vredmin{u}", "{s}"),
            "reduce_max": self._reduced(f"vredmax{u}", "{s}"),
        }

    def operations(self) -> dict[str, Operation]:
        if self.type not in FLOATS:
            return {}
        t = self.type
        table = {
            name: Operation(
                f"dst: {t}, a: {t}, s: {t}{place}", f"dst[i] += {product}", contracts=True
            )
            for name, (place, product) in _BY_SCALAR.items()
        }
        return table | {f"{name}_masked": whole.masked() for name, whole in table.items()}
