"""A Llama-family model from a GGUF file. Python holds the arrays, and schedc computes."""

from __future__ import annotations

import sys
from functools import cache, partial
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

import numpy as np

from schedc import jit
from schedc.platforms import native

if not __package__:  # loaded as a file, from anywhere
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from examples.llama import algorithms, schedules
from examples.llama.weights import File, ModelError

BATCH = 128  # tokens that go through the layers together


@cache
def kernel(algorithm, schedule, threads, *constants):
    """Built at its first call, and loaded from the cache by later processes."""
    if schedule:
        schedule = partial(schedule, native(), threads, *constants)
    return algorithm(jit(schedule=schedule, threads=threads), *constants)


class Matrix:
    def __init__(self, file, threads, *tensors):
        self.layout, arrays = file.matrix(tensors, cache(partial(schedules.layout_for, native())))
        self.arrays, self.rows = arrays, len(arrays[-1]) * self.layout.panel
        product = algorithms.quantized_product if self.layout.dot else algorithms.float_product
        self._product = partial(kernel(product, schedules.product, threads, self.layout), *arrays)

    def __call__(self, x):
        y = np.empty((len(x), self.rows), np.float32)
        self._product(x, y)
        return y

    def look_up(self, tokens, x):
        rows = algorithms.quantized_rows if self.layout.dot else algorithms.float_rows
        kernel(rows, schedules.unchanged, 1, self.layout)(*self.arrays, tokens, x)


class Layer(NamedTuple):
    attention_gain: np.ndarray
    qkv: Matrix
    output: Matrix
    feed_gain: np.ndarray
    gate_and_up: Matrix
    down: Matrix


