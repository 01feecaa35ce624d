"""The language model against llama.cpp, on the files that llama.cpp's quantizer makes.

CMAKE_ARGS=-DGGML_NATIVE=ON pip install --no-binary llama-cpp-python llama-cpp-python
python benchmarks/llama.py [--types Q8_0 Q4_0] [--threads 1 2] [--rounds 5]

The peer must be built from source: a generic build is several times slower.
"""

import argparse
import ctypes
import re
import subprocess
import sys
import time
from pathlib import Path
from pydoc_data.topics import topics

import timing

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np

PROMPT, GENERATED, CONTEXT = 256, 64, 512
PEERS = ("llama.cpp", "llama.cpp, flash attention")


def load(name, path, threads=1, **options):
    if name == "schedc":
        from examples.llama.model import Model

        return Model(path, threads)
    from llama_cpp import Llama

    options |= {"n_threads": threads, "n_threads_batch": threads, "flash_attn": "flash" in name}
    return Llama(str(path), n_ctx=CONTEXT, verbose=False, **options)


def quantized(full, kind):
    import llama_cpp

    path = full.with_name(f"{full.stem}-to-{kind}.gguf")
    if kind != "F16" and not path.exists():
        options = llama_cpp.llama_model_quantize_default_params()
        options.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind}")
        if llama_cpp.llama_model_quantize(bytes(full), bytes(path), ctypes.byref(options)):
            sys.exit(f"llama.cpp could not make {path}")
    return full if kind == "F16" else path


def rates(model):
    """Tokens a second for a prompt, and then in the median step of generation."""
    model.reset()
    times = [time.perf_counter()]
    for tokens in [list(range(1000, 1000 + PROMPT)), *([k] for k in range(2000, 2000 + GENERATED))]:
        model.eval(tokens)
        times.append(time.perf_counter())
    prompt, *steps = np.diff(times)
    return PROMPT / prompt, 1 / np.median(steps)


def race(path, threads, rounds):
    timing.use_threads(threads)
    models = {name: load(name, path, threads) for name in ("schedc", *PEERS)}
    turns = np.array([[rates(model) for model in models.values()] for _ in range(rounds)])
    ours, *peers = turns.max(axis=0)
    for label, own, other in zip(("prompt", "generation"), ours, np.max(peers, axis=0)):
        show(f"{label} on {threads}, tokens/s", own, other, ".0f")


def log_chances(name, path, tokens):
    if name == "schedc":
        model = load(name, path)
        logits = np.array([model.eval([token]) for token in tokens], float)
    else:
        model = load(name, path, logits_all=True)
        model.eval(tokens)
        logits = model.scores[: len(tokens)].astype(float)
    logits -= logits.max(axis=1, keepdims=True)
    return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


def alone(name, path):
    """In a process of its own: the seconds to its first logits, and its peak memory in MB."""
    command = [sys.executable, __file__, "--alone", name, path, str(time.time())]
    return map(float, subprocess.check_output(command).split())


def run_alone(name, path, started):
    model = load(name, path)
    model.eval([1])
    seconds = time.time() - float(started)
    rates(model)
    print(
        seconds, int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3
    )


def show(label, ours, peer, form):
    print(f"  {label:28}{ours:9{form}}{peer:11{form}}{ours / peer:8.2f}×", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--types", nargs="+", default=["Q8_0", "Q4_0"], choices=["F16", "Q8_0", "Q4_0"]
    )
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--alone", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.alone:
        return run_alone(*options.alone)

    from examples.llama import convert

    full, tokenizer = convert.default_file("F16"), convert.load_tokenizer()
    tokens = tokenizer.encode(" ".join(topics["objects"].split())).ids[:PROMPT]
    truth = log_chances(PEERS[0], full, tokens)
    print(timing.machine())
    for kind in options.types:
        path, pair = quantized(full, kind), ("schedc", PEERS[0])
        print(f"{kind:30}{'schedc':>9}{'llama.cpp':>11}")
        gaps = (truth - log_chances(name, path, tokens) for name in pair)
        show(
            "mean KL divergence from F16", *((np.exp(truth) * g).sum(1).mean() for g in gaps), ".4f"
        )
        for threads in options.threads:
            race(path, threads, options.rounds)
        starts, peaks = zip(*(alone(name, path) for name in pair))
        show("a second start, s", *starts, ".2f")
        show("peak memory, MB", *peaks, ".0f")


if __name__ == "__main__":
    main()
