"""Take a model's weights to f16, bf16 and MXFP8 and back, and compare every bit with ml_dtypes.

    python examples/narrow_weights.py model.safetensors

It needs the `safetensors` package. MXFP8 is the OCP format: 32 f8e4m3 values share an e8m0 scale.
"""

from __future__ import annotations

import argparse
import sys
from collections import Counter

import ml_dtypes
import numpy as np
from safetensors import SafetensorError, safe_open

from schedc import *
from schedc.platforms import native
from schedc.stdlib.scheduling import *

BLOCK = 32
LARGEST = 448.0  # of f8e4m3: 1.75 * 2^8
LEAST_SCALE = 2.0**-127


@proc
def through_f16(n: size, x: f32[n], narrow: f16[n], back: f32[n]):
    for i in seq(0, n):
        narrow[i] = x[i]
    for i in seq(0, n):
        back[i] = narrow[i]


@proc
def through_mxfp8(
    n: size, x: f32[n, BLOCK], q: f8e4m3[n, BLOCK], scale: e8m0[n], back: f32[n, BLOCK]
):
    for b in seq(0, n):
        peak: f32
        peak = 0.0
        for i in seq(0, BLOCK):
            peak = max(peak, abs(x[b, i]))
        # The peak's exponent alone, less that of the largest f8e4m3.
        scale[b] = max(bitcast(f32, bitcast(ui32, peak) & 0x7F800000) / 256.0, LEAST_SCALE)
        factor: f32
        factor = scale[b]
        for i in seq(0, BLOCK):
            q[b, i] = min(max(x[b, i] / factor, -LARGEST), LARGEST)
        for i in seq(0, BLOCK):
            back[b, i] = f32(q[b, i]) * factor


through_bf16 = rename(set_precision(through_f16, "narrow", "bf16"), "through_bf16")


def plain_reference(x, dtype):
    narrow = x.astype(dtype)
    return narrow, narrow.astype(np.float32)


def mxfp8_reference(x):
    peak = np.fmax.reduce(np.abs(x), axis=1, initial=0).astype(np.float64)
    scale = np.exp2(np.maximum(np.floor(np.log2(peak)) - 8, -127)).astype(ml_dtypes.float8_e8m0fnu)
    factor = scale.astype(np.float32)[:, None]
    q = np.clip(x / factor, -LARGEST, LARGEST).astype(ml_dtypes.float8_e4m3fn)
    return q, scale, q.astype(np.float32) * factor


FORMATS = {  # the procedure, the shape in which it takes weights, and ml_dtypes' results
    "f16": (through_f16, (-1,), lambda x: plain_reference(x, np.float16)),
    "bf16": (through_bf16, (-1,), lambda x: plain_reference(x, ml_dtypes.bfloat16)),
    "MXFP8": (through_mxfp8, (-1, BLOCK), mxfp8_reference),
}


def schedule(p, platform):
    for loop in p.find_loop("i", many=True):
        p = vectorize(p, loop, platform)
    return p


def weights(path):
    """Each tensor that f32 holds exactly, flat, padded with zeros to whole blocks; and its size."""
    with safe_open(path, framework="numpy") as file:
        for name in file.keys():  # noqa: SIM118  (it is no dict)
            if file.get_slice(name).get_dtype() in ("F32", "F16", "BF16"):
                x = file.get_tensor(name).astype(np.float32).ravel()
                if x.size:
                    yield np.pad(x, (0, -x.size % BLOCK)), x.size


def differences(got, wanted):
    """How many elements differ in any bit, NaN payloads aside."""
    bits = f"u{got.itemsize}"
    both_nan = np.isnan(got) & np.isnan(wanted)
    return np.count_nonzero((got.view(bits) != wanted.view(bits)) & ~both_nan)


@np.errstate(all="ignore")
def compare(path):
    """Print a line for each format, and give the number of elements that differ."""
    kernels = {name: schedule(p, native()) for name, (p, _, _) in FORMATS.items()}
    count, wrong = 0, Counter()
    for flat, size in weights(path):
        count += size
        for name, (_, shape, reference) in FORMATS.items():
            x = flat.reshape(shape)
            wanted = reference(x)
            got = [np.empty_like(array) for array in wanted]
            kernels[name](len(x), x, *got)
            wrong[name] += sum(map(differences, got, wanted))
    if not count:
        raise ValueError("it has no f32, f16 or bf16 tensor")
    for name in FORMATS:
        print(f"{name}: {count:,} weights, {wrong[name]:,} results differ from ml_dtypes")
    return wrong.total()


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", help="a .safetensors file")
    path = parser.parse_args(arguments).file
    try:
        return int(compare(path) > 0)
    except (OSError, SafetensorError, ValueError) as error:
        parser.error(f"cannot use {path}: {error}")


if __name__ == "__main__":
    sys.exit(main())