class Model:
    """`position` tokens are in the context, which has room for `context`. Every `ModelError` leaves
    the model as it was."""

    def __init__(self, gguf_path, threads=1):
        self._normalize = kernel(algorithms.add_and_normalize, None, threads)
        self._swiglu = kernel(algorithms.swiglu, None, threads)
        self._rotations = kernel(algorithms.rotations, None, 1)

        file = File(gguf_path)
        if (architecture := file.fields.get("general.architecture")) != "llama":
            raise file.error(f"its architecture is {architecture}, not llama")
        self.context = file.number("context_length")
        self.end_token = file.fields.get("tokenizer.ggml.eos_token_id")
        self._width = file.number("embedding_length")
        self._hidden = file.number("feed_forward_length")
        self._epsilon = file.number("attention.layer_norm_rms_epsilon", kinds=float)
        queries = file.number("attention.head_count")
        count = file.number("attention.head_count_kv", queries)
        size = file.number("attention.key_length", self._width // queries)
        if queries % count or size % 2:
            raise file.error(f"{queries} heads of size {size} cannot share {count} rotated keys")
        self._heads = schedules.heads_for(native(), count, queries // count, size)
        self._attention = kernel(algorithms.attention, schedules.attention, threads, self._heads)
        self._rates = _rotation_rates(file, size)
        self._load(file, partial(Matrix, file, threads))
        if file.unread:
            raise file.error(f"a plain Llama has no tensor {next(iter(file.unread))}")
        self._keys = self._values = np.zeros((0, 0, 0))
        self.reset()

    def _load(self, file, matrix):
        width, hidden, (count, group, size, *_) = self._width, self._hidden, self._heads
        embedding = file.take("token_embd.weight", None, width)
        self.vocabulary = int(embedding.shape[1])
        self._embedding = self._output = matrix(embedding)
        if "output.weight" in file.unread:
            self._output = matrix(file.take("output.weight", self.vocabulary, width))
        self._gain = file.vector("output_norm.weight", width)

        def layer(k):
            def stacked(depth, **rows):
                return matrix(*(file.take(f"blk.{k}.{n}.weight", rows[n], depth) for n in rows))

            keys = count * size
            return Layer(
                file.vector(f"blk.{k}.attn_norm.weight", width),
                stacked(width, attn_q=group * keys, attn_k=keys, attn_v=keys),
                stacked(group * keys, attn_output=width),
                file.vector(f"blk.{k}.ffn_norm.weight", width),
                stacked(width, ffn_gate=hidden, ffn_up=hidden),
                stacked(hidden, ffn_down=width),
            )

        self._layers = [layer(k) for k in range(file.number("block_count"))]

    def reset(self):
        """Empty the context."""
        self.position = 0

    def eval(self, tokens):
        """Append the tokens to the context, and give the last one's logits."""
        tokens = list(tokens)
        if not tokens:
            raise ModelError("there are no tokens to evaluate")
        for token in tokens:
            if not isinstance(token, Integral) or not 0 <= token < self.vocabulary:
                raise ModelError(f"token {token} is out of range: use 0 to {self.vocabulary - 1}")
        if self.position + len(tokens) > self.context:
            raise ModelError(
                f"the context is full: it holds {self.position} of {self.context} tokens, "
                f"and so cannot take {len(tokens)} more"
            )
        self._reserve(self.position + len(tokens))
        for first in range(0, len(tokens), BATCH):
            last = self._forward(np.int32(tokens[first : first + BATCH]), self.position + first)
        logits = self._output(last)[0, : self.vocabulary]
        self.position += len(tokens)
        return logits

    def _reserve(self, positions):
        """The cache grows by doubling, since a file's whole context may not fit in memory."""
        (count, _, size, page, span), held = self._heads, self._values.shape[2]
        if positions > held:
            layers = len(self._layers)
            pages = -(-min(max(positions, 2 * held, 512), self.context) // page)
            keys = np.zeros((layers, count, pages, size, page), np.float16)
            values = np.zeros((layers, count, pages * page, -(-size // span) * span), np.float16)
            if held:
                keys[:, :, : held // page], values[:, :, :held] = self._keys, self._values
            self._keys, self._values = keys, values

    def _forward(self, tokens, start):
        """The last token's normalized state."""
        n, (count, group, size, *_), epsilon = len(tokens), self._heads, self._epsilon
        x = np.zeros((n, self._width), np.float32)
        change, normal = np.empty_like(x), np.empty_like(x)
        mixed = np.empty((n, count * group * size), np.float32)
        hidden = np.empty((n, self._hidden), np.float32)
        turns = np.empty((n, 2, size // 2), np.float32)
        self._rotations(start, self._rates, turns)
        self._embedding.look_up(tokens, change)
        for layer, keys, values in zip(self._layers, self._keys, self._values):
            self._normalize(change, x, layer.attention_gain, epsilon, normal)
            self._attention(start, layer.qkv(normal), turns, keys, values, mixed)
            if layer is self._layers[-1]:  # nothing more is needed of the other tokens
                x, normal, mixed, hidden = x[-1:], normal[-1:], mixed[-1:], hidden[-1:]
            self._normalize(layer.output(mixed), x, layer.feed_gain, epsilon, normal)
            self._swiglu(layer.gate_and_up(normal), hidden)
            change = layer.down(hidden)
        self._normalize(change, x, self._gain, epsilon, normal)
        return normal


def _rotation_rates(file, size):
    """RoPE's angle for each pair of features, by position. Those past its dimensions stay still."""
    rotated = file.number("rope.dimension_count", size)
    scaling = file.fields.get("llama.rope.scaling.type", "linear")
    if rotated > size or rotated % 2 or scaling not in ("none", "linear"):
        raise file.error(f"cannot rotate {rotated} of {size} features with {scaling} scaling")
    rates = file.number("rope.freq_base", 1e4, float) ** (-np.arange(0, rotated, 2) / rotated)
    if scaling == "linear":
        rates /= file.number("rope.scaling.factor", 1.0, float)
    if "rope_freqs.weight" in file.unread:
        rates /= file.vector("rope_freqs.weight", rotated // 2)
    return np.pad(rates, (0, (size - rotated) // 2)).astype(np.float32)
