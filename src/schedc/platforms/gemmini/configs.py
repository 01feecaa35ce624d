"""Gemmini's configuration registers, and the instructions that set them.

A stride here is the distance between rows of DRAM, in bytes. Only instructions may touch a field,
since a plain write would not reach the device.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from schedc import Config, Procedure, config, instr_from_source
from schedc.libs.gemmini_memories import HEADER

if TYPE_CHECKING:
    stride = int
    f32 = float

_register = config(readwrite=False, per_thread=True)


@_register
class ConfigLoad:
    src_stride: stride


@_register
class ConfigLoad_id1:
    src_stride: stride


@_register
class ConfigLoad_id2:
    src_stride: stride


@_register
class ConfigLoadAcc:
    stride_set: bool


@_register
class ConfigStore:
    scale: f32
    dst_stride: stride
    act: bool


@_register
class ConfigMatmul:
    done: bool


CONFIGS = {name: value for name, value in globals().items() if isinstance(value, Config)}
CHANNELS = "", "_id1", "_id2"  # how names end for each


class Setting(NamedTuple):
    """A configuration: as statements, as C, and as the assert of what relies on it."""

    writes: tuple[str, ...]
    c: str
    test: str


def _in_c(pitch: str) -> str:
    """A pitch as a template spells it."""
    for name in "src", "dst":
        pitch = pitch.replace(f"{name}_stride", f"{{{name}_stride}}")
        pitch = pitch.replace(f"stride({name}, 0)", f"{{{name}:stride0}}")
    return pitch


def loading(channel: int, pitch: str, *, narrow: bool = False, block_rows: str = "") -> Setting:
    """No field records the two options, so an instruction that uses one must undo it."""
    field, start = f"ConfigLoad{CHANNELS[channel]}.src_stride", f"{_in_c(pitch)}, 1.0f, {narrow:d}"
    if block_rows:
        c = f"gemmini_extended4_config_ld({start}, {block_rows}, {channel});"
    else:
        c = f"gemmini_extended3_config_ld({start}, {channel});"
    return Setting((f"{field} = {pitch}",), c, f"{field} == {pitch}")


def storing(pitch: str, *, scaled: bool = False) -> Setting:
    """With `scaled`, the instruction has the parameters `scale` and `act`."""
    scale, act, c = ("scale", "act", "{act}, *{scale}") if scaled else ("1.0", "False", "0, 1.0f")
    values = {"scale": scale, "dst_stride": pitch, "act": act}
    return Setting(
        tuple(f"ConfigStore.{field} = {value}" for field, value in values.items()),
        f"gemmini_extended_config_st({_in_c(pitch)}, {c});",
        f"ConfigStore.dst_stride == {pitch}",
    )


def repeating_a_row(flag: str) -> Setting:
    setting = loading(0, "0")
    return setting._replace(writes=(f"ConfigLoadAcc.stride_set = {flag}", *setting.writes))


MULTIPLYING = Setting(
    ("ConfigMatmul.done = True",),
    "gemmini_extended_config_ex(WEIGHT_STATIONARY, 0, 0, 1, 0, 0);",
    "ConfigMatmul.done",
)


def _setter(name: str, params: str, setting: Setting) -> Procedure:
    source = "\n    ".join([f"def config_{name}({params}):", *setting.writes])
    return instr_from_source(source, setting.c, HEADER, names=CONFIGS, requires=["gemmini"])


SETTERS = {
    made.name(): made
    for made in (
        *(
            _setter(f"ld_i8{ending}", "src_stride: stride", loading(channel, "src_stride"))
            for channel, ending in enumerate(CHANNELS)
        ),
        _setter("ld_i8_s2_id1", "src_stride: stride", loading(1, "2 * src_stride")),
        _setter("zero", "", loading(0, "0")),
        _setter("ld_acc_i32_vector", "stride_set: bool", repeating_a_row("stride_set")),
        _setter(
            "st_acc_i8",
            "scale: f32, dst_stride: stride, act: bool",
            storing("dst_stride", scaled=True),
        ),
        _setter("st_acc_i32", "dst_stride: stride", storing("dst_stride")),
        _setter("matmul", "", MULTIPLYING),
    )
}
