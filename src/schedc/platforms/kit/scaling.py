"""An operation for targets whose own multiplication cannot apply every e8m0 scale exactly."""

from schedc.platforms.kit.operations import Operation

SCALING = {
    "scale_e8m0": Operation("dst: f32, a: f32, s: e8m0[1] element", "dst[i] = a[i] * f32(s[0])")
}
