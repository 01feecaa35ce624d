"""One calling convention for every kernel: an array of 64-bit words.

First comes a word for each config field. Then each parameter in order: a control value, or a
buffer's address, its strides and its shape. Every runner calls `schedc_entry(words)`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from schedc.analysis.usage import written_fields
from schedc.ir.config import ConfigField
from schedc.ir.node import Sym
from schedc.ir.nodes import Proc
from schedc.ir.numbers import convert, decode, encode
from schedc.ir.scalars import Scalar
from schedc.runtime.conditions import Arguments
from schedc.runtime.config_state import ConfigState

if TYPE_CHECKING:
    from schedc.backend.emit import Unit

EXPORT = """
#ifdef __cplusplus
#define schedc_export extern "C" __attribute__((visibility("default")))
#else
#define schedc_export __attribute__((visibility("default")))
#endif
"""


class WordLayout:
    """`config_words` stands in for `config_fields` where no call will set or read them."""

    def __init__(
        self, proc: Proc, config_fields: Sequence[ConfigField] = (), config_words: int = 0
    ) -> None:
        self.proc = proc
        self.config_fields = config_fields
        self.first_word: dict[Sym, int] = {}
        self.count = self.config_words = len(config_fields) or config_words
        for p in proc.params:
            self.first_word[p.name] = self.count
            self.count += 1 + 2 * len(p.shape)

    def pack(self, call: Arguments, addresses: Mapping[Sym, int]) -> list[int]:
        words = [0] * self.config_words
        for at, (config, field) in enumerate(self.config_fields):
            value, kind = call.configs.get((config, field)), config.lookup_type(field)
            bits = 0 if value is None else int(value) if kind.is_control else encode(value, kind)
            words[at] = int(convert(bits, Scalar.I64))
        for p in self.proc.params:
            if p.type.is_control:
                words.append(int(call.controls[p.name]))
            else:
                words += addresses[p.name], *call.strides[p.name], *call.arrays[p.name].shape
        return words

    def unpack_configs(self, words: Sequence[int], call: Arguments) -> None:
        """Leave in the caller's state the fields that the kernel may have written."""
        if not isinstance(call.configs, ConfigState):
            return
        for word, key in zip(words, self.config_fields):
            if key in written_fields(self.proc):
                kind = key[0].lookup_type(key[1])
                bits = word % (1 << kind.bits)
                call.configs[key] = word if kind.is_control else decode(bits, kind)

    def entry_source(self, unit: Unit) -> str:
        """The C of `schedc_entry`, to follow the unit's own."""
        before, after = [], []
        if unit.context_type:
            before.append(f"{unit.context_type} schedc_context;")
        for at, (config, field) in enumerate(self.config_fields):
            word, member = (
                f"schedc_words[{at}]",
                f"schedc_context.{unit.config_fields[config, field]}",
            )
            if config.lookup_type(field).is_control:
                before.append(f"{member} = {word};")
                after.append(f"{word} = {member};")
            else:
                before.append(f"__builtin_memcpy(&{member}, &{word}, sizeof {member});")
                after.append(f"__builtin_memcpy(&{word}, &{member}, sizeof {member});")
        arguments = ["&schedc_context" if unit.context_type else "0"]
        for p, c_type in zip(self.proc.params, unit.parameter_types):
            at = self.first_word[p.name]
            if p.is_window and p.shape:
                data = f"(__typeof__((({c_type} *)0)->data))(uintptr_t)schedc_words[{at}]"
                strides = ", ".join(f"schedc_words[{at + 1 + dim}]" for dim in range(len(p.shape)))
                before.append(f"{c_type} schedc_window{at} = {{{data}, {{{strides}}}}};")
                arguments.append(f"schedc_window{at}")
            else:
                cast = f"({c_type})" if p.type.is_control else f"({c_type})(uintptr_t)"
                arguments.append(f"{cast}schedc_words[{at}]")
        body = [
            *before,
            # Never inlined, so the code that runs is the code that `assembly()` shows.
            f"__typeof__({unit.function}) *volatile schedc_kernel = {unit.function};",
            f"schedc_kernel({', '.join(arguments)});",
            *after,
        ]
        head = "schedc_export void schedc_entry(int64_t *schedc_words) {"
        return "\n  ".join([EXPORT + head, *body]) + "\n}\n"
