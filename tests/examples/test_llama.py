"""The language model, on tiny random files, against a NumPy model."""

import json
import os
import subprocess
import sys
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from schedc import platforms, proc
from tests.support.toolchains import need_target

gguf = pytest.importorskip("gguf")
pytest.importorskip("tokenizers")

from examples.llama import algorithms, convert, model, schedules  # noqa: E402
from examples.llama.model import Model, ModelError  # noqa: E402
from examples.llama.weights import File  # noqa: E402

Type = gguf.GGMLQuantizationType
QUERIES, KEYS, HEAD, VOCABULARY, CONTEXT, LAYERS = 4, 2, 24, 75, 600, 2
TOKENS = np.random.default_rng(0).integers(VOCABULARY, size=CONTEXT).tolist()
FILES = {  # the layers' type, and the tensors that differ
    "F16": ("F16", {}),
    "Q8_0": ("Q8_0", {"output": "Q8_0"}),
    "Q4_0": ("Q4_0", {"token_embd": "Q6_K", "blk.0.ffn_down": "Q4_1"}),
    "mixed": ("Q4_0", {"output": "Q6_K", "blk.1.attn_v": "Q8_0", "rope_freqs": "F32"}),
}


def stored(rng, kind, *shape):
    """Random weights as a file holds them. gguf cannot make Q6_K, but any bytes will do."""
    if kind != "Q6_K":
        values = rng.normal(0, shape[1] ** -0.5, shape) if shape[1:] else rng.uniform(0.5, 2, shape)
        return gguf.quantize(values.astype(np.float32), Type[kind])
    blocks = rng.integers(256, size=(shape[0], shape[1] // 256, 210), dtype=np.uint8)
    blocks.view(np.float16)[..., -1] = rng.uniform(3e-5, 6e-5, blocks.shape[:2])
    return blocks.reshape(shape[0], -1)


def write(path, kind, others, architecture="llama", width=256, hidden=96):
    """Gives the weights that the file stands for."""
    writer, rng = gguf.GGUFWriter(path, architecture), np.random.default_rng(1)
    writer.add_block_count(LAYERS)
    writer.add_context_length(CONTEXT)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(hidden)
    writer.add_head_count(QUERIES)
    writer.add_head_count_kv(KEYS)
    writer.add_key_length(HEAD)
    writer.add_rope_freq_base(500.0)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_token_list([f"word{k}" for k in range(VOCABULARY)])
    writer.add_token_types([1] * VOCABULARY)
    layer = {
        "attn_norm": (width,),
        "attn_q": (QUERIES * HEAD, width),
        "attn_k": (KEYS * HEAD, width),
        "attn_v": (KEYS * HEAD, width),
        "attn_output": (width, QUERIES * HEAD),
        "ffn_norm": (width,),
        "ffn_gate": (hidden, width),
        "ffn_up": (hidden, width),
        "ffn_down": (width, hidden),
    }
    optional = {"output": (VOCABULARY, width), "rope_freqs": (HEAD // 2,), "extra": (3,)}
    shapes = {"token_embd": (VOCABULARY, width), "output_norm": (width,)}
    shapes |= {f"blk.{k}.{name}": shape for k in range(LAYERS) for name, shape in layer.items()}
    shapes |= {name: shape for name, shape in optional.items() if name in others}
    weights = {}
    for name, shape in shapes.items():
        own = others.get(name, kind if shape[1:] else "F32")
        data = stored(rng, own, *shape)
        writer.add_tensor(f"{name}.weight", data, raw_dtype=Type[own])
        weights[name] = gguf.dequantize(data, Type[own]).astype(np.float64)
    convert.save(writer)
    return weights


def reference(weights, tokens):
    """Every token's logits."""
    n, x = len(tokens), weights["token_embd"][tokens]
    rates = 500.0 ** (-np.arange(0, HEAD, 2) / HEAD) / weights.get("rope_freqs", 1)
    turns = np.exp(1j * np.outer(np.arange(n), rates))

    def normal(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * weights[name]

    def heads(x, name, turns):
        each = (x @ weights[name].T).reshape(n, -1, HEAD).view(complex).swapaxes(0, 1) * turns
        return np.ascontiguousarray(each.repeat(QUERIES // len(each), 0)).view(float)

    for at in (f"blk.{k}." for k in range(LAYERS)):
        h = normal(x, at + "attn_norm")
        q, k, v = (heads(h, f"{at}attn_{c}", 1 if c == "v" else turns) for c in "qkv")
        shares = np.tril(np.exp(q @ k.swapaxes(1, 2) / HEAD**0.5))
        mixed = (shares @ v / shares.sum(-1, keepdims=True)).swapaxes(0, 1).reshape(n, -1)
        x = x + mixed @ weights[at + "attn_output"].T
        h = normal(x, at + "ffn_norm")
        gate, up = h @ weights[at + "ffn_gate"].T, h @ weights[at + "ffn_up"].T
        x = x + gate / (1 + np.exp(-gate)) * up @ weights[at + "ffn_down"].T
    return normal(x, "output_norm") @ weights.get("output", weights["token_embd"]).T


def error(got, wanted):
    assert got.shape == wanted.shape
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    @cache
    def make(name):
        path = tmp_path_factory.mktemp("llama") / f"{name}.gguf"
        return path, write(path, *FILES[name])

    return make


@pytest.mark.parametrize("name", FILES)
def test_logits_are_numpy_s_however_the_prompt_is_fed(tiny, name):
    path, weights = tiny(name)
    llama, count = Model(path), model.BATCH + 11
    wanted, whole = reference(weights, TOKENS[:count]), llama.eval(TOKENS[:count])
    for cuts in [3, 4, 41], range(1, count):
        llama.reset()
        for piece in np.split(TOKENS[:count], cuts):
            logits = llama.eval(piece)
            assert error(logits, wanted[llama.position - 1]) < (0.003 if name == "F16" else 0.08)
        assert error(logits, whole) < (0.001 if name == "F16" else 0.01)


def test_odd_dimensions_and_a_cache_that_grows_to_the_whole_context(tmp_path):
    weights = write(tmp_path / "odd.gguf", "F16", {"blk.0.ffn_down": "BF16"}, width=43, hidden=21)
    llama = Model(tmp_path / "odd.gguf")
    llama.eval(TOKENS[:100])
    assert error(llama.eval(TOKENS[100:]), reference(weights, TOKENS)[-1]) < 0.003


def test_threads_give_the_same_logits(tiny):
    path, _ = tiny("Q8_0")
    one, two = Model(path), Model(path, threads=2)
    for tokens in TOKENS[:70], TOKENS[:1]:
        assert error(two.eval(tokens), one.eval(tokens)) < 0.01


def test_bad_tokens_and_a_full_context_leave_the_model_as_it_was(tiny):
    llama = Model(tiny("F16")[0])
    wanted = llama.eval(TOKENS[:9])
    llama.reset()
    llama.eval(TOKENS[:5])
    for tokens, message in [
        ([1, VOCABULARY], "token 75 is out of range"),
        ([-1], "out of range"),
        ([2**40], "out of range"),
        ([1.5], "out of range"),
        ([], "no tokens"),
        (TOKENS[4:], "context is full"),
    ]:
        with pytest.raises(ModelError, match=message):
            llama.eval(tokens)
    assert error(llama.eval(TOKENS[5:9]), wanted) < 0.001


def test_bad_files_are_refused(tiny, tmp_path):
    path, whole = tmp_path / "bad.gguf", tiny("Q4_0")[0].read_bytes()

    def refused(message):
        with pytest.raises(ModelError, match=message):
            Model(path)

    for length in 0, 3, 20, 300, 900, 2000, len(whole) // 2, len(whole) - 40:
        path.write_bytes(whole[:length])
        refused("truncated")
    kind = whole.index(b"output_norm.weight") + len("output_norm.weight") + 12
    path.write_bytes(whole[:kind] + bytes([250]) + whole[kind + 1 :])
    refused("unknown tensor type.*250")
    path.write_bytes(whole.replace(b"blk.1.ffn_up", b"blk.1.ffn_xx"))
    refused("no tensor blk.1.ffn_up")
    write(path, "F16", {}, architecture="gpt2")
    refused("architecture is gpt2")
    write(path, "F16", {"blk.1.attn_q": "Q5_1"})
    refused("attn_q.weight has the unknown tensor type Q5_1")
    write(path, "F16", {"extra": "F32"})
    refused("no tensor extra")


@pytest.mark.parametrize(
    ("target", "kind"),
    [*product(["avx2", "avx512_vnni", "neon_dot"], ["Q8_0", "Q4_0"]), ("neon_dot", "Q6_K")],
)
def test_quantized_products_on_each_platform(tmp_path, target, kind):
    need_target(target)
    platform, path = platforms.get(target), tmp_path / "one.gguf"
    weights, file = write(path, "F16", {"output": kind})["output"], File(path)
    tensor = file.take("output.weight", VOCABULARY, 256)
    layout, (codes, scales) = file.matrix([tensor], partial(schedules.layout_for, platform))
    p = schedules.product(platform, 1, layout, algorithms.quantized_product(proc, layout))
    x = np.random.default_rng(2).integers(-127, 128, (11, 256)).astype(np.float32)
    x[:, ::16], x[1], x[2], x[3] = 127, 127, -127, 0  # bytes hold all these exactly
    y = np.empty((len(x), len(scales) * layout.panel), np.float32)
    p.compile(platform)(codes=codes, scales=scales, x=x, y=y)
    assert error(y[:, :VOCABULARY], x @ weights.T) < 1e-4


def test_the_command_streams_text_with_no_compiler_at_a_second_start(tiny, tmp_path):
    path, weights = tiny("F16")
    Model(path).eval([0])
    words = {f"word{k}": k for k in range(VOCABULARY)}
    vocabulary = {"type": "WordLevel", "vocab": words, "unk_token": "word0"}
    spec = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "Whitespace"}}
    (tmp_path / "words.json").write_text(json.dumps(spec | {"model": vocabulary}))
    options = ["--model", path, "--tokenizer", tmp_path / "words.json", "--tokens", "3"]
    run = subprocess.run(
        [sys.executable, "-m", "examples.llama", "word5 word9", *options],
        cwd=Path(__file__).parents[2],
        env={**os.environ, "PATH": ""},
        capture_output=True,
        text=True,
    )
    tokens = [5, 9]
    for _ in range(3):
        tokens.append(reference(weights, tokens)[-1].argmax())
    assert run.stdout.split()[:3] == [f"word{k}" for k in tokens[2:]], run.stderr
    assert "generation: 3 tokens" in run.stdout
