from __future__ import annotations

import cv2
import numpy as np

from corpus.case import case

FRAME = {"H": 720, "W": 1280}


def _halide_gaussian(hl, x, y, image, taps):
    across, out = hl.Func(), hl.Func()
    across[x, y] = sum(taps[k] * image[x + k, y] for k in range(5))
    out[x, y] = sum(taps[k] * across[x, y + k] for k in range(5))
    return out


@case(
    FRAME,
    lambda image, taps: cv2.sepFilter2D(image, -1, taps, taps)[2:-2, 2:-2],
    _halide_gaussian,
)
def separable_filter(H: size, W: size, image: f32[H + 4, W + 4], taps: f32[5], out: f32[H, W]):
    across: f32[H + 4, W]
    for y in range(H + 4):
        for x in range(W):
            across[y, x] = 0.0
            for k in range(5):
                across[y, x] += taps[k] * image[y, x + k]
    for y in range(H):
        for x in range(W):
            out[y, x] = 0.0
            for k in range(5):
                out[y, x] += taps[k] * across[y + k, x]


def _halide_dilate(hl, x, y, image):
    edged, out = hl.BoundaryConditions.repeat_edge(image), hl.Func()
    out[x, y] = hl.max(*(edged[x + dx, y + dy] for dy in (-1, 0, 1) for dx in (-1, 0, 1)))
    return out


@case(FRAME, lambda image: cv2.dilate(image, np.ones((3, 3), np.uint8)), _halide_dilate)
def dilate(H: size, W: size, image: ui8[H, W], out: ui8[H, W]):
    for y in range(H):
        for x in range(W):
            most: ui8 = 0
            for dy in range(3):
                for dx in range(3):
                    if 0 <= y + dy - 1 < H and 0 <= x + dx - 1 < W:
                        most = max(most, image[y + dy - 1, x + dx - 1])
            out[y, x] = most


def _harris(image):
    gx = image[1:-1, 2:] - image[1:-1, :-2]
    gy = image[2:, 1:-1] - image[:-2, 1:-1]
    xx, xy, yy = (
        cv2.boxFilter(product, -1, (3, 3), normalize=False)[1:-1, 1:-1]
        for product in (gx * gx, gx * gy, gy * gy)
    )
    return xx * yy - xy * xy - 0.04 * (xx + yy) * (xx + yy)


def _halide_harris(hl, x, y, image):
    gx, gy, out = hl.Func(), hl.Func(), hl.Func()
    gx[x, y] = image[x + 2, y + 1] - image[x, y + 1]
    gy[x, y] = image[x + 1, y + 2] - image[x + 1, y]
    xx, xy, yy = (
        sum(a[x + dx, y + dy] * b[x + dx, y + dy] for dy in range(3) for dx in range(3))
        for a, b in ((gx, gx), (gx, gy), (gy, gy))
    )
    out[x, y] = xx * yy - xy * xy - hl.f32(0.04) * (xx + yy) * (xx + yy)
    return out


@case(FRAME, _harris, _halide_harris)
def harris(H: size, W: size, image: f32[H + 4, W + 4], out: f32[H, W]):
    gx: f32[H + 2, W + 2]
    gy: f32[H + 2, W + 2]
    for y in range(H + 2):
        for x in range(W + 2):
            gx[y, x] = image[y + 1, x + 2] - image[y + 1, x]
    for y in range(H + 2):
        for x in range(W + 2):
            gy[y, x] = image[y + 2, x + 1] - image[y, x + 1]
    for y in range(H):
        for x in range(W):
            xx = 0.0
            xy = 0.0
            yy = 0.0
            for dy in range(3):
                for dx in range(3):
                    xx += gx[y + dy, x + dx] * gx[y + dy, x + dx]
                    xy += gx[y + dy, x + dx] * gy[y + dy, x + dx]
                    yy += gy[y + dy, x + dx] * gy[y + dy, x + dx]
            out[y, x] = xx * yy - xy * xy - 0.04 * (xx + yy) * (xx + yy)


@case(FRAME, lambda a, b: cv2.addWeighted(a, 0.25, b, 0.75, 0))
def blend(H: size, W: size, a: f32[H, W, 3], b: f32[H, W, 3], out: f32[H, W, 3]):
    for y in range(H):
        for x in range(W):
            for c in range(3):
                out[y, x, c] = 0.25 * a[y, x, c] + 0.75 * b[y, x, c]
