"""How a sum becomes an `i8` as it leaves the accumulator. These run on any host."""

from __future__ import annotations

from schedc import instr_from_source, proc_from_source
from schedc.libs.externs import select

acc_scale = instr_from_source(
    """
def acc_scale(src: i32, dst: f32, scale: f32):
    dst = f32(i8(round(scale * f32(src))))
""",
    "*{dst} = schedc_acc_scale(*{src}, *{scale});",
    """\
#include <math.h>
static inline float schedc_acc_scale(int32_t sum, float scale) {
    const float near = nearbyintf(scale * (float)sum);
    return near > 127 ? 127 : near < -128 ? -128 : near == near ? (int32_t)near : 0;
}""",
    names={},
)

clamp = proc_from_source(
    """
def clamp(src: f32, dst: i8):
    l: f32
    h: f32
    l = -128.0
    h = 127.0
    tmp: f32
    tmp = select(h, src, h, src)
    tmp = select(src, l, l, tmp)
    dst = tmp
""",
    {"select": select},
)
