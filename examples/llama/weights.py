"""Reading a GGUF file, and repacking its matrices into panels."""

from __future__ import annotations

import struct

import gguf
import numpy as np

TYPES = ("F32", "F16", "BF16", "Q8_0", "Q4_0", "Q4_1", "Q6_K")
DTYPES = {"f32": "f4", "f16": "f2", "bf16": "bfloat16", "i8": "i1", "ui8": "u1"}
CHUNK = 1 << 22  # about as many weights are repacked at once


class ModelError(ValueError):
    """A file or a token that the model cannot take."""


class _Reader(gguf.GGUFReader):
    def _get_field_parts(self, start, raw_type):
        """Skip arrays. They hold the vocabulary, which would take seconds to parse."""
        if raw_type != gguf.GGUFValueType.ARRAY:
            return super()._get_field_parts(start, raw_type)
        data, end = memoryview(self.data), start + 12
        kind, count = struct.unpack_from("<IQ", data, start)
        if kind == gguf.GGUFValueType.STRING:
            for _ in range(count):
                end += 8 + struct.unpack_from("<Q", data, end)[0]
        else:
            end += count * np.dtype(self.gguf_scalar_to_np[kind]).itemsize
        return end - start, [], [], []


class File:
    """Its tensors are copied out, and not mapped, so that only the repacked weights take memory."""

    def __init__(self, path):
        self.path = path
        try:
            reader = _Reader(path)
            self.fields = {key: field.contents() for key, field in reader.fields.items()}
        except (ValueError, LookupError, OverflowError, struct.error) as error:
            if "GGMLQuantizationType" in str(error):
                raise self.error(f"it has an unknown tensor type ({error})") from error
            raise self.error(f"it is truncated, or is no GGUF file ({error})") from error
        if reader.byte_order != "I":
            raise self.error("its byte order is not this machine's")
        self.unread = {tensor.name: tensor for tensor in reader.tensors}
        self._spare = np.empty(0, np.uint8)

    def error(self, message):
        return ModelError(f"cannot use {self.path}: {message}")

    def number(self, key, default=None, kinds=int):
        value = self.fields.get(f"llama.{key}", default)
        if not isinstance(value, kinds) or not 0 < value < np.inf:
            raise self.error(f"llama.{key} must be a positive number, not {value}")
        return value

    def take(self, name, *shape):
        """The tensor, which must have this shape. None stands for any extent."""
        if (tensor := self.unread.pop(name, None)) is None:
            raise self.error(f"it has no tensor {name}")
        if (kind := tensor.tensor_type.name) not in TYPES:
            raise self.error(f"{name} has the unknown tensor type {kind}; use {', '.join(TYPES)}")
        own = tuple(tensor.shape[::-1].tolist())
        if len(own) != len(shape) or any(b not in (a, None) or not a for a, b in zip(own, shape)):
            raise self.error(f"{name} has the shape {own}, not {shape}")
        return tensor

    def _bytes(self, tensor):
        return np.fromfile(self.path, np.uint8, tensor.n_bytes, offset=tensor.data_offset)

    def vector(self, name, length):
        tensor = self.take(name, length)
        return gguf.dequantize(self._bytes(tensor), tensor.tensor_type)

    def matrix(self, tensors, layout_for):
        """The layout, and the arrays, of these tensors one under another."""
        kinds, depth = {t.tensor_type for t in tensors}, int(tensors[0].shape[0])
        parts = [self._bytes(t).reshape(int(t.shape[1]), -1) for t in tensors]
        if len(kinds) > 1:
            parts = [gguf.dequantize(p, t.tensor_type).view("u1") for p, t in zip(parts, tensors)]
        kind = kinds.pop() if len(kinds) == 1 else gguf.GGMLQuantizationType.F32
        layout, rows = layout_for(kind.name), np.concatenate(parts) if parts[1:] else parts[0]
        panels, step = -(-len(rows) // layout.panel), CHUNK // layout.panel // depth + 1
        arrays = self._arrays(layout, panels, depth)
        for first in range(0, panels, step):
            chunk = rows[first * layout.panel : (first + step) * layout.panel]
            if missing := -len(chunk) % layout.panel:
                chunk = np.pad(chunk, ((0, missing), (0, 0)))
            for place, part in zip(_by_rows(layout, *arrays), _unpack(chunk, kind, layout)):
                place[first : first + step] = part.reshape(-1, *place.shape[1:])
        return layout, arrays

    def _arrays(self, layout, panels, depth):
        if not layout.dot:
            return [self._allocate(layout.code, panels, depth, layout.panel)]
        blocks, row = depth // layout.block, layout.group * layout.panel
        codes = self._allocate(layout.code, layout.streams, panels, blocks, layout.steps, row)
        return [codes, self._allocate(layout.scale, panels, blocks, layout.panel)]

    def _allocate(self, precision, *shape):
        """From large arrays, for which NumPy asks for huge pages, and aligned to cache lines."""
        if precision == "bf16":
            import ml_dtypes  # noqa: F401  (teaches NumPy the type, but is slow to load)
        dtype = np.dtype(DTYPES[precision])
        size = int(np.prod(shape)) * dtype.itemsize
        if len(self._spare) < size + 64:
            self._spare = np.empty(max(size + 64, 1 << 26), np.uint8)
        start = -self._spare.ctypes.data % 64
        taken, self._spare = self._spare[start : start + size], self._spare[start + size :]
        return taken.view(dtype).reshape(shape)


def _by_rows(layout, codes, *scales):
    """Views in the file's order: by panel, by row, and then along the row."""
    if layout.dot:
        codes = np.moveaxis(codes.view(f"u{layout.group}"), 0, -2)
    return [np.moveaxis(array, -1, 1) for array in (codes, *scales)]


def _unpack(rows, kind, layout):
    """Each row's floats; or its codes, with a group of them in each element, and its scales."""
    if kind.name == "Q4_1":
        return [gguf.dequantize(rows, kind).astype(np.float16)]
    if not layout.dot:
        return [rows.view(DTYPES[layout.code])]
    blocks = rows.reshape(len(rows), -1, gguf.GGML_QUANT_SIZES[kind][1])
    if kind.name == "Q6_K":
        codes, scales = _unpack_q6_k(blocks.reshape(-1, blocks.shape[-1]))
        codes, scales = codes.reshape(len(rows), -1, 16), scales.reshape(len(rows), -1)
    else:
        codes, scales = blocks[..., 2:], blocks.view(np.float16)[..., 0]
    if layout.offset and not layout.nibbles:
        codes = codes + np.uint8(layout.offset)
    return [codes.view(f"u{layout.group}"), scales]


def _unpack_q6_k(blocks):
    """256 weights: their low four bits, their high two, a byte for each 16, and one f16."""
    low, high = blocks[:, :128].reshape(-1, 2, 1, 64), blocks[:, 128:192].reshape(-1, 2, 1, 32)
    low = np.concatenate([low & 15, low >> 4], axis=2).reshape(-1, 256)
    high = np.concatenate([(high >> k & 3) << 4 for k in (0, 2, 4, 6)], axis=2).reshape(-1, 256)
    scales = blocks[:, 192:208].view(np.int8) * blocks[:, 208:].view(np.float16).astype(np.float32)
    return (low | high) - np.uint8(32), scales
